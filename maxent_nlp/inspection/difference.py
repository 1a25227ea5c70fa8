"""Comparing two models: the examples that the new one fixed and broke."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.labels import as_classes
from maxent_nlp.data.python_inputs import Labels, Texts, labelled
from maxent_nlp.errors import ModelError
from maxent_nlp.evaluation.measures import Interval, accuracy, are_right, main_measure
from maxent_nlp.evaluation.scoring import evaluation_dataset, require_shared_labels
from maxent_nlp.inspection.answers import Answer, row_answers
from maxent_nlp.model.files import Model, ModelSource, resolve_model
from maxent_nlp.runtime.arrays import Array, Bools
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.text_rows import ONE_TEXT, TextRow, columns_of

_CONTEXT = 5  # tokens on each side


@dataclass(frozen=True)
class Change:
    """One text or token on which the two models differ."""

    example: int  # from 0
    line: int | None  # where the example begins in its file
    token: int | None  # when tagging
    text: str  # when tagging, the token in brackets among its neighbours
    label: Answer
    old: Answer
    new: Answer


@dataclass(frozen=True)
class Difference:
    """Both models' figures on one corpus, and the answers that changed."""

    unit: str  # texts or tokens
    total: int
    old_accuracy: float
    new_accuracy: float
    gain: Interval  # in accuracy
    measure: str  # the one that leads for this task
    old_value: float
    new_value: float
    measure_gain: Interval
    fixed: list[Change]
    broken: list[Change]
    still_wrong: list[Change]  # a different wrong answer

    def to_dict(self) -> dict[str, Any]:
        """Return what `diff --json` prints."""
        return asdict(self)


def comparable(old: ModelSource, new: ModelSource) -> tuple[Model, Model]:
    """Return the two models, or raise if they are for different tasks."""
    models = resolve_model(old), resolve_model(new)
    kinds = {model.kind for model in models}
    if kinds == {"multiclass", "multi-label"}:
        raise ModelError("One model gives each text one label and the other several, so they cannot be compared.")
    if len(kinds) > 1:
        raise ModelError("One model is a classifier and the other a tagger, so they cannot be compared.")
    return models


def diff(old: ModelSource, new: ModelSource, texts: Texts, labels: Labels | None = None) -> Difference:
    """Compare two models on texts and labels, or on a Corpus. With several labels per text, all must be right."""
    old, new = comparable(old, new)
    data = evaluation_dataset(new, labelled(texts, labels))
    require_shared_labels(data, new.classes)
    # The new model's spelling of a label is used throughout, so that 1 and '+1' agree.
    all_classes = list(dict.fromkeys([*data.classes, *as_classes(old.classes, data.classes)]))
    data = data.with_classes(all_classes).with_weights(np.ones(len(data)))
    before, after = _predict_in_classes_of(data, old), _predict_in_classes_of(data, new)
    was_right, is_right = are_right(data, before), are_right(data, after)
    has_changed = (before != after).reshape(len(before), -1).any(axis=1)

    groups = data.minhash_signatures().groups()
    old_accuracy, new_accuracy = accuracy(data, before), accuracy(data, after)
    old_leading, new_leading = main_measure(data, before), main_measure(data, after)
    return Difference(
        unit="tokens" if data.kind == "tagging" else "texts",
        total=len(data.targets),
        old_accuracy=old_accuracy.value,
        new_accuracy=new_accuracy.value,
        gain=new_accuracy.gain_over(old_accuracy, groups),
        measure=new_leading.measure,
        old_value=old_leading.value,
        new_value=new_leading.value,
        measure_gain=new_leading.gain_over(old_leading, groups),
        fixed=_changes(data, before, after, is_right & ~was_right),
        broken=_changes(data, before, after, was_right & ~is_right),
        still_wrong=_changes(data, before, after, has_changed & ~was_right & ~is_right),
    )


def _predict_in_classes_of(data: Dataset, model: Model) -> Array:
    """Return the model's predictions, numbered by the data's classes, which include the model's."""
    numbers = np.array([data.classes.index(label) for label in as_classes(model.classes, data.classes)])
    predicted = model.predict(_as_read_by(model, data.examples))
    if data.kind != "multi-label":
        return numbers[predicted]
    table = np.zeros((len(data), len(data.classes)), bool)
    table[:, numbers] = predicted
    return table


def _as_read_by(model: Model, examples: Sequence[Example]) -> Sequence[Example]:
    """Give a model of one text only the column that it was trained on, if that is now one of several."""
    name = model.training.get("reading", {}).get("text", "text")
    if model.spec.config.text_columns == ONE_TEXT and name in columns_of(examples).texts:
        return [example | {"text": example[name]} if isinstance(example, TextRow) else example for example in examples]
    return examples


def _changes(data: Dataset, before: Array, after: Array, is_chosen: Bools) -> list[Change]:
    rows = np.flatnonzero(is_chosen)
    starts = offsets(data.lengths)
    examples = starts.searchsorted(rows, "right") - 1
    answers = zip(row_answers(data, rows), row_answers(data, rows, before), row_answers(data, rows, after), strict=True)
    changes = []
    for row, example, (label, old, new) in zip(rows.tolist(), examples.tolist(), answers, strict=True):
        token = row - int(starts[example]) if data.kind == "tagging" else None
        line = data.lines[example] if data.lines else None
        changes.append(Change(example, line, token, _shown_text(data.examples[example], token), label, old, new))
    return changes


def _shown_text(example: Example, token: int | None) -> str:
    if isinstance(example, TextRow):
        return " | ".join([example.aspect, *example.texts] if example.aspect else example.texts)
    content = content_of(example)
    if isinstance(content, str):
        if not content and isinstance(example, dict):  # a row of a table
            return ", ".join(f"{name}={cell}" for name, cell in example.items())
        return content
    if token is None:
        return " ".join(content)
    return " ".join([*content[:token][-_CONTEXT:], f"[{content[token]}]", *content[token + 1 :][:_CONTEXT]])
