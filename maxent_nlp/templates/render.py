"""Writes a checked tree as an expression that parses to the same tree."""

from maxent_nlp.templates import tree
from maxent_nlp.templates.tree import Node, Position

# Levels of precedence, from the loosest to the tightest.
_OR, _AND, _NOT, _COMPARISON, _OPERAND = range(5)


def quote(text: str) -> str:
    """Return the text as a string literal of the template language, which has no backslash escapes."""
    if "'" in text and '"' not in text:
        return f'"{text}"'
    return _single_quoted(text)


def yaml_quote(text: str) -> str:
    """Return one line of text as a YAML scalar that is read back unchanged."""
    if "\\" in text:  # inside double quotes, YAML would read a backslash as an escape
        return _single_quoted(text)
    return quote(text)


def to_source(node: Node) -> str:
    """Return the expression for a node, with only the parentheses that it needs."""
    source, _ = _render(node)
    return source


def _single_quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _nested(node: Node, min_precedence: int) -> str:
    """Return the node's source, in parentheses if it binds less tightly than its place requires."""
    source, precedence = _render(node)
    return source if precedence >= min_precedence else f"({source})"


def _render(node: Node) -> tuple[str, int]:
    """Return the node's source, and the precedence of its outermost operator."""
    match node:
        case tree.Or(parts):
            return " or ".join(_nested(part, _AND) for part in parts), _OR
        case tree.And(parts):
            return " and ".join(_nested(part, _NOT) for part in parts), _AND
        case tree.Not(tree.Compare("==", left, right)) if not _is_numeric(left, right):
            return _comparison(left, "!=", right)
        case tree.Not(tree.In(left, right)) if not _is_numeric(left, right):
            return _comparison(left, "not in", right)
        case tree.Not(part):
            return f"not {_nested(part, _NOT)}", _NOT
        case tree.Compare(operator, left, right):
            return _comparison(left, operator, right)
        case tree.In(left, right):
            return _comparison(left, "in", right)
    return _operand(node), _OPERAND


def _is_numeric(left: Node, right: Node) -> bool:
    """Tell whether a comparison may be between numbers.

    Between numbers, `a != b` is false where one is missing, and so is not the same as `not a == b`.
    """
    return isinstance(right, tree.Number) or (isinstance(left, tree.Call) and left.name not in ("prefix", "suffix"))


def _comparison(left: Node, operator: str, right: Node) -> tuple[str, int]:
    return f"{_nested(left, _OPERAND)} {operator} {_nested(right, _OPERAND)}", _COMPARISON


def _operand(node: Node) -> str:
    match node:
        case tree.Text(text):
            return quote(text)
        case tree.Number(value, typed):
            return typed or repr(float(value)).removesuffix(".0")
        case tree.Truth(truth):
            return str(truth)
        case tree.Edge(name) | tree.Lexicon(name) | tree.Field(name):
            return name
        case tree.Items(items):
            return f"[{', '.join(map(to_source, items))}]"
        case tree.Token(name, position):
            return f"{name}[{_position(position)}]"
        case tree.Slice("word", None, None):
            return "words"
        case tree.Slice(name, start, stop):
            return f"{name}[{_position(start)}:{_position(stop)}]"
        case tree.Label(back):
            return f"y[i-{back}]" if back else "y"
        case tree.Ngrams(name, shortest, longest):
            return f"ngrams({name}, {shortest}, {longest})"
        case tree.Call(name, arguments):
            return f"{name}({', '.join(map(to_source, arguments))})"
    raise TypeError(f"not a node of a checked tree: {node!r}")


def _position(position: Position | None) -> str:
    if position is None:
        return ""
    if not position.relative:
        return str(position.offset)
    return f"i{position.offset:+}" if position.offset else "i"
