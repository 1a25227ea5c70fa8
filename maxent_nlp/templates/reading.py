"""Entries of a document as Python values. A reader that meets a fault reports it and gives nothing."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from maxent_nlp.corpus.decoding import text_blocks, tidied
from maxent_nlp.errors import CorpusError, did_you_mean
from maxent_nlp.templates.document import Document, Entry
from maxent_nlp.templates.limits import MAX_FILE_LENGTH
from maxent_nlp.templates.messages import listing

Content = TypeVar("Content")

BRACKETED_LIST = re.compile(r"[【［](.*)[】］]")
_ASCII_SEPARATOR = re.compile("(?<=[\u3400-\u9fff”’])[,;](?=\\s*[\u3400-\u9fff“‘])")
_TYPED_ITEM = re.compile(r"""\s*(?:[“”‘’「『"＂]([^“”「」"]+?)[”“’‘」』"＂](?=\s*(?:[，、；“‘「]|$))|([^，、；]+))""")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NOTHING = ("", "~", "null", "none")
# The least value of a numeric key and whether it is itself allowed; any other number is at least 0.
_LEAST = {"prior": (-math.inf, False), "strength": (0, False), "min_count": (1, True)}


def least_value(key: str) -> tuple[float, bool]:
    return _LEAST.get(key, (0, True))


def is_blank(entry: Entry) -> bool:
    return entry.value == "" and not entry.style and not entry.tagged


def pairs(document: Document, entry: Entry, known: Collection[str] | None = None) -> Iterator[tuple[str, Entry]]:
    """A mapping's keys and values, less those with a repeated or unknown key."""
    if entry.kind != "mapping":
        if not is_blank(entry):
            document.report(entry, "expected 'key: value' pairs here", "A key ends in an ASCII colon and a space.")
        return
    seen: dict[str, Entry] = {}
    for key_entry, value in cast(list[tuple[Entry, Entry]], entry.value):
        if (key := text(document, key_entry)) is None:
            continue
        if key in seen:
            document.report(key_entry, f"duplicate key '{key}'", f"It first appears on line {seen[key].line + 1}.")
        elif known is not None and key not in known:
            hint = f"{did_you_mean(key.lower(), known)} The keys here are: {listing(list(known))}."
            document.report(key_entry, f"unknown key '{key}'", hint)
        else:
            seen[key] = key_entry
            yield key, value


def members(entry: Entry) -> list[Entry]:
    """A list's members; anything else stands for a list of one."""
    return cast(list[Entry], entry.value) if entry.kind == "list" else [] if is_blank(entry) else [entry]


def text(document: Document, entry: Entry) -> str | None:
    if not isinstance(entry.value, str):
        document.report(entry, f"expected text, but YAML reads this as a {entry.kind}", "Put text in quotes.")
    elif entry.tagged:
        document.report(entry, "YAML reads a leading '!' as a tag", document.quoting_hint(entry))
    elif not entry.value.strip():
        document.report(entry, "a value is missing here", "Text that begins with '#' or '&' needs quotes.")
    else:
        return entry.value.strip()
    return None


def texts(document: Document, entry: Entry) -> list[str]:
    return [found for member in members(entry) if (found := text(document, member)) is not None]


def words(document: Document, entry: Entry) -> list[str]:
    """Like `texts`, but outside YAML's quotes a member may be a list as typed on a Chinese keyboard."""
    found: list[str] = []
    for member in members(entry):
        if (typed := text(document, member)) is not None and typed.isalnum():
            found.append(typed)
        elif typed is not None:
            parts = [typed] if member.style else split_typed_list(typed)
            found += [" ".join(part.split()) for part in parts if part.strip()] or [typed]
    return found


def split_typed_list(typed: str) -> list[str]:
    """Split at Chinese commas and semicolons, and take off quotes and brackets, as in 【“快递”，“配送”】."""
    if bracketed := BRACKETED_LIST.fullmatch(typed):
        typed = bracketed[1].replace(",", "，")
    return [quoted or bare for quoted, bare in _TYPED_ITEM.findall(_ASCII_SEPARATOR.sub("，", typed))]


def typed_values(document: Document, entries: dict[str, Entry], annotations: dict[str, Any]) -> dict[str, Any]:
    """The entries that `annotations` names, each read as its annotation says."""
    values: dict[str, Any] = {}
    for key, entry in entries.items():
        if key not in annotations:
            continue
        kind = annotations[key]
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
            nothing = (*_NOTHING, "auto") if kind in (int, float) else _NOTHING
            if isinstance(entry.value, str) and not entry.style and entry.value.lower() in nothing:
                values[key] = None
                continue
        if get_origin(kind) is tuple:
            values[key] = tuple(texts(document, entry))
        elif (typed := text(document, entry)) is not None:
            try:
                values[key] = _scalar(key, kind, typed)
            except ValueError as wanted:
                hint = did_you_mean(typed, map(str, get_args(kind)))
                document.report(entry, f"'{key}' must be {wanted}, not '{typed}'", hint)
    return values


def _scalar(key: str, kind: Any, typed: str) -> Any:
    if get_origin(kind) is Literal or kind is bool:
        choices = _BOOLEANS if kind is bool else {str(choice).lower(): choice for choice in get_args(kind)}
        if typed.lower() not in choices:
            raise ValueError("true or false" if kind is bool else f"one of {', '.join(choices)}")
        return choices[typed.lower()]
    if kind not in (int, float):
        return typed
    least, inclusive = least_value(key)
    try:
        number = float(typed.replace("−", "-"))
    except ValueError:
        number = math.nan
    in_range = (number >= least if inclusive else number > least) and abs(number) <= 1e12
    if not in_range or (kind is int and not number.is_integer()):
        lower = "from -1e12" if math.isinf(least) else f"{'from' if inclusive else 'above'} {least}"
        raise ValueError(f"a {'whole ' * (kind is int)}number {lower} up to 1e12")
    return kind(number)


def read_file(path: Path) -> str:
    """The text of a template file, a lexicon or a dictionary. Raises CorpusError."""
    if "\0" in str(path):
        raise CorpusError("a path cannot hold a NUL character")
    blocks, length = [], 0
    for block in text_blocks(path):
        blocks.append(tidied(block))
        if (length := length + len(block)) > MAX_FILE_LENGTH:
            raise CorpusError(f"{path} is longer than the limit of {MAX_FILE_LENGTH:,} characters")
    return "".join(blocks)


def from_files(document: Document, entry: Entry, folder: Path, read: Callable[[Path], Content]) -> list[Content]:
    """What `read` makes of each file that the entry names."""
    contents = []
    for name in texts(document, entry):
        try:
            contents.append(read(folder / name))
            document.sources.append(str(folder / name))
        except CorpusError as error:
            document.report(entry, str(error), "The path is relative to the template file.")
    return contents


def file_lines(document: Document, entry: Entry, folder: Path) -> list[str]:
    """The non-blank lines of the files that the entry names."""
    lines = split_lines("\n".join(from_files(document, entry, folder, read_file)))
    return [" ".join(line.split()) for line in lines if line.strip()]


def split_lines(content: str) -> list[str]:
    """Lines as YAML counts them."""
    return re.split("\r\n|[\n\r\x85\u2028\u2029]", content.removeprefix("\ufeff"))
