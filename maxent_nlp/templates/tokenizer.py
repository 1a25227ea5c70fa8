"""Splits an expression into symbols, and keeps the span of each.

An operator may be written in several ways, such as `and`, `∧` and `且`. All give the same kind of symbol.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from maxent_nlp.templates.limits import MAX_EXPRESSION_LENGTH
from maxent_nlp.templates.messages import ExpressionError


class Symbol(NamedTuple):
    """One unit of an expression. It is not called a token, since that is a unit of the text being classified."""

    kind: str  # name, number, string, end, or the operator as Python writes it
    text: str
    start: int
    stop: int


KEYWORDS = ("and", "or", "not", "in", "if")

# Folding replaces one character by one, so that spans hold in the text as typed.
_FULL_WIDTH_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_FOLD = _FULL_WIDTH_TO_ASCII | str.maketrans("−–【】、\u200b\ufeff", "--[],  ")
_OPERATOR_KINDS = {
    **dict.fromkeys(["and", "∧", "&&", "且", "并且"], "and"),
    **dict.fromkeys(["or", "∨", "||", "或", "或者"], "or"),
    **dict.fromkeys(["not", "¬", "￢", "!", "非"], "not"),
    **{"in": "in", "∈": "in", "∉": "not in", "if": "if", "=": "==", "≠": "!=", "≤": "<=", "≥": ">="},
}
_HAN = "[\u3400-\u9fff]"
_SYMBOL = re.compile(
    r"(?P<number>(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    rf"|(?P<operator>&&|\|\||[=!<>]=|[-+=<>!()\[\]{{}},:∧∨¬￢∈∉≠≤≥]|[且或非](?!{_HAN}))"
    rf"|(?P<name>(?:[^\W且或]|[且或](?={_HAN})|(?<!\bi)-(?=[A-Za-z]))+)"  # the hyphen is for labels such as B-NP
)
_WORD = re.compile(r"\w+")
_CHINESE_CONNECTIVE = re.compile("并且|或者|且|或")
_OPERAND_ENDS = {"name", "number", "string", ")", "]", "}"}  # the kinds of symbol that a connective may follow
# Opening quote → closing quotes. Editors curl quotes either way, so either of a pair closes a string.
_CLOSERS = {opener: closers for closers in ("'", '"', "‘’", "“”", "＇", "＂") for opener in closers} | {"「": "」"}
_APOSTROPHE = r"(?<=[A-Za-z])['’](?=(?:t|s|d|m|re|ve|ll)\b)"  # as in isn't, where it does not close the string
_STRING_BODY = {
    opener: rf"((?:[^{closers}]|{closers[-1]}{{2}}|{_APOSTROPHE})*)[{closers}]" for opener, closers in _CLOSERS.items()
}
_HINTS = {"&": "Write 'and' or '&&'.", "|": "Write 'or' or '||'.", "#": "A comment cannot stand inside quotes."}


def tokenize(source: str, names: Collection[str] = ()) -> list[Symbol]:
    """Return the symbols of `source`, followed by one of kind `end`.

    Chinese has no spaces, so the known `names` decide whether a 且 or 或 is part of a name or is a connective.
    """
    if len(source) > MAX_EXPRESSION_LENGTH:
        cause = f"the expression has {len(source):,} characters; the limit is {MAX_EXPRESSION_LENGTH:,}"
        raise ExpressionError((0, 1), cause, "Put a long list of words in a lexicon.")
    folded = source if source.isascii() else source.translate(_FOLD)
    symbols: list[Symbol] = []
    offset = 0
    while offset < len(source):
        if folded[offset].isspace():
            offset += 1
            continue
        if source[offset] in _CLOSERS:
            symbol = _read_string(source, offset)
        elif source.isascii():
            symbol = _read_plain(source, offset)
        else:
            follows_operand = bool(symbols) and symbols[-1].kind in _OPERAND_ENDS
            connective = _read_chinese_connective(folded, offset) if follows_operand else None
            symbol = connective or _read_known_name(folded, offset, names) or _read_plain(folded, offset)
        symbols.append(symbol)
        offset = symbol.stop
    return [*symbols, Symbol("end", "", len(source), len(source) + 1)]


def without_comment(line: str) -> str:
    """Return the line up to a `#` that begins it or follows a space, and that stands outside any string."""
    offset = 0
    while offset < len(line):
        if line[offset] == "#" and (offset == 0 or line[offset - 1].isspace()):
            break
        try:
            offset = _read_string(line, offset).stop if line[offset] in _CLOSERS else offset + 1
        except ExpressionError:  # a string is never closed, so the rest of the line is inside it
            return line.rstrip()
    return line[:offset].rstrip()


def _read_string(source: str, start: int) -> Symbol:
    """Read the string literal that opens at `start`. Inside it, a doubled closing quote stands for one."""
    opener = source[start]
    closer = _CLOSERS[opener][-1]
    match = re.compile(_STRING_BODY[opener]).match(source, start + 1)
    if not match:
        raise ExpressionError((start, len(source)), "this string is never closed", f"End it with {closer}")
    return Symbol("string", match[1].replace(closer * 2, closer), start, match.end())


def _read_chinese_connective(folded: str, start: int) -> Symbol | None:
    match = _CHINESE_CONNECTIVE.match(folded, start)
    return Symbol(_OPERATOR_KINDS[match[0]], match[0], start, match.end()) if match else None


def _read_known_name(folded: str, start: int, names: Collection[str]) -> Symbol | None:
    """Read the longest non-ASCII name in `names` that ends at the end of the word, or before a Chinese connective."""
    if folded[start].isascii():
        return None
    word = _WORD.match(folded, start)
    if not word:
        return None
    cuts = [match.start() for match in _CHINESE_CONNECTIVE.finditer(folded, start + 1, word.end())]
    for stop in (word.end(), *reversed(cuts)):
        if folded[start:stop] in names:
            return Symbol("name", folded[start:stop], start, stop)
    return None


def _read_plain(folded: str, start: int) -> Symbol:
    """Read a number, an operator or a name."""
    match = _SYMBOL.match(folded, start)
    if not match:
        hint = _HINTS.get(folded[start], "If it is part of a word or a label, put that in quotes.")
        raise ExpressionError((start, start + 1), f"unexpected character {folded[start]!r}", hint)
    text = match[0]
    if text in _OPERATOR_KINDS:
        kind = _OPERATOR_KINDS[text]
    elif match.lastgroup == "operator":
        kind = text
    else:
        kind = str(match.lastgroup)
    return Symbol(kind, text, start, match.end())
