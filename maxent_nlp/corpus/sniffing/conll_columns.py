"""Naming the columns of a CoNLL file, and choosing the target: the column that holds the tags."""

from collections import Counter
from dataclasses import replace

from maxent_nlp.corpus.column_names import CONLLU_COLUMNS, TAG_NAMES, WORD_NAMES, column_index
from maxent_nlp.corpus.content import filled_cells
from maxent_nlp.corpus.formats import Format
from maxent_nlp.corpus.options import ReadOptions, as_columns
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.sniffing.conll import conllu_plus_names, is_numbered, sample_rows
from maxent_nlp.corpus.sniffing.separators import is_tabbed
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Row
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.span_tags import marks_spans

_USUAL_TARGETS = "upos", "xpos", "pos", "chunk", "ner"  # if no column has such a name, it means the last column


def with_columns(schema: Schema, source: Source, options: ReadOptions) -> Schema:
    """Add the names of the columns, and which of them is the target. A file to be tagged may lack that column."""
    labels = as_columns(options.label)
    if len(labels) > 1:
        raise CorpusError(f"{source.name}: a tagger learns one column. Give --label once.")
    target = str(labels[0]) if labels else options.target
    if schema.format is Format.CONLLU:
        schema = _with_conllu_names(schema, source, target)
    else:
        schema = _with_conll_names(schema, source, options, target)
    names = schema.names
    fields = {name: n for n, name in enumerate(names) if n != schema.label and (n, name) != (0, "id")}
    if "word" not in fields or len(set(names)) < len(names):
        raise CorpusError(
            f"{source.name}: the columns ({', '.join(names)}) need different names, "
            "and one besides the target must be 'word'"
        )
    if schema.task == "segment":
        fields = {"word": fields["word"]}
    elif schema.label is not None:
        schema = replace(schema, target=names[schema.label])
    return replace(schema, width=len(names), fields=tuple(fields.items()))


def _with_conllu_names(schema: Schema, source: Source, target: str | None) -> Schema:
    """Add the names of CoNLL-U. The default target is `upos`, or a last column that CoNLL-U Plus has added."""
    names = conllu_plus_names(source) or CONLLU_COLUMNS
    if target is None or target in ("tag", "pos"):
        target = "upos" if "upos" in names and names[-1] in CONLLU_COLUMNS else names[-1]
    label = column_index(target, names, len(names), source.name)
    format = Format.CONLLU if names[0] == "id" else Format.CONLL
    return replace(schema, format=format, names=names, labels=(label,))


def _with_conll_names(schema: Schema, source: Source, options: ReadOptions, target: str | None) -> Schema:
    """Add the names from the options, or else from the header, or else the usual ones for this many columns."""
    rows = sample_rows(source) or [[""]]
    has_token_numbers = is_numbered(rows)
    if has_token_numbers:
        rows = [row for row in rows if row[0].isdecimal()]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    first_row = [cell.strip().lower() for cell in rows[0]]
    if _is_header(first_row, width):
        schema = replace(schema, header=tuple(rows[0]))
        names = ["word", *first_row[1:]]
    else:
        names = _usual_names(rows, width, has_token_numbers)
    if not target:
        target = "tag" if has_token_numbers else None
    given_names = _applicable_names(options, target, width)
    if given_names:
        names, target = _fit_given_names(given_names, names, target, options.is_labelled, source.name)
    elif not has_token_numbers:
        _refuse_numbers_as_words(rows, width, source.name)
    return replace(
        schema,
        separator="\t" if is_tabbed(source) or width == 1 else " ",
        names=tuple(names),
        labels=_target_column(names, target, bool(given_names), options.is_labelled, source.name),
        target=_name_of_added_column(target, first_row),
    )


def _is_header(row: Row, width: int) -> bool:
    return len(row) == width and row[0] in WORD_NAMES and row[-1] in TAG_NAMES


def _usual_names(rows: list[Row], width: int, has_token_numbers: bool) -> list[str]:
    if not has_token_numbers:
        middle = ["pos"] if width == 3 else [f"col{n}" for n in range(1, width - 1)]
        return ["word", *middle, "tag"][:width]
    span_columns = (n for n in range(2, width) if marks_spans(sorted(set(filled_cells(rows, n)))))
    tag_column = next(span_columns, width - 1)  # if there are several, the first has the outer entities
    return ["id", "word", *("tag" if n == tag_column else f"col{n}" for n in range(2, width))]


def _applicable_names(options: ReadOptions, target: str | None, width: int) -> list[str]:
    """Return the names in the options, unless they come from a model whose corpus had quite other columns."""
    names = list(options.columns)
    are_conllu_names = "lemma" in names and "deprel" in names
    has_other_width = width == 1 or (width > 2 and names in (["word"], ["word", target]))
    if are_conllu_names or (has_other_width and not options.is_labelled):
        return []
    return names


def _fit_given_names(
    given: list[str], usual: list[str], target: str | None, is_labelled: bool, file_name: str
) -> tuple[list[str], str | None]:
    """Fit the given names to the file, where either may lack the target. Return the names and the target."""
    if {*given, target} <= set(usual) and target not in given:
        return usual, target
    if len(given) == len(usual):
        return given, target
    if len(given) == len(usual) - 1 and target not in given:
        return [*given, target or "tag"], target
    if len(given) == len(usual) + 1 and not is_labelled:
        absent = target if target in given else given[-1]
        return [name for name in given if name != absent], target or absent
    raise CorpusError(f"{file_name}: has {len(usual)} columns, but {len(given)} are named: {', '.join(given)}")


def _refuse_numbers_as_words(rows: list[Row], width: int, file_name: str) -> None:
    if width > 2 and len(rows) > 2 and all(row[0].isdecimal() for row in rows):
        raise CorpusError(
            f"{file_name}: the first column holds numbers, not words. "
            "Name the columns in the template file, as in `columns: [id, word, tag]`."
        )


def _target_column(
    names: list[str], target: str | None, are_names_given: bool, is_labelled: bool, file_name: str
) -> tuple[int, ...]:
    """Return the target's column as `Schema.labels` holds it. The tuple is empty if a file to be tagged has none."""
    if are_names_given:
        lacks_target = target is not None and target not in names
    else:  # "tag" identifies nothing: it is what any last column is called
        lacks_target = target == "tag" or target not in names
    if not is_labelled and (len(names) == 1 or lacks_target):
        return ()
    if len(names) == 1:
        raise CorpusError(f"{file_name}: tagging needs a word and its tag on each line, or word/TAG pairs")
    if target is None or (not are_names_given and target not in names and target in _USUAL_TARGETS):
        return (len(names) - 1,)
    return (column_index(target, names, len(names), file_name),)


def _name_of_added_column(target: str | None, header: Row) -> str:
    """Return a name for a column of predicted tags that the header does not have yet."""
    return next((name for name in (target, "tag", "label") if name and name not in header), "predicted")
