"""Judging what was read. These checks look at the examples and not at the file, so they hold for any format."""

import re
from collections.abc import Iterable, Iterator

from maxent_nlp.corpus.cells import is_number
from maxent_nlp.corpus.checking.labels import SAMPLE_EXAMPLES, SAMPLE_TEXTS, check_labels
from maxent_nlp.corpus.conflicts import Conflicts
from maxent_nlp.corpus.content import is_date, is_prose, is_varied
from maxent_nlp.corpus.formats import TABLES
from maxent_nlp.corpus.labels import TINY_CORPUS, count_labels
from maxent_nlp.corpus.types import NO_LABEL, Corpus, excerpt
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.text.examples import content_of

_FILE_NAME = re.compile(r"(?i)(?!https?:)\S+\.(txt|json|xml|html?|pdf|docx?|jpe?g|png|wav|mp[34]|flac)")
_HEX_ID = re.compile(r"(?i)[-\da-f]{16,}")
_DIGIT = re.compile(r"\d")
_MIN_SHARE_OF_NON_TEXTS = 0.9

_MAX_UNLABELLED_SHARE = 0.2  # of the rows; a few may be totals and slips, but not more
_MAX_BLANK_SHARE = 0.3  # of the rows, which have a label and no text


def check(part: Corpus) -> None:
    """Refuse examples that look misread, and warn of texts that were left unread."""
    _check_texts(part)
    if not part.schema.is_labelled:
        return
    check_labels(part, count_labels(part.labels))
    _check_blank_texts(part)
    is_for_training = not part.schema.has_known_labels and not part.schema.is_review
    if is_for_training and part.task == "classify" and part.schema.unread_columns:
        _check_unread_columns(part.part(0, SAMPLE_EXAMPLES))


def without_unlabelled(parts: Iterable[Corpus]) -> Iterator[Corpus]:
    """Leave out one file's rows that have no label, and say so. Refuse the file if they are many."""
    n_rows = n_blank = first_blank_line = 0
    part = None
    for part in parts:
        n_rows += len(part)
        if NO_LABEL in part.labels:
            n_blank += part.labels.count(NO_LABEL)
            first_blank_line = first_blank_line or part.lines[part.labels.index(NO_LABEL)]
            part = part.take([n for n, label in enumerate(part.labels) if label != NO_LABEL])
        if part:
            yield part
    if part is None or not n_blank:
        return
    place = f"{part.name}:{first_blank_line}"
    schema = part.schema
    if schema.annotations:
        warn(f"{place}: left out {n_blank:,} record(s) that were rejected or skipped, or whose annotators are tied.")
    elif schema.is_review or n_blank <= max(_MAX_UNLABELLED_SHARE * n_rows, 1):
        warn(f"{place}: left out {n_blank:,} row(s) that have no label, the first on this line.")
    else:
        column = schema.describe_column(schema.label or 0)
        raise CorpusError(
            f"{place}: the label in {column} is empty in {n_blank:,} of {n_rows:,} rows, the "
            "first on this line. Leave them out with --relabel =, or give them a label with --relabel =NAME. "
            "If the cells are merged, or are formulas that were never calculated, fill each one in."
        )


def _check_texts(part: Corpus) -> None:
    """Refuse a guessed column of texts that holds no language."""
    schema = part.schema
    if schema.format not in TABLES or schema.text is None or "text" in schema.given_options:
        return
    texts = [text for text in part.texts[:SAMPLE_TEXTS] if isinstance(text, str) and text]
    if len(texts) < TINY_CORPUS:
        return
    for kind, is_of_kind in (
        ("file names", _FILE_NAME.fullmatch),
        ("numbers", is_number),
        ("ids", _HEX_ID.fullmatch),
        ("dates", is_date),
    ):
        if sum(1 for text in texts if is_of_kind(text)) > _MIN_SHARE_OF_NON_TEXTS * len(texts):
            raise CorpusError(
                f"{part.name}: read as {schema}, the texts are {kind}, such as {excerpt(texts[0])}. "
                f"Put the texts themselves in the file, and name their column with --text. "
                f"If these are the texts, give --text {schema.text + 1}."
            )


def _check_blank_texts(part: Corpus) -> None:
    """Name a table in which many labelled rows have no text, as when a text's cell is merged over its aspects."""
    schema = part.schema
    if schema.format not in TABLES or schema.text is None or part.task != "classify":
        return
    sample = part.texts[:SAMPLE_EXAMPLES]
    blank = [number for number, example in enumerate(sample) if not "".join(content_of(example)).strip()]
    if len(sample) < TINY_CORPUS or len(blank) <= _MAX_BLANK_SHARE * len(sample):
        return
    message = (
        f"{part.name}:{part.lines[blank[0]]}: the text is empty in {len(blank):,} of the first {len(sample):,} rows, "
        "the first on this line. If the cells are merged, fill each one in."
    )
    if schema.aspect is not None:  # an aspect of no text teaches nothing
        raise CorpusError(message)
    warn(message)


def _check_unread_columns(part: Corpus) -> None:
    """Refuse a corpus whose labels depend on a column that is not read, and name any that holds further texts."""
    assert part.cells is not None
    schema = part.schema
    texts = list(map(str, part.texts))
    conflicts = Conflicts(texts, list(map(str, part.labels)))
    has_many_conflicts = conflicts.are_many and "task" not in schema.given_options and schema.weight is None
    for column in schema.unread_columns:
        cells = [row[column].strip() for row in part.cells.rows]
        filled = _plain_cells(cells)
        holds_texts = len(filled) > len(cells) / 2 and is_prose(filled) and is_varied(filled)
        may_matter = has_many_conflicts and (holds_texts or not _are_ids_or_times(cells, filled))
        as_text = f"To read it as a further text, give {schema.text_options(sorted([*schema.texts, column]))}."
        if may_matter and conflicts.are_resolved_by(cells):
            line = part.lines[texts.index(str(conflicts.conflicting[0]))]
            as_aspect = f"If it says what the label is about, give --aspect {schema.column_argument(column)}. "
            raise CorpusError(
                f"{part.name}:{line}: copies of a text disagree. "
                f"{len(conflicts.conflicting):,} texts, the first on this line, have different labels in rows that "
                f"{schema.describe_column(column)} tells apart, and that column is not read. "
                f"{'' if holds_texts or schema.aspect is not None else as_aspect}{as_text} "
                "To learn from the text alone all the same, add --task classify."
            )
        if holds_texts and not set(filled) <= set(texts):
            warn(f"{part.name}: {schema.describe_column(column)} holds texts too, and is not read. {as_text}")


def _plain_cells(cells: list[str]) -> list[str]:
    """Return the cells that are neither empty nor JSON objects."""
    return [cell for cell in cells if cell and not cell.startswith(("{", "[{"))]


def _are_ids_or_times(cells: list[str], filled: list[str]) -> bool:
    """Tell whether a column is varied and has a digit in each filled cell. It would tell any copies apart by chance."""
    return is_varied(cells) and all(map(_DIGIT.search, filled))
