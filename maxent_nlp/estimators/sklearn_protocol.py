"""What scikit-learn expects of an estimator. Nothing here imports it unless it is the caller."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

from maxent_nlp.errors import MaxentError, ModelError, did_you_mean

Method = TypeVar("Method", bound=Callable[..., Any])
_ROUTED_METHODS = "fit", "partial_fit", "score"
_ROUTED_ARGUMENTS = "sample_weight", "classes", "dev", "unlabelled"


class NotFittedError(ModelError, AttributeError):
    """An AttributeError too, so that `hasattr(estimator, "classes_")` is false before fitting."""

    def __reduce__(self) -> tuple[Any, ...]:
        return not_fitted, self.args


def not_fitted(message: str) -> NotFittedError:
    """It is also scikit-learn's own NotFittedError, if the program has imported that and so could catch it."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    return (type("NotFittedError", (NotFittedError, theirs), {}) if theirs else NotFittedError)(message)


def takes_x_and_y(method: Method) -> Method:
    """Accept scikit-learn's keywords X and y for the method's examples and labels."""
    names = list(inspect.signature(method).parameters)[1:3]
    aliases = {
        alias: name for alias, name in zip("Xy", names, strict=False) if alias == "X" or name in ("labels", "tags")
    }

    @functools.wraps(method)
    def renaming(*arguments: Any, **keywords: Any) -> Any:
        if not keywords:
            return method(*arguments)
        return method(*arguments, **{aliases.get(name, name): value for name, value in keywords.items()})

    return cast(Method, renaming)


class SklearnProtocol:
    """Parameters, tags and metadata routing. A subclass's constructor only stores its arguments, under their names."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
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

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        inputs = InputTags(one_d_array=True, two_d_array=False, string=True, dict=True)
        return Tags(None, TargetTags(required=False), input_tags=inputs)

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if hasattr(self, "_metadata_request"):  # the name under which `clone` copies it
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in filter(functools.partial(hasattr, self), _ROUTED_METHODS):
            for name in inspect.signature(getattr(self, method)).parameters.keys() & _ROUTED_ARGUMENTS:
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        return self._request("fit", requests)

    def set_partial_fit_request(self, **requests: bool | str | None) -> Self:
        return self._request("partial_fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        return self._request("score", requests)

    def _request(self, method: str, requests: dict[str, bool | str | None]) -> Self:
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            if name not in getattr(routing, method).requests:
                raise TypeError(f"{type(self).__name__}.{method} takes no '{name}'.")
            getattr(routing, method).add_request(param=name, alias=alias)
        self._metadata_request = routing
        return self
