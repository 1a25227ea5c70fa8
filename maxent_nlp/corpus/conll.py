"""CoNLL-U and CoNLL columns: read for training, and written back with predicted tags."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from maxent_nlp.corpus.decoding import PathLike
from maxent_nlp.corpus.detection import (
    COMMENT,
    CONLL_SUFFIXES,
    has_token_lines,
    is_conllu,
    is_numbered,
    is_tabbed,
    plus_columns,
    token_rows,
)
from maxent_nlp.corpus.layout import column_index
from maxent_nlp.corpus.source import Source, open_input
from maxent_nlp.corpus.span_tags import marks_spans, parse_tag
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH, Corpus, Options, excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.memory import collector_at_rest
from maxent_nlp.text.examples import Example

CONLLU_COLUMNS = ["id", "word", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_HEADER_WORDS = ("word", "words", "token", "tokens", "form")
_HEADER_TAGS = ("tag", "tags", "label", "labels", "pos", "upos", "ner", "chunk")


@dataclass(frozen=True)
class _Columns:
    names: list[str]
    target: int  # len(names) when the file has no such column
    separator: str
    conllu: bool = False
    header: list[str] | None = None
    added_name: str = "tag"  # what the header calls an added column

    @property
    def readable(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names) if i != self.target and (i, name) != (0, "id")}


@dataclass
class Block:
    """A sentence with its comments and the blank lines after it. The blocks of a file add up to the file."""

    first_line: int
    lines: list[str]
    tokens: list[int]  # which of the lines are tokens
    rows: list[list[str]]  # and their cells
    columns: _Columns
    header_line: int | None = None

    @property
    def example(self) -> Example:
        """The words, or all columns but the target by name. It has no words if the block is only comments."""
        cells = list(zip(*self.rows, strict=True)) or [()] * len(self.columns.names)
        named = {name: list(cells[i]) for name, i in self.columns.readable.items()}
        return named if len(named) > 1 else named["word"]

    def with_tags(self, tags: Sequence[object]) -> str:
        """The block's text, final newline included, with these tags in the target column or in a new last one."""
        lines = self.lines.copy()
        target, separator = self.columns.target, self.columns.separator
        is_added, written = target == len(self.columns.names), list(zip(self.tokens, tags, strict=True))
        if is_added and self.header_line is not None:
            written.append((self.header_line, self.columns.added_name))
        for at, tag in written:
            line = lines[at]
            if is_added:  # an empty last cell is still a cell
                kept = "\t".join(line.split("\t")[:target]) if separator == "\t" else line
                lines[at] = f"{kept.rstrip(' ')}{separator}{tag}"
            elif separator == "\t":
                cells = line.split("\t")
                lines[at] = "\t".join([*cells[:target], str(tag), *cells[target + 1 :]])
            else:
                start, end = list(re.finditer("[^ \t]+", line))[target].span()
                lines[at] = f"{line[:start]}{tag}{line[end:]}"
        return "\n".join(lines) + "\n"


def is_conll(path: PathLike | Source, encoding: str | None = None) -> bool:
    """Whether this input has a token per line. For a pipe, pass `open_input(path)` here and to the reader."""
    source = open_input(path, encoding)
    return source.suffix in CONLL_SUFFIXES or is_conllu(source) or has_token_lines(source)


def stream_conll(
    path: PathLike | Source, *, columns: Sequence[str] = (), target: str | None = None, encoding: str | None = None
) -> Iterator[list[Block]]:
    """Batches of blocks to tag. Pass the training corpus's `file_columns` (or `columns`) and `target`.

    Unless they show which column is the target, the tags go in a new one.
    """
    source = open_input(path, encoding)
    yield from _blocks(source, _name_columns(source, Options(columns=columns, target=target, labelled=False)))


def read_conll(source: Source, options: Options) -> Iterator[Corpus]:
    parts = _read_conll(source, options)
    while True:
        with collector_at_rest():
            part = next(parts, None)
        if part is None:
            return
        yield part


def _read_conll(source: Source, options: Options) -> Iterator[Corpus]:
    columns = _name_columns(source, options)
    target = columns.names[columns.target]
    description = f"CoNLL-U, tag in '{target}'"
    if not columns.conllu:
        description = f"CoNLL columns {', '.join(columns.names)}; tag in '{target}'"
    for batch in _blocks(source, columns):
        blocks = [block for block in batch if block.rows]
        tags = [[row[columns.target].strip() for row in block.rows] for block in blocks]
        for block, sentence in zip(blocks, tags, strict=True):
            missing = "_" if columns.conllu and target == "upos" else ""
            if missing in sentence:
                line = block.first_line + block.tokens[sentence.index(missing)]
                raise CorpusError(f"{source.name}:{line}: this token has no '{target}'. --target picks the column.")
        yield Corpus(
            [block.example for block in blocks],
            tags,
            task="tag",
            columns=list(columns.readable),
            target=target,
            lines=[block.first_line + block.tokens[0] for block in blocks],
            description=description,
            file_columns=columns.names,
        )


def _name_columns(source: Source, options: Options) -> _Columns:
    if isinstance(options.label, list | tuple):
        raise CorpusError(f"{source.name}: a tagger learns one column. Give --label once.")
    target = cast(str | int | None, options.label) or options.target
    if is_conllu(source):
        default = target in (None, "tag", "pos")
        names = plus_columns(source) or CONLLU_COLUMNS
        usual = names[-1] if names[-1] not in CONLLU_COLUMNS or "upos" not in names else "upos"
        index = column_index(usual if default else target or "", names, len(names), source.name)
        return _checked(_Columns(names, index, "\t", conllu=names[0] == "id"), source)
    rows = token_rows(source) or [[""]]
    if is_numbered(rows):
        rows = [row for row in rows if row[0].isdecimal()]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    first = [cell.strip().lower() for cell in rows[0]]
    has_header = len(first) == width and first[0] in _HEADER_WORDS and first[-1] in _HEADER_TAGS
    middle = ["pos"] if width == 3 else [f"col{i}" for i in range(1, width - 1)]
    names = ["word", *first[1:]] if has_header else ["word", *middle, "tag"][:width]
    if is_numbered(rows) and not has_header:
        spans = (n for n in range(2, width) if marks_spans(sorted({row[n] for row in rows if len(row) > n})))
        tag = next(spans, width - 1)  # of several, the first has the outer entities
        names, target = ["id", "word", *("tag" if n == tag else f"col{n}" for n in range(2, width))], target or "tag"
    given = list(options.columns)
    only_words = given in (["word"], ["word", target]) and width > 2
    if {"lemma", "deprel"} <= set(given) or ((width == 1 or only_words) and not options.labelled):
        given = []  # the model was trained on other columns than this file can have
    if given and not ({*given, target} <= set(names) and target not in given):
        without_target = [name for name in given if name != target]
        if len(given) == width:
            names = given
        elif len(given) == width - 1 and target not in given:
            names = [*given, str(target or "tag")]
        elif len(given) == width + 1 and not options.labelled:
            names = without_target if target in given else given[:-1]
            target = target or given[-1]
        else:
            raise CorpusError(f"{source.name}: has {width} columns, but {len(given)} are named: {', '.join(given)}")
    elif not given and names[0] != "id" and width > 2 and len(rows) > 2 and all(row[0].isdecimal() for row in rows):
        raise CorpusError(
            f"{source.name}: the first column holds numbers, not words. "
            "Name the columns in the template file, as in `columns: [id, word, tag]`."
        )
    # With no layout to go by, "tag" identifies nothing: it is what any last column is called.
    lacks_target = target not in (None, *names) if given else target == "tag" or target not in names
    if not options.labelled and (width == 1 or lacks_target):
        index = width
    elif width == 1:
        raise CorpusError(f"{source.name}: tagging needs a word and its tag on each line, or word/TAG pairs")
    elif target is None or (not given and target not in names and target in ("upos", "xpos", "pos", "chunk", "ner")):
        index = width - 1
    else:
        index = column_index(target, names, width, source.name)
    separator = "\t" if is_tabbed(source) or width == 1 else " "
    header = rows[0] if has_header else None
    added_name = next((str(name) for name in (target, "tag", "label") if name and name not in first), "predicted")
    return _checked(_Columns(names, index, separator, header=header, added_name=added_name), source)


def _checked(columns: _Columns, source: Source) -> _Columns:
    if "word" not in columns.readable or len(set(columns.names)) < len(columns.names):
        raise CorpusError(
            f"{source.name}: the columns ({', '.join(columns.names)}) need different names, "
            "and one besides the target must be 'word'"
        )
    return columns


def _blocks(source: Source, columns: _Columns) -> Iterator[list[Block]]:
    width, tabbed, conllu = len(columns.names), columns.separator == "\t", columns.conllu
    block, length = Block(1, [], [], [], columns), 0
    for numbers, lines in source.batches():
        batch: list[Block] = []
        for number, line in zip(numbers, lines, strict=True):
            block.lines.append(line)
            if not line.strip():
                if block.rows:
                    batch.append(block)
                    block, length = Block(number + 1, [], [], [], columns), 0
                continue
            cells = line.split("\t") if tabbed else list(filter(None, line.replace("\t", " ").split(" ")))
            if line[0] == "#" and (columns.names[0] == "id" or len(cells) != width or COMMENT.match(line)):
                continue
            if cells[0] == "-DOCSTART-":
                continue
            if cells == columns.header and not block.rows:
                block.header_line = len(block.lines) - 1
                continue
            if not tabbed and len(cells) == width - 1 and line[0] == " " and parse_tag(cells[-1]):
                continue  # the token is a space
            if not tabbed and len(cells) > width and cells[width - 1][:2] in ("B-", "I-"):
                cells[width - 1 :] = [" ".join(cells[width - 1 :])]  # a type such as `Home Town`
            if len(cells) < width or (len(cells) > width and any(map(str.strip, cells[width:]))):
                raise CorpusError(
                    f"{source.name}:{number}: expected {width} columns but found {len(cells)} in {excerpt(line)}"
                    + ("" if tabbed or line.isascii() else ". For words separated by spaces, use --task segment.")
                )
            if conllu and not cells[0].isdecimal():
                if re.fullmatch(r"\d+[-.]\d+", cells[0]):  # a range of tokens, or an empty node
                    continue
                raise CorpusError(f"{source.name}:{number}: {excerpt(cells[0])} is not a CoNLL-U token number")
            if (length := length + len(cells[conllu]) + 1) > MAX_TEXT_LENGTH:
                raise CorpusError(
                    f"{source.name}:{block.first_line}: this sentence is over the limit of {MAX_TEXT_LENGTH:,} "
                    "characters. Blank lines must separate sentences."
                )
            block.tokens.append(len(block.lines) - 1)
            block.rows.append(cells if len(cells) == width else cells[:width])
        if batch:
            yield batch
    if block.lines:
        yield [block]
