"""Corpora that are neither tables nor token columns: fastText lines, `word/TAG` lines and a folder per label."""

import re
from collections.abc import Iterator
from pathlib import Path

from maxent_nlp.corpus.decoding import read_text
from maxent_nlp.corpus.labels import clean_label, clean_labels
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Corpus, Options, check_lengths, excerpt
from maxent_nlp.errors import CorpusError

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_TAGGED_WORD = re.compile(r"(.+)/([A-Za-z][A-Za-z\d$*+|_-]{0,15}|[^\w/]{1,3}|-[A-Z]+-)(\][a-z]+)?")
_LINE_ID = re.compile(r"\d{8}-\d\d-\d{3}-\d{3}/m")  # opens each line of the People's Daily corpus
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def read_fasttext(source: Source, options: Options) -> Iterator[Corpus]:
    separator = options.label_separator
    if not options.labelled:  # every line gets an answer, with or without a label
        for _, lines in source.batches():
            yield Corpus([_without_labels(FASTTEXT_LABEL.split(line)) for line in lines], [])
        return
    for numbers, lines in _filled_lines(source):
        texts, labels = [], []
        for number, line in zip(numbers, lines, strict=True):
            parts = FASTTEXT_LABEL.split(line)
            found = [one for label in parts[1::2] for one in (label.split(separator) if separator else [label])]
            if not (found := clean_labels(found)):
                raise CorpusError(f"{source.name}:{number}: no __label__ in {excerpt(line)}")
            texts.append(_without_labels(parts))
            labels.append(found)
        several = separator or any(len(found) > 1 for found in labels)
        yield Corpus(
            texts, labels if several else [found[0] for found in labels], lines=numbers, description="fastText lines"
        )


def _without_labels(parts: list[str]) -> str:
    return " ".join(filter(None, map(str.strip, parts[::2])))


def has_slash_tags(source: Source, share: float) -> bool:
    """Whether more than this share of the first lines is `word/TAG` throughout."""
    lines = source.sample[:100]
    tagged = sum(all(map(_TAGGED_WORD.fullmatch, line[:2000].split()[:50])) for line in lines if "\t" not in line[:-1])
    return tagged > share * len(lines)


def read_slash_tags(source: Source, options: Options) -> Iterator[Corpus]:
    for numbers, lines in _filled_lines(source):
        corpus = Corpus([], [], task="tag", columns=["word"], target="tag", description="word/TAG lines")
        for number, line in zip(numbers, lines, strict=True):
            tokens = line.split()
            words, tags = [], []
            for token in tokens[len(tokens) > 1 and bool(_LINE_ID.fullmatch(tokens[0])) :]:
                if not (match := _TAGGED_WORD.fullmatch(token)):
                    raise CorpusError(f"{source.name}:{number}: expected word/TAG but found {excerpt(token)}")
                words.append(match[1].removeprefix("[") or "[")  # [中央/n 电台/n]nt brackets a compound
                tags.append(match[2])
            corpus.extend(Corpus([words], [tags], lines=[number]))
        yield corpus


def read_folder(source: Source, options: Options) -> Iterator[Corpus]:
    """Each subfolder is a label, and each file in it a text."""
    entries = _visible(Path(source.path))
    folders = [entry for entry in entries if entry.is_dir()]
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


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(p for p in folder.iterdir() if p.name[0] != "." and p.name.lower() not in _SYSTEM_FILES)
    except OSError as error:
        raise CorpusError(f"{folder}: cannot be read: {error.strerror}") from None


def _filled_lines(source: Source) -> Iterator[tuple[list[int], list[str]]]:
    for numbers, lines in source.batches():
        check_lengths(lines, numbers, source.name)
        if filled := [number for number, line in zip(numbers, lines, strict=True) if line.strip()]:
            yield filled, list(filter(str.strip, lines))
