"""Judging what was read. These checks look at the examples and not at the file, so they hold for any format."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.checking.labels import SAMPLE, check_labels
from maxent_nlp.corpus.content import is_date, is_prose, is_varied
from maxent_nlp.corpus.labels import TINY_CORPUS, count_labels
from maxent_nlp.corpus.schema import ONE_TEXT, TABLES
from maxent_nlp.corpus.types import NO_LABEL, Corpus, excerpt
from maxent_nlp.errors import CorpusError, warn

_FILE_NAME = re.compile(r"(?i)(?!https?:)\S+\.(txt|json|xml|html?|pdf|docx?|jpe?g|png|wav|mp[34]|flac)")
_HEX_ID = re.compile(r"(?i)[-\da-f]{16,}")
_DIGIT = re.compile(r"\d")
_LEAST_CLASHES, _LEAST_SHARE_OF_CLASHES = 5, 0.05  # of the distinct texts; fewer may be slips in labelling
_MOST_UNLABELLED = 0.2  # of the rows; more than that are not totals and slips


def check(part: Corpus) -> None:
    """Refuse examples that look misread, and warn of texts that were left unread."""
    _check_texts(part)
    if not part.schema.is_labelled:
        return
    check_labels(part, count_labels(part.labels))
    is_for_training = "known_labels" not in part.schema.given and not part.schema.is_review
    if is_for_training and part.task == "classify" and part.schema.unread_columns:
        _check_unread_columns(part.part(0, SAMPLE))


def without_unlabelled(parts: Iterable[Corpus]) -> Iterator[Corpus]:
    """Leave out one file's rows that have no label, and say so. Refuse the file if they are many."""
    n_rows, n_blank, first_line, part = 0, 0, 0, None
    for part in parts:
        n_rows += len(part)
        if NO_LABEL in part.labels:
            n_blank += part.labels.count(NO_LABEL)
            first_line = first_line or part.lines[part.labels.index(NO_LABEL)]
            part = part.take([n for n, label in enumerate(part.labels) if label != NO_LABEL])
        if part:
            yield part
    if part is None or not n_blank:
        return
    place, schema = f"{part.name}:{first_line}", part.schema
    if schema.annotations:
        warn(f"{place}: left out {n_blank:,} record(s) that were rejected or skipped, or whose annotators are tied.")
    elif schema.is_review or n_blank <= max(_MOST_UNLABELLED * n_rows, 1):
        warn(f"{place}: left out {n_blank:,} row(s) that have no label, the first on this line.")
    else:
        raise CorpusError(
            f"{place}: the label in {schema.title(schema.label or 0)} is empty in {n_blank:,} of {n_rows:,} rows, the "
            "first on this line. Leave them out with --relabel =, or give them a label with --relabel =NAME. "
            "If the cells are merged, or are formulas that were never calculated, fill each one in."
        )


def _check_texts(part: Corpus) -> None:
    """Refuse a guessed column of texts that holds no language."""
    schema, texts = part.schema, [text for text in part.texts[:200] if isinstance(text, str) and text]
    if schema.format not in TABLES or schema.text is None or "text" in schema.given or len(texts) < TINY_CORPUS:
        return
    for kind, is_one in (
        ("file names", _FILE_NAME.fullmatch),
        ("numbers", is_number),
        ("ids", _HEX_ID.fullmatch),
        ("dates", is_date),
    ):
        if sum(map(bool, map(is_one, texts))) > 0.9 * len(texts):
            raise CorpusError(
                f"{part.name}: read as {schema}, the texts are {kind}, such as {excerpt(texts[0])}. "
                f"Put the texts themselves in the file, and name their column with --text. "
                f"If these are the texts, give --text {schema.text + 1}."
            )


def _check_unread_columns(part: Corpus) -> None:
    """Refuse a corpus whose labels depend on a column that is not read, and name any that holds further texts."""
    assert part.cells is not None
    schema, texts, labels = part.schema, [*map(str, part.texts)], [*map(str, part.labels)]
    clashes = [] if "task" in schema.given or schema.weight is not None else _clashes(texts, labels)
    has_clashes = len(clashes) >= max(_LEAST_CLASHES, _LEAST_SHARE_OF_CLASHES * len(set(texts)))
    for column in schema.unread_columns:
        cells = [row[column].strip() for row in part.cells.rows]
        filled = [cell for cell in cells if cell and not cell.startswith(("{", "[{"))]
        holds_texts = len(filled) > len(cells) / 2 and is_prose(filled) and is_varied(filled)
        # An id or a time tells any copies apart, and means nothing.
        may_matter = has_clashes and (holds_texts or not (is_varied(cells) and all(map(_DIGIT.search, filled))))
        if may_matter and len(_clashes(zip(texts, cells, strict=True), labels)) <= len(clashes) / 5:
            raise CorpusError(
                f"{part.name}:{part.lines[texts.index(str(clashes[0]))]}: copies of a text disagree. "
                f"{len(clashes):,} texts, the first on this line, have different labels in rows that "
                f"{schema.title(column)} tells apart, and that column is not read. {ONE_TEXT} "
                "To learn from the text alone all the same, add --task classify."
            )
        if holds_texts and not set(filled) <= set(texts):
            warn(f"{part.name}: {schema.title(column)} holds texts too, and is not read. {ONE_TEXT}")


def _clashes(keys: Iterable[object], labels: list[str]) -> list[object]:
    """Return the keys that occur with more than one label."""
    by_key = defaultdict(set)
    for key, label in zip(keys, labels, strict=True):
        by_key[key].add(label)
    return [key for key, found in by_key.items() if len(found) > 1]
