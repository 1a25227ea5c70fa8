"""Labels as they are read, compared and renamed."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from maxent_nlp.corpus.options import Relabelling
from maxent_nlp.corpus.types import NO_LABEL, Corpus, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.span_tags import parse_tag

TINY_CORPUS = 20  # below this many examples, one example per label is a demonstration and not a mistake


def clean_label(label: str) -> str:
    """Return a label without the spaces round it, and with its accents composed."""
    return unicodedata.normalize("NFC", label.strip())


def clean_labels(labels: Iterable[str]) -> list[str]:
    """Clean the labels of one example, and drop blank and repeated ones."""
    return list(dict.fromkeys(filter(None, map(clean_label, labels))))


def count_labels(labels: Iterable[Any]) -> Counter[Any]:
    """Count labels, also inside collections: a sentence's tags, or a text's several labels."""
    if isinstance(labels, Counter):
        return labels
    labels = list(labels)
    # Counter is much faster than a loop in Python, so it takes the two usual cases directly.
    types = set(map(type, labels))
    if types <= {str, int}:
        return Counter(labels)
    if types == {list}:
        return Counter(chain.from_iterable(labels))
    collections = (item if isinstance(item, list | tuple | set) else [item] for item in labels)
    return Counter(chain.from_iterable(collections))


def same_label(a: str, b: str) -> bool:
    """Tell whether two labels are one number typed in two ways, or the same text."""
    return canonical_label(a) == canonical_label(b)


def canonical_label(label: str) -> str:
    """Return a label with any number in one spelling: −1 is -1, and +1 and 1.0 are 1."""
    label = re.sub(r"^([-−–－+＋]?[0-9]+)\.0$", r"\1", label)
    signed = re.fullmatch(r"([-−–－+＋])([0-9]*\.?[0-9]+)", label)
    if not signed:
        return label
    sign, digits = signed.groups()
    return digits if sign in "+＋" else f"-{digits}"


def parse_relabelling(relabelling: Relabelling) -> dict[str, str]:
    """Read `1=neg,2=neg,3=`, or a mapping. An empty new name drops a label; an empty old one is a blank label."""
    if not isinstance(relabelling, str):
        return {str(old): "" if new is None else str(new) for old, new in relabelling.items()}
    pairs = [pair.rpartition("=") for pair in re.split("[,，]", relabelling) if pair.strip()]
    if not pairs or not all(sign for _, sign, _ in pairs):
        raise CorpusError(f"--relabel takes pairs such as 1=neg,2=neg,3=,4=pos; not {excerpt(relabelling)}")
    return {clean_label(old): clean_label(new) for old, _, new in pairs}


def relabelled(corpus: Corpus, relabelling: Mapping[str, str]) -> Corpus:
    """Rename labels, and drop the rows of those with no new name. A dropped type of entity becomes O."""
    new_names = {canonical_label(old): new for old, new in relabelling.items()}

    @functools.cache
    def rename(label: str) -> str:
        return new_names.get(canonical_label(label), label)

    @functools.cache
    def rename_tag(tag: str) -> str:
        role_and_type = parse_tag(tag)
        if role_and_type and role_and_type[1] in new_names:
            new_type = new_names[role_and_type[1]]
            return tag[:2] + new_type if new_type else "O"  # tag[:2] is a prefix such as B-
        if not rename(tag):
            raise CorpusError(f"--relabel cannot drop the tag {excerpt(tag)}: every token needs one.")
        return rename(tag)

    if corpus.task == "tag":
        labels = [list(map(rename_tag, tags)) if tags else tags for tags in corpus.labels]
    else:
        labels = [clean_labels(map(rename, old)) if isinstance(old, list) else rename(old) for old in corpus.labels]
    keeps_blanks = NO_LABEL not in new_names  # so that `without_unlabelled` can count them
    kept = [n for n, old in enumerate(corpus.labels) if labels[n] != NO_LABEL or (keeps_blanks and old == NO_LABEL)]
    return replace(corpus, labels=labels).take(kept)
