"""A table with a token on each row."""

from collections.abc import Iterator
from itertools import islice

from maxent_nlp.corpus.reading.tables import table_rows
from maxent_nlp.corpus.schema import Schema, TokenRows
from maxent_nlp.corpus.source import SAMPLE_SIZE, Source
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH, Corpus, Row
from maxent_nlp.errors import CorpusError

_FULL_STOPS = set(".!?。！？")


def read_token_rows(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield sentences, with their parts of speech if the table has them."""
    sentences = _sentences(source, schema)
    while batch := [*islice(sentences, SAMPLE_SIZE)]:
        part = Corpus([], [], lines=[line for line, _ in batch])
        for _, rows in batch:
            columns = {name: [row[column] for row in rows] for name, column in schema.fields}
            part.texts.append(columns if len(columns) > 1 else columns["word"])
            part.labels.append([row[schema.labels[0]] for row in rows])
        yield part


def _sentences(source: Source, schema: Schema) -> Iterator[tuple[int, list[Row]]]:
    """Yield the rows of each sentence, with the line of the first."""
    layout, word, tag = schema.token_rows, schema.text, schema.labels[0]
    assert layout is not None and word is not None
    last_column = max(tag, layout.sentence or 0, *(column for _, column in schema.fields))
    sentence: list[Row] = []
    start, mark = 0, ""
    for line, row in _numbered_rows(source, schema):
        if any(row) and (len(row) <= last_column or not row[tag]):
            raise CorpusError(f"{source.name}:{line}: this token has no '{schema.target}'")
        earlier_mark = mark
        if any(row) and layout.sentence is not None:
            mark = row[layout.sentence] or mark
        if sentence and (not any(row) or _begins_sentence(layout, mark, earlier_mark, sentence[-1][word])):
            yield start, sentence
            sentence = []
        if any(row) and row[word]:
            start = start if sentence else line
            sentence.append(row)
        if len(sentence) > MAX_TEXT_LENGTH:
            raise CorpusError(
                f"{source.name}:{start}: this sentence has over {MAX_TEXT_LENGTH:,} tokens. Add a 'sentence' column."
            )
    if sentence:
        yield start, sentence


def _numbered_rows(source: Source, schema: Schema) -> Iterator[tuple[int, Row]]:
    for lines, rows in table_rows(source, schema):
        for line, row in zip(lines, rows, strict=True):
            if line >= schema.first_line:
                yield line, [*map(str.strip, row)]


def _begins_sentence(layout: TokenRows, mark: str, earlier_mark: str, earlier_word: str) -> bool:
    if layout.boundary == "count restarts":
        return (len(mark), mark) <= (len(earlier_mark), earlier_mark)
    return earlier_word in _FULL_STOPS if layout.boundary == "full stop" else mark != earlier_mark
