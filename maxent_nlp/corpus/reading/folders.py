"""Reading a corpus with a folder for each label, and a file for each text."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from maxent_nlp.corpus.decoding import read_text
from maxent_nlp.corpus.labels import clean_label, clean_labels
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import SAMPLE_SIZE, Source
from maxent_nlp.corpus.types import Corpus, check_lengths
from maxent_nlp.errors import CorpusError

_SYSTEM_FILES = "thumbs.db", "desktop.ini", "__macosx"


def read_folder(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield each file as a text, with the name of its folder as its label."""
    folders = filter(Path.is_dir, visible_entries(Path(source.path)))
    files = enumerate((file for folder in folders for file in visible_entries(folder)), 1)
    while batch := list(islice(files, SAMPLE_SIZE)):
        part = Corpus([], [], lines=[number for number, _ in batch])
        for _, file in batch:
            if file.is_dir():
                raise CorpusError(f"{file}: a label's folder must hold files only. Is the corpus {file.parent}?")
            text = read_text(file, source.encoding, name=f"Some of {source.name}").strip()
            check_lengths([text], lines=[1], file_name=str(file))
            part.texts.append(text)
            if schema.label_separator:
                part.labels.append(clean_labels(file.parent.name.split(schema.label_separator)))
            else:
                part.labels.append(clean_label(file.parent.name))
        yield part


def visible_entries(folder: Path) -> list[Path]:
    """List a folder in order, without hidden files and those of the operating system."""
    try:
        return sorted(
            path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in _SYSTEM_FILES
        )
    except OSError as error:
        raise CorpusError(f"{folder}: cannot be read: {error.strerror}") from None
