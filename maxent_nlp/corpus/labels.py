"""Labels as they are read, compared and renamed."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from maxent_nlp.corpus.types import NO_LABEL, Corpus, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.span_tags import parse_tag

TINY_CORPUS = 20  # below this many examples, one example per label is a demonstration and not a mistake


def clean_label(label: str) -> str:
    """Return a label without the spaces round it, and with its accents composed."""
    return unicodedata.normalize("NFC", label.strip())


def clean_labels(labels: Iterable[str]) -> list[str]:
    """Return one example's several labels, each once, in order."""
    return list(dict.fromkeys(filter(None, map(clean_label, labels))))


def count_labels(labels: Iterable[Any]) -> Counter[Any]:
    """Count labels, also inside collections: a sentence's tags, or a text's several labels."""
    if isinstance(labels, Counter):
        return labels
    labels = list(labels)
    if (kinds := set(map(type, labels))) <= {str, int} or kinds == {list}:
        return Counter(chain.from_iterable(labels) if list in kinds else labels)
    return Counter(one for item in labels for one in (item if isinstance(item, list | tuple | set) else [item]))


def same_label(a: str, b: str) -> bool:
    """Tell whether two labels are one number typed in two ways, or the same text."""
    return canonical_label(a) == canonical_label(b)


def canonical_label(label: str) -> str:
    """Return a label with any number in one spelling: −1 is -1, and +1 and 1.0 are 1."""
    label = re.sub(r"^([-−–－+＋]?[0-9]+)\.0$", r"\1", label)
    signed = re.fullmatch(r"([-−–－+＋])([0-9]*\.?[0-9]+)", label)
    return ("" if signed[1] in "+＋" else "-") + signed[2] if signed else label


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
    by_old = {canonical_label(old): new for old, new in new_names.items()}

    @functools.cache
    def renamed(label: str) -> str:
        if corpus.task == "tag" and (span := parse_tag(label)) and span[1] in by_old:
            return label[:2] + by_old[span[1]] if by_old[span[1]] else "O"
        new = by_old.get(canonical_label(label), label)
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
