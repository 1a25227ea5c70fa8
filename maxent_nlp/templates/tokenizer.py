"""An expression's text to symbols, with every spelling folded to one and each symbol's span kept."""

import re
from collections.abc import Collection
from typing import NamedTuple

from maxent_nlp.templates.limits import MAX_EXPRESSION_LENGTH
from maxent_nlp.templates.messages import ExpressionError


class Symbol(NamedTuple):
    kind: str  # name, number, string, end, or the operator in its Python spelling
    text: str
    start: int
    stop: int


# One character for one, so that spans hold in the text as typed.
_FOLD = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("−–【】、\u200b\ufeff", "--[],  ")
_SPELLINGS = {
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
_OPERAND_ENDS = {"name", "number", "string", ")", "]", "}"}
# Editors curl quotes either way, so any of a pair closes a string.
_CLOSERS = {opener: closers for closers in ("'", '"', "‘’", "“”", "＇", "＂") for opener in closers} | {"「": "」"}
_APOSTROPHE = r"(?<=[A-Za-z])['’](?=(?:t|s|d|m|re|ve|ll)\b)"
_STRING_BODY = {
    opener: rf"((?:[^{closers}]|{closers[-1]}{{2}}|{_APOSTROPHE})*)[{closers}]" for opener, closers in _CLOSERS.items()
}
_HINTS = {"&": "Write 'and' or '&&'.", "|": "Write 'or' or '||'.", "#": "A comment cannot stand inside quotes."}


def tokenize(source: str, names: Collection[str] = ()) -> list[Symbol]:
    """The symbols of `source`, then one of kind `end`. `names` settles where a Chinese name meets 且 or 或."""
    if len(source) > MAX_EXPRESSION_LENGTH:
        cause = f"the expression has {len(source):,} characters; the limit is {MAX_EXPRESSION_LENGTH:,}"
        raise ExpressionError((0, 1), cause, "Put a long list of words in a lexicon.")
    folded = source if source.isascii() else source.translate(_FOLD)
    symbols: list[Symbol] = []
    at = 0
    while at < len(source):
        if folded[at].isspace():
            at += 1
            continue
        if source[at] in _CLOSERS:
            symbol = _string(source, at)
        elif source.isascii():
            symbol = _plain(source, at)
        elif symbols and symbols[-1].kind in _OPERAND_ENDS and (found := _CHINESE_CONNECTIVE.match(folded, at)):
            symbol = Symbol(_SPELLINGS[found[0]], found[0], at, found.end())
        else:
            symbol = _known_name(folded, at, names) or _plain(folded, at)
        symbols.append(symbol)
        at = symbol.stop
    return [*symbols, Symbol("end", "", len(source), len(source) + 1)]


def without_comment(line: str) -> str:
    """The line up to a `#` that follows a space and stands outside any string."""
    at = 0
    while at < len(line):
        if line[at] == "#" and (at == 0 or line[at - 1].isspace()):
            break
        try:
            at = _string(line, at).stop if line[at] in _CLOSERS else at + 1
        except ExpressionError:
            return line.rstrip()
    return line[:at].rstrip()


def _string(source: str, at: int) -> Symbol:
    found = re.compile(_STRING_BODY[source[at]]).match(source, at + 1)
    closer = _CLOSERS[source[at]][-1]
    if not found:
        raise ExpressionError((at, len(source)), "this string is never closed", f"End it with {closer}")
    return Symbol("string", found[1].replace(closer * 2, closer), at, found.end())


def _known_name(folded: str, at: int, names: Collection[str]) -> Symbol | None:
    if folded[at].isascii() or not (word := _WORD.match(folded, at)):
        return None
    cuts = [found.start() for found in _CHINESE_CONNECTIVE.finditer(folded, at + 1, word.end())]
    for stop in (word.end(), *reversed(cuts)):
        if folded[at:stop] in names:
            return Symbol("name", folded[at:stop], at, stop)
    return None


def _plain(folded: str, at: int) -> Symbol:
    found = _SYMBOL.match(folded, at)
    if not found:
        hint = _HINTS.get(folded[at], "If it is part of a word or a label, put that in quotes.")
        raise ExpressionError((at, at + 1), f"unexpected character {folded[at]!r}", hint)
    text = found[0]
    kind = _SPELLINGS.get(text) or (text if found.lastgroup == "operator" else str(found.lastgroup))
    return Symbol(kind, text, at, found.end())
