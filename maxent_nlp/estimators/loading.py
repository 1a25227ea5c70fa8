"""Opening a model file, whichever estimator saved it."""

import os
from typing import Any

from maxent_nlp.estimators.classifier import Classifier
from maxent_nlp.estimators.tagger import Tagger
from maxent_nlp.estimators.templates import Templates
from maxent_nlp.estimators.vectorizer import TemplateVectorizer
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import FeaturesOnly, Model, read_model, resolve_model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.outputs import PathLike

_BUILT_IN_MODEL = "sentiment"


def load(path: PathLike) -> Any:
    """Return the Classifier, Tagger or TemplateVectorizer that is saved at `path`.

    Unless a file has that name, "sentiment" is the built-in model, which needs no training.
    """
    if _is_built_in(path):
        return Classifier(_BUILT_IN_MODEL).fit()
    return estimator_for(read_model(path))


def open_model(path: PathLike) -> Model:
    """Return the model of a classifier or a tagger, with no estimator around it. `path` is as for `load`."""
    return resolve_model(load(path) if _is_built_in(path) else path)


def estimator_for(model: Model | FeaturesOnly) -> Any:
    """Return a fitted Classifier, Tagger or TemplateVectorizer that holds this model."""
    templates = Templates(model.spec.config.file)
    if isinstance(model, TaggingModel):
        return Tagger(templates, model="memm" if model.is_markov else "crf").adopt(model)
    if isinstance(model, ClassificationModel):
        return Classifier(templates).adopt(model)
    return TemplateVectorizer(templates).adopt(model)


def _is_built_in(path: PathLike) -> bool:
    return path == _BUILT_IN_MODEL and not os.path.isfile(path)
