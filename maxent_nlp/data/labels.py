"""From labels to classes: whether they can be learned, their order, and which of a model's classes each one is."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from maxent_nlp.corpus.labels import TINY_CORPUS, canonical_label, count_labels
from maxent_nlp.corpus.types import Label, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.arrays import Array

LabelType = TypeVar("LabelType", bound=Label)

_MAX_UNIQUE_SHARE = 0.9  # with more distinct labels per example than this, they look like ids
_WHOLE_NUMBER = re.compile("0|-?[1-9][0-9]{0,17}")  # that fits in 64 bits


def check_trainable(labels: Iterable[Label | Iterable[Label]], source: str = "the training data") -> None:
    """Refuse labels that are very unlikely to be what the user meant to learn. They may come as a Counter."""
    counts = count_labels(labels)
    total = sum(counts.values())
    if not counts:
        raise CorpusError(f"{source}: there are no labelled examples")
    first_label = excerpt(str(next(iter(counts))))
    if len(counts) == 1:
        raise CorpusError(
            f"{source}: every example has the label {first_label}, and training needs at least two labels. "
            "If that is the wrong column, choose one with --label."
        )
    if total >= TINY_CORPUS and len(counts) > _MAX_UNIQUE_SHARE * total:
        raise CorpusError(
            f"{source}: nearly every label is unique ({len(counts):,} labels in {total:,} examples, such as "
            f"{first_label}). They look like ids or texts; choose the column with --label."
        )
    _refuse_variant_spellings(counts, source)


def _refuse_variant_spellings(counts: Counter[Label], source: str) -> None:
    """Refuse two labels that look like one label written in two ways."""
    first_spellings: dict[str, str] = {}
    for label in counts:
        if not isinstance(label, str) or not any(map(str.isalnum, label)):
            continue
        folded = unicodedata.normalize("NFKC", label).casefold().strip().rstrip(".。")
        other = first_spellings.setdefault(canonical_label(folded), label)
        if other != label:
            raise CorpusError(
                f"{source}: the labels {excerpt(other)} ({counts[other]:,}×) and {excerpt(label)} "
                f"({counts[label]:,}×) differ only in case, width, spacing, a final full stop or how a "
                f"number is written. If they are one label, add --relabel {excerpt(f'{label}={other}')}; "
                "if they are two, rename one."
            )


def sorted_classes(labels: Iterable[LabelType]) -> list[LabelType]:
    """Return the distinct labels, in the order that numpy and scikit-learn give them."""
    distinct = set(labels)
    if len({isinstance(label, str) for label in distinct}) > 1:
        text = next(label for label in distinct if isinstance(label, str))
        number = next(label for label in distinct if not isinstance(label, str))
        raise CorpusError(f"The labels mix strings and numbers, such as {text!r} and {number!r}. Use one kind.")
    return sorted(distinct)


def class_array(classes: Sequence[Label]) -> Array:
    """Return the classes as an array. Strings stay Python strings, rather than becoming numpy's."""
    return np.array(classes, object if isinstance(classes[0], str) else None)


def as_classes(labels: Iterable[Label], classes: Sequence[Label]) -> list[Label]:
    """Return each label as it is written in `classes`: a file's '1' or '+1' is a script's 1.

    If the classes are whole numbers, a new whole number takes their type. Any other new label is returned as it is.
    """
    by_canonical_form = {canonical_label(str(label)): label for label in classes}
    exact = {label: label for label in classes}
    number_type = _whole_number_type(classes)

    def matched(label: Label) -> Label:
        form = canonical_label(str(label))
        if form in by_canonical_form:
            return by_canonical_form[form]
        if number_type and _WHOLE_NUMBER.fullmatch(form) and not isinstance(label, number_type):
            return number_type(form)
        return label

    return [exact[label] if label in exact else matched(label) for label in labels]


def _whole_number_type(classes: Sequence[Label]) -> type[int] | type[str] | None:
    """Return the type that the classes have, if they are all whole numbers, whether as integers or as strings."""
    if not classes or not all(_WHOLE_NUMBER.fullmatch(canonical_label(str(label))) for label in classes):
        return None
    return str if isinstance(classes[0], str) else int
