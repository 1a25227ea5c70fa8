"""Maximum-entropy classification and tagging from feature templates, for Chinese and English."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maxent_nlp.corpus import Corpus, read_corpus
    from maxent_nlp.errors import CorpusError, MaxentError, MaxentWarning, ModelError, TemplateError, TrainingError
    from maxent_nlp.estimators.classifier import Classifier
    from maxent_nlp.estimators.loading import load
    from maxent_nlp.estimators.tagger import Tagger
    from maxent_nlp.estimators.templates import Templates
    from maxent_nlp.estimators.vectorizer import TemplateVectorizer
    from maxent_nlp.function_model import FunctionClassifier
    from maxent_nlp.model.predictions import Prediction
    from maxent_nlp.objective.entropy import entropy, maximum_entropy
    from maxent_nlp.text.values import attribute

__version__ = "0.3.0"

# The module that defines each public name. It is imported on first use, so that a command loads only what it needs.
_MODULE_OF = {
    "Classifier": "estimators.classifier",
    "Corpus": "corpus",
    "CorpusError": "errors",
    "FunctionClassifier": "function_model",
    "MaxentError": "errors",
    "MaxentWarning": "errors",
    "ModelError": "errors",
    "Prediction": "model.predictions",
    "Tagger": "estimators.tagger",
    "TemplateError": "errors",
    "TemplateVectorizer": "estimators.vectorizer",
    "Templates": "estimators.templates",
    "TrainingError": "errors",
    "attribute": "text.values",
    "entropy": "objective.entropy",
    "load": "estimators.loading",
    "maximum_entropy": "objective.entropy",
    "read_corpus": "corpus",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'maxent_nlp' has no attribute '{name}'")
    return getattr(importlib.import_module(f"maxent_nlp.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
