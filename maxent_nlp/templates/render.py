"""A checked tree back to an expression that parses to the same tree."""

from maxent_nlp.templates import tree
from maxent_nlp.templates.tree import Node, Position

_OR, _AND, _NOT, _COMPARISON, _OPERAND = range(5)


def quote(text: str) -> str:
    """A string literal. The language has no escapes: a quote inside quotes of its own kind is doubled."""
    return f'"{text}"' if "'" in text and '"' not in text else "'" + text.replace("'", "''") + "'"


def yaml_quote(text: str) -> str:
    """One line of text as a YAML scalar that is read back unchanged."""
    return "'" + text.replace("'", "''") + "'" if "\\" in text else quote(text)


def to_source(node: Node) -> str:
    return _render(node)[0]


def _inside(node: Node, level: int) -> str:
    source, own_level = _render(node)
    return source if own_level >= level else f"({source})"


def _render(node: Node) -> tuple[str, int]:
    match node:
        case tree.Or(parts):
            return " or ".join(_inside(part, _AND) for part in parts), _OR
        case tree.And(parts):
            return " and ".join(_inside(part, _NOT) for part in parts), _AND
        case tree.Not(tree.Compare("==", left, right)) if not _is_numeric(left, right):
            return _comparison(left, "!=", right)
        case tree.Not(tree.In(left, right)) if not _is_numeric(left, right):
            return _comparison(left, "not in", right)
        case tree.Not(part):
            return f"not {_inside(part, _NOT)}", _NOT
        case tree.Compare(operator, left, right):
            return _comparison(left, operator, right)
        case tree.In(left, right):
            return _comparison(left, "in", right)
    return _operand(node), _OPERAND


def _is_numeric(left: Node, right: Node) -> bool:
    """Between numbers, `a != b` is false for a non-number, and so is not the same as `not a == b`."""
    return isinstance(right, tree.Number) or (isinstance(left, tree.Call) and left.name not in ("prefix", "suffix"))


def _comparison(left: Node, operator: str, right: Node) -> tuple[str, int]:
    return f"{_inside(left, _OPERAND)} {operator} {_inside(right, _OPERAND)}", _COMPARISON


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
        case tree.Token(name, at):
            return f"{name}[{_position(at)}]"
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


def _position(at: Position | None) -> str:
    if at is None:
        return ""
    return (f"i{at.offset:+}" if at.offset else "i") if at.relative else str(at.offset)
