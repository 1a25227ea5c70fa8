"""Reading a labelled corpus, whole or in chunks."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress, islice
from pathlib import Path
from typing import Any, cast

from maxent_nlp.corpus.decoding import PathLike, Paths, source_name
from maxent_nlp.corpus.folders import read_label_files
from maxent_nlp.corpus.formats import choose_format, is_plain_text
from maxent_nlp.corpus.labels import count_labels, parse_relabelling, relabelled, same_label
from maxent_nlp.corpus.misreading import refuse_misreading
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.span_tags import parse_tag
from maxent_nlp.corpus.texts import as_characters
from maxent_nlp.corpus.types import TASKS, Corpus, Options
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.text.examples import content_of


def read_corpus(
    path: Paths,
    *,
    text: str | int | None = None,
    label: str | int | Sequence[str | int] | None = None,
    weight: str | int | None = None,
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
    remembered: Mapping[str, Any] | None = None,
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
        separator=separator,
        sheet=sheet,
        relabel=relabel,
        remembered=remembered or {},
    )
    return join_parts(path, parts)


def join_parts(path: Paths, parts: Iterator[Corpus]) -> Corpus:
    corpus = next(parts)
    for part in parts:
        if _has_label_lists(part) != _has_label_lists(corpus):
            _make_label_lists(corpus if _has_label_lists(part) else part)
        corpus.extend(part)
    example, kind = ("sentence", "tag") if corpus.task == "tag" else ("example", "label")
    counts = f"{_count(len(corpus), example)}, {_count(len(count_labels(corpus.labels)), kind)}"
    corpus.description = f"{source_name(path)}: {counts} ({corpus.description})"
    return corpus


def stream_corpus(path: Paths, chunk_size: int = 10_000, **options: Any) -> Iterator[Corpus]:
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
    path: Paths, encoding: str | None = None, known_labels: Collection[object] = (), **settings: Any
) -> Iterator[Corpus]:
    """At least one part, and none empty."""
    options, name = Options(known_labels=frozenset(map(str, known_labels)), **settings), source_name(path)
    if options.task not in (None, *TASKS):
        raise CorpusError(f"the task must be one of {', '.join(TASKS)}, not {options.task!r}")
    new_names = parse_relabelling(options.remembered.get("relabel", {}) if options.relabel is None else options.relabel)
    given = {
        "label_separator": options.label_separator,
        "relabel": new_names,
        "task": options.task == "entities" and "entities",
    }
    first, met = None, set[str]()
    for part in _parts_of_files(path if isinstance(path, list | tuple) else [cast(PathLike, path)], encoding, options):
        if new_names:
            met |= count_labels(part.labels).keys()
            part = relabelled(part, new_names)
        if not part:
            continue
        part.reading = {key: value for own in (part.reading, given) for key, value in own.items() if value}
        first = first or part
        if (part.task, type(part.texts[0]) is dict) != (first.task, type(first.texts[0]) is dict):
            raise CorpusError(
                f"{part.name} is read as {part.description}, and cannot join {first.name} ({first.description})"
            )
        yield part
    if first is None:
        raise CorpusError(f"{name}: is empty: it holds no examples")
    met |= {span[1] for span in map(parse_tag, met) if span}
    if options.relabel and (idle := [old for old in new_names if not any(same_label(old, label) for label in met)]):
        warn(f"{name}: --relabel names {', '.join(idle)}, which no example has")


def _parts_of_files(paths: Sequence[PathLike], encoding: str | None, options: Options) -> Iterator[Corpus]:
    sources = [Source(path, encoding) for path in paths]
    if len(sources) > 1 and options.task in (None, "classify") and all(is_plain_text(one, options) for one in sources):
        for part in read_label_files([*map(Path, paths)], encoding, source_name(paths)):
            yield replace(part, name=source_name(paths))
        return
    files = [_parts_of_file(source, options) for source in sources]
    firsts = [[*islice(parts, 1)] for parts in files]
    files = [chain(first, parts) for first, parts in zip(firsts, files, strict=True)]
    # A reviewed text takes the place of the same text in the other files, whose label may have been the wrong one.
    is_review = [len(sources) > 1 and bool(first) and first[0].is_review for first in firsts]
    reviews = [part for parts in compress(files, is_review) for part in parts]
    reviewed = {str(content_of(text)) for part in reviews for text in part.texts}
    for part in chain.from_iterable(files):
        yield (
            part.take([n for n, text in enumerate(part.texts) if str(content_of(text)) not in reviewed])
            if reviewed
            else part
        )
    yield from reviews


def _parts_of_file(source: Source, options: Options) -> Iterator[Corpus]:
    for number, part in enumerate(filter(None, choose_format(source, options).read(source, options))):
        if options.task == "segment" and not part.is_review:
            part = as_characters(part)
        part.name = source.name
        if number == 0:
            refuse_misreading(part, options)
        yield part


def _has_label_lists(corpus: Corpus) -> bool:
    return isinstance(corpus.labels[0], list)


def _make_label_lists(corpus: Corpus) -> None:
    corpus.labels = [[label] for label in corpus.labels]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
