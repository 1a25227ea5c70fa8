"""Which of a corpus's labels are the positive ones and which the negative."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maxent_nlp.corpus.types import Example
from maxent_nlp.features.extractor import Extractor, Recipe
from maxent_nlp.features.spec import fit_transform
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Settings, Template, TemplateFile
from maxent_nlp.text.normalize import normalize_text
from maxent_nlp.text.values import read_number

_NAMES = {
    1: ("pos", "positive", "正面", "正向", "积极", "好评"),
    -1: ("neg", "negative", "负面", "负向", "消极", "差评"),
}
_TEXTS_PER_LABEL = 200


def label_roles(
    file: TemplateFile, examples: Sequence[Example], targets: Ints, labels: Sequence[str]
) -> dict[str, list[str]]:
    """The labels for which rules may write `positive` and `negative`: by their names, or else by their texts."""
    leaning = np.array([_named_polarity(label) for label in labels], float)
    if not (leaning.min() < 0 < leaning.max()):
        # A label that is a number leans a little by its rank, which settles it when no lexicon word occurs.
        numbers = np.nan_to_num([read_number(label) for label in labels])
        leaning += (
            _mean_polarity(file, examples, targets, len(labels))
            + 1e-3 * np.argsort(np.argsort(numbers)) * numbers.any()
        )
        leaning -= (leaning.max() + leaning.min()) / 2
    third = leaning.max() / 3
    return {
        "positive": [label for label, lean in zip(labels, leaning, strict=True) if lean > third],
        "negative": [label for label, lean in zip(labels, leaning, strict=True) if lean < -third],
    }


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
        Template(name, name, (), tree.And((tree.In(tree.Token("word", here), tree.Lexicon(name)), affirmed)), "count")
        for name in ("positive_words", "negative_words")
    )
    counting = replace(file, templates=templates, settings=Settings(segmenter=file.settings.segmenter, bias=False))
    chosen = np.concatenate([np.flatnonzero(targets == label)[:_TEXTS_PER_LABEL] for label in range(n_labels)])
    _, (matrix,) = fit_transform(Extractor(Recipe(counting, ())), [[examples[n] for n in chosen]])
    balance = np.bincount(matrix.entry_rows(), matrix.values * (1 - 2 * matrix.columns), len(chosen))
    return np.bincount(targets[chosen], np.sign(balance), n_labels) / (np.bincount(targets[chosen], None, n_labels) + 1)
