"""Reading a corpus, whole or in chunks, and the input of `predict`. Each is sniffed, read and checked."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from maxent_nlp.corpus.checking import check, without_unlabelled
from maxent_nlp.corpus.checking.labels import check_labels
from maxent_nlp.corpus.decoding import PathLike, Paths, source_name
from maxent_nlp.corpus.labels import canonical_label, count_labels
from maxent_nlp.corpus.reading import read, with_final_labels
from maxent_nlp.corpus.schema import Column, ReadOptions, SavedSchema, Schema
from maxent_nlp.corpus.sniffing import sniff, sniff_corpus
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import NO_LABEL, Corpus
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.span_tags import parse_tag


def read_corpus(
    path: Paths,
    *,
    text: Column | None = None,
    label: Column | Sequence[Column] | None = None,
    weight: Column | None = None,
    encoding: str | None = None,
    task: str | None = None,
    target: str | None = None,
    columns: Sequence[str] = (),
    fields: Sequence[str] = (),
    label_separator: str | None = None,
    known_labels: Collection[object] = (),
    separator: str | None = None,
    sheet: str | int | None = None,
    relabel: Mapping[Any, Any] | str | None = None,
    remembered: SavedSchema | None = None,
) -> Corpus:
    """Read a file, several files, a folder, or standard input (`-`). The format and layout are worked out.

    text, label, weight: a column's name, or its number counted from 1, or a dotted path into JSON.
        Several label columns of 0 and 1 give each text several labels.
    task: "classify", "tag", "entities" or "segment", for a file that could be read in more than one way.
    target, columns: the column to tag, and names for the columns of a file with no header.
    fields: further columns to keep beside the text, which makes each example a dict.
    label_separator: splits a label cell into several labels.
    known_labels: a model's labels, which help to find the label column in a small file.
    separator, sheet: what separates the columns of a text file; a workbook's sheet, by name or number.
    relabel: new names for labels, such as {1: "neg", 3: None}. None drops the rows.
    remembered: a model's `training_["reading"]`, which is followed wherever this file allows.
    """
    return join_parts(path, read_parts(**locals()))


def stream_corpus(path: Paths, chunk_size: int = 10_000, **options: Any) -> Iterator[Corpus]:
    """Yield the examples of `read_corpus(path, **options)`, `chunk_size` at a time. Only the last chunk is shorter."""
    if chunk_size < 1:
        raise CorpusError(f"chunk_size must be at least 1, not {chunk_size}")
    chunk, label_lists = None, None
    for part in read_parts(path, **options):
        if label_lists is None:
            label_lists = _has_label_lists(part)
        elif label_lists and not _has_label_lists(part):
            _make_label_lists(part)
        elif _has_label_lists(part) and not label_lists:
            raise CorpusError(
                f"{source_name(path)}: texts with several labels first appear after line {part.lines[0] - 1:,}. "
                "To read such a file in chunks, give --label-separator."
            )
        part.description = f"{source_name(path)}: {part.description}"
        if chunk:
            chunk.extend(part)
        else:
            chunk = part
        whole = len(chunk) - len(chunk) % chunk_size
        for start in range(0, whole, chunk_size):
            yield chunk.part(start, start + chunk_size)
        if whole:
            chunk = chunk.part(whole, len(chunk))
    if chunk:
        yield chunk


def stream_inputs(path: PathLike, **options: Any) -> Iterator[list[Example]]:
    """Yield unlabelled examples in batches, one for each line or table row, each batch as soon as it has arrived."""
    return (part.texts for part in checked_inputs(*open_input(path, **options)))


def open_input(path: PathLike, **options: Any) -> tuple[Source, Schema]:
    """Sniff a file that needs no labels. `options` are the fields of ReadOptions."""
    read_options = _as_options(**options, is_labelled=False)
    source = Source(path, read_options.encoding, eager=True)
    return source, sniff(source, read_options)


def checked_inputs(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield the parts of a file that `open_input` opened."""
    return _checked(read(source, schema))


def read_parts(path: Paths, **options: Any) -> Iterator[Corpus]:
    """Yield a corpus in the parts in which it is read: at least one, and none empty."""
    read_options, first = _as_options(**options), None
    paths = path if isinstance(path, list | tuple) else [cast(PathLike, path)]
    files = sniff_corpus([Source(path, read_options.encoding) for path in paths], read_options)
    old_labels: set[str] = set()
    for part in _with_reviews_in_place(files, old_labels):
        first = first or part.part(0, 1)
        if (part.task, type(part.texts[0]) is dict) != (first.task, type(first.texts[0]) is dict):
            raise CorpusError(f"{part.name} is read as {part.schema}, and cannot join {first.name} ({first.schema})")
        yield replace(part, cells=None, name=source_name(path) if part.schema.file_label else part.name)
    if first is None:
        raise CorpusError(f"{source_name(path)}: is empty: it holds no examples")
    old_labels |= {span[1] for span in map(parse_tag, old_labels) if span}
    present = {*map(canonical_label, old_labels), NO_LABEL}
    if read_options.relabel and (
        idle := [old for old, _ in first.schema.relabel if canonical_label(old) not in present]
    ):
        warn(f"{source_name(path)}: --relabel names {', '.join(idle)}, which no example has")


def join_parts(path: Paths, parts: Iterator[Corpus]) -> Corpus:
    """Join the parts of a corpus, and describe it."""
    corpus = next(parts)
    n_checked = len(corpus)
    for part in parts:
        if _has_label_lists(part) != _has_label_lists(corpus):
            _make_label_lists(corpus if _has_label_lists(part) else part)
        corpus.extend(part)
    label_counts = count_labels(corpus.labels)
    if len(corpus) > n_checked:  # a sorted file shows few labels in its first part
        check_labels(corpus, label_counts)
    example, kind = ("sentence", "tag") if corpus.task == "tag" else ("example", "label")
    counts = f"{_count(len(corpus), example)}, {_count(len(label_counts), kind)}"
    corpus.description = f"{source_name(path)}: {counts} ({corpus.schema})"
    return corpus


def _as_options(
    known_labels: Collection[object] = (), remembered: SavedSchema | None = None, **options: Any
) -> ReadOptions:
    return ReadOptions(known_labels=frozenset(map(str, known_labels)), remembered=remembered or {}, **options)


def _with_reviews_in_place(files: list[tuple[Source, Schema]], old_labels: set[str]) -> Iterator[Corpus]:
    """Yield the files' parts. A reviewed text replaces the same text elsewhere, whose label may be the wrong one."""
    reviews = [part for file in files if file[1].is_review for part in _labelled_parts(*file, old_labels)]
    reviewed = {str(content_of(text)) for part in reviews for text in part.texts}
    for source, schema in files:
        for part in () if schema.is_review else _labelled_parts(source, schema, old_labels):
            if reviewed:
                part = part.take([n for n, text in enumerate(part.texts) if str(content_of(text)) not in reviewed])
            if part:
                yield part
    yield from reviews


def _labelled_parts(source: Source, schema: Schema, old_labels: set[str]) -> Iterator[Corpus]:
    """Yield one file's examples, and add to `old_labels` the labels that they have before any renaming."""

    def renamed(part: Corpus) -> Corpus:
        old_labels.update(count_labels(part.labels) if schema.relabel else ())
        return with_final_labels(part)

    return _checked(without_unlabelled(map(renamed, read(source, schema))))


def _checked(parts: Iterator[Corpus]) -> Iterator[Corpus]:
    """Check the first part, which is a megabyte or so: a misreading shows there."""
    for number, part in enumerate(parts):
        if number == 0:
            check(part)
        yield part


def _has_label_lists(corpus: Corpus) -> bool:
    return isinstance(corpus.labels[0], list)


def _make_label_lists(corpus: Corpus) -> None:
    corpus.labels = [[label] for label in corpus.labels]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
