"""The built-in lexicons, and a file's definitions and edits."""

import re
from functools import cache
from pathlib import Path

from maxent_nlp.errors import did_you_mean
from maxent_nlp.templates import reading
from maxent_nlp.templates.document import Document, Entry
from maxent_nlp.templates.lexicon_files import FILE_NAME, read_entries
from maxent_nlp.templates.presets import PRESETS
from maxent_nlp.text.normalize import normalize_word

EDITS = ("file", "add", "remove")
_RESERVED = {"y", "i", "text", "words", "BOS", "EOS", "True", "False", "true", "false", "and", "or", "not", "in", "if"}


@cache
def built_in_lexicons() -> dict[str, tuple[str, ...]]:
    """Each list holds both languages. Callers must not change the result."""
    lexicons: dict[str, tuple[str, ...]] = {}
    for file in sorted((PRESETS / "lexicons").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".txt"):
            name = file.name.partition(".")[0]
            lines = [line.strip() for line in file.read_text(encoding="utf-8").splitlines()]
            lexicons[name] = tuple(dict.fromkeys([*lexicons.get(name, ()), *filter(None, lines)]))
    return lexicons


def edit_lexicons(document: Document, section: Entry, lexicons: dict[str, tuple[str, ...]], folder: Path) -> None:
    for name, entry in reading.pairs(document, section):
        if name in _RESERVED or not re.fullmatch(r"[^\W\d](?:\w|-(?=[A-Za-z]))*", name):
            hint = "A name is made of letters, digits and _, and is not a word of the language itself."
            document.report(entry, f"a rule could not refer to a lexicon named '{name}'", hint)
        elif entry.kind == "scalar":
            hint = "Write a list, as in [good, 好], or {file: words.txt}, or {add: […], remove: […]}."
            document.report(entry, f"the lexicon '{name}' is not a list", hint)
            lexicons.setdefault(name, ())
        elif entry.kind == "list":
            lexicons[name] = tuple(dict.fromkeys(_entries(document, entry, folder)))
        else:
            lexicons[name] = _edited(document, name, entry, lexicons, folder)


def _edited(
    document: Document, name: str, entry: Entry, lexicons: dict[str, tuple[str, ...]], folder: Path
) -> tuple[str, ...]:
    edits = dict(reading.pairs(document, entry, EDITS))
    if edits and "file" not in edits and name not in lexicons:
        hint = f"{did_you_mean(name, lexicons)} A new lexicon is a plain list."
        document.report(entry, f"there is no lexicon '{name}' to edit", hint)
    entries = _files(document, edits["file"], folder) if "file" in edits else list(lexicons.get(name, ()))
    if "remove" in edits:
        unwanted = set(map(normalize_word, _entries(document, edits["remove"], folder)))
        entries = [word for word in entries if normalize_word(word) not in unwanted]
    if "add" in edits:
        entries += _entries(document, edits["add"], folder)
    return tuple(dict.fromkeys(entries))


def _entries(document: Document, entry: Entry, folder: Path) -> list[str]:
    """Words, and the entries of files: `{file: name}`, or a name outside quotes that ends as a file's does."""
    found = []
    for member in reading.members(entry):
        if member.kind == "mapping":
            for _, names in reading.pairs(document, member, ["file"]):
                found += _files(document, names, folder)
        elif isinstance(member.value, str) and not member.style and FILE_NAME.fullmatch(member.value):
            found += _files(document, member, folder)
        else:
            found += reading.words(document, Entry([member], "list"))
    return found


def _files(document: Document, entry: Entry, folder: Path) -> list[str]:
    return [word for words in reading.from_files(document, entry, folder, read_entries) for word in words]
