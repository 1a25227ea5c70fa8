"""Saving and opening a model, of whichever kind."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from maxent_nlp.corpus.options import remembering
from maxent_nlp.errors import ModelError
from maxent_nlp.features.serialize import spec_to_data
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.model.saved_encoders import beside_model, parts_with_encoders, supply_encoders
from maxent_nlp.model.tagging import TaggingModel, spec_with_taggers
from maxent_nlp.runtime import container
from maxent_nlp.runtime.outputs import Output, PathLike
from maxent_nlp.text.span_tags import marks_spans


@dataclass(frozen=True)
class FeaturesOnly:
    """A feature spec without weights, which is what a TemplateVectorizer learns."""

    spec: FeatureSpec
    training: TrainingReport = field(default_factory=lambda: TrainingReport())
    compressed = False

    def to_data(self) -> dict[str, Any]:
        return {"kind": "vectorizer", "spec": spec_to_data(self.spec)}

    @staticmethod
    def from_data(data: dict[str, Any]) -> "FeaturesOnly":
        return FeaturesOnly(spec_with_taggers(data["spec"]))


Model = ClassificationModel | TaggingModel


class Fitted(Protocol):
    """An estimator that has been fitted."""

    @property
    def model_(self) -> Model: ...


ModelSource = Fitted | Model | PathLike  # an estimator, its model, or its file
_KINDS: dict[str, type[Model | FeaturesOnly]] = {
    "classifier": ClassificationModel,
    "tagger": TaggingModel,
    "vectorizer": FeaturesOnly,
}
# Rebuilding a model from data that no version of this package wrote may raise any of these.
_MALFORMED_DATA_ERRORS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def save_model(model: Model | FeaturesOnly, output: Output) -> None:
    output.write(container.pack(model.to_data(), deflate=model.compressed))


def read_model(path: PathLike) -> Model | FeaturesOnly:
    return read_models([path])[0]


def read_models(paths: Sequence[PathLike], encoders: Sequence[str] = ()) -> list[Model | FeaturesOnly]:
    """Open model files. `encoders` are the folders or hub names at which their encoders are now."""
    files = [(container.read(path), str(path)) for path in paths]
    parts = []
    for data, name in files:
        with _faults_named(name):
            for part, encoder in parts_with_encoders(data):
                part["vectors"]["encoder"] = beside_model(encoder, name)
                parts.append((part, encoder))
    if encoders and not parts:
        raise ModelError("--encoder, or encoder=, cannot be used with a model that was trained without an encoder.")
    if encoders:
        supply_encoders(parts, encoders)
    return [model_from_data(data, name) for data, name in files]


def model_from_data(data: dict[str, Any], name: str) -> Model | FeaturesOnly:
    """Rebuild a model from the data of its file. Any fault becomes a ModelError that begins with `name`."""
    with _faults_named(name):
        for part, encoder in parts_with_encoders(data):
            # The saved templates have no paths, and need the encoder's if they are fitted again.
            part["spec"]["templates"]["settings"]["encoder"] = encoder.name
        return _KINDS[data["kind"]].from_data(data)


@contextmanager
def _faults_named(name: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None
    except _MALFORMED_DATA_ERRORS as error:
        raise ModelError(f"{name} is malformed ({type(error).__name__}: {error}).") from None


def resolve_model(source: ModelSource) -> Model:
    """Return the model of an estimator or a file, or a model as it is. Refuse anything that has no weights."""
    name = "This"
    model: object = source
    if isinstance(source, str | os.PathLike):
        name = str(source)
        model = read_model(source)
    elif hasattr(type(source), "model_"):  # ask the class, because the property of an unfitted estimator raises
        model = source.model_  # type: ignore[union-attr]
    return with_weights(model, name)


def with_weights(model: object, name: str) -> Model:
    """Return a classifier's or a tagger's model, and refuse anything else. `name` is what the message calls it."""
    if not isinstance(model, Model):
        kind = "TemplateVectorizer" if isinstance(model, FeaturesOnly) else type(model).__name__
        raise ModelError(f"{name} is a {kind}. Give a trained Classifier or Tagger, or the path of one.")
    return model


def corpus_options_for(model: Model) -> dict[str, Any]:
    """Return the keywords with which `read_corpus` reads a file as this model's own corpus was read."""
    file = model.spec.config.file
    training = model.training
    remembered = remembering(training.get("reading", {}), model.spec.config.text_columns)
    reading = file.corpus_options() | {"task": "classify", "known_labels": model.classes, "remembered": remembered}
    if model.kind == "tagging":
        columns = training.get("file_columns") or file.columns
        task = remembered.get("task", "tag") if marks_spans(model.classes) else "tag"
        # The name of a column of offsets says nothing about the columns of another file.
        target = None if task == "entities" and "label" in remembered else training.get("target")
        reading |= {"task": task, "columns": columns, "target": target}
    return reading


def input_options_for(model: Model) -> dict[str, Any]:
    """Return the keywords of `corpus_options_for` that apply to a file with no labels."""
    unused = ("fields", "known_labels") if model.kind == "tagging" else ("columns", "target")
    return {name: value for name, value in corpus_options_for(model).items() if name not in unused}
