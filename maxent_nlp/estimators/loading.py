"""Opening a model file, whichever estimator saved it."""

import importlib
import os
from typing import Any

from maxent_nlp.errors import ModelError
from maxent_nlp.runtime import container

_ESTIMATORS = {
    "classifier": ("classifier", "Classifier"),
    "tagger": ("tagger", "Tagger"),
    "vectorizer": ("vectorizer", "TemplateVectorizer"),
}


def load(path: container.PathLike) -> Any:
    """The Classifier, Tagger or TemplateVectorizer saved at `path`."""
    data = container.read(path)
    try:
        module, name = _ESTIMATORS[data["kind"]]
        estimator = getattr(importlib.import_module(f"maxent_nlp.estimators.{module}"), name)
        return estimator.of(estimator.model_from_data(data))
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise ModelError(f"{path} is malformed ({type(error).__name__}: {error}).") from None


def predictor(estimator: Any) -> Any:
    """A fitted Classifier or Tagger, from itself or from its file."""
    name = "This object"
    if isinstance(estimator, str | os.PathLike):
        name, estimator = str(estimator), load(estimator)
    if not hasattr(estimator, "model_from_data") or not hasattr(estimator, "predict"):
        raise ModelError(f"{name} is a {type(estimator).__name__}. This needs a Classifier or a Tagger, with weights.")
    return estimator
