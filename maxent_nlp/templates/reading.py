"""Reads the nodes of a document, and the files that they name, as Python values.

A function that finds a fault reports it to the document and leaves that value out. So loading goes on, and all the
faults of a file are shown together.
"""

import json
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from maxent_nlp.corpus.decoding import normalize_line_ends, text_blocks
from maxent_nlp.errors import CorpusError, did_you_mean
from maxent_nlp.templates.document import Document, YamlNode
from maxent_nlp.templates.limits import MAX_FILE_LENGTH, MAX_NUMBER
from maxent_nlp.templates.messages import join_names

Content = TypeVar("Content")

BRACKETED_LIST = re.compile(r"[【［](.*)[】］]")
# An ASCII comma or semicolon with Chinese characters or curly quotes on both sides.
_ASCII_SEPARATOR = re.compile("(?<=[\u3400-\u9fff”’])[,;](?=\\s*[\u3400-\u9fff“‘])")
# One item of a Chinese list: the first group if it is in quotes, or else the second.
_LIST_ITEM = re.compile(r"""\s*(?:[“”‘’「『"＂]([^“”「」"]+?)[”“’‘」』"＂](?=\s*(?:[，、；“‘「]|$))|([^，、；]+))""")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NULL_WORDS = ("", "~", "null", "none")
_LOWER_BOUNDS = {"prior": (-math.inf, False), "strength": (0, False), "min_count": (1, True)}


def lower_bound(key: str) -> tuple[float, bool]:
    """Return the lower bound of a numeric key, and whether the bound itself is allowed. Most keys are at least 0."""
    return _LOWER_BOUNDS.get(key, (0, True))


def pairs(
    document: Document, node: YamlNode, known_keys: Collection[str] | None = None
) -> Iterator[tuple[str, YamlNode]]:
    """Yield a mapping's keys and values. A repeated or unknown key is reported and skipped."""
    if node.kind != "mapping":
        if not _is_blank(node):
            document.report(node, "expected 'key: value' pairs here", "A key ends in an ASCII colon and a space.")
        return
    seen: dict[str, YamlNode] = {}
    for key_node, value in cast(list[tuple[YamlNode, YamlNode]], node.value):
        key = text(document, key_node)
        if key is None:
            continue
        if key in seen:
            document.report(key_node, f"duplicate key '{key}'", f"It first appears on line {seen[key].line + 1}.")
        elif known_keys is not None and key not in known_keys:
            hint = f"{did_you_mean(key.lower(), known_keys)} The keys here are: {join_names(list(known_keys))}."
            document.report(key_node, f"unknown key '{key}'", hint)
        else:
            seen[key] = key_node
            yield key, value


def members(node: YamlNode) -> list[YamlNode]:
    """Return a list's members. A blank stands for an empty list, and anything else for a list of one."""
    if node.kind == "list":
        return cast(list[YamlNode], node.value)
    return [] if _is_blank(node) else [node]


def _is_blank(node: YamlNode) -> bool:
    return node.value == "" and not node.style and not node.has_tag


def text(document: Document, node: YamlNode) -> str | None:
    """Return a scalar's text without the spaces around it. If there is no text, report that and return None."""
    if not isinstance(node.value, str):
        document.report(node, f"expected text, but YAML reads this as a {node.kind}", "Put text in quotes.")
    elif node.has_tag:
        document.report(node, "YAML reads a leading '!' as a tag", document.quoting_hint(node))
    elif not node.value.strip():
        document.report(node, "a value is missing here", "Text that begins with '#' or '&' needs quotes.")
    else:
        return node.value.strip()
    return None


def texts(document: Document, node: YamlNode) -> list[str]:
    """Return the text of each member of a list."""
    values = [text(document, member) for member in members(node)]
    return [value for value in values if value is not None]


def _examples(document: Document, node: YamlNode) -> list[str]:
    """Return each member of a list of examples as text. A mapping, which is an example with columns, becomes JSON."""
    values = [
        json.dumps({key: text(document, cell) for key, cell in pairs(document, member)}, ensure_ascii=False)
        if member.kind == "mapping"
        else text(document, member)
        for member in members(node)
    ]
    return [value for value in values if value is not None]


def words(document: Document, node: YamlNode) -> list[str]:
    """Return the words of a list. A member outside YAML's quotes may itself be a list typed on a Chinese keyboard."""
    result: list[str] = []
    for member in members(node):
        typed = text(document, member)
        if typed is None:
            continue
        if typed.isalnum():  # the usual case, with nothing to split
            result.append(typed)
            continue
        parts = [typed] if member.style else split_chinese_list(typed)
        member_words = [" ".join(part.split()) for part in parts if part.strip()]
        result += member_words or [typed]  # a separator that stands alone is a word
    return result


def split_chinese_list(typed: str) -> list[str]:
    """Split at Chinese commas and semicolons, and take off quotes and brackets, as in 【“快递”，“配送”】."""
    if bracketed := BRACKETED_LIST.fullmatch(typed):
        typed = bracketed[1].replace(",", "，")
    typed = _ASCII_SEPARATOR.sub("，", typed)
    return [quoted or bare for quoted, bare in _LIST_ITEM.findall(typed)]


def options(document: Document, nodes: Mapping[str, YamlNode], annotations: Mapping[str, object]) -> dict[str, Any]:
    """Return the values of the keys that `annotations` names, each read as the type that its annotation gives."""
    values: dict[str, object] = {}
    for key, node in nodes.items():
        if key not in annotations:
            continue
        annotation = annotations[key]
        if type(None) in get_args(annotation):  # `X | None`
            annotation = get_args(annotation)[0]
            if _is_null(node, annotation):
                values[key] = None
                continue
        if get_origin(annotation) is tuple:
            values[key] = tuple(_examples(document, node))
            continue
        typed = text(document, node)
        if typed is None:
            continue
        try:
            values[key] = _parse_scalar(key, annotation, typed)
        except ValueError as expected:
            hint = did_you_mean(typed, map(str, get_args(annotation)))
            document.report(node, f"'{key}' must be {expected}, not '{typed}'", hint)
    return values


def _is_null(node: YamlNode, annotation: object) -> bool:
    """Tell whether a node leaves an optional key unset. For a number, `auto` does so too."""
    if not isinstance(node.value, str) or node.style:
        return False
    word = node.value.lower()
    return word in _NULL_WORDS or (word == "auto" and annotation in (int, float))


def _parse_scalar(key: str, annotation: object, typed: str) -> object:
    """Return a text as the annotated type, or raise a ValueError that says what was expected."""
    if annotation is bool:
        if typed.lower() not in _BOOLEANS:
            raise ValueError("true or false")
        return _BOOLEANS[typed.lower()]
    if get_origin(annotation) is Literal:
        choices = {str(choice).lower(): choice for choice in get_args(annotation)}
        if typed.lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return choices[typed.lower()]
    if annotation in (int, float):
        return _parse_number(key, typed, is_whole=annotation is int)
    return typed


def _parse_number(key: str, typed: str, is_whole: bool) -> float:
    bound, inclusive = lower_bound(key)
    try:
        number = float(typed.replace("−", "-"))
    except ValueError:
        number = math.nan
    is_above_bound = number >= bound if inclusive else number > bound
    if is_above_bound and abs(number) <= MAX_NUMBER and (number.is_integer() or not is_whole):
        return int(number) if is_whole else number
    if math.isinf(bound):
        start = "from -1e12"
    elif inclusive:
        start = f"from {bound}"
    else:
        start = f"above {bound}"
    noun = "whole number" if is_whole else "number"
    raise ValueError(f"a {noun} {start} up to 1e12")


def read_file(path: Path) -> str:
    """Return the text of a template file, a lexicon or a dictionary. Raise CorpusError if it cannot be read."""
    if "\0" in str(path):
        raise CorpusError("a path cannot hold a NUL character")
    blocks = []
    length = 0
    for block in text_blocks(path):
        blocks.append(normalize_line_ends(block))
        length += len(block)
        if length > MAX_FILE_LENGTH:
            raise CorpusError(f"{path} is longer than the limit of {MAX_FILE_LENGTH:,} characters")
    return "".join(blocks)


def read_named_files(
    document: Document, node: YamlNode, folder: Path, read: Callable[[Path], Content]
) -> list[Content]:
    """Call `read` on each file that a node names, and return the results. Paths are relative to `folder`."""
    contents = []
    for name in texts(document, node):
        try:
            contents.append(read(folder / name))
            document.sources.append(str(folder / name))
        except CorpusError as error:
            document.report(node, str(error), "The path is relative to the template file.")
    return contents


def file_lines(document: Document, node: YamlNode, folder: Path) -> list[str]:
    """Return the non-blank lines of the files that a node names, with single spaces between their words."""
    contents = read_named_files(document, node, folder, read_file)
    lines = split_lines("\n".join(contents))
    return [" ".join(line.split()) for line in lines if line.strip()]


def split_lines(content: str) -> list[str]:
    """Split a text at the line breaks that YAML counts, after removing any byte order mark."""
    return re.split("\r\n|[\n\r\x85\u2028\u2029]", content.removeprefix("\ufeff"))
