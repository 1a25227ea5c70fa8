"""The examples that a new model fixed and broke."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.labels import as_classes
from maxent_nlp.data.types import Labels, Texts, labelled
from maxent_nlp.errors import ModelError
from maxent_nlp.evaluation.measures import Interval, accuracy, headline
from maxent_nlp.evaluation.scoring import require_shared_labels, scoring_set
from maxent_nlp.model.files import Model, ModelSource, model_of
from maxent_nlp.runtime.arrays import Bools
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.text.examples import Example, content_of

_CONTEXT = 5  # tokens on each side


@dataclass(frozen=True)
class Change:
    example: int  # from 0
    line: int | None  # where the example begins in its file
    token: int | None  # when tagging
    text: str  # when tagging, the token in brackets among its neighbours
    label: Label
    old: Label
    new: Label


@dataclass(frozen=True)
class Difference:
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
        return asdict(self)


def comparable(old: ModelSource, new: ModelSource) -> tuple[Model, Model]:
    models = model_of(old), model_of(new)
    if "multi-label" in (kinds := {model.kind for model in models}):
        raise ModelError("diff compares models that give one label for each text; this one gives several.")
    if len(kinds) > 1:
        raise ModelError("One model is a classifier and the other a tagger, so they cannot be compared.")
    return models


def diff(old: ModelSource, new: ModelSource, texts: Texts, labels: Labels | None = None) -> Difference:
    """Compare two models on texts and labels, or on a Corpus."""
    old, new = comparable(old, new)
    data = scoring_set(new, labelled(texts, labels))
    require_shared_labels(data, new.classes)
    # The spelling of the new model is used for all three, so that 1 and '+1' agree.
    old_classes = as_classes(old.classes, data.classes)
    data = data.with_classes([*dict.fromkeys([*data.classes, *old_classes])]).with_weights(np.ones(len(data)))
    before, after = (
        np.array([*map(data.classes.index, old_classes)])[old.predict(data.examples)],
        new.predict(data.examples),
    )
    owners, starts, tagging = np.arange(len(data)).repeat(data.lengths), offsets(data.lengths), data.kind == "tagging"

    def changes(chosen: Bools) -> list[Change]:
        found = []
        for row in np.flatnonzero(chosen).tolist():
            n = int(owners[row])
            token, line = row - int(starts[n]) if tagging else None, data.lines[n] if data.lines else None
            answers = (data.classes[numbers[row]] for numbers in (data.targets, before, after))
            found.append(Change(n, line, token, _shown(data.examples[n], token), *answers))
        return found

    groups, was_right, is_right = data.sketch().groups(), before == data.targets, after == data.targets
    (old_accuracy, old_lead), (new_accuracy, new_lead) = (
        (accuracy(data, g), headline(data, g)) for g in (before, after)
    )
    return Difference(
        "tokens" if tagging else "texts",
        len(data.targets),
        old_accuracy.value,
        new_accuracy.value,
        new_accuracy.gain_over(old_accuracy, groups),
        new_lead.measure,
        old_lead.value,
        new_lead.value,
        new_lead.gain_over(old_lead, groups),
        changes(is_right & ~was_right),
        changes(was_right & ~is_right),
        changes(~was_right & ~is_right & (before != after)),
    )


def _shown(example: Example, token: int | None) -> str:
    content = content_of(example)
    if isinstance(content, str):
        return content or (", ".join(f"{k}={v}" for k, v in example.items()) if isinstance(example, dict) else "")
    if token is None:
        return " ".join(content)
    return " ".join([*content[:token][-_CONTEXT:], f"[{content[token]}]", *content[token + 1 :][:_CONTEXT]])
