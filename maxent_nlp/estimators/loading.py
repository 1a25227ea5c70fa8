"""Opening a model file, whichever estimator saved it."""

import os
from typing import Any

from maxent_nlp.estimators.classifier import Classifier
from maxent_nlp.estimators.tagger import Tagger
from maxent_nlp.estimators.templates import Templates
from maxent_nlp.estimators.vectorizer import TemplateVectorizer
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import FeaturesOnly, Model, model_of, read_model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.outputs import PathLike

BUILT_IN = "sentiment"


def load(path: PathLike) -> Any:
    """The Classifier, Tagger or TemplateVectorizer saved at `path`.

    Unless a file has that name, "sentiment" is the built-in model, which needs no training.
    """
    return Classifier(BUILT_IN).fit() if _is_built_in(path) else estimator_of(read_model(path))


def open_model(path: PathLike) -> Model:
    """The same for a model with weights, without its estimator."""
    return model_of(load(path) if _is_built_in(path) else path)


def _is_built_in(path: PathLike) -> bool:
    return path == BUILT_IN and not os.path.isfile(path)


def estimator_of(model: Model | FeaturesOnly) -> Any:
    templates = Templates(model.spec.config.file)
    if isinstance(model, TaggingModel):
        return Tagger(templates, model="memm" if model.is_markov else "crf").adopt(model)
    return (Classifier if isinstance(model, ClassificationModel) else TemplateVectorizer)(templates).adopt(model)
