"""Corpora whose labels are names: a folder for each label, or a file for each."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from maxent_nlp.corpus.decoding import read_text
from maxent_nlp.corpus.detection import is_tabbed
from maxent_nlp.corpus.labels import clean_label, clean_labels
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.texts import filled_lines
from maxent_nlp.corpus.types import Corpus, Options, check_lengths
from maxent_nlp.errors import CorpusError

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_NOT_A_LABEL = re.compile(r"(?i)(train(ing)?|test|dev|val(id(ation)?)?|readme|licen[cs]e|unsup|\d{3,})")
_TABLE_SUFFIXES = ".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".xls", ".parquet", ".conll", ".conllu"


def read_label_files(paths: Sequence[Path], encoding: str | None, name: str) -> Iterator[Corpus]:
    """Each file has a text on each line. Its label is the part of its name that the others do not share."""
    parts = [re.split(r"[._-]", path.name.removesuffix(".gz")) for path in paths]
    n_first, n_last = (_n_shared([own[::step] for own in parts]) for step in (1, -1))
    for path, own in zip(paths, parts, strict=True):
        source, label = Source(path, encoding), clean_label("_".join(own[n_first : len(own) - n_last]))
        if not label or _NOT_A_LABEL.fullmatch(label) or source.suffix in _TABLE_SUFFIXES or is_tabbed(source):
            raise CorpusError(
                f"{name}: {path.name} does not look like the texts of one label, one a line. Give one corpus file, "
                "a file for each label, or a folder with one subfolder per label and one file per text."
            )
        for lines, texts in filled_lines(source):
            yield Corpus([*map(str.strip, texts)], [label] * len(texts), lines=lines, description="a file per label")


def read_folder(source: Source, options: Options) -> Iterator[Corpus]:
    """Each subfolder is a label, and each file in it a text."""
    entries = _visible(Path(source.path))
    folders = [entry for entry in entries if entry.is_dir()]
    if not folders and len(entries) > 1 and options.labelled:
        yield from read_label_files(entries, source.encoding, source.name)
        return
    if not folders:
        raise CorpusError(f"{source.name}: a folder must hold one subfolder per label, with one file per text")
    loose = len(entries) - len(folders)
    description = "a folder per label" + (f", {loose} file(s) outside the label folders not read" if loose else "")
    files = ((folder, file) for folder in folders for file in _visible(folder))
    for number, (folder, file) in enumerate(files, 1):
        if file.is_dir():
            raise CorpusError(f"{file}: a label's folder must hold files only. Is the corpus {folder}?")
        text = read_text(file, source.encoding, f"Some of {source.name}").strip()
        check_lengths([text], [1], str(file))
        label = clean_labels(folder.name.split(options.label_separator)) if options.label_separator else None
        yield Corpus([text], [label or clean_label(folder.name)], lines=[number], description=description)


def _n_shared(names: list[list[str]]) -> int:
    return len([*takewhile(lambda parts: len(set(parts)) == 1, zip(*names, strict=False))])


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(p for p in folder.iterdir() if p.name[0] != "." and p.name.lower() not in _SYSTEM_FILES)
    except OSError as error:
        raise CorpusError(f"{folder}: cannot be read: {error.strerror}") from None
