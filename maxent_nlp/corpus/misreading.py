"""A last check on what a reader made of a file. No format is known to it, only what a misreading leaves."""

import re
from collections import Counter
from itertools import chain, pairwise

from maxent_nlp.corpus.cells import is_number, mean_words
from maxent_nlp.corpus.labels import count_labels
from maxent_nlp.corpus.span_tags import marks_spans
from maxent_nlp.corpus.types import Corpus, Options, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.examples import content_of

_NESTED = re.compile(r"""\s*(?:[\[{(]\s*["'\[{(].*|\[[\d\s,.+-]*\d[\d\s,.+-]*[\s,][\d\s.+-]*)[\]})]\s*""", re.DOTALL)
_OFFSETS = re.compile(r"(?:\S+ )?\d+[ ,:-]\d+[ ,:][^\W\d].*|[^\W\d]\S* \d+ \d+")
_LEAST_TOKENS = 50


def refuse_misreading(corpus: Corpus, options: Options) -> None:
    counts = count_labels(corpus.labels)
    problem = _of_any(counts) or (_of_tags if corpus.task == "tag" else _of_labels)(corpus, counts, options)
    if problem:
        label, cause = problem
        has_it = (label == own or (isinstance(own, list) and label in own) for own in corpus.labels)
        line = next((line for line, has in zip(corpus.lines, has_it, strict=False) if has), 1)
        raise CorpusError(
            f"{corpus.name}:{line}: read as {corpus.description}, this has the label {excerpt(label)}. {cause}"
        )


def _of_any(counts: Counter[str]) -> tuple[str, str] | None:
    if nested := next(filter(_NESTED.fullmatch, counts), None):
        return nested, "That is JSON or a list. Name the field inside it with a path, as in --label answer.value."
    offsets = [*filter(_OFFSETS.fullmatch, counts)]
    if len(offsets) > max(len(counts) / 2, 2):
        return offsets[0], 'Those look like offsets. Give entities as JSON: {"text": "…", "label": [[0, 9, "PER"]]}.'
    return None


def _of_tags(corpus: Corpus, counts: Counter[str], options: Options) -> tuple[str, str] | None:
    tags, words = [*chain.from_iterable(corpus.labels)], [*chain.from_iterable(map(content_of, corpus.texts))]
    if len(tags) < _LEAST_TOKENS or options.target or options.label or options.known_labels:
        return None
    if _count_up(tags):
        return tags[0], "Those are token numbers. Choose the column of tags with --target."
    is_wordy = len(counts) > len(tags) / 4 and sum(count == 1 for count in counts.values()) > len(counts) / 2
    if is_wordy or (len(counts) > len(set(words)) and marks_spans(sorted(set(words)))):
        return tags[
            0
        ], "Those look like words, not tags. Choose the column with --target, or name them all with `columns:`."
    return None


def _of_labels(corpus: Corpus, counts: Counter[str], options: Options) -> tuple[str, str] | None:
    if isinstance(corpus.labels[0], list):
        if len(counts) > 2 and marks_spans([*counts]) and options.task is None:
            return next(iter(counts)), "Such tags mark spans. Give the words as a list too, with one tag for each."
        return None
    if options.task is None:
        texts = [
            text if isinstance(text := content_of(example), str) else " ".join(text) for example in corpus.texts[:200]
        ]
        tagging = "Add --task tag to train a tagger, or --task classify if this is right."
        if len(counts) > 1 and marks_spans([*counts]) and any(len(label) > 2 and label[0] in "Bb" for label in counts):
            return max(counts, key=len), f"Such tags mark spans. {tagging}"
        if len(corpus) >= _LEAST_TOKENS and _count_up(corpus.labels) and mean_words(texts) < 1.5:
            return corpus.labels[0], f"Those are token numbers. {tagging}"
        sequences = [label for label in counts if len(label.split()) > 2 and marks_spans(label.split())]
        if len(sequences) > len(counts) / 2:
            return sequences[
                0
            ], "Those are a sentence's tags. Write the words and the tags as lists, such as ['a', 'b']."
    for separator in ",;|，、" if options.label_separator is None and not options.known_labels else ():
        split = {label: [part.strip() for part in label.split(separator)] for label in counts}
        parts = Counter(chain.from_iterable(split.values()))
        for label, own in split.items():
            if len(own) > 1 and all(parts[part] > 1 for part in own) and any(part in counts for part in own):
                return label, (
                    f"That looks like several labels: give --label-separator '{separator}'. "
                    "If it is one, give --label-separator ''."
                )
    return None


def _count_up(labels: list[str]) -> bool:
    """Whether most are one more than the one before, in runs that differ in length."""
    if not all(label.isdecimal() and is_number(label) and len(label) < 9 for label in set(labels)):
        return False
    steps = [(int(before), int(after)) for before, after in pairwise(labels)]
    tops = {before for before, after in steps if after != before + 1}
    return sum(after == before + 1 for before, after in steps) > 0.7 * len(steps) and len(tops) > 1
