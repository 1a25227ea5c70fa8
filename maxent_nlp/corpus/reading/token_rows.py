"""Reading a table with a token on each row."""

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
    while batch := list(islice(sentences, SAMPLE_SIZE)):
        part = Corpus([], [], lines=[line for line, _ in batch])
        for _, rows in batch:
            columns = {name: [row[column] for row in rows] for name, column in schema.fields}
            part.texts.append(columns if len(columns) > 1 else columns["word"])
            part.labels.append([row[schema.labels[0]] for row in rows])
        yield part


def _sentences(source: Source, schema: Schema) -> Iterator[tuple[int, list[Row]]]:
    """Yield the rows of each sentence, with the line of the first."""
    layout = schema.token_rows
    word_column = schema.text
    assert layout is not None and word_column is not None
    sentence: list[Row] = []
    first_line = 0
    mark = ""  # the last filled cell in the column of sentences
    for line, row in _checked_rows(source, schema, layout):
        earlier_mark = mark
        if row and layout.sentence_column is not None:
            mark = row[layout.sentence_column] or mark
        if sentence and (not row or _begins_sentence(layout, mark, earlier_mark, sentence[-1][word_column])):
            yield first_line, sentence
            sentence = []
        if row and row[word_column]:
            if not sentence:
                first_line = line
            sentence.append(row)
        if len(sentence) > MAX_TEXT_LENGTH:
            raise CorpusError(
                f"{source.name}:{first_line}: this sentence has over {MAX_TEXT_LENGTH:,} tokens. "
                "Add a 'sentence' column."
            )
    if sentence:
        yield first_line, sentence


def _checked_rows(source: Source, schema: Schema, layout: TokenRows) -> Iterator[tuple[int, Row]]:
    """Yield each row below the header, stripped and with its line. A blank row is empty; any other must have a tag."""
    tag_column = schema.labels[0]
    last_column = max(tag_column, layout.sentence_column or 0, *(column for _, column in schema.fields))
    for lines, rows in table_rows(source, schema):
        for line, raw_row in zip(lines, rows, strict=True):
            if line < schema.first_line:
                continue
            row = list(map(str.strip, raw_row))
            if not any(row):
                yield line, []
            elif len(row) > last_column and row[tag_column]:
                yield line, row
            else:
                raise CorpusError(f"{source.name}:{line}: this token has no '{schema.target}'")


def _begins_sentence(layout: TokenRows, mark: str, earlier_mark: str, earlier_word: str) -> bool:
    """Tell whether a row begins a sentence, by its cell in the column of sentences or by the word before it."""
    if layout.boundary == "count restarts":
        return (len(mark), mark) <= (len(earlier_mark), earlier_mark)  # compares numbers without converting them
    if layout.boundary == "full stop":
        return earlier_word in _FULL_STOPS
    return mark != earlier_mark
