"""What the public estimators share: scikit-learn's parameter protocol, saving, and pickling."""

import inspect
import io
from collections.abc import Iterable
from typing import Any, Generic, Protocol, TypeVar

from maxent_nlp.errors import MaxentError, ModelError, did_you_mean
from maxent_nlp.model import container
from maxent_nlp.model.container import PathLike
from maxent_nlp.trainers.monitor import Record


class Saveable(Protocol):
    @property
    def training(self) -> dict[str, Any]: ...
    def to_data(self) -> dict[str, Any]: ...


Model = TypeVar("Model", bound=Saveable)
Self = TypeVar("Self", bound="Estimator[Any]")


class NotFittedError(ModelError, AttributeError):
    """An AttributeError too, so that `hasattr(estimator, "classes_")` is false before fitting."""


class Estimator(Generic[Model]):
    """A subclass's constructor only stores its arguments, under their own names."""

    _model: Model | None = None
    history_: list[Record]  # of the final fit; it is not saved

    @staticmethod
    def model_from_data(data: dict[str, Any]) -> Any:
        raise NotImplementedError

    @property
    def model_(self) -> Model:
        if self._model is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted: call fit(), or use load().")
        return self._model

    @property
    def training_(self) -> dict[str, Any]:
        """How the model was fitted: the trainer, why it stopped, the penalty, the held-out accuracy."""
        return self.model_.training

    def adopt(self: Self, model: Any, history: Iterable[Record] = ()) -> Self:
        """Take a model that was fitted or loaded elsewhere."""
        self._model, self.history_ = model, list(history)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(one_d_array=True, two_d_array=False, string=True, dict=True)
        return Tags(None, TargetTags(required=False), input_tags=inputs)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self: Self, **parameters: Any) -> Self:
        known = self.get_params()
        for name, value in parameters.items():
            if name not in known:
                raise MaxentError(f"{type(self).__name__} has no parameter '{name}'.{did_you_mean(name, known)}")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [f"{name}={value!r}" for name, value in self.get_params().items() if value != defaults[name].default]
        return f"{type(self).__name__}({', '.join(changed)})"

    def save(self, path: PathLike) -> None:
        data = self.model_.to_data()
        content = container.pack(data, deflate=bool(data.get("compressed")))
        container.write_whole(path, lambda file: file.write(content))

    def __copy__(self: Self) -> Self:
        """A model never changes, so copies share it."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": self._model and container.pack(self._model.to_data())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        packed = state["_model"]
        vars(self).update(
            state, _model=packed and self.model_from_data(container.unpack(io.BytesIO(packed), "A pickle"))
        )
