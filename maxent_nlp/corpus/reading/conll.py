"""CoNLL-U and CoNLL columns: read for training, and written back with predicted tags."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from maxent_nlp.corpus.formats import Format
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH, Corpus, Row, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.examples import Example
from maxent_nlp.text.span_tags import parse_tag

COMMENT = re.compile(r"# ?[\w .-]+ = |# new(doc|par)\b")


@dataclass
class ConllSentence:
    """A sentence with its comments and the blank line after it. Together, a file's sentences hold all its lines."""

    schema: Schema
    first_line: int
    lines: list[str] = field(default_factory=list)
    token_indices: list[int] = field(default_factory=list)  # which of the lines are tokens
    rows: list[Row] = field(default_factory=list)  # the cells of each token
    header_index: int | None = None  # which of the lines is a header, if any

    @property
    def example(self) -> Example:
        """The words, or all columns but the target by name. There are no words in the comments that end a file."""
        columns = list(zip(*self.rows, strict=True)) or [()] * self.schema.width
        fields = {name: list(columns[column]) for name, column in self.schema.fields}
        return fields if len(fields) > 1 else fields["word"]

    def line_number(self, token: int) -> int:
        """Return the number of the line on which a token stands."""
        return self.first_line + self.token_indices[token]

    def with_tags(self, tags: Sequence[object]) -> str:
        """Return the sentence's text with these tags in the target column or, if it has none, in a new last one."""
        schema = self.schema
        lines = self.lines.copy()
        new_cells = list(zip(self.token_indices, tags, strict=True))
        if schema.label is None and self.header_index is not None:
            new_cells.append((self.header_index, schema.target))
        for index, tag in new_cells:
            line = lines[index]
            if schema.label is None:  # an empty last cell is still a cell
                kept = "\t".join(line.split("\t")[: schema.width]) if schema.separator == "\t" else line
                lines[index] = f"{kept.rstrip(' ')}{schema.separator}{tag}"
            elif schema.separator == "\t":
                cells = line.split("\t")
                lines[index] = "\t".join([*cells[: schema.label], str(tag), *cells[schema.label + 1 :]])
            else:  # keep the spaces that align the columns
                start, end = list(re.finditer("[^ \t]+", line))[schema.label].span()
                lines[index] = f"{line[:start]}{tag}{line[end:]}"
        return "\n".join(lines) + "\n"


def read_conll(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield sentences and, for a corpus, their tags."""
    for batch in conll_sentences(source, schema):
        sentences = [sentence for sentence in batch if sentence.rows]
        examples = [sentence.example for sentence in sentences]
        tags = [_tags(sentence, source.name) for sentence in sentences] if schema.is_labelled else []
        yield Corpus(examples, tags, lines=[sentence.line_number(0) for sentence in sentences])


def _tags(sentence: ConllSentence, file_name: str) -> list[str]:
    """Return a sentence's tags, and refuse it if one is missing."""
    schema = sentence.schema
    column = schema.labels[0]
    tags = [row[column].strip() for row in sentence.rows]
    missing = "_" if schema.format is Format.CONLLU and schema.target == "upos" else ""
    if missing in tags:
        line = sentence.line_number(tags.index(missing))
        raise CorpusError(f"{file_name}:{line}: this token has no '{schema.target}'. --target picks the column.")
    return tags


def conll_sentences(source: Source, schema: Schema) -> Iterator[list[ConllSentence]]:
    """Yield the whole file as batches of sentences."""
    width = schema.width
    header = list(schema.header)
    word_column = schema.names.index("word")
    is_tabbed = schema.separator == "\t"
    is_conllu = schema.format is Format.CONLLU
    sentence = ConllSentence(schema, first_line=1)
    n_characters = 0
    for numbers, lines in source.batches():
        batch: list[ConllSentence] = []
        for number, line in zip(numbers, lines, strict=True):
            sentence.lines.append(line)
            if not line.strip():
                if sentence.rows:
                    batch.append(sentence)
                    sentence = ConllSentence(schema, first_line=number + 1)
                    n_characters = 0
                continue
            # A bare split() would also cut at other spaces, such as U+3000, which may be tokens.
            cells = line.split("\t") if is_tabbed else [*filter(None, line.replace("\t", " ").split(" "))]
            if cells == header and not sentence.rows:
                sentence.header_index = len(sentence.lines) - 1
                continue
            if len(cells) != width or line[0] in "#-" or (is_conllu and not cells[0].isdecimal()):
                cells = _cells_of_unusual_line(line, cells, schema, f"{source.name}:{number}")
            if cells:
                n_characters += len(cells[word_column]) + 1
                if n_characters > MAX_TEXT_LENGTH:
                    raise CorpusError(
                        f"{source.name}:{sentence.first_line}: this sentence is over the limit of {MAX_TEXT_LENGTH:,} "
                        "characters. Blank lines must separate sentences."
                    )
                sentence.token_indices.append(len(sentence.lines) - 1)
                sentence.rows.append(cells)
        if batch:
            yield batch
    if sentence.lines:
        yield [sentence]


def _cells_of_unusual_line(line: str, cells: Row, schema: Schema, place: str) -> Row:
    """Return the cells of a line if it is a token after all, and an empty list if it is to be skipped."""
    if _is_skipped(line, cells, schema):
        return []
    width = schema.width
    is_spaced = schema.separator != "\t"
    if is_spaced and len(cells) > width and cells[width - 1].startswith(("B-", "I-")):
        cells[width - 1 :] = [" ".join(cells[width - 1 :])]  # a type such as `Home Town`
    if len(cells) < width or any(map(str.strip, cells[width:])):
        hint = ". For words separated by spaces, use --task segment." if is_spaced and not line.isascii() else ""
        raise CorpusError(f"{place}: expected {width} columns but found {len(cells)} in {excerpt(line)}{hint}")
    if schema.format is Format.CONLLU and not cells[0].isdecimal():
        if re.fullmatch(r"\d+[-.]\d+", cells[0]):  # a range of tokens, or an empty node
            return []
        raise CorpusError(f"{place}: {excerpt(cells[0])} is not a CoNLL-U token number")
    return cells[:width]


def _is_skipped(line: str, cells: Row, schema: Schema) -> bool:
    """Tell whether a line is a comment, a tagged space, or the mark that begins a document."""
    if line[0] == "#":  # it may also be a word, unless the lines begin with numbers
        return schema.names[0] == "id" or len(cells) != schema.width or COMMENT.match(line) is not None
    lacks_word = line[0] == " " and schema.separator != "\t" and len(cells) == schema.width - 1
    return (lacks_word and parse_tag(cells[-1]) is not None) or cells[0] == "-DOCSTART-"
