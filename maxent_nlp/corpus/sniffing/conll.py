"""Telling a file with a token on each line from one with an example on each line."""

import re
from collections import Counter
from itertools import groupby, pairwise
from typing import NamedTuple

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.column_names import TEXT_NAMES, WORD_NAMES
from maxent_nlp.corpus.content import PHRASE_WORDS, is_varied, mean_words
from maxent_nlp.corpus.options import ReadOptions
from maxent_nlp.corpus.reading.conll import COMMENT
from maxent_nlp.corpus.sniffing.separators import csv_separator, is_tabbed
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Row
from maxent_nlp.errors import CorpusError

_CONLLU_TOKEN = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){9}")
_SPAN_TAG = re.compile(r"[BIMESLU][-_].+|[BIMESO]")
_TAG = re.compile(r"[A-Z][A-Z\d$_|+-]*|\W+|[BIMESLU][-_].+")

_MIN_SHARE_OF_TAGS = 0.9  # of the cells in a column of tags
_MIN_SHARE_OF_USUAL_WIDTH = 0.8  # of the rows
_MAX_WORDS_BEFORE_A_TAB = 5  # on average; with more, the lines are texts
_MAX_TOKEN_NUMBER_DIGITS = 5
_MANY_WORDS = 10


def is_conllu(source: Source) -> bool:
    """Tell whether a file has ten columns, the first of which numbers each sentence's tokens."""
    if source.suffix == ".conllu" or conllu_plus_names(source):
        return True
    lines = source.sample[:50]
    tokens = [line for line in lines if not line.startswith("#")]
    if not tokens:
        return bool(lines) and all(map(COMMENT.match, lines))
    if not all(map(_CONLLU_TOKEN.fullmatch, tokens)) or not tokens[0].startswith(("1\t", "1-")):
        return False
    # A numbered table of ten columns has no comment, no blank line and no `_` for a missing value.
    return source.head[0].startswith("#") or "" in source.head or any("\t_" in line for line in tokens)


def may_be_input(options: ReadOptions) -> bool:
    """Tell whether the options for `predict` allow CoNLL: they are a tagger's, and name no other kind of input."""
    return options.task in ("tag", "entities") and options.input is None and options.text is None


def is_input(source: Source) -> bool:
    """Tell whether a file to be tagged has a token on each line, and not a sentence on each line or row."""
    return is_conllu(source) or _has_token_lines(source)


def is_corpus(source: Source, options: ReadOptions) -> bool:
    """Tell whether a corpus has a token and its tag on each line."""
    if is_conllu(source):
        return True
    names = source.sample[0].casefold().split("\t")
    if len(names) > 2 and names[0].startswith(("sent", "doc")) and not set(WORD_NAMES).isdisjoint(names):
        return False  # a table with a column of sentences
    if options.task == "segment":
        return _has_token_lines(source) and _has_sentence_breaks(source)
    if not options.task:
        return options.text is None and _has_tagged_tokens(source)
    # The task is tagging, so only a table of sentences or a CSV is something else.
    if is_tabbed(source):
        return not _has_texts(sample_rows(source))
    return not csv_separator(source)


def conllu_plus_names(source: Source) -> tuple[str, ...]:
    """Return the column names on the first line of a CoNLL-U Plus file. Any other file has none."""
    match = re.match("# global.columns =(.*)", source.sample[0]) if source.sample else None
    if not match:
        return ()
    names = match[1].lower().replace(":", "_").split()
    return tuple("word" if name == "form" else name for name in names)


def sample_rows(source: Source) -> list[Row]:
    """Return the cells of the first lines, read as tokens."""
    lines = [line for line in source.sample if not COMMENT.match(line) and not line.startswith("-DOCSTART-")]
    if is_tabbed(source):
        return [line.rstrip().split("\t") for line in lines]
    return [line.split() for line in lines]


def is_numbered(rows: list[Row]) -> bool:
    """Tell whether the first column counts each sentence's tokens, and starts again."""
    numbers = [_token_number(row) for row in rows if not row[0].startswith("#")]
    if len(numbers) <= 2 or numbers[0] not in (0, 1):
        return False
    start = numbers[0]
    counts_up = all(after in (before + 1, start) for before, after in pairwise(numbers))
    return counts_up and numbers.count(start) > 1 and max(numbers) > 2


def _token_number(row: Row) -> int:
    """Return the number before a row's word and tag, or -1 if there is none."""
    has_number = len(row) > 2 and row[0].isdecimal() and len(row[0]) <= _MAX_TOKEN_NUMBER_DIGITS
    return int(row[0]) if has_number else -1


def _regular_rows(source: Source) -> list[Row]:
    """Return the rows of the usual width, if nearly all have it and their cells are single tokens."""
    rows = sample_rows(source)
    if not rows:
        return []
    width = Counter(map(len, rows)).most_common(1)[0][0]
    regular = [row for row in rows if len(row) == width]
    if len(regular) < _MIN_SHARE_OF_USUAL_WIDTH * len(rows) or _has_texts(regular):
        return []
    return regular


def _has_texts(rows: list[Row]) -> bool:
    """Tell whether the first, the second or the last column has several words in a cell."""
    return any(mean_words([row[column] for row in rows if len(row) > column]) >= PHRASE_WORDS for column in (0, 1, -1))


def _has_sentence_breaks(source: Source) -> bool:
    """Tell whether blank lines divide the file into runs of lines. A double-spaced file has no such runs."""
    runs = groupby(source.head, lambda line: bool(line.strip()))
    lengths = [len(list(run)) for is_filled, run in runs if is_filled]
    later = lengths[1:]
    return bool(later) and sum(length > 1 for length in later) >= len(later) / 4 and max(lengths) > 1


def _has_token_lines(source: Source) -> bool:
    """Tell whether each line is a token, with or without further columns."""
    rows = _regular_rows(source)
    if not rows:
        return False
    if len(rows[0]) == 1:
        return _has_sentence_breaks(source)
    tags = [row[-1] for row in rows if any(map(str.isalnum, row[-1]))]
    return is_tabbed(source) or (len(rows) > 1 and _nearly_all_match(_TAG, tags))


class _TaggingSigns(NamedTuple):
    """The signs that the first column of some rows holds words, and the last column their tags."""

    n_rows: int
    has_two_columns: bool
    has_several_tags: bool  # more than two, so not just positive and negative
    has_span_tags: bool  # such as B-PER
    has_tag_codes: bool  # several, such as NN and VBZ
    has_fewer_words_than_tags: bool  # counting distinct values
    has_vocabulary: bool  # there are many distinct words, and more of them than of tags
    has_repeated_words: bool
    has_punctuation: bool  # as a word by itself

    @classmethod
    def of(cls, rows: list[Row]) -> "_TaggingSigns":
        """Look for the signs in rows of one width."""
        words = [row[0].strip() for row in rows]
        tags = [row[-1].strip() for row in rows]
        n_words = len(set(words))
        n_tags = len(set(tags))
        has_several_tags = n_tags > 2
        return cls(
            n_rows=len(rows),
            has_two_columns=len(rows[0]) == 2,
            has_several_tags=has_several_tags,
            has_span_tags=_nearly_all_match(_SPAN_TAG, tags) and (max(map(len, tags)) > 1 or has_several_tags),
            has_tag_codes=has_several_tags and _nearly_all_match(_TAG, tags),
            has_fewer_words_than_tags=n_words < n_tags,
            has_vocabulary=n_words > n_tags and n_words >= min(_MANY_WORDS, len(words) / 2),
            has_repeated_words=not is_varied(words),
            has_punctuation=any(word and not any(map(str.isalnum, word)) for word in words),
        )

    def are_convincing_with_breaks(self) -> bool:
        """Tell whether these are surely tagged tokens, given that blank lines divide them into sentences."""
        is_running_text = self.has_several_tags and self.has_vocabulary and self.has_repeated_words
        return self.has_span_tags or self.has_punctuation or self.has_tag_codes or is_running_text

    def are_suggestive_without_breaks(self) -> bool:
        """Tell whether these may be tagged tokens, although no blank lines divide them into sentences."""
        has_many_words = self.has_vocabulary and self.n_rows >= _MANY_WORDS
        are_tagged_words = self.has_two_columns and (self.has_tag_codes or has_many_words)
        return self.has_span_tags or (self.has_several_tags and (self.has_punctuation or are_tagged_words))


def _has_tagged_tokens(source: Source) -> bool:
    """Tell words with their tags from texts with their labels, and refuse a file that could be either."""
    has_breaks = _has_sentence_breaks(source)
    if has_breaks:
        rows = sample_rows(source)
        if is_numbered(rows):
            return mean_words([row[1] for row in rows if row[0].isdecimal()]) < PHRASE_WORDS
    rows = _rows_of_words_and_tags(source)
    return bool(rows) and _weigh_tagging_signs(source, rows, has_breaks)


def _rows_of_words_and_tags(source: Source) -> list[Row]:
    """Return the rows that could each be a word and its tag. There are none if the file plainly holds texts."""
    line_starts = [line.split("\t")[0] for line in source.sample[:200] if not line.startswith("#")]
    if mean_words(line_starts) > _MAX_WORDS_BEFORE_A_TAB:
        return []
    rows = _regular_rows(source)
    if not rows or len(rows[0]) < 2:
        return []
    names_a_text = any(cell.strip().casefold() in TEXT_NAMES[0] for cell in rows[0])
    return [] if names_a_text else rows


def _weigh_tagging_signs(source: Source, rows: list[Row], has_breaks: bool) -> bool:
    """Tell whether rows of single words are tagged tokens, and refuse the file if the signs leave that in doubt."""
    signs = _TaggingSigns.of(rows)
    if signs.has_fewer_words_than_tags and not signs.has_span_tags:
        return False  # the first column is the label
    if not has_breaks:
        is_doubtful = signs.are_suggestive_without_breaks()
    elif signs.are_convincing_with_breaks():
        return True
    else:
        is_doubtful = signs.has_two_columns or signs.has_vocabulary or source.head.count("") > 2
    if is_doubtful and not all(is_number(row[0].strip()) for row in rows[1:]):
        raise CorpusError(
            f"{source.name}: lines such as {' '.join(rows[-1])[:40]!r} could be the words of sentences with their "
            "tags, or one-word texts with their labels. Say which with --task tag or --task classify."
        )
    return False


def _nearly_all_match(pattern: re.Pattern[str], cells: list[str]) -> bool:
    n_matches = sum(pattern.fullmatch(cell) is not None for cell in cells)
    return n_matches / max(len(cells), 1) > _MIN_SHARE_OF_TAGS
