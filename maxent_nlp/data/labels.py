"""Whether labels can be learned, and which of a model's classes they are."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from maxent_nlp.corpus.labels import TINY_CORPUS, canonical_label, count_labels
from maxent_nlp.corpus.types import Label, excerpt
from maxent_nlp.errors import CorpusError


def check_trainable(labels: Iterable[Any], source: str = "the training data") -> None:
    """Refuse labels that are almost surely not what the user meant to learn."""
    counts = count_labels(labels)
    total = sum(counts.values())
    if not counts:
        raise CorpusError(f"{source}: there are no labelled examples")
    if len(counts) == 1:
        raise CorpusError(
            f"{source}: every example has the label {excerpt(str(*counts))}, and training needs at least two labels. "
            "If that is the wrong column, choose one with --label."
        )
    if total >= TINY_CORPUS and len(counts) > 0.9 * total:
        raise CorpusError(
            f"{source}: nearly every label is unique ({len(counts):,} labels in {total:,} examples, such as "
            f"{excerpt(str(next(iter(counts))))}). They look like ids or texts; choose the column with --label."
        )
    spellings: dict[str, str] = {}
    for label in counts:
        if isinstance(label, str) and any(map(str.isalnum, label)):
            folded = unicodedata.normalize("NFKC", label).casefold().strip().rstrip(".。")
            folded = canonical_label(folded)
            if (other := spellings.setdefault(folded, label)) != label:
                raise CorpusError(
                    f"{source}: the labels {excerpt(other)} ({counts[other]:,}×) and {excerpt(label)} "
                    f"({counts[label]:,}×) differ only in case, width, spacing, a final full stop or how a "
                    f"number is written. If they are one label, add --relabel {excerpt(f'{label}={other}')}; "
                    "if they are two, rename one."
                )


def as_classes(labels: Iterable[Label], classes: Sequence[Label]) -> list[Label]:
    """Return each label as a model with these classes has it: a file's '1' or '+1' is a script's 1."""
    known = {canonical_label(str(label)): label for label in classes}
    exact = {label: label for label in classes}
    return [exact[label] if label in exact else known.get(canonical_label(str(label)), label) for label in labels]
