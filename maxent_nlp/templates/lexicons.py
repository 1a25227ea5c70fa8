"""A template file's own lexicons, and its edits to others."""

import re
from functools import partial
from pathlib import Path

from maxent_nlp.errors import did_you_mean
from maxent_nlp.templates import reading
from maxent_nlp.templates.document import Document, Entry
from maxent_nlp.templates.lexicon_files import FILE_NAME, Entries, read_entries, without_senses
from maxent_nlp.text.normalize import normalize_word

FILE_KEYS = ("file", "entry", "score", "where", "sheet")
EDITS = (*FILE_KEYS, "add", "remove")
_RESERVED = {"y", "i", "text", "words", "BOS", "EOS", "True", "False", "true", "false", "and", "or", "not", "in", "if"}


def edit_lexicons(
    document: Document,
    section: Entry,
    lexicons: dict[str, tuple[str, ...]],
    scores: dict[str, dict[str, float]],
    folder: Path,
) -> None:
    for name, entry in reading.pairs(document, section):
        old: Entries = {word: scores.get(name, {}).get(word) for word in lexicons.get(name, ())}
        if name in _RESERVED or not re.fullmatch(r"[^\W\d](?:\w|-(?=[A-Za-z]))*", name):
            hint = "A name is made of letters, digits and _, and is not a word of the language itself."
            document.report(entry, f"a rule could not refer to a lexicon named '{name}'", hint)
            continue
        if entry.kind == "scalar" and not reading.BRACKETED_LIST.fullmatch(str(entry.value)):
            hint = "Write a list, as in [good, 好], or {file: words.txt}, or {add: […], remove: […]}."
            document.report(entry, f"the lexicon '{name}' is not a list", hint)
            new = old
        elif entry.kind != "mapping":
            new = _entries(document, entry, folder)
        else:
            edits = dict(reading.pairs(document, entry, EDITS))
            if edits and "file" not in edits and name not in lexicons:
                hint = f"{did_you_mean(name, lexicons)} A new lexicon is a plain list."
                document.report(entry, f"there is no lexicon '{name}' to edit", hint)
            new = _edited(document, old, edits, folder)
        lexicons[name], scores[name] = tuple(new), {word: score for word, score in new.items() if score is not None}
        if not scores[name]:
            del scores[name]


def _edited(document: Document, old: Entries, edits: dict[str, Entry], folder: Path) -> Entries:
    entries = _files(document, edits, folder) if edits.keys() & FILE_KEYS else old
    if "remove" in edits:
        unwanted = set(map(normalize_word, _entries(document, edits["remove"], folder)))
        entries = {word: score for word, score in entries.items() if normalize_word(word) not in unwanted}
    if "add" in edits:
        added = _entries(document, edits["add"], folder)
        entries = entries | {word: entries.get(word) if score is None else score for word, score in added.items()}
    return entries


def _entries(document: Document, entry: Entry, folder: Path) -> Entries:
    """Words, and the entries of files: `{file: name}`, or a name outside quotes that ends as a file's does."""
    found: Entries = {}
    for member in reading.members(entry):
        if member.kind == "mapping":
            found |= _files(document, dict(reading.pairs(document, member, FILE_KEYS)), folder)
        elif isinstance(member.value, str) and not member.style and FILE_NAME.fullmatch(member.value):
            found |= _files(document, {"file": member}, folder)
        else:
            words = reading.words(document, Entry([member], "list"))
            words = words if member.style else [word for typed in words for word in without_senses(typed)]
            found |= {word: found.get(word) for word in words}
    return found


def _files(document: Document, keys: dict[str, Entry], folder: Path) -> Entries:
    if "file" not in keys:
        for key in keys.keys() & FILE_KEYS:
            document.report(keys[key], f"'{key}' chooses from a table, and needs 'file' beside it")
        return {}
    entry, score, sheet = (
        reading.text(document, keys[key]) if key in keys else None for key in ("entry", "score", "sheet")
    )
    where = {
        name: reading.words(document, values) for name, values in reading.pairs(document, keys.get("where", Entry("")))
    }
    tables = reading.from_files(
        document, keys["file"], folder, partial(read_entries, entry=entry, score=score, where=where, sheet=sheet)
    )
    return {word: value for table in tables for word, value in table.items()}
