"""Reading files with an example on each line and no columns: plain texts, fastText, `word/TAG` pairs and words."""

import re
from collections.abc import Iterator

from maxent_nlp.corpus.labels import clean_labels
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Corpus, check_lengths, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.span_tags import tags_of_span

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
# The groups are the word, its tag, and the `]nt` that closes a bracketed name in People's Daily.
TAGGED_WORD = re.compile(r"(.+)/([A-Za-z][A-Za-z\d$*+|_-]{0,15}|[^\w/]{1,3}|-[A-Z]+-)(\][a-z]+)?")
_LINE_ID = re.compile(r"\d{8}-\d\d-\d{3}-\d{3}/m")  # opens each line of the People's Daily corpus
_NAME_TAGS = "nr", "ns", "nt", "nz"  # People's Daily: persons, places, organisations and other names
_FULL_NAME = "full nr"  # a family name and a given name, joined; nothing more may join them
_MAX_FAMILY_NAME_LENGTH = 2
_MAX_FULL_NAME_LENGTH = 4


def read_lines(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield each line as a text: to predict on, or with the label of its file."""
    for numbers, lines in _lines(source, schema):
        if schema.file_label is None:
            yield Corpus(lines, [], lines=numbers)
        else:
            yield Corpus(list(map(str.strip, lines)), [schema.file_label] * len(lines), lines=numbers)


def read_fasttext(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield each line without its `__label__` marks, which are its labels."""
    separator = schema.label_separator
    for numbers, lines in _lines(source, schema):
        texts, labels = [], []
        for number, line in zip(numbers, lines, strict=True):
            pieces = FASTTEXT_LABEL.split(line)
            texts.append(" ".join(filter(None, map(str.strip, pieces[::2]))))
            if schema.is_labelled:
                marks = pieces[1::2]
                if separator:
                    marks = separator.join(marks).split(separator)
                labels.append(clean_labels(marks))
                if not labels[-1]:
                    raise CorpusError(f"{source.name}:{number}: no __label__ in {excerpt(line)}")
        if separator or any(len(line_labels) > 1 for line_labels in labels):
            yield Corpus(texts, labels, lines=numbers)
        else:
            yield Corpus(texts, [line_labels[0] for line_labels in labels], lines=numbers)


def read_words(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield each line as the words between its spaces."""
    for numbers, lines in _lines(source, schema):
        yield Corpus([line.split() for line in lines], [], lines=numbers)


def read_slash_tags(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield each line as words and tags or, for the names of People's Daily, as characters and tags."""
    for numbers, lines in _lines(source, schema):
        part = Corpus([], [], lines=numbers)
        for number, line in zip(numbers, lines, strict=True):
            matches = _tagged_words(line, source.name, number)
            words = [match[1].removeprefix("[") or "[" for match in matches]  # a [ before a word opens a name
            if schema.has_name_tags:
                part.texts.append(list("".join(words)))
                part.labels.append(_name_tags(words, matches))
            else:
                part.texts.append(words)
                part.labels.append([match[2] for match in matches])
        yield part


def _tagged_words(line: str, file_name: str, number: int) -> list[re.Match[str]]:
    """Match TAGGED_WORD to each token of a line, apart from a leading id."""
    tokens = line.split()
    if len(tokens) > 1 and _LINE_ID.fullmatch(tokens[0]):
        del tokens[0]
    matches = []
    for token in tokens:
        match = TAGGED_WORD.fullmatch(token)
        if not match:
            raise CorpusError(f"{file_name}:{number}: expected word/TAG but found {excerpt(token)}")
        matches.append(match)
    return matches


def _name_tags(words: list[str], matches: list[re.Match[str]]) -> list[str]:
    """Tag each character by the names of People's Daily: its name tags, and its `[…]nt` brackets."""
    spans: list[tuple[str, str]] = []  # each text, with its kind of name or ""
    bracket_start = None  # an index into `spans`
    for word, match in zip(words, matches, strict=True):
        written_word, tag, closing = match.groups()
        if word != written_word:
            bracket_start = len(spans)
        kind = tag[:2] if tag[:2] in _NAME_TAGS and tag != "nrx" else ""
        if kind == "nr" and bracket_start != len(spans) and _completes_name(word, spans):
            spans[-1] = spans[-1][0] + word, _FULL_NAME
        else:
            spans.append((word, kind))
        if closing and bracket_start is not None:
            if closing[1:] in _NAME_TAGS:
                name = "".join(text for text, _ in spans[bracket_start:])
                spans[bracket_start:] = [(name, closing[1:])]
            bracket_start = None
    tags: list[str] = []
    for text, kind in spans:
        if kind:
            tags += tags_of_span(len(text), "nr" if kind == _FULL_NAME else kind)
        else:
            tags += ["O"] * len(text)
    return tags


def _completes_name(given_name: str, spans: list[tuple[str, str]]) -> bool:
    """Tell whether the last span is a family name that makes a person's full name with this word."""
    if not spans:
        return False
    text, kind = spans[-1]
    return kind == "nr" and len(text) <= _MAX_FAMILY_NAME_LENGTH and len(text + given_name) <= _MAX_FULL_NAME_LENGTH


def _lines(source: Source, schema: Schema) -> Iterator[tuple[list[int], list[str]]]:
    """Yield lines with their numbers. A blank one is no example, but it does get a prediction."""
    for numbers, lines in source.batches():
        check_lengths(lines, numbers, source.name)
        if schema.is_labelled:
            filled_numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
            yield filled_numbers, list(filter(str.strip, lines))
        else:
            yield list(numbers), lines
