"""Corpora whose labels are names: a file for each label, or a folder for each."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, takewhile
from pathlib import Path

from maxent_nlp.corpus.content import is_prose
from maxent_nlp.corpus.labels import clean_label
from maxent_nlp.corpus.reading.folders import visible_entries
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.sniffing.formats import SUFFIXES
from maxent_nlp.corpus.sniffing.separators import is_tabbed
from maxent_nlp.corpus.source import Source
from maxent_nlp.errors import CorpusError

_SPLIT = r"train(ing)?|test|dev|val(id(ation)?)?"
_NOT_A_LABEL = re.compile(rf"(?i){_SPLIT}|readme|licen[cs]e|unsup|labels?|texts?|\d{{3,}}")
_MIN_PARALLEL_LINES = 6
_MAX_PARALLEL_FILES = 8  # every pair of them is compared


def with_file_labels(schema: Schema, sources: Sequence[Source]) -> list[tuple[Source, Schema]]:
    """Give each file the part of its name that the others do not share, as the label of its lines."""
    refuse_parallel_files(sources, schema)
    names = [re.split(r"[._-]", Path(source.path).name.removesuffix(".gz")) for source in sources]
    n_leading = _n_shared_pieces(names)
    n_trailing = _n_shared_pieces([pieces[::-1] for pieces in names])
    labels = [clean_label("_".join(pieces[n_leading : len(pieces) - n_trailing])) for pieces in names]
    for source, label in zip(sources, labels, strict=True):
        if not label or _NOT_A_LABEL.fullmatch(label) or not _may_be_lines(source):
            raise CorpusError(
                f"{source.name}: does not look like the texts of one label, one a line. Give one corpus file, "
                "a file for each label, or a folder with one subfolder per label and one file per text."
            )
    return [(source, replace(schema, file_label=label)) for source, label in zip(sources, labels, strict=True)]


def with_label_folders(schema: Schema, source: Source) -> Schema:
    """Make sure that a folder's subfolders are labels, and remark on the files beside them."""
    entries = visible_entries(Path(source.path))
    names = [entry.name for entry in entries if entry.is_dir()]
    if not names:
        raise CorpusError(f"{source.name}: a folder must hold one subfolder per label, with one file per text")
    if schema.is_labelled and all(re.fullmatch(f"(?i){_SPLIT}", name) for name in names):
        raise CorpusError(f"{source.name}: its folders ({', '.join(names)}) are not labels. Give one as the corpus.")
    n_loose = len(entries) - len(names)
    if n_loose:
        return replace(schema, remarks=(f"{n_loose} file(s) outside the label folders not read",))
    return schema


def refuse_parallel_files(sources: Sequence[Source], schema: Schema) -> None:
    """Refuse files of equal length of which one holds the labels or the tags of another, line by line."""
    if "task" in schema.given_options and schema.task == "classify":
        return
    plain_files = [
        source for source in sources[:_MAX_PARALLEL_FILES] if os.path.isfile(source.path) and _may_be_lines(source)
    ]
    for pair in combinations(plain_files, 2):
        texts, labels = sorted(pair, key=lambda source: _n_distinct_words(source.sample), reverse=True)
        may_be_parallel = len(texts.sample) == len(labels.sample) >= _MIN_PARALLEL_LINES and all(texts.head[:-1])
        if may_be_parallel and _holds_labels(labels.sample, texts.sample) and _n_lines(texts) == _n_lines(labels):
            raise CorpusError(
                f"{texts.name} and {labels.name} seem to go together line by line, as texts and their labels or "
                "tags. Join them into one file. For labels, write label<TAB>text on each line, as the command `paste` "
                "does. For tags, write a word and its tag on each line, with a blank line after each sentence. "
                "If each file is the texts of one label, add --task classify."
            )


def _n_lines(source: Source) -> int:
    """Count the lines of a file. It is opened again, because a source can be read only once."""
    return sum(len(lines) for _, lines in Source(source.path, source.encoding).batches())


def _n_distinct_words(lines: list[str]) -> int:
    return len(set(" ".join(lines).split()))


def _may_be_lines(source: Source) -> bool:
    """Tell whether a file may have a text on each line: neither its suffix nor its tabs say otherwise."""
    return not (source.is_folder or source.suffix in (*SUFFIXES, ".tsv") or is_tabbed(source))


def _holds_labels(lines: list[str], texts: list[str]) -> bool:
    """Tell whether each line looks like the label of its text, or like a tag for each of the text's words."""
    if len(set(lines)) <= len(set(texts)) / 2 and not is_prose(lines) and is_prose(texts):
        return True
    word_counts = [len(text.split()) for text in texts]
    tag_counts = [len(line.split()) for line in lines]
    has_few_tags = _n_distinct_words(lines) <= _n_distinct_words(texts) / 2
    return word_counts == tag_counts and max(tag_counts) > 1 and has_few_tags


def _n_shared_pieces(names: list[list[str]]) -> int:
    """Count the pieces with which all the names begin."""
    shared = takewhile(lambda pieces: len(set(pieces)) == 1, zip(*names, strict=False))
    return len(list(shared))
