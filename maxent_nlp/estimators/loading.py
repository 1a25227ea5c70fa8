"""Opening a model file, whichever estimator saved it."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any

from maxent_nlp.errors import CorpusError
from maxent_nlp.estimators.classifier import Classifier
from maxent_nlp.estimators.tagger import Tagger
from maxent_nlp.estimators.templates import Templates
from maxent_nlp.estimators.vectorizer import TemplateVectorizer
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import FeaturesOnly, Model, read_models, with_weights
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.outputs import PathLike
from maxent_nlp.text.text_rows import ONE_TEXT, TextRow

_BUILT_IN_MODEL = "sentiment"


def load(path: PathLike, encoder: PathLike | None = None) -> Any:
    """Return the Classifier, Tagger or TemplateVectorizer that is saved at `path`.

    Unless a file has that name, "sentiment" is the built-in model, which needs no training.
    `encoder` is the folder or hub name of a copy of the model's encoder, if that has moved.
    """
    saved = read_models([] if _is_built_in(path) else [path], [] if encoder is None else [str(encoder)])
    estimator = estimator_for(saved[0]) if saved else _built_in_classifier()
    _prepare_for_first_call(estimator.model_)
    return estimator


def _prepare_for_first_call(model: Model | FeaturesOnly) -> None:
    """Build the tables, and load the libraries and dictionaries, that the model's first prediction would wait for."""
    text, columns = "text 文本" if model.spec.knows_chinese() else "text", model.spec.config.text_columns
    probe = [text if columns == ONE_TEXT else TextRow(dict.fromkeys(columns.keys, text), columns)]
    with contextlib.suppress(CorpusError):  # the templates may read a column, and are prepared up to that point
        model.spec.transform(model.tokens(probe) if isinstance(model, TaggingModel) else model.spec.tokenize(probe))


def _built_in_classifier() -> Classifier:
    return Classifier(_BUILT_IN_MODEL).fit()


def open_models(paths: Sequence[PathLike], encoders: Sequence[str] = ()) -> list[Model]:
    """Return the models of classifiers or taggers, with no estimators around them. Each path is as for `load`."""
    saved = iter(read_models([path for path in paths if not _is_built_in(path)], encoders))
    return [
        _built_in_classifier().model_ if _is_built_in(path) else with_weights(next(saved), str(path)) for path in paths
    ]


def open_model(path: PathLike, encoders: Sequence[str] = ()) -> Model:
    """Return one model, as `open_models` does."""
    return open_models([path], encoders)[0]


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
