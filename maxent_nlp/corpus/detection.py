"""Telling a token per line from an example per line."""

import re
from collections import Counter
from itertools import groupby, pairwise

from maxent_nlp.corpus.cells import is_number, is_varied, mean_words
from maxent_nlp.corpus.header import TEXT_NAMES
from maxent_nlp.corpus.source import Source
from maxent_nlp.errors import CorpusError

CONLL_SUFFIXES = (".conllu", ".conllup", ".conll", ".iob", ".bio", ".bmes")
COMMENT = re.compile(r"# ?[\w .-]+ = |# new(doc|par)\b")
_CONLLU_TOKEN = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){9}")
_SPAN_TAG = re.compile(r"[BIMESLU][-_].+|[BIMESO]")
_TAG = re.compile(r"[A-Z][A-Z\d$_|+-]*|\W+|[BIMESLU][-_].+")


def is_conllu(source: Source) -> bool:
    """Ten columns, the first of which numbers each sentence's tokens."""
    if source.suffix == ".conllu" or plus_columns(source):
        return True
    tokens = [line for line in source.sample[:50] if not line.startswith("#")]
    if not tokens:
        return bool(source.sample) and all(map(COMMENT.match, source.sample[:50]))
    if not all(map(_CONLLU_TOKEN.fullmatch, tokens)) or not tokens[0].startswith(("1\t", "1-")):
        return False
    return source.head[0].startswith("#") or "" in source.head or any("\t_" in line for line in tokens)


def plus_columns(source: Source) -> list[str]:
    """The names on the first line of a CoNLL-U Plus file."""
    names = source.sample[0].removeprefix("# global.columns =") if source.sample else ""
    found = names.lower().replace(":", "_").split() if source.sample and names != source.sample[0] else []
    return ["word" if name == "form" else name for name in found]


def is_numbered(rows: list[list[str]]) -> bool:
    """Whether the first column counts each sentence's tokens, and starts again."""
    numbers = [
        int(row[0]) if len(row) > 2 and row[0].isdecimal() and len(row[0]) < 6 else -1
        for row in rows
        if row[0][:1] != "#"
    ]
    counts = all(after == before + 1 or after == numbers[0] for before, after in pairwise(numbers))
    return len(numbers) > 2 and numbers[0] in (0, 1) and counts and numbers.count(numbers[0]) > 1 and max(numbers) > 2


def has_token_table_header(source: Source) -> bool:
    """Whether a header names a column of sentences first, and one of words after it."""
    names = source.sample[0].casefold().split("\t") if source.sample else []
    return len(names) > 2 and names[0].startswith(("sent", "doc")) and not {"word", "words", "token"}.isdisjoint(names)


def token_rows(source: Source) -> list[list[str]]:
    """The cells of the first lines, read as tokens."""
    tabbed = is_tabbed(source)
    lines = (line for line in source.sample if not COMMENT.match(line) and not line.startswith("-DOCSTART-"))
    return [line.rstrip().split("\t") if tabbed else line.split() for line in lines]


def is_tabbed(source: Source) -> bool:
    lines = [line for line in source.sample if not line.startswith("# ")] or source.sample
    return bool(lines) and sum("\t" in line for line in lines) >= len(lines) / 2


def has_sentence_breaks(source: Source) -> bool:
    """Whether blank lines part the file into runs of lines. A double-spaced file has no such runs."""
    runs = [len(list(run)) for filled, run in groupby(source.head, lambda line: bool(line.strip())) if filled]
    return len(runs) > 1 and sum(length > 1 for length in runs[1:]) >= len(runs[1:]) / 4 and max(runs) > 1


def has_token_lines(source: Source) -> bool:
    """Whether unlabelled input has a token per line, as opposed to a sentence per line."""
    rows = _even_rows(source)
    if not rows or mean_words([row[0] for row in rows]) >= 1.5:
        return False
    if len(rows[0]) == 1:
        return has_sentence_breaks(source)
    return is_tabbed(source) or (
        len(rows) > 1 and _share(_TAG, [row[-1] for row in rows if any(map(str.isalnum, row[-1]))]) > 0.9
    )


def has_tagged_tokens(source: Source) -> bool:
    """Whether a labelled file has a word and its tag per line. Raises if it could as well be a text and its label."""
    if is_numbered(token_rows(source)) and has_sentence_breaks(source):
        return mean_words([row[1] for row in token_rows(source) if row[0].isdecimal()]) < 1.5
    if mean_words([line.split("\t")[0] for line in source.sample[:200] if not line.startswith("#")]) > 5:
        return False
    rows = _even_rows(source)
    if not rows or len(rows[0]) < 2 or any(cell.strip().casefold() in TEXT_NAMES[0] for cell in rows[0]):
        return False
    words, tags = [row[0].strip() for row in rows], [row[-1].strip() for row in rows]
    if mean_words(words) >= 1.5 or any(mean_words([row[i] for row in rows]) >= 1.5 for i in (1, -1)):
        return False
    spans = _share(_SPAN_TAG, tags) > 0.9 and (any(len(tag) > 1 for tag in tags) or len(set(tags)) > 2)
    punctuated = any(not any(map(str.isalnum, word)) for word in words if word)
    if len(set(words)) < len(set(tags)) and not spans:
        return False  # the first column is the label
    tag_like = _share(_TAG, tags) > 0.9
    wordy = len(set(words)) > len(set(tags)) and len(set(words)) >= min(10, len(words) / 2)
    pairs = len(rows[0]) == 2
    if has_sentence_breaks(source):
        if spans or punctuated or (len(set(tags)) > 2 and (tag_like or (wordy and not is_varied(words)))):
            return True
        doubtful = pairs or wordy or source.head.count("") > 2
    else:
        many_tags = len(set(tags)) > 2 and (punctuated or (pairs and (tag_like or (wordy and len(rows) >= 10))))
        doubtful = spans or many_tags
    if doubtful and not all(map(is_number, words[1:])):
        raise CorpusError(
            f"{source.name}: lines such as {' '.join(rows[-1])[:40]!r} could be the words of sentences with their "
            "tags, or one-word texts with their labels. Say which with --task tag or --task classify."
        )
    return False


def _even_rows(source: Source) -> list[list[str]]:
    """The rows of the usual width; none unless nearly all have it."""
    if not (rows := token_rows(source)):
        return []
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return [row for row in rows if len(row) == width] if count >= 0.8 * len(rows) else []


def _share(pattern: re.Pattern[str], cells: list[str]) -> float:
    return sum(pattern.fullmatch(cell) is not None for cell in cells) / max(len(cells), 1)
