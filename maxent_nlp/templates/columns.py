"""Which names mean the same column of a tagging corpus."""

from collections.abc import Collection, Sequence

from maxent_nlp.corpus.column_names import CONLLU_COLUMNS

CONLLU_NAMES = (*CONLLU_COLUMNS, "form")
_THREE_COLUMNS = ("word", "pos", "tag")


def implied_order(names: Collection[str | None]) -> Sequence[str]:
    """The order of a file's columns, where their names alone tell it."""
    if "upos" in names:
        return CONLLU_COLUMNS
    return _THREE_COLUMNS if set(names) == set(_THREE_COLUMNS) else ("word",)


def column_aliases(name: str, order: Sequence[str]) -> list[str]:
    """`name`, then its other names. Columns count from 0, as in CRF++: in CoNLL-U, `col3` is `upos` and `pos`."""
    also = {"word": "form", "upos": "pos"}
    for number, column in enumerate(order):
        names = [column, f"col{number}"]
        if column in also and also[column] not in order:
            names.append(also[column])
        if name in names:
            return list(dict.fromkeys([name, *names]))
    return [name]
