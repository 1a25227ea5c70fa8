"""What the public estimators share: a fitted model, saving, and pickling."""

import io
from collections.abc import Iterable
from typing import Any, Generic, Protocol, TypeVar

from maxent_nlp.estimators.sklearn_protocol import SklearnProtocol, not_fitted
from maxent_nlp.runtime import container
from maxent_nlp.runtime.outputs import Output, PathLike
from maxent_nlp.trainers.monitor import Record


class Saveable(Protocol):
    @property
    def training(self) -> dict[str, Any]: ...
    def to_data(self) -> dict[str, Any]: ...


Model = TypeVar("Model", bound=Saveable)
Self = TypeVar("Self", bound="Estimator[Any]")


class Estimator(SklearnProtocol, Generic[Model]):
    _model: Model | None = None
    history_: list[Record]  # of the final fit; it is not saved

    @staticmethod
    def model_from_data(data: dict[str, Any]) -> Any:
        raise NotImplementedError

    @property
    def model_(self) -> Model:
        if self._model is None:
            raise not_fitted(f"This {type(self).__name__} is not fitted: call fit(), or use load().")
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

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write one model file. A file that is not a model is replaced only with `force`."""
        data = self.model_.to_data()
        Output(path, container.MODEL, force).write(container.pack(data, deflate=bool(data.get("compressed"))))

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
