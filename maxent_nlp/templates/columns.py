"""The names of a tagging corpus's columns, and which of them mean the same column."""

from collections.abc import Collection, Sequence

CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


def column_aliases(name: str, declared: Sequence[str], present: Collection[str]) -> list[str]:
    """`name`, then its other names: `col4`, `upos` and `pos` are one column of a CoNLL-U file."""
    is_conllu = "upos" in present and not declared
    for number, column in enumerate(CONLLU_COLUMNS if is_conllu else declared, 1):
        names = [f"col{number}"] if column == "_" else [column, f"col{number}"]
        if is_conllu and column == "upos":
            names.append("pos")
        if name in names:
            return list(dict.fromkeys([name, *names]))
    return [name]
