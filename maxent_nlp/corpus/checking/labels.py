"""Labels that show a misreading: offsets, scores, several joined into one, or tags from the wrong column."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import chain, pairwise
from typing import NamedTuple

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.column_names import is_label_name
from maxent_nlp.corpus.content import is_date, mean_words
from maxent_nlp.corpus.labels import TINY_CORPUS, count_labels
from maxent_nlp.corpus.schema import TABLES
from maxent_nlp.corpus.types import Corpus, excerpt
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.text.examples import content_of
from maxent_nlp.text.span_tags import has_prefixes, marks_spans, parse_tag

_NESTED = re.compile(r"""\s*(?:[\[{(]\s*["'\[{(].*|\[[\d\s,.+-]*\d[\d\s,.+-]*[\s,][\d\s.+-]*)[\]})]\s*""", re.DOTALL)
_OFFSETS = re.compile(r"(?:\S+ )?\d+[ ,:-]\d+[ ,:][^\W\d].*|[^\W\d]\S* \d+ \d+")
_LIST_SEPARATORS = {",", ";", "|", "#", "，", "、", "；"}
_IF_RIGHT = "If the file is read rightly, add --task classify."
_SHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}
_LEAST_TOKENS, _LEAST_SCORES, _MOST_STARS, _MOST_STRAYS, _WORDS_IN_A_SENTENCE = 50, 5, 11, 3, 5
SAMPLE, _SENTENCES = 5_000, 500  # examples that are enough to judge by


class Finding(NamedTuple):
    """A label that shows a misreading, and the cause with its way out."""

    label: str
    cause: str


def check_labels(corpus: Corpus, counts: Counter[str]) -> None:
    """Refuse labels that are something else, such as offsets, scores or words."""
    given = corpus.schema.given
    for find, settling_options in _TAG_CHECKS if corpus.task == "tag" else _LABEL_CHECKS:
        if counts and given.isdisjoint(settling_options) and (finding := find(corpus, counts)):
            has_it = (
                finding.label in labels if isinstance(labels, list) else finding.label == labels
                for labels in corpus.labels
            )
            line = next((line for line, has in zip(corpus.lines, has_it, strict=False) if has), 1)
            raise CorpusError(
                f"{corpus.name}:{line}: read as {corpus.schema}, this has the label {excerpt(finding.label)}. "
                f"{finding.cause}"
            )


def warn_of_strays(corpus: Corpus) -> None:
    """Name a label that occurs once among common ones, since it is often a row of totals or units, or a slip."""
    counts = count_labels(corpus.labels)
    strays = [label for label, count in counts.items() if count == 1]
    if corpus.task == "classify" and len(strays) <= _MOST_STRAYS and len(corpus) >= 10 * (len(counts) - len(strays)):
        for label in filter(corpus.labels.__contains__, strays):
            line = corpus.lines[corpus.labels.index(label)]
            warn(f"the label {excerpt(label)} occurs only once, on line {line:,}")


def _other_values(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    if error := min(_SHEET_ERRORS & counts.keys(), default=None):
        return Finding(
            error, f"That is a spreadsheet's error. Repair it, or leave its rows out with --relabel '{error}='."
        )
    if nested := next(filter(_NESTED.fullmatch, counts), None):
        return Finding(
            nested, "That is JSON or a list. Name the field inside it with a path, as in --label answer.value."
        )
    if len(offsets := [*filter(_OFFSETS.fullmatch, counts)]) > max(len(counts) / 2, 2):
        return Finding(
            offsets[0], 'Those look like offsets. Give entities as JSON: {"text": "…", "label": [[0, 9, "PER"]]}.'
        )
    return None


def _tags_for_labels(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    labels, tagging = [*counts], f"Add --task tag to train a tagger. {_IF_RIGHT}"
    if isinstance(corpus.labels[0], list):
        cause = "Such tags mark spans. Give the words as a list too, with one tag for each."
        return Finding(labels[0], cause) if len(labels) > 2 and marks_spans(labels) else None
    if len(labels) > 1 and marks_spans(labels) and any(len(label) > 2 and label[0] in "Bb" for label in labels):
        return Finding(max(labels, key=len), f"Such tags mark spans. {tagging}")
    if len(corpus) >= _LEAST_TOKENS and _count_up(corpus.labels[:SAMPLE]):
        texts = [text if isinstance(text, str) else " ".join(text) for text in map(content_of, corpus.texts[:200])]
        if mean_words(texts) < 1.5:
            return Finding(labels[0], f"Those are token numbers. {tagging}")
    sequences = [label for label in labels if len(label.split()) > 2 and marks_spans(label.split())]
    cause = "Those are a sentence's tags. Write the words and the tags as lists, such as ['a', 'b']."
    return Finding(sequences[0], cause) if len(sequences) > len(labels) / 2 else None


def _joined_labels(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find a label that is made of others, whatever joins them."""
    if isinstance(corpus.labels[0], list):
        return None
    marks = Counter(mark.strip() or " " for label in counts for mark in re.findall(r"(?<=\w)[^\w.]+(?=\w)", label))
    for separator in dict.fromkeys([*(mark for mark, _ in marks.most_common(10)), *sorted(_LIST_SEPARATORS)]):
        pieces = {label: [piece.strip() for piece in label.split(separator)] for label in counts}
        uses = Counter(chain.from_iterable(pieces.values()))
        for label, parts in pieces.items():
            stand_alone = [part in counts for part in parts]
            recur = separator in _LIST_SEPARATORS and any(stand_alone) and all(uses[part] > 1 for part in parts)
            if len(parts) > 1 and all(parts) and (recur or all(stand_alone)):
                cause = f"That looks like several labels: give --label-separator '{separator}'."
                return Finding(label, f"{cause} If it is one, give --label-separator ''.")
    return None


def _partial_rejects(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    if corpus.schema.annotations and corpus.schema.annotations.kind == "binary" and len(counts) > 2:
        cause = "Among several labels, a reject does not say which is right. Leave them out with --label label."
        return next((Finding(label, cause) for label in counts if label.startswith("not ")), None)
    return None


def _scores(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find fractions; or many whole numbers, in a column whose name does not say that they are classes."""
    if len(counts) < _LEAST_SCORES or not all(is_number(label.removesuffix("%")) for label in counts):
        return None
    fractions = [label for label in counts if re.search(r"[.,]\d*[1-9]|%$", label)]
    is_unnamed = corpus.schema.names and not is_label_name(corpus.target) and "label" not in corpus.schema.given
    if fractions or (is_unnamed and len(counts) > _MOST_STARS):
        return Finding(
            [*fractions, *counts][0],
            f"The {len(counts):,} labels look like continuous scores, and classes have no order. Group them, in the "
            f"file or as in --relabel 0.1=low,0.2=low,0.9=high. {_IF_RIGHT}",
        )
    return None


def _no_categories(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find ids, texts or dates in a column that was taken for the labels. Under a label's name, only texts count."""
    schema, labels = corpus.schema, [*counts]
    if schema.format not in TABLES or schema.annotations:
        return None
    is_named = schema.names and is_label_name(schema.target)
    texts = [text for text in corpus.texts[:200] if isinstance(text, str)]
    are_texts = mean_words(labels) >= min(_WORDS_IN_A_SENTENCE, max(mean_words(texts), 1.5))
    way_out = "Choose the column of labels with --label, even if it is this one."
    if counts.total() >= TINY_CORPUS and len(counts) > 0.9 * counts.total() and (are_texts or not is_named):
        return Finding(labels[0], f"Nearly every label is unique, as ids and texts are. {way_out}")
    return Finding(labels[0], f"The labels are dates. {way_out}") if all(map(is_date, labels)) else None


def _wrong_tag_column(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    if counts.total() < _LEAST_TOKENS:
        return None
    if _count_up(tags := [*chain.from_iterable(corpus.labels[:_SENTENCES])]):
        return Finding(tags[0], "Those are token numbers. Choose the column of tags with --target.")
    words = set(chain.from_iterable(map(content_of, corpus.texts[:_SENTENCES])))
    are_words = len(counts) > counts.total() / 4 and sum(count == 1 for count in counts.values()) > len(counts) / 2
    if are_words or (len(counts) > len(words) and marks_spans(sorted(words))):
        return Finding(
            tags[0],
            "Those look like words, not tags. Choose the column with --target, or name them all with `columns:`.",
        )
    return None


def _entities_without_spans(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find tags that mark no spans in a corpus that is mostly O."""
    others = [tag for tag in counts if not parse_tag(tag)]
    if (
        not others
        or counts.most_common(1)[0][0] != "O"
        or ("task" in corpus.schema.given and corpus.schema.task == "tag")
    ):
        return None
    keep = "To give each token its tag as it is, add --task tag."
    if has_prefixes(counts):
        return Finding(others[0], f"The other tags mark spans, and this does not. Repair it, or use --relabel. {keep}")
    return Finding(others[0], f"Such tags lack B- and I-. To find whole entities, add --task entities. {keep}")


def _not_entities(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    if corpus.schema.task == "entities" and "O" not in counts and counts.total() >= _LEAST_TOKENS:
        return Finding(
            next(iter(counts)),
            "No token is tagged O, so the tags mark no entities. Name the tag of the other tokens, as in --relabel "
            "0=O, choose another column with --target, or use --task tag.",
        )
    return None


def _count_up(labels: list[str]) -> bool:
    """Tell whether most labels are one more than the one before, in runs that differ in length."""
    if not all(label.isdecimal() and len(label) < 9 for label in set(labels)):
        return False
    steps = [(int(before), int(after)) for before, after in pairwise(labels)]
    tops = {before for before, after in steps if after != before + 1}
    return sum(after == before + 1 for before, after in steps) > 0.7 * len(steps) and len(tops) > 1


# Each check, with the options by which a caller says that the file is as it seems.
_Checks = list[tuple[Callable[[Corpus, Counter[str]], Finding | None], set[str]]]
_LABEL_CHECKS: _Checks = [
    (_other_values, set()),
    (_partial_rejects, set()),
    (_tags_for_labels, {"task"}),
    (_scores, {"task", "known_labels"}),
    (_joined_labels, {"label_separator", "known_labels"}),
    (_no_categories, {"label", "known_labels"}),
]
_TAG_CHECKS: _Checks = [
    (_other_values, set()),
    (_wrong_tag_column, {"target", "label", "known_labels"}),
    (_entities_without_spans, set()),
    (_not_entities, {"known_labels"}),
]
