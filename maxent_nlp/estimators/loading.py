"""Opening a model file, whichever estimator saved it."""

from typing import Any

from maxent_nlp.estimators.classifier import Classifier
from maxent_nlp.estimators.tagger import Tagger
from maxent_nlp.estimators.templates import Templates
from maxent_nlp.estimators.vectorizer import TemplateVectorizer
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import FeaturesOnly, Model, read_model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.outputs import PathLike


def load(path: PathLike) -> Any:
    """The Classifier, Tagger or TemplateVectorizer saved at `path`."""
    return estimator_of(read_model(path))


def estimator_of(model: Model | FeaturesOnly) -> Any:
    templates = Templates(model.spec.recipe.file)
    if isinstance(model, TaggingModel):
        return Tagger(templates, model="memm" if model.is_markov else "crf").adopt(model)
    return (Classifier if isinstance(model, ClassificationModel) else TemplateVectorizer)(templates).adopt(model)
