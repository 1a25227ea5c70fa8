"""Labels that show a misreading: offsets, scores, several joined into one, or tags from the wrong column."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from itertools import chain, pairwise
from typing import NamedTuple

from maxent_nlp.corpus.cells import is_number, is_small_integer
from maxent_nlp.corpus.column_names import is_label_name
from maxent_nlp.corpus.content import PHRASE_WORDS, is_date, mean_words
from maxent_nlp.corpus.formats import TABLES
from maxent_nlp.corpus.labels import TINY_CORPUS, count_labels
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.types import Corpus, excerpt
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.text.examples import content_of
from maxent_nlp.text.span_tags import has_prefixes, marks_spans, parse_tag

_NESTED = re.compile(r"""\s*(?:[\[{(]\s*["'\[{(].*|\[[\d\s,.+-]*\d[\d\s,.+-]*[\s,][\d\s.+-]*)[\]})]\s*""", re.DOTALL)
_OFFSETS = re.compile(r"(?:\S+ )?\d+[ ,:-]\d+[ ,:][^\W\d].*|[^\W\d]\S* \d+ \d+")
_LIST_SEPARATORS = {",", ";", "|", "#", "，", "、", "；"}
_IF_RIGHT = "If the file is read rightly, add --task classify."
_SHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}

# This many are enough to judge by.
SAMPLE_EXAMPLES = 5_000
SAMPLE_TEXTS = 200
_SAMPLE_SENTENCES = 500

_MIN_TOKENS = 50  # fewer are too few to judge by
_MIN_SCORES = 5  # fewer distinct numbers are classes
_MAX_RATINGS = 11  # a scale from 0 to 10
_MAX_SINGLETONS = 3  # with more, rare labels are normal for this corpus
_MIN_USES_OF_COMMON_LABELS = 10  # on average
_MAX_SEPARATORS_TRIED = 10
_SENTENCE_WORDS = 5
_MIN_SHARE_OF_UNIQUE_LABELS = 0.9
_MIN_SHARE_COUNTING_UP = 0.7


class Finding(NamedTuple):
    """A label that shows a misreading, and a message that gives the cause and a way out."""

    label: str
    cause: str


class _Check(NamedTuple):
    """A function that looks for one kind of misreading, and the cases in which it is skipped."""

    find: Callable[[Corpus, Counter[str]], Finding | None]
    settled_by: tuple[str, ...] = ()  # the options by which a caller says that the file is as it seems
    is_for_training: bool = False  # it is skipped if a model's labels are known already

    def applies_to(self, schema: Schema) -> bool:
        """Tell whether a file with this schema needs the check."""
        if self.is_for_training and schema.has_known_labels:
            return False
        return schema.given_options.isdisjoint(self.settled_by)


def check_labels(corpus: Corpus, counts: Counter[str]) -> None:
    """Refuse labels that are something else, such as offsets, scores or words."""
    if not counts:
        return
    checks = _TAG_CHECKS if corpus.task == "tag" else _LABEL_CHECKS
    for check in checks:
        finding = check.find(corpus, counts) if check.applies_to(corpus.schema) else None
        if finding:
            raise CorpusError(
                f"{corpus.name}:{_first_line_with(finding.label, corpus)}: read as {corpus.schema}, "
                f"this has the label {excerpt(finding.label)}. {finding.cause}"
            )


def warn_of_singleton_labels(corpus: Corpus) -> None:
    """Name a label that occurs once among common ones, since it is often a row of totals or units, or a slip."""
    if corpus.task != "classify":
        return
    counts = count_labels(corpus.labels)
    singletons = [label for label, count in counts.items() if count == 1]
    n_common = len(counts) - len(singletons)
    if len(singletons) > _MAX_SINGLETONS or len(corpus) < _MIN_USES_OF_COMMON_LABELS * n_common:
        return
    for label in singletons:
        if label in corpus.labels:  # it is not, if each text has a list of labels
            line = corpus.lines[corpus.labels.index(label)]
            warn(f"the label {excerpt(label)} occurs only once, on line {line:,}")


def _first_line_with(label: str, corpus: Corpus) -> int:
    for line, labels in zip(corpus.lines, corpus.labels, strict=False):
        if label == labels or (isinstance(labels, list) and label in labels):
            return line
    return 1


def _find_other_values(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find a spreadsheet's errors, nested JSON or the offsets of entities."""
    if errors := _SHEET_ERRORS & counts.keys():
        error = min(errors)
        cause = f"That is a spreadsheet's error. Repair it, or leave its rows out with --relabel '{error}='."
        return Finding(error, cause)
    if nested := next(filter(_NESTED.fullmatch, counts), None):
        cause = "That is JSON or a list. Name the field inside it with a path, as in --label answer.value."
        return Finding(nested, cause)
    offsets = list(filter(_OFFSETS.fullmatch, counts))
    if len(offsets) > max(len(counts) / 2, 2):
        cause = 'Those look like offsets. Give entities as JSON: {"text": "…", "label": [[0, 9, "PER"]]}.'
        return Finding(offsets[0], cause)
    return None


def _find_tags_as_labels(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find tags or token numbers in a corpus that was read for classifying."""
    labels = list(counts)
    if isinstance(corpus.labels[0], list):
        cause = "Such tags mark spans. Give the words as a list too, with one tag for each."
        return Finding(labels[0], cause) if len(labels) > 2 and marks_spans(labels) else None
    way_out = f"Add --task tag to train a tagger. {_IF_RIGHT}"
    if len(labels) > 1 and marks_spans(labels) and any(map(_begins_typed_span, labels)):
        return Finding(max(labels, key=len), f"Such tags mark spans. {way_out}")
    if _has_numbered_tokens(corpus):
        return Finding(labels[0], f"Those are token numbers. {way_out}")
    sequences = [label for label in labels if len(label.split()) > 2 and marks_spans(label.split())]
    cause = "Those are a sentence's tags. Write the words and the tags as lists, such as ['a', 'b']."
    return Finding(sequences[0], cause) if len(sequences) > len(labels) / 2 else None


def _begins_typed_span(tag: str) -> bool:
    """Tell whether a span tag is like B-PER."""
    return len(tag) > 2 and tag[0] in "Bb"


def _has_numbered_tokens(corpus: Corpus) -> bool:
    """Tell whether the texts are single words, and their labels count them."""
    if len(corpus) < _MIN_TOKENS or not _are_token_numbers(corpus.labels[:SAMPLE_EXAMPLES]):
        return False
    contents = map(content_of, corpus.texts[:SAMPLE_TEXTS])
    texts = [content if isinstance(content, str) else " ".join(content) for content in contents]
    return mean_words(texts) < PHRASE_WORDS


def _find_joined_labels(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find a label that is made of others, whatever joins them."""
    if isinstance(corpus.labels[0], list):
        return None
    marks = Counter(mark.strip() or " " for label in counts for mark in re.findall(r"(?<=\w)[^\w.]+(?=\w)", label))
    common_marks = [mark for mark, _ in marks.most_common(_MAX_SEPARATORS_TRIED)]
    for separator in dict.fromkeys(common_marks + sorted(_LIST_SEPARATORS)):
        if label := _label_joined_by(separator, counts):
            cause = f"That looks like several labels: give --label-separator '{separator}'."
            return Finding(label, f"{cause} If it is one, give --label-separator ''.")
    return None


def _label_joined_by(separator: str, labels: Collection[str]) -> str | None:
    """Return a label whose pieces are all labels too.

    With a usual separator of lists, it is enough that one piece is a label and that every piece occurs elsewhere.
    """
    pieces_by_label = {label: [piece.strip() for piece in label.split(separator)] for label in labels}
    uses = Counter(chain.from_iterable(pieces_by_label.values()))
    for label, pieces in pieces_by_label.items():
        if len(pieces) < 2 or not all(pieces):
            continue
        are_labels = [piece in labels for piece in pieces]
        do_all_recur = all(uses[piece] > 1 for piece in pieces)
        if all(are_labels) or (separator in _LIST_SEPARATORS and any(are_labels) and do_all_recur):
            return label
    return None


def _find_ambiguous_rejects(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find a label that Prodigy's user rejected, where more than one other label could be right."""
    if corpus.schema.annotations and corpus.schema.annotations.kind == "binary" and len(counts) > 2:
        cause = "Among several labels, a reject does not say which is right. Leave them out with --label label."
        return next((Finding(label, cause) for label in counts if label.startswith("not ")), None)
    return None


def _find_scores(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find fractions; or many whole numbers, in a column whose name does not say that they are classes."""
    if len(counts) < _MIN_SCORES or not all(is_number(label.removesuffix("%")) for label in counts):
        return None
    fractions = [label for label in counts if re.search(r"[.,]\d*[1-9]|%$", label)]
    has_other_name = bool(corpus.schema.names) and not is_label_name(corpus.target)
    is_doubtful_column = has_other_name and "label" not in corpus.schema.given_options
    if fractions or (is_doubtful_column and len(counts) > _MAX_RATINGS):
        return Finding(
            fractions[0] if fractions else next(iter(counts)),
            f"The {len(counts):,} labels look like continuous scores, and classes have no order. Group them, in the "
            f"file or as in --relabel 0.1=low,0.2=low,0.9=high. {_IF_RIGHT}",
        )
    return None


def _find_wrong_label_column(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find ids, texts or dates in a column that was taken for the labels. Under a label's name, ids may be right."""
    schema = corpus.schema
    if schema.format not in TABLES or schema.annotations:
        return None
    labels = list(counts)
    has_label_name = bool(schema.names) and is_label_name(schema.target)
    texts = [text for text in corpus.texts[:SAMPLE_TEXTS] if isinstance(text, str)]
    are_texts = mean_words(labels) >= min(_SENTENCE_WORDS, max(mean_words(texts), PHRASE_WORDS))
    are_unique = counts.total() >= TINY_CORPUS and len(counts) > _MIN_SHARE_OF_UNIQUE_LABELS * counts.total()
    way_out = "Choose the column of labels with --label, even if it is this one."
    if are_unique and (are_texts or not has_label_name):
        return Finding(labels[0], f"Nearly every label is unique, as ids and texts are. {way_out}")
    return Finding(labels[0], f"The labels are dates. {way_out}") if all(map(is_date, labels)) else None


def _find_wrong_tag_column(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find token numbers or words in the column that was taken for the tags."""
    if counts.total() < _MIN_TOKENS:
        return None
    tags = list(chain.from_iterable(corpus.labels[:_SAMPLE_SENTENCES]))
    if _are_token_numbers(tags):
        return Finding(tags[0], "Those are token numbers. Choose the column of tags with --target.")
    words = set(chain.from_iterable(map(content_of, corpus.texts[:_SAMPLE_SENTENCES])))
    n_singletons = sum(count == 1 for count in counts.values())
    has_long_tail = len(counts) > counts.total() / 4 and n_singletons > len(counts) / 2
    if has_long_tail or (len(counts) > len(words) and marks_spans(sorted(words))):
        cause = "Those look like words, not tags. Choose the column with --target, or name them all with `columns:`."
        return Finding(tags[0], cause)
    return None


def _find_entities_without_spans(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find tags that mark no spans in a corpus that is mostly O."""
    if "task" in corpus.schema.given_options and corpus.schema.task == "tag":
        return None
    bare_tags = [tag for tag in counts if not parse_tag(tag)]
    if not bare_tags or counts.most_common(1)[0][0] != "O":
        return None
    if has_prefixes(counts):
        cause = "The other tags mark spans, and this does not. Repair it, or use --relabel."
    else:
        cause = "Such tags lack B- and I-. To find whole entities, add --task entities."
    return Finding(bare_tags[0], f"{cause} To give each token its tag as it is, add --task tag.")


def _find_missing_outside_tag(corpus: Corpus, counts: Counter[str]) -> Finding | None:
    """Find a corpus of entities in which every token is inside one."""
    if corpus.schema.task == "entities" and "O" not in counts and counts.total() >= _MIN_TOKENS:
        return Finding(
            next(iter(counts)),
            "No token is tagged O, so the tags mark no entities. Name the tag of the other tokens, as in --relabel "
            "0=O, choose another column with --target, or use --task tag.",
        )
    return None


def _are_token_numbers(labels: list[str]) -> bool:
    """Tell whether most labels are one more than the one before, in runs that differ in length."""
    if not all(map(is_small_integer, set(labels))):
        return False
    steps = list(pairwise(map(int, labels)))
    n_steps_up = sum(after == before + 1 for before, after in steps)
    run_ends = {before for before, after in steps if after != before + 1}
    return n_steps_up > _MIN_SHARE_COUNTING_UP * len(steps) and len(run_ends) > 1


_LABEL_CHECKS = [
    _Check(_find_other_values),
    _Check(_find_ambiguous_rejects),
    _Check(_find_tags_as_labels, settled_by=("task",)),
    _Check(_find_scores, settled_by=("task",), is_for_training=True),
    _Check(_find_joined_labels, settled_by=("label_separator",), is_for_training=True),
    _Check(_find_wrong_label_column, settled_by=("label",), is_for_training=True),
]
_TAG_CHECKS = [
    _Check(_find_other_values),
    _Check(_find_wrong_tag_column, settled_by=("target", "label"), is_for_training=True),
    _Check(_find_entities_without_spans),
    _Check(_find_missing_outside_tag, is_for_training=True),
]
