"""Files with an example on each line and no columns: plain texts, fastText lines, `word/TAG` lines and words."""

import re
from collections.abc import Iterator

from maxent_nlp.corpus.labels import clean_labels
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Corpus, check_lengths, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.span_tags import tags_of_span

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
TAGGED_WORD = re.compile(r"(.+)/([A-Za-z][A-Za-z\d$*+|_-]{0,15}|[^\w/]{1,3}|-[A-Z]+-)(\][a-z]+)?")
_LINE_ID = re.compile(r"\d{8}-\d\d-\d{3}-\d{3}/m")  # opens each line of the People's Daily corpus
_NAME_TAGS = "nr", "ns", "nt", "nz"  # People's Daily: persons, places, organisations and other names


def read_lines(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield each line as a text: to predict on, or with the label of its file."""
    for numbers, lines in _lines(source, schema):
        if schema.file_label is None:
            yield Corpus(lines, [], lines=numbers)
        else:
            yield Corpus([*map(str.strip, lines)], [schema.file_label] * len(lines), lines=numbers)


def read_fasttext(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield each line without its `__label__` marks, which are its labels."""
    separator = schema.label_separator
    for numbers, lines in _lines(source, schema):
        texts, labels = [], []
        for number, line in zip(numbers, lines, strict=True):
            pieces = FASTTEXT_LABEL.split(line)
            texts.append(" ".join(filter(None, map(str.strip, pieces[::2]))))
            if schema.is_labelled:
                labels.append(
                    clean_labels(separator.join(pieces[1::2]).split(separator) if separator else pieces[1::2])
                )
                if not labels[-1]:
                    raise CorpusError(f"{source.name}:{number}: no __label__ in {excerpt(line)}")
        has_several = separator or any(len(marks) > 1 for marks in labels)
        yield Corpus(texts, labels if has_several else [marks[0] for marks in labels], lines=numbers)


def read_words(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield each line as the words between its spaces."""
    for numbers, lines in _lines(source, schema):
        yield Corpus([line.split() for line in lines], [], lines=numbers)


def read_slash_tags(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield each line as words and tags or, for the names of People's Daily, as characters and tags."""
    for numbers, lines in _lines(source, schema):
        part = Corpus([], [], lines=numbers)
        for number, line in zip(numbers, lines, strict=True):
            tokens, matches = line.split(), []
            has_id = len(tokens) > 1 and _LINE_ID.fullmatch(tokens[0])
            for token in tokens[1:] if has_id else tokens:
                if not (match := TAGGED_WORD.fullmatch(token)):
                    raise CorpusError(f"{source.name}:{number}: expected word/TAG but found {excerpt(token)}")
                matches.append(match)
            words = [match[1].removeprefix("[") or "[" for match in matches]
            part.texts.append([*"".join(words)] if schema.has_name_tags else words)
            part.labels.append(_name_tags(words, matches) if schema.has_name_tags else [match[2] for match in matches])
        yield part


def _name_tags(words: list[str], matches: list[re.Match[str]]) -> list[str]:
    """Tag each character by the names of People's Daily: its name tags, and its `[…]nt` brackets."""
    pieces: list[tuple[str, str]] = []
    opened = None
    for word, match in zip(words, matches, strict=True):
        opened = len(pieces) if word != match[1] else opened
        kind = match[2][:2] if match[2][:2] in _NAME_TAGS and match[2] != "nrx" else ""
        if (
            kind == "nr"
            and pieces
            and pieces[-1][1] == "nr"
            and len(pieces[-1][0]) <= 2
            and len(pieces[-1][0] + word) <= 4
            and opened != len(pieces)
        ):
            pieces[-1] = pieces[-1][0] + word, "whole nr"  # a family name and a given name
        else:
            pieces.append((word, kind))
        if match[3] and opened is not None:
            if match[3][1:] in _NAME_TAGS:
                pieces[opened:] = [("".join(text for text, _ in pieces[opened:]), match[3][1:])]
            opened = None
    return [tag for text, kind in pieces for tag in (tags_of_span(len(text), kind[-2:]) if kind else "O" * len(text))]


def _lines(source: Source, schema: Schema) -> Iterator[tuple[list[int], list[str]]]:
    """Yield lines with their numbers. A blank one is no example, but it does get a prediction."""
    for numbers, lines in source.batches():
        check_lengths(lines, numbers, source.name)
        if schema.is_labelled:
            filled = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
            yield filled, [*filter(str.strip, lines)]
        else:
            yield [*numbers], lines
