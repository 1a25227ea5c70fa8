"""Labels as they are read, and the checks that they can be learned."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from maxent_nlp.corpus.span_tags import parse_tag
from maxent_nlp.corpus.types import NO_LABEL, Corpus, Label, excerpt
from maxent_nlp.errors import CorpusError

TINY_CORPUS = 20  # below this many examples, one example per label is a demonstration and not a mistake


def clean_label(label: str) -> str:
    return unicodedata.normalize("NFC", label.strip())


def clean_labels(labels: Iterable[str]) -> list[str]:
    """One example's several labels: each once, in order."""
    return list(dict.fromkeys(filter(None, map(clean_label, labels))))


def count_labels(labels: Iterable[Any]) -> Counter[Any]:
    """Items are labels, or collections of them (a sentence's tags, a text's several labels)."""
    if isinstance(labels, Counter):
        return labels
    labels = list(labels)
    if (kinds := set(map(type, labels))) <= {str, int} or kinds == {list}:
        return Counter(chain.from_iterable(labels) if list in kinds else labels)
    return Counter(one for item in labels for one in (item if isinstance(item, list | tuple | set) else [item]))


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
            folded = _canonical(folded)
            if (other := spellings.setdefault(folded, label)) != label:
                raise CorpusError(
                    f"{source}: the labels {excerpt(other)} ({counts[other]:,}×) and {excerpt(label)} "
                    f"({counts[label]:,}×) differ only in case, width, spacing, a final full stop or how a "
                    f"number is written. If they are one label, add --relabel {excerpt(f'{label}={other}')}; "
                    "if they are two, rename one."
                )


def same_label(a: str, b: str) -> bool:
    """Labels are text, but the sign of a number may be typed in several ways: −1 is -1, and +1 and 1.0 are 1."""
    return _canonical(a) == _canonical(b)


def _canonical(label: str) -> str:
    label = re.sub(r"^([-−–－+＋]?[0-9]+)\.0$", r"\1", label)
    signed = re.fullmatch(r"([-−–－+＋])([0-9]*\.?[0-9]+)", label)
    return ("" if signed[1] in "+＋" else "-") + signed[2] if signed else label


def as_classes(labels: Iterable[Label], classes: Sequence[Label]) -> list[Label]:
    """Each label as a model with these classes has it, where it does: a file's '1' or '+1' is a script's 1."""
    known = {_canonical(str(label)): label for label in classes}
    exact = {label: label for label in classes}
    return [exact[label] if label in exact else known.get(_canonical(str(label)), label) for label in labels]


def parse_relabelling(given: Mapping[Any, Any] | str) -> dict[str, str]:
    """Read `1=neg,2=neg,3=`, or a mapping. An empty new name drops a label; an empty old one is a blank label."""
    if not isinstance(given, str):
        return {str(old): "" if new is None else str(new) for old, new in given.items()}
    pairs = [pair.rpartition("=") for pair in re.split("[,，]", given) if pair.strip()]
    if not pairs or not all(sign for _, sign, _ in pairs):
        raise CorpusError(f"--relabel takes pairs such as 1=neg,2=neg,3=,4=pos; not {excerpt(given)}")
    return {clean_label(old): clean_label(new) for old, _, new in pairs}


def relabelled(corpus: Corpus, new_names: Mapping[str, str]) -> Corpus:
    """Rename labels, and drop the rows of those with no new name. A dropped type of entity becomes O."""
    by_old = {_canonical(old): new for old, new in new_names.items()}

    @functools.cache
    def renamed(label: str) -> str:
        if corpus.task == "tag" and (span := parse_tag(label)) and span[1] in by_old:
            return label[:2] + by_old[span[1]] if by_old[span[1]] else "O"
        new = by_old.get(_canonical(label), label)
        if corpus.task == "tag" and not new:
            raise CorpusError(f"--relabel cannot drop the tag {excerpt(label)}: every token needs one.")
        return new

    if corpus.task == "tag":
        labels = [tags and [*map(renamed, tags)] for tags in corpus.labels]
    else:
        labels = [clean_labels(map(renamed, old)) if isinstance(old, list) else renamed(old) for old in corpus.labels]
    keeps_blanks = NO_LABEL not in by_old  # for `check` to count
    kept = [n for n, old in enumerate(corpus.labels) if labels[n] != NO_LABEL or (keeps_blanks and old == NO_LABEL)]
    return replace(corpus, labels=labels).take(kept)
