"""Reads the `lexicons:` section of a template file, which defines new word lists and edits existing ones."""

import re
from functools import partial
from pathlib import Path

from maxent_nlp.errors import did_you_mean
from maxent_nlp.templates import reading
from maxent_nlp.templates.document import Document, YamlNode
from maxent_nlp.templates.lexicon_files import FILE_NAME, LexiconEntries, read_entries, without_senses
from maxent_nlp.templates.tokenizer import KEYWORDS
from maxent_nlp.text.normalize import normalize_word

_FILE_KEYS = ("file", "entry", "score", "where", "sheet")
_EDIT_KEYS = (*_FILE_KEYS, "add", "remove")
_RESERVED_NAMES = {"y", "i", "text", "words", "BOS", "EOS", "True", "False", "true", "false", *KEYWORDS}


def edit_lexicons(
    document: Document,
    section: YamlNode,
    lexicons: dict[str, tuple[str, ...]],
    scores: dict[str, dict[str, float]],
    folder: Path,
) -> None:
    """Apply a `lexicons:` section to `lexicons` and `scores`, in place. Paths are relative to `folder`."""
    for name, node in reading.pairs(document, section):
        if name in _RESERVED_NAMES or not re.fullmatch(r"[^\W\d](?:\w|-(?=[A-Za-z]))*", name):
            hint = "A name is made of letters, digits and _, and is not a word of the language itself."
            document.report(node, f"a rule could not refer to a lexicon named '{name}'", hint)
            continue
        old_scores = scores.get(name, {})
        entries: LexiconEntries = {word: old_scores.get(word) for word in lexicons.get(name, ())}
        if node.kind == "mapping":
            edits = dict(reading.pairs(document, node, _EDIT_KEYS))
            if edits and "file" not in edits and name not in lexicons:
                hint = f"{did_you_mean(name, lexicons)} A new lexicon is a plain list."
                document.report(node, f"there is no lexicon '{name}' to edit", hint)
            entries = _apply_edits(document, entries, edits, folder)
        elif node.kind == "list" or reading.BRACKETED_LIST.fullmatch(str(node.value)):
            entries = _read_list(document, node, folder)
        else:
            hint = "Write a list, as in [good, 好], or {file: words.txt}, or {add: […], remove: […]}."
            document.report(node, f"the lexicon '{name}' is not a list", hint)
        lexicons[name] = tuple(entries)
        scores[name] = {word: score for word, score in entries.items() if score is not None}
        if not scores[name]:
            del scores[name]


def _apply_edits(
    document: Document, entries: LexiconEntries, edits: dict[str, YamlNode], folder: Path
) -> LexiconEntries:
    """Return the entries after `file` has replaced them, and then after `remove` and `add`."""
    if edits.keys() & _FILE_KEYS:
        entries = _read_files(document, edits, folder)
    if "remove" in edits:
        unwanted = {normalize_word(word) for word in _read_list(document, edits["remove"], folder)}
        entries = {word: score for word, score in entries.items() if normalize_word(word) not in unwanted}
    if "add" in edits:
        added = _read_list(document, edits["add"], folder)
        # A word that is added with no score keeps the score that it had.
        entries = entries | {word: entries.get(word) if score is None else score for word, score in added.items()}
    return entries


def _read_list(document: Document, node: YamlNode, folder: Path) -> LexiconEntries:
    """Return the entries of a list whose members are words or files.

    A file is `{file: name}`, or a name outside quotes that has a suffix such as `.txt`.
    """
    entries: LexiconEntries = {}
    for member in reading.members(node):
        if member.kind == "mapping":
            keys = dict(reading.pairs(document, member, _FILE_KEYS))
            entries |= _read_files(document, keys, folder)
        elif isinstance(member.value, str) and not member.style and FILE_NAME.fullmatch(member.value):
            entries |= _read_files(document, {"file": member}, folder)
        else:
            words = reading.words(document, YamlNode([member], "list"))
            if not member.style:
                words = [word for typed in words for word in without_senses(typed)]
            for word in words:
                entries.setdefault(word, None)
    return entries


def _read_files(document: Document, keys: dict[str, YamlNode], folder: Path) -> LexiconEntries:
    """Return the entries of the files under the key `file`. The other keys choose a sheet, columns and rows."""
    if "file" not in keys:
        for key in keys.keys() & _FILE_KEYS:
            document.report(keys[key], f"'{key}' chooses from a table, and needs 'file' beside it")
        return {}

    def optional_text(key: str) -> str | None:
        return reading.text(document, keys[key]) if key in keys else None

    filters = reading.pairs(document, keys.get("where", YamlNode("")))
    read = partial(
        read_entries,
        entry=optional_text("entry"),
        score=optional_text("score"),
        sheet=optional_text("sheet"),
        where={column: reading.words(document, values) for column, values in filters},
    )
    tables = reading.read_named_files(document, keys["file"], folder, read)
    return {word: score for table in tables for word, score in table.items()}
