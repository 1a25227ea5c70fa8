"""Reading a labelled corpus, whole or in chunks."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any

from maxent_nlp.corpus.decoding import PathLike, source_name
from maxent_nlp.corpus.formats import choose_format
from maxent_nlp.corpus.labels import count_labels
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Corpus, Options
from maxent_nlp.errors import CorpusError


def read_corpus(
    path: PathLike,
    *,
    text: str | int | None = None,
    label: str | int | None = None,
    weight: str | int | None = None,
    encoding: str | None = None,
    task: str | None = None,
    target: str | None = None,
    columns: Sequence[str] = (),
    fields: Sequence[str] = (),
    label_separator: str | None = None,
    known_labels: Collection[object] = (),
) -> Corpus:
    """Read a file, a folder per label, or standard input (`-`). The format and layout are worked out.

    text, label, weight: a column's name, or its number counted from 1.
    task: "classify" or "tag", for a file that could be either.
    target, columns: the column to tag, and names for the columns of a file with no header.
    fields: further columns to keep beside the text, which makes each example a dict.
    label_separator: splits a label cell into several labels.
    known_labels: a model's labels, which help to find the label column in a small file.
    """
    parts = read_parts(
        path,
        encoding,
        known_labels,
        text=text,
        label=label,
        weight=weight,
        task=task,
        target=target,
        columns=columns,
        fields=fields,
        label_separator=label_separator,
    )
    return join_parts(path, parts)


def join_parts(path: PathLike, parts: Iterator[Corpus]) -> Corpus:
    corpus = next(parts)
    for part in parts:
        if _has_label_lists(part) != _has_label_lists(corpus):
            _make_label_lists(corpus if _has_label_lists(part) else part)
        corpus.extend(part)
    example, kind = ("sentence", "tag") if corpus.task == "tag" else ("example", "label")
    counts = f"{_count(len(corpus), example)}, {_count(len(count_labels(corpus.labels)), kind)}"
    corpus.description = f"{source_name(path)}: {counts} ({corpus.description})"
    return corpus


def stream_corpus(path: PathLike, chunk_size: int = 10_000, **options: Any) -> Iterator[Corpus]:
    """The examples of `read_corpus(path, **options)`, `chunk_size` at a time. Only the last chunk is shorter."""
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


def read_parts(
    path: PathLike, encoding: str | None = None, known_labels: Collection[object] = (), **settings: Any
) -> Iterator[Corpus]:
    """At least one part, and none empty."""
    options = Options(known_labels=frozenset(map(str, known_labels)), **settings)
    if options.task not in (None, "classify", "tag"):
        raise CorpusError(f"the task must be 'classify' or 'tag', not {options.task!r}")
    source = Source(path, encoding)
    parts = filter(None, choose_format(source, options).read(source, options))
    if (first := next(parts, None)) is None:
        raise CorpusError(f"{source.name}: is empty: it holds no examples")
    for part in chain([first], parts):
        part.name = source.name
        yield part


def _has_label_lists(corpus: Corpus) -> bool:
    return isinstance(corpus.labels[0], list)


def _make_label_lists(corpus: Corpus) -> None:
    corpus.labels = [[label] for label in corpus.labels]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
