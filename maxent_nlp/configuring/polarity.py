"""Which of a corpus's labels are the positive ones and which the negative."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import warn
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.features.spec import fit_transform
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Settings, Template, TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.text.normalize import normalize_text
from maxent_nlp.text.values import read_number

_NAMES = {
    1: ("pos", "positive", "正面", "正向", "积极", "好评"),
    -1: ("neg", "negative", "负面", "负向", "消极", "差评"),
}
_NEUTRAL = "neu", "neutral", "中性", "中立", "中评"
_TEXTS_PER_LABEL = 200
_NOISE = 0.1  # in a label's mean polarity


def label_roles(
    file: TemplateFile, examples: Sequence[Example], targets: Ints, labels: Sequence[str]
) -> dict[str, list[str]]:
    """The labels for which rules may write `positive` and `negative`: by their names, or else by their texts."""
    leaning = np.array([_named_polarity(label) for label in labels], float)
    is_named = all(sign or normalize_text(label) in _NEUTRAL for label, sign in zip(labels, leaning, strict=True))
    if not is_named and not (leaning.min() < 0 < leaning.max()):
        by_texts, numbers = _mean_polarity(file, examples, targets, len(labels)), np.array([*map(read_number, labels)])
        if len(labels) > 2 and (np.diff(by_texts[numbers.argsort()]) > -_NOISE).all() and not np.isnan(numbers).any():
            by_texts = numbers.argsort().argsort()  # a scale, such as stars, whose middle is neutral
        # A number counts a little by its rank, which settles it when no lexicon word occurs.
        leaning += by_texts + 1e-3 * np.nan_to_num(numbers).argsort().argsort() * np.nan_to_num(numbers).any()
        leaning -= (leaning.max() + leaning.min()) / 2
    third = np.abs(leaning).max() / 3
    return {
        "positive": [label for label, lean in zip(labels, leaning, strict=True) if lean > third],
        "negative": [label for label, lean in zip(labels, leaning, strict=True) if lean < -third],
        "neutral": [label for label, lean in zip(labels, leaning, strict=True) if abs(lean) <= third],
    }


def with_polar_labels(data: Dataset, file: TemplateFile, classes: list[Label]) -> Dataset:
    """The examples with their own labels, such as 1 to 5 stars, read as negative, neutral and positive."""
    roles = label_roles(file, data.examples, data.targets, [*map(str, data.classes)])
    by_label = {label: role for role, labels in roles.items() for label in labels}
    if any(label != role for label, role in by_label.items()):
        warn("The labels are read as: " + ", ".join(f"{label} = {role}" for label, role in sorted(by_label.items())))
    labels = [by_label[str(label)] for label in data.labels()]
    return replace(Dataset.of(data.examples, labels, data.weights, classes=classes), lines=data.lines)


def _named_polarity(label: str) -> int:
    words = normalize_text(label).replace("_", " ").replace("-", " ").split()
    return sum(
        sign for sign, names in _NAMES.items() if words and words[-1] in names and words[0] not in ("non", "not")
    )


def _mean_polarity(file: TemplateFile, examples: Sequence[Example], targets: Ints, n_labels: int) -> Floats:
    """For each label, the mean over some of its texts of the sign of (positive words - negative words)."""
    here = tree.Position(True, 0)
    affirmed = tree.Not(tree.Token("negated", here))
    templates = tuple(
        Template(
            name,
            name,
            (),
            tree.And((tree.Compare("==", tree.Token("valence", here), tree.Number(sign)), affirmed)),
            "count",
        )
        for name, sign in (("praise", 1), ("blame", -1))
    )
    counting = replace(file, templates=templates, settings=Settings(bias=False))
    chosen = np.concatenate([np.flatnonzero(targets == label)[:_TEXTS_PER_LABEL] for label in range(n_labels)])
    _, (matrix,) = fit_transform(Extractor(ExtractorConfig(counting, ())), [[examples[n] for n in chosen]])
    balance = np.bincount(matrix.entry_rows(), matrix.values * (1 - 2 * matrix.columns), len(chosen))
    return np.bincount(targets[chosen], np.sign(balance), n_labels) / (np.bincount(targets[chosen], None, n_labels) + 1)
