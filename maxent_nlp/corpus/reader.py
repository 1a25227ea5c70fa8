"""Reading a corpus, whole or in chunks, and the input of `predict`. Each is sniffed, read and checked."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, cast

from maxent_nlp.corpus.checking import check, without_unlabelled
from maxent_nlp.corpus.checking.labels import check_labels
from maxent_nlp.corpus.decoding import PathLike, Paths, source_name
from maxent_nlp.corpus.labels import canonical_label, count_labels
from maxent_nlp.corpus.options import Column, ReadOptions, Relabelling, SavedSchema
from maxent_nlp.corpus.reading import read, with_final_labels
from maxent_nlp.corpus.reviews import lists_corrections, without_texts
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.sniffing import sniff, sniff_corpus
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import NO_LABEL, Corpus
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.text.examples import Example, text_key
from maxent_nlp.text.span_tags import parse_tag


def read_corpus(
    path: Paths,
    *,
    text: Column | Sequence[Column] | None = None,
    aspect: Column | None = None,
    label: Column | Sequence[Column] | None = None,
    weight: Column | None = None,
    encoding: str | None = None,
    task: str | None = None,
    target: str | None = None,
    columns: Sequence[str] = (),
    fields: Sequence[str] = (),
    needs_aspect: bool | None = None,
    label_separator: str | None = None,
    known_labels: Collection[object] = (),
    separator: str | None = None,
    sheet: str | int | None = None,
    relabel: Relabelling | None = None,
    remembered: SavedSchema | None = None,
) -> Corpus:
    """Read a file, several files, a folder, or standard input (`-`). The format and layout are worked out.

    text, label, weight: a column's name, or its number counted from 1, or a dotted path into JSON.
        Several label columns of 0 and 1 give each text several labels. Several text columns make each example a dict.
    aspect: the column of the words that the label is about. Columns called `start` and `end` are its offsets.
    task: "classify", "tag", "entities" or "segment", for a file that could be read in more than one way.
    target, columns: the column to tag, and names for the columns of a file with no header.
    fields: further columns to keep beside the text, which makes each example a dict.
    needs_aspect: whether the templates read an aspect. By default, a column that plainly holds one is read.
    label_separator: splits a label cell into several labels.
    known_labels: a model's labels, which help to find the label column in a small file.
    separator, sheet: what separates the columns of a text file; a workbook's sheet, by name or number.
    relabel: new names for labels, such as {1: "neg", 3: None}. None drops the rows.
    remembered: a model's `training_["reading"]`, which is followed wherever this file allows.
    """
    return join_corpus_parts(path, read_parts(**locals()))  # the only local names are the parameters


def stream_corpus(path: Paths, chunk_size: int = 10_000, **options: Any) -> Iterator[Corpus]:
    """Yield the examples of `read_corpus(path, **options)`, `chunk_size` at a time. Only the last chunk is shorter."""
    if chunk_size < 1:
        raise CorpusError(f"chunk_size must be at least 1, not {chunk_size}")
    pending = None
    for part in _with_one_kind_of_label(read_parts(path, **options), source_name(path)):
        part.description = f"{source_name(path)}: {part.description}"
        if pending:
            pending.extend(part)
        else:
            pending = part
        n_ready = len(pending) - len(pending) % chunk_size
        for start in range(0, n_ready, chunk_size):
            yield pending.part(start, start + chunk_size)
        if n_ready:
            pending = pending.part(n_ready, len(pending))
    if pending:
        yield pending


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
    read_options = _as_options(**options)
    paths = path if isinstance(path, list | tuple) else [cast(PathLike, path)]
    files = sniff_corpus([Source(file, read_options.encoding) for file in paths], read_options)
    old_labels: set[str] = set()
    first = None
    for part in _with_reviews_applied(files, old_labels):
        if first is None:
            first = part.part(0, 1)
        if _kind_of_examples(part) != _kind_of_examples(first):
            raise CorpusError(f"{part.name} is read as {part.schema}, and cannot join {first.name} ({first.schema})")
        name = source_name(path) if part.schema.file_label else part.name
        yield replace(part, cells=None, name=name, files=[part.name] * len(part) if len(files) > 1 else [])
    if first is None:
        raise CorpusError(f"{source_name(path)}: is empty: it holds no examples")
    if read_options.relabel:
        _warn_of_unused_relabelling(first.schema, old_labels, source_name(path))


def join_corpus_parts(path: Paths, parts: Iterator[Corpus]) -> Corpus:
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
    example_noun, label_noun = ("sentence", "tag") if corpus.task == "tag" else ("example", "label")
    counts = f"{_counted(len(corpus), example_noun)}, {_counted(len(label_counts), label_noun)}"
    corpus.description = f"{source_name(path)}: {counts} ({corpus.schema})"
    return corpus


def _as_options(
    known_labels: Collection[object] = (), remembered: SavedSchema | None = None, **options: Any
) -> ReadOptions:
    return ReadOptions(known_labels=frozenset(map(str, known_labels)), remembered=remembered or {}, **options)


def _with_one_kind_of_label(parts: Iterator[Corpus], file_name: str) -> Iterator[Corpus]:
    """Yield parts that have lists of labels if the first part has. Earlier parts are gone, and cannot be changed."""
    began_with_lists = None
    for part in parts:
        has_lists = _has_label_lists(part)
        if began_with_lists is None:
            began_with_lists = has_lists
        elif began_with_lists and not has_lists:
            _make_label_lists(part)
        elif has_lists and not began_with_lists:
            raise CorpusError(
                f"{file_name}: texts with several labels first appear after line {part.lines[0] - 1:,}. "
                "To read such a file in chunks, give --label-separator."
            )
        yield part


def _warn_of_unused_relabelling(schema: Schema, old_labels: set[str], file_name: str) -> None:
    """Warn of names in --relabel that are neither a label nor a type of entity in the corpus."""
    entity_types = {tag[1] for tag in map(parse_tag, old_labels) if tag}
    present = {canonical_label(label) for label in old_labels | entity_types} | {NO_LABEL}
    unused = [old for old, _ in schema.relabel if canonical_label(old) not in present]
    if unused:
        warn(f"{file_name}: --relabel names {', '.join(unused)}, which no example has")


def _with_reviews_applied(files: list[tuple[Source, Schema]], old_labels: set[str]) -> Iterator[Corpus]:
    """Yield the files' parts. A reviewed text replaces the same text elsewhere, whose label may be the wrong one.

    Tables with rows from `review` are read first, so that every part can say how each of those was sampled.
    """
    read_first = {
        source: list(_labelled_parts(source, schema, old_labels))
        for source, schema in files
        if schema.is_review or schema.sampling is not None
    }
    sampling = {
        key: part.sampling[key]
        for part in chain.from_iterable(read_first.values())
        for key in map(text_key, part.texts)
        if key in part.sampling
    }
    reviews = _with_latest_labels([read_first[source] for source, schema in files if schema.is_review])
    reviewed = {text_key(text) for part in reviews for text in part.texts}
    others = (
        without_texts(part, reviewed)
        for source, schema in files
        if not schema.is_review
        for part in (read_first[source] if source in read_first else _labelled_parts(source, schema, old_labels))
    )
    for part in chain(others, reviews):
        if part:
            yield replace(part, sampling=sampling)


def _with_latest_labels(tables: list[list[Corpus]]) -> list[Corpus]:
    """Join the parts of review tables. Of two that have a text, a correction wins, and else the one named later."""
    joined: list[Corpus] = []
    for parts in sorted(filter(None, tables), key=lambda parts: lists_corrections(parts[0].schema)):
        keys = {text_key(text) for part in parts for text in part.texts}
        joined = [without_texts(part, keys) for part in joined] + parts
    return joined


def _labelled_parts(source: Source, schema: Schema, old_labels: set[str]) -> Iterator[Corpus]:
    """Yield one file's examples, and add to `old_labels` the labels that they have before any renaming."""

    def renamed(part: Corpus) -> Corpus:
        if schema.relabel:
            old_labels.update(count_labels(part.labels))
        return with_final_labels(part)

    parts = map(renamed, read(source, schema))
    return _checked(without_unlabelled(parts))


def _checked(parts: Iterator[Corpus]) -> Iterator[Corpus]:
    """Yield the parts, after checking the first. That is a megabyte or so, enough to show a misreading."""
    for number, part in enumerate(parts):
        if number == 0:
            check(part)
        yield part


def _kind_of_examples(corpus: Corpus) -> tuple[object, ...]:
    """Return what must be the same in the files of one corpus."""
    return corpus.task, isinstance(corpus.texts[0], dict), corpus.schema.text_columns


def _has_label_lists(corpus: Corpus) -> bool:
    return isinstance(corpus.labels[0], list)


def _make_label_lists(corpus: Corpus) -> None:
    corpus.labels = [[label] for label in corpus.labels]


def _counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
