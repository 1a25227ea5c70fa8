"""The methods that scikit-learn expects of an estimator. It is imported only inside the methods that it calls."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from maxent_nlp.errors import MaxentError, ModelError, did_you_mean

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest

Method = TypeVar("Method", bound=Callable[..., Any])
# With metadata routing, a pipeline or a search may pass these arguments on to these methods.
_ROUTED_METHODS = "fit", "partial_fit", "score"
_ROUTED_ARGUMENTS = "sample_weight", "classes", "dev", "unlabelled"


class NotFittedError(ModelError, AttributeError):
    """An estimator was used before it was fitted.

    This is an AttributeError too, so that `hasattr(estimator, "classes_")` is false before fitting.
    """

    def __reduce__(self) -> tuple[object, ...]:
        return not_fitted, self.args  # pickle cannot find the subclass that `not_fitted` may have made


def not_fitted(message: str) -> NotFittedError:
    """Return an error to raise. It is also scikit-learn's NotFittedError, if that is imported and could be caught."""
    sklearn_error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    if sklearn_error is None:
        return NotFittedError(message)
    combined_error = type("NotFittedError", (NotFittedError, sklearn_error), {})
    return combined_error(message)


def takes_x_and_y(method: Method) -> Method:
    """Make a method accept scikit-learn's keywords X and y for its examples and labels."""
    _self, examples_name, *other_names = inspect.signature(method).parameters
    aliases = {"X": examples_name}
    if other_names and other_names[0] in ("labels", "tags"):
        aliases["y"] = other_names[0]

    @functools.wraps(method)
    def with_aliases(*arguments: object, **keywords: object) -> object:
        if not keywords:
            return method(*arguments)
        return method(*arguments, **{aliases.get(name, name): value for name, value in keywords.items()})

    return cast(Method, with_aliases)


class SklearnProtocol:
    """A base class that provides scikit-learn's parameters, tags and metadata routing.

    A subclass's constructor must only store its arguments, under their own names.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments by name. No estimator is nested here, so `deep` changes nothing."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: object) -> Self:
        """Change some of the constructor's arguments, and return this estimator."""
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

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(one_d_array=True, two_d_array=False, string=True, dict=True)
        return Tags(estimator_type=None, target_tags=TargetTags(required=False), input_tags=inputs)

    def get_metadata_routing(self) -> "MetadataRequest":
        """Return which arguments, such as `sample_weight`, a meta-estimator should pass to each method."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):  # the name under which `clone` copies it
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in _ROUTED_METHODS:
            if not hasattr(self, method):
                continue
            for name in inspect.signature(getattr(self, method)).parameters.keys() & _ROUTED_ARGUMENTS:
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        return self._set_request("fit", requests)

    def set_partial_fit_request(self, **requests: bool | str | None) -> Self:
        return self._set_request("partial_fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        return self._set_request("score", requests)

    def _set_request(self, method: str, requests: dict[str, bool | str | None]) -> Self:
        """Record, for each argument of `method`, whether it is wanted or under which other name it will come."""
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            if name not in getattr(routing, method).requests:
                raise TypeError(f"{type(self).__name__}.{method} takes no '{name}'.")
            getattr(routing, method).add_request(param=name, alias=alias)
        self._metadata_request = routing
        return self
