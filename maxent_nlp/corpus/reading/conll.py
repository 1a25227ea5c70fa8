"""CoNLL-U and CoNLL columns: read for training, and written back with predicted tags."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from maxent_nlp.corpus.schema import Format, Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH, Corpus, Row, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.examples import Example
from maxent_nlp.text.span_tags import parse_tag

COMMENT = re.compile(r"# ?[\w .-]+ = |# new(doc|par)\b")


@dataclass
class ConllSentence:
    """A sentence with its comments and the blank line after it. The blocks of a file add up to the file."""

    schema: Schema
    first_line: int
    lines: list[str]
    tokens: list[int]  # which of the lines are tokens
    rows: list[Row]  # and their cells
    header_line: int | None = None

    @property
    def example(self) -> Example:
        """The words, or all columns but the target by name. It has no words if the block is only comments."""
        cells = list(zip(*self.rows, strict=True)) or [()] * self.schema.width
        columns = {name: list(cells[column]) for name, column in self.schema.fields}
        return columns if len(columns) > 1 else columns["word"]

    def with_tags(self, tags: Sequence[object]) -> str:
        """Return the block's text with these tags in the target column or, if it has none, in a new last one."""
        schema, lines, written = self.schema, self.lines.copy(), list(zip(self.tokens, tags, strict=True))
        if schema.label is None and self.header_line is not None:
            written.append((self.header_line, schema.target))
        for at, tag in written:
            line = lines[at]
            if schema.label is None:  # an empty last cell is still a cell
                kept = "\t".join(line.split("\t")[: schema.width]) if schema.separator == "\t" else line
                lines[at] = f"{kept.rstrip(' ')}{schema.separator}{tag}"
            elif schema.separator == "\t":
                cells = line.split("\t")
                lines[at] = "\t".join([*cells[: schema.label], str(tag), *cells[schema.label + 1 :]])
            else:
                start, end = list(re.finditer("[^ \t]+", line))[schema.label].span()
                lines[at] = f"{line[:start]}{tag}{line[end:]}"
        return "\n".join(lines) + "\n"


def read_conll(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield sentences and, for a corpus, their tags."""
    missing = "_" if schema.format is Format.CONLLU and schema.target == "upos" else ""
    for batch in conll_blocks(source, schema):
        blocks = [block for block in batch if block.rows]
        part = Corpus([block.example for block in blocks], [], lines=[b.first_line + b.tokens[0] for b in blocks])
        for block in blocks if schema.is_labelled else ():
            part.labels.append(tags := [row[schema.labels[0]].strip() for row in block.rows])
            if missing in tags:
                line = block.first_line + block.tokens[tags.index(missing)]
                raise CorpusError(
                    f"{source.name}:{line}: this token has no '{schema.target}'. --target picks the column."
                )
        yield part


def conll_blocks(source: Source, schema: Schema) -> Iterator[list[ConllSentence]]:
    """Yield the whole file as batches of blocks."""
    width, header, word = schema.width, list(schema.header), schema.names.index("word")
    is_tabbed, is_conllu = schema.separator == "\t", schema.format is Format.CONLLU
    block, length = ConllSentence(schema, 1, [], [], []), 0
    for numbers, lines in source.batches():
        batch: list[ConllSentence] = []
        for number, line in zip(numbers, lines, strict=True):
            block.lines.append(line)
            if not line.strip():
                if block.rows:
                    batch.append(block)
                    block, length = ConllSentence(schema, number + 1, [], [], []), 0
                continue
            cells = line.split("\t") if is_tabbed else [*filter(None, line.replace("\t", " ").split(" "))]
            if cells == header and not block.rows:
                block.header_line = len(block.lines) - 1
                continue
            if len(cells) != width or line[0] in "#-" or (is_conllu and not cells[0].isdecimal()):
                cells = _unusual_token(line, cells, schema, f"{source.name}:{number}")
            if cells:
                if (length := length + len(cells[word]) + 1) > MAX_TEXT_LENGTH:
                    raise CorpusError(
                        f"{source.name}:{block.first_line}: this sentence is over the limit of {MAX_TEXT_LENGTH:,} "
                        "characters. Blank lines must separate sentences."
                    )
                block.tokens.append(len(block.lines) - 1)
                block.rows.append(cells)
        if batch:
            yield batch
    if block.lines:
        yield [block]


def _unusual_token(line: str, cells: Row, schema: Schema, place: str) -> Row:
    """Return the cells of a line that may not be a token, or none if it is not."""
    width, is_spaced = schema.width, schema.separator != "\t"
    is_comment = line[0] == "#" and (schema.names[0] == "id" or len(cells) != width or COMMENT.match(line))
    is_space = is_spaced and len(cells) == width - 1 and line[0] == " " and parse_tag(cells[-1])
    if is_comment or is_space or cells[0] == "-DOCSTART-":
        return []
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
