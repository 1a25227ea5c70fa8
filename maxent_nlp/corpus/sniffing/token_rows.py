"""Recognising a table with a token on each row."""

from dataclasses import replace

from maxent_nlp.corpus.cells import ListCell, is_number, with_list
from maxent_nlp.corpus.column_names import TAG_NAMES, WORD_NAMES, column_index
from maxent_nlp.corpus.content import filled_cells, mean_words
from maxent_nlp.corpus.schema import ReadOptions, Schema, TokenRows
from maxent_nlp.corpus.sniffing.offsets import holds_entities
from maxent_nlp.corpus.types import Row
from maxent_nlp.text.span_tags import marks_spans

_WORD_NAMES = *WORD_NAMES, "text"


def as_token_rows(
    schema: Schema, lines: list[int], rows: list[Row], options: ReadOptions, source: str
) -> Schema | None:
    """Return the schema if every text is one token, and the task, the tags or a column of sentences shows tagging."""
    first_line = 0
    if not schema.names and not set(_WORD_NAMES).isdisjoint(map(str.casefold, rows[0])):
        schema, first_line, rows = replace(schema, names=tuple(rows[0])), lines[0] + 1, rows[1:]
    if not rows or (width := len(schema.names or rows[0])) < 2:
        return None
    names = [name.casefold() for name in schema.names]

    def find(choice: object, usual: tuple[str, ...], otherwise: int) -> int:
        if isinstance(choice, str | int) and (str(choice).casefold() in names or str(choice).isdecimal()):
            return column_index(choice, schema.names, width, source)
        return next((names.index(name) for name in usual if name in names), otherwise)

    is_numbered = not names and width > 2 and all(map(is_number, filled_cells(rows, 0)))
    word = find(options.text, _WORD_NAMES, int(is_numbered))
    tag = find(options.label or options.target, TAG_NAMES, width - 1)
    words, tags = filled_cells(rows, word), filled_cells(rows, tag)
    if word == tag or not _are_tagged_tokens(words, tags):
        return None
    marks = (n for n, name in enumerate(names) if n not in (word, tag) and _names_sentences(name))
    sentence = next(marks, 0 if is_numbered else None)
    is_named = sentence is not None and bool(names) and names[word] != "text"
    if not (options.task or is_named or (marks_spans(sorted(set(tags))) and len(rows) > len(set(tags)) > 1)):
        return None
    has_pos = "pos" in names and names.index("pos") != tag
    return replace(
        schema,
        task=options.task or "tag",
        width=width,
        first_line=first_line,
        text=word,
        labels=(tag,),
        fields=(("word", word), ("pos", names.index("pos"))) if has_pos else (("word", word),),
        target=names[tag] if names else "tag",
        token_rows=_boundaries(lines, rows, sentence),
    )


def _are_tagged_tokens(words: list[str], tags: list[str]) -> bool:
    if not words or not tags or mean_words(words) >= 1.5 or holds_entities(tags):
        return False
    return not (isinstance(with_list(words[0]), ListCell) and isinstance(with_list(tags[0]), ListCell))


def _names_sentences(name: str) -> bool:
    return any(part in name for part in ("sent", "doc", "句")) and "sentim" not in name


def _boundaries(lines: list[int], rows: list[Row], sentence: int | None) -> TokenRows:
    if sentence is None:
        return TokenRows("blank row" if lines[-1] - lines[0] >= len(lines) else "full stop", None)
    counts_tokens = filled_cells(rows[:3], sentence) in (["0", "1", "2"], ["1", "2", "3"])
    return TokenRows("count restarts" if counts_tokens else "new value", sentence)
