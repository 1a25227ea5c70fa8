"""Works out which of a corpus's labels are positive, negative and neutral."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import warn
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.features.fitting import fit_transform
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Settings, Template, TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.text.normalize import normalize_text
from maxent_nlp.text.values import read_number

_POSITIVE_NAMES = "pos", "positive", "正面", "正向", "积极", "好评"
_NEGATIVE_NAMES = "neg", "negative", "负面", "负向", "消极", "差评"
_NEUTRAL_NAMES = "neu", "neutral", "中性", "中立", "中评"
_TEXTS_PER_LABEL = 200
_POLARITY_NOISE = 0.1  # how far a label's mean polarity may be off by chance
_RANK_WEIGHT = 1e-3  # small, so that the rank of a numeric label only breaks ties


def label_roles(
    file: TemplateFile, examples: Sequence[Example], targets: Ints, labels: Sequence[str]
) -> dict[str, list[str]]:
    """Return the labels that `positive`, `negative` and `neutral` stand for in rules.

    Each label gets a polarity, from its name or else from its texts. The middle third of their range is neutral.
    """
    polarities = _label_polarities(file, examples, targets, labels)
    threshold = np.abs(polarities).max() / 3
    pairs = list(zip(labels, polarities, strict=True))
    return {
        "positive": [label for label, polarity in pairs if polarity > threshold],
        "negative": [label for label, polarity in pairs if polarity < -threshold],
        "neutral": [label for label, polarity in pairs if abs(polarity) <= threshold],
    }


def with_polar_labels(data: Dataset, file: TemplateFile, classes: list[Label]) -> Dataset:
    """Return the examples with their labels, such as 1 to 5 stars, replaced by negative, neutral and positive."""
    roles = label_roles(file, data.examples, data.targets, [str(label) for label in data.classes])
    role_of = {label: role for role, labels in roles.items() for label in labels}
    if any(label != role for label, role in role_of.items()):
        warn("The labels are read as: " + ", ".join(f"{label} = {role}" for label, role in sorted(role_of.items())))
    labels = [role_of[str(label)] for label in data.labels()]
    return replace(Dataset.of(data.examples, labels, data.weights, classes=classes), lines=data.lines)


def _label_polarities(file: TemplateFile, examples: Sequence[Example], targets: Ints, labels: Sequence[str]) -> Floats:
    """Return a number for each label that is higher for a more positive one. Neutral is at 0."""
    by_name = np.array([_polarity_of_name(label) for label in labels], float)
    all_are_named = all(
        sign or normalize_text(label) in _NEUTRAL_NAMES for label, sign in zip(labels, by_name, strict=True)
    )
    if all_are_named or by_name.min() < 0 < by_name.max():
        return by_name
    by_texts = _polarity_of_texts(file, examples, targets, len(labels))
    numbers = np.array([read_number(label) for label in labels])  # NaN for a label that is not a number
    if _is_rating_scale(numbers, by_texts):
        by_texts = _ranks(numbers)  # evenly spaced, so that the middle of the scale is neutral
    numbers = np.nan_to_num(numbers)
    if numbers.any():  # their order decides when no lexicon word occurs in the texts
        by_texts = by_texts + _RANK_WEIGHT * _ranks(numbers)
    polarities = by_name + by_texts
    return polarities - (polarities.max() + polarities.min()) / 2


def _is_rating_scale(numbers: Floats, polarities: Floats) -> bool:
    """Tell whether the labels are three or more numbers, such as stars, whose texts get more positive as they rise."""
    if len(numbers) <= 2 or np.isnan(numbers).any():
        return False
    steps = np.diff(polarities[numbers.argsort()])
    return bool((steps > -_POLARITY_NOISE).all())


def _ranks(numbers: Floats) -> Floats:
    return numbers.argsort().argsort().astype(float)


def _polarity_of_name(label: str) -> int:
    """Return 1 for a name such as `very_positive`, -1 for one such as `neg`, and 0 for any other."""
    words = normalize_text(label).replace("_", " ").replace("-", " ").split()
    if not words or words[0] in ("non", "not"):
        return 0
    if words[-1] in _POSITIVE_NAMES:
        return 1
    return -1 if words[-1] in _NEGATIVE_NAMES else 0


def _polarity_of_texts(file: TemplateFile, examples: Sequence[Example], targets: Ints, n_labels: int) -> Floats:
    """Return, for each label, the mean over some of its texts of the sign of (positive words - negative words).

    The mean counts one more text of polarity 0, so that it is defined for a label with no texts.
    """
    templates = _count_valence("praise", valence=1), _count_valence("blame", valence=-1)
    counting_file = replace(file, templates=templates, settings=Settings(bias=False))
    extractor = Extractor(ExtractorConfig(counting_file, labels=()))
    sample = np.concatenate([np.flatnonzero(targets == label)[:_TEXTS_PER_LABEL] for label in range(n_labels)])
    _, (matrix,) = fit_transform(extractor, [[examples[n] for n in sample]])
    signed_counts = matrix.values * (1 - 2 * matrix.columns)  # column 0 counts positive words, and column 1 negative
    net_counts = np.bincount(matrix.entry_rows(), weights=signed_counts, minlength=len(sample))
    sign_totals = np.bincount(targets[sample], weights=np.sign(net_counts), minlength=n_labels)
    n_texts = np.bincount(targets[sample], minlength=n_labels)
    return sign_totals / (n_texts + 1)


def _count_valence(name: str, valence: int) -> Template:
    """Return a template that counts the tokens where `valence[i] == valence and not negated[i]`."""
    here = tree.Position(relative=True, offset=0)
    has_valence = tree.Compare("==", tree.Token("valence", here), tree.Number(valence))
    not_negated = tree.Not(tree.Token("negated", here))
    return Template(name, source=name, values=(), condition=tree.And((has_valence, not_negated)), value="count")
