"""A table with a token on each row."""

from collections.abc import Iterator
from typing import NamedTuple

from maxent_nlp.corpus.cells import ListCell, is_number, mean_words, with_list
from maxent_nlp.corpus.header import column
from maxent_nlp.corpus.layout import column_index
from maxent_nlp.corpus.offsets import holds_entities
from maxent_nlp.corpus.rows import Row, Table
from maxent_nlp.corpus.span_tags import marks_spans
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH, Corpus, Options
from maxent_nlp.errors import CorpusError

_WORD_NAMES = "word", "words", "token", "tokens", "form", "char", "text", "词", "词语", "字"
_TAG_NAMES = (
    "tag",
    "tags",
    "ner",
    "ner_tag",
    "ner_tags",
    "label",
    "labels",
    "entity",
    "chunk",
    "upos",
    "pos",
    "标签",
    "词性",
)
_SENTENCE_WORDS = "sent", "doc", "句"
_SENTENCE_ENDS = set(".!?。！？")


class TokenColumns(NamedTuple):
    word: int
    tag: int
    pos: int | None
    sentence: int | None  # its value changes, or is filled in, where a sentence begins
    tag_name: str
    first_line: int


def token_columns(table: Table, sample: list[tuple[int, Row]], options: Options, source: str) -> TokenColumns | None:
    """None unless every text is one token, and the task, the tags or a column of sentences shows tagging."""
    rows = [row for _, row in sample]
    header = table.names or (rows[0] if not set(_WORD_NAMES).isdisjoint(map(str.casefold, rows[0])) else [])
    names, has_header_row = [name.strip().casefold() for name in header], bool(header) and table.names is None
    rows, width = rows[has_header_row:], len(header or rows[0])
    if options.task == "classify" or not options.labelled or not rows or width < 2:
        return None

    def find(choice: object, usual: tuple[str, ...], otherwise: int) -> int:
        if isinstance(choice, str | int) and (str(choice).casefold() in names or str(choice).isdecimal()):
            return column_index(choice, header, width, source)
        return next((names.index(name) for name in usual if name in names), otherwise)

    is_numbered = not names and width > 2 and all(map(is_number, column(rows, 0)))
    word, tag = (
        find(options.text, _WORD_NAMES, int(is_numbered)),
        find(options.label or options.target, _TAG_NAMES, width - 1),
    )
    words, tags = column(rows, word), column(rows, tag)
    if word == tag or not words or not tags or mean_words(words) >= 1.5 or holds_entities(tags):
        return None
    if isinstance(with_list(words[0]), ListCell) and isinstance(with_list(tags[0]), ListCell):
        return None
    ids = [n for n, name in enumerate(names) if any(part in name for part in _SENTENCE_WORDS) and "sentim" not in name]
    sentence = next((n for n in ids if n not in (word, tag)), 0 if is_numbered else None)
    is_named = sentence is not None and bool(names) and names[word] != "text"
    if not (options.task or is_named or (marks_spans(sorted(set(tags))) and len(rows) > len(set(tags)) > 1)):
        return None
    pos = names.index("pos") if "pos" in names and names.index("pos") != tag else None
    return TokenColumns(word, tag, pos, sentence, names[tag] if names else "tag", sample[has_header_row][0])


def read_token_rows(table: Table, columns: TokenColumns, source: str) -> Iterator[Corpus]:
    def empty() -> Corpus:
        names = ["word"] if columns.pos is None else ["word", "pos"]
        description = f"{table.kind}, a token on each row, tag in '{columns.tag_name}'"
        return Corpus([], [], task="tag", columns=names, target=columns.tag_name, description=description)

    part = empty()
    for line, rows in _sentences(table, columns, source):
        words = [row[columns.word].strip() for row in rows]
        part.texts.append(words if columns.pos is None else {"word": words, "pos": [row[columns.pos] for row in rows]})
        part.labels.append([row[columns.tag].strip() for row in rows])
        part.lines.append(line)
        if len(part) == 1000:
            yield part
            part = empty()
    yield part


def _sentences(table: Table, columns: TokenColumns, source: str) -> Iterator[tuple[int, list[Row]]]:
    """Without a column for it, a blank row ends a sentence; and in a file with none, a full stop does."""
    sentence: list[Row] = []
    start, mark, has_blank_rows, counts_tokens = 0, "", False, False
    for lines, rows in table.batches:
        has_blank_rows = has_blank_rows or any(not any(map(str.strip, row)) for row in rows[:-1])
        if not start and columns.sentence is not None:
            marks = [
                row[columns.sentence]
                for line, row in zip(lines, rows, strict=True)
                if line >= columns.first_line and any(row)
            ]
            counts_tokens = marks[:3] in (["0", "1", "2"], ["1", "2", "3"])
        for line, row in zip(lines, rows, strict=True):
            if line < columns.first_line:
                continue
            is_blank = not any(map(str.strip, row))
            if not is_blank and (
                len(row) <= max(columns.word, columns.tag, columns.pos or 0, columns.sentence or 0)
                or not row[columns.tag].strip()
            ):
                raise CorpusError(f"{source}:{line}: this token has no '{columns.tag_name}'")
            if is_blank:
                begins = True
            elif columns.sentence is None:
                begins = not has_blank_rows and bool(sentence) and sentence[-1][columns.word].strip() in _SENTENCE_ENDS
            else:
                own, before = row[columns.sentence].strip(), mark
                mark = own or mark
                begins = (len(own), own) <= (len(before), before) if counts_tokens else mark != before
            if begins and sentence:
                yield start, sentence
                sentence = []
            if not is_blank and row[columns.word].strip():
                start = start if sentence else line
                sentence.append(row)
            if len(sentence) > MAX_TEXT_LENGTH:
                raise CorpusError(
                    f"{source}:{start}: this sentence has over {MAX_TEXT_LENGTH:,} tokens. Add a 'sentence' column."
                )
    if sentence:
        yield start, sentence
