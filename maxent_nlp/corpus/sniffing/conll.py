"""Telling a token per line from an example per line, and naming the columns of a CoNLL file."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby, pairwise

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.column_names import CONLLU_COLUMNS, TAG_NAMES, TEXT_NAMES, WORD_NAMES, column_index
from maxent_nlp.corpus.content import filled_cells, is_varied, mean_words
from maxent_nlp.corpus.reading.conll import COMMENT
from maxent_nlp.corpus.schema import Format, ReadOptions, Schema, as_columns
from maxent_nlp.corpus.sniffing.separators import csv_separator, is_tabbed
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Row
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.span_tags import marks_spans

_CONLLU_TOKEN = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){9}")
_SPAN_TAG = re.compile(r"[BIMESLU][-_].+|[BIMESO]")
_TAG = re.compile(r"[A-Z][A-Z\d$_|+-]*|\W+|[BIMESLU][-_].+")


def is_conllu(source: Source) -> bool:
    """Tell whether a file has ten columns, the first of which numbers each sentence's tokens."""
    if source.suffix == ".conllu" or _plus_columns(source):
        return True
    tokens = [line for line in source.sample[:50] if not line.startswith("#")]
    if not tokens:
        return bool(source.sample) and all(map(COMMENT.match, source.sample[:50]))
    if not all(map(_CONLLU_TOKEN.fullmatch, tokens)) or not tokens[0].startswith(("1\t", "1-")):
        return False
    return source.head[0].startswith("#") or "" in source.head or any("\t_" in line for line in tokens)


def may_be_input(options: ReadOptions) -> bool:
    """Tell whether the options for `predict` leave CoNLL open: they are a tagger's, and name no other input."""
    return options.task in ("tag", "entities") and options.input is None and options.text is None


def is_input(source: Source) -> bool:
    """Tell whether a file to be tagged has a token per line, as against a sentence per line or per row."""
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
    if options.task:
        return not _has_texts(_rows(source)) if is_tabbed(source) else not csv_separator(source, at_least=0.7)
    return options.text is None and _has_tagged_tokens(source)


def with_columns(schema: Schema, source: Source, options: ReadOptions) -> Schema:
    """Add the names of the columns, and which holds the tags. In a file to be tagged, none may."""
    if len(labels := as_columns(options.label)) > 1:
        raise CorpusError(f"{source.name}: a tagger learns one column. Give --label once.")
    target = str(labels[0]) if labels else options.target
    schema = (_with_conllu_names if schema.format is Format.CONLLU else _with_names)(schema, source, options, target)
    names = schema.names
    fields = {name: n for n, name in enumerate(names) if n != schema.label and (n, name) != (0, "id")}
    if "word" not in fields or len(set(names)) < len(names):
        raise CorpusError(
            f"{source.name}: the columns ({', '.join(names)}) need different names, "
            "and one besides the target must be 'word'"
        )
    if schema.task == "segment":
        fields = {"word": fields["word"]}
    elif schema.label is not None:
        schema = replace(schema, target=names[schema.label])
    return replace(schema, width=len(names), fields=tuple(fields.items()))


def _with_conllu_names(schema: Schema, source: Source, options: ReadOptions, target: str | None) -> Schema:
    names = _plus_columns(source) or CONLLU_COLUMNS
    if target is None or target in ("tag", "pos"):
        target = "upos" if "upos" in names and names[-1] in CONLLU_COLUMNS else names[-1]
    format = Format.CONLLU if names[0] == "id" else Format.CONLL
    return replace(schema, format=format, names=names, labels=(column_index(target, names, len(names), source.name),))


def _with_names(schema: Schema, source: Source, options: ReadOptions, target: str | None) -> Schema:
    rows = _rows(source) or [[""]]
    if is_numbered := _is_numbered(rows):
        rows = [row for row in rows if row[0].isdecimal()]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    first = [cell.strip().lower() for cell in rows[0]]
    has_header = len(first) == width and first[0] in WORD_NAMES and first[-1] in TAG_NAMES
    names = ["word", *first[1:]] if has_header else _usual_names(rows, width, is_numbered)
    target = target or ("tag" if is_numbered else None)
    if given := _applicable_names(options, target, width):
        names, target = _given_names(given, names, target, options.is_labelled, source.name)
    elif not is_numbered and width > 2 and len(rows) > 2 and all(row[0].isdecimal() for row in rows):
        raise CorpusError(
            f"{source.name}: the first column holds numbers, not words. "
            "Name the columns in the template file, as in `columns: [id, word, tag]`."
        )
    return replace(
        schema,
        separator="\t" if is_tabbed(source) or width == 1 else " ",
        names=tuple(names),
        header=tuple(rows[0]) if has_header else (),
        labels=_target_column(names, target, bool(given), options.is_labelled, source.name),
        # What the header would call an added column.
        target=next((name for name in (target, "tag", "label") if name and name not in first), "predicted"),
    )


def _usual_names(rows: list[Row], width: int, is_numbered: bool) -> list[str]:
    if not is_numbered:
        middle = ["pos"] if width == 3 else [f"col{n}" for n in range(1, width - 1)]
        return ["word", *middle, "tag"][:width]
    spans = (n for n in range(2, width) if marks_spans(sorted(set(filled_cells(rows, n)))))
    tag = next(spans, width - 1)  # of several, the first has the outer entities
    return ["id", "word", *("tag" if n == tag else f"col{n}" for n in range(2, width))]


def _applicable_names(options: ReadOptions, target: str | None, width: int) -> list[str]:
    """Return the names in the options, unless they are a model's, whose corpus had columns that this file cannot."""
    given = [*options.columns]
    is_unlike = width == 1 or (width > 2 and given in (["word"], ["word", target]))
    return [] if {"lemma", "deprel"} <= set(given) or (is_unlike and not options.is_labelled) else given


def _given_names(
    given: list[str], usual: list[str], target: str | None, is_labelled: bool, name: str
) -> tuple[list[str], str | None]:
    """Fit the given names to the file, where one of the two may lack the target. Return them with the target."""
    if {*given, target} <= set(usual) and target not in given:
        return usual, target
    if len(given) == len(usual):
        return given, target
    if len(given) == len(usual) - 1 and target not in given:
        return [*given, target or "tag"], target
    if len(given) == len(usual) + 1 and not is_labelled:
        absent = target if target in given else given[-1]
        return [column for column in given if column != absent], target or absent
    raise CorpusError(f"{name}: has {len(usual)} columns, but {len(given)} are named: {', '.join(given)}")


def _target_column(
    names: list[str], target: str | None, are_given: bool, is_labelled: bool, name: str
) -> tuple[int, ...]:
    # Unless the names were given, "tag" identifies nothing: it is what any last column is called.
    lacks_target = target not in (None, *names) if are_given else target == "tag" or target not in names
    if not is_labelled and (len(names) == 1 or lacks_target):
        return ()
    if len(names) == 1:
        raise CorpusError(f"{name}: tagging needs a word and its tag on each line, or word/TAG pairs")
    if target is None or (not are_given and target not in names and target in ("upos", "xpos", "pos", "chunk", "ner")):
        return (len(names) - 1,)
    return (column_index(target, names, len(names), name),)


def _plus_columns(source: Source) -> tuple[str, ...]:
    """Return the names on the first line of a CoNLL-U Plus file."""
    match = re.match("# global.columns =(.*)", source.sample[0]) if source.sample else None
    names = match[1].lower().replace(":", "_").split() if match else []
    return tuple("word" if name == "form" else name for name in names)


def _rows(source: Source) -> list[Row]:
    """Return the cells of the first lines, read as tokens."""
    lines = [line for line in source.sample if not COMMENT.match(line) and not line.startswith("-DOCSTART-")]
    return [line.rstrip().split("\t") for line in lines] if is_tabbed(source) else [line.split() for line in lines]


def _even_rows(source: Source) -> list[Row]:
    """Return the rows of the usual width, if nearly all have it and their cells are single tokens."""
    rows = _rows(source)
    width, count = (Counter(map(len, rows)).most_common(1) or [(0, 0)])[0]
    even = [row for row in rows if len(row) == width]
    return even if count >= 0.8 * len(rows) and not _has_texts(even) else []


def _has_texts(rows: list[Row]) -> bool:
    return any(mean_words([row[n] for row in rows if len(row) > n]) >= 1.5 for n in (0, 1, -1))


def _is_numbered(rows: list[Row]) -> bool:
    """Tell whether the first column counts each sentence's tokens, and starts again."""
    firsts = [row[0] if len(row) > 2 else "" for row in rows if row[0][:1] != "#"]
    numbers = [int(first) if first.isdecimal() and len(first) < 6 else -1 for first in firsts]
    counts = all(after in (before + 1, numbers[0]) for before, after in pairwise(numbers))
    return len(numbers) > 2 and numbers[0] in (0, 1) and counts and numbers.count(numbers[0]) > 1 and max(numbers) > 2


def _has_sentence_breaks(source: Source) -> bool:
    """Tell whether blank lines part the file into runs of lines. A double-spaced file has no such runs."""
    runs = [len(list(run)) for filled, run in groupby(source.head, lambda line: bool(line.strip())) if filled]
    return len(runs) > 1 and sum(length > 1 for length in runs[1:]) >= len(runs[1:]) / 4 and max(runs) > 1


def _has_token_lines(source: Source) -> bool:
    if not (rows := _even_rows(source)):
        return False
    if len(rows[0]) == 1:
        return _has_sentence_breaks(source)
    tags = [row[-1] for row in rows if any(map(str.isalnum, row[-1]))]
    return is_tabbed(source) or (len(rows) > 1 and _share(_TAG, tags) > 0.9)


def _has_tagged_tokens(source: Source) -> bool:
    """Tell words with their tags from texts with their labels, and refuse a file that could be either."""
    has_breaks = _has_sentence_breaks(source)
    if has_breaks and _is_numbered(rows := _rows(source)):
        return mean_words([row[1] for row in rows if row[0].isdecimal()]) < 1.5
    if mean_words([line.split("\t")[0] for line in source.sample[:200] if not line.startswith("#")]) > 5:
        return False
    rows = _even_rows(source)
    if not rows or len(rows[0]) < 2 or any(cell.strip().casefold() in TEXT_NAMES[0] for cell in rows[0]):
        return False
    words, tags = [row[0].strip() for row in rows], [row[-1].strip() for row in rows]
    n_words, n_tags, are_pairs = len(set(words)), len(set(tags)), len(rows[0]) == 2
    are_spans = _share(_SPAN_TAG, tags) > 0.9 and (max(map(len, tags)) > 1 or n_tags > 2)
    if n_words < n_tags and not are_spans:
        return False  # the first column is the label
    has_punctuation = any(word and not any(map(str.isalnum, word)) for word in words)
    are_tags = n_tags > 2 and _share(_TAG, tags) > 0.9
    are_words = n_words > n_tags and n_words >= min(10, len(words) / 2)
    if has_breaks and (are_spans or has_punctuation or are_tags or (n_tags > 2 and are_words and not is_varied(words))):
        return True
    if has_breaks:
        is_doubtful = are_pairs or are_words or source.head.count("") > 2
    else:
        has_many_pairs = are_pairs and (are_tags or (are_words and len(rows) >= 10))
        is_doubtful = are_spans or (n_tags > 2 and (has_punctuation or has_many_pairs))
    if is_doubtful and not all(map(is_number, words[1:])):
        raise CorpusError(
            f"{source.name}: lines such as {' '.join(rows[-1])[:40]!r} could be the words of sentences with their "
            "tags, or one-word texts with their labels. Say which with --task tag or --task classify."
        )
    return False


def _share(pattern: re.Pattern[str], cells: list[str]) -> float:
    return sum(pattern.fullmatch(cell) is not None for cell in cells) / max(len(cells), 1)
