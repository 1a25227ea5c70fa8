"""A template's source to its values and condition, in one of the shapes that the feature engine runs."""

from collections.abc import Iterator
from dataclasses import replace

from maxent_nlp.templates import tree
from maxent_nlp.templates.checker import Checker
from maxent_nlp.templates.embeddings import compile_embeddings, has_embedding
from maxent_nlp.templates.functions import check_ngrams
from maxent_nlp.templates.kinds import LITERALS, as_number
from maxent_nlp.templates.labels import names_label
from maxent_nlp.templates.limits import MAX_FAMILY_VALUES
from maxent_nlp.templates.messages import ExpressionError
from maxent_nlp.templates.parser import parse
from maxent_nlp.templates.schema import Template
from maxent_nlp.templates.tree import And, Call, Label, Ngrams, Node, Not, Or, Slice, Token, uses_i


def compile_template(template: Template, checker: Checker) -> Template:
    """The template with `values` and `condition` filled in from its `source`."""
    parsed, parsed_condition = parse(template.source, checker.lexicons)
    if has_embedding((*parsed, parsed_condition)):
        return compile_embeddings(template, parsed, parsed_condition)
    values, condition = _rule_or_family(parsed, parsed_condition, template.value == "real", checker)
    template = replace(template, values=values, condition=condition)
    _check_labels(template)
    _check_streams(template)
    if template.prior and Label(0) not in template.nodes():
        hint = "Add the label that it favours, as in '… and y = positive'."
        raise ExpressionError((0, len(template.source)), "a prior needs a feature that names y", hint)
    return template


def _rule_or_family(
    parsed: tuple[Node, ...], parsed_condition: Node | None, real: bool, checker: Checker
) -> tuple[tuple[Node, ...], Node | None]:
    first, alone = parsed[0], len(parsed) == 1
    if len(parsed) > MAX_FAMILY_VALUES:
        raise ExpressionError(parsed[MAX_FAMILY_VALUES].span, f"a family has at most {MAX_FAMILY_VALUES} values")
    condition = None if parsed_condition is None else checker.condition(parsed_condition)
    if alone and not real and isinstance(first, Call) and first.name == "ngrams":
        return (check_ngrams(checker, first),), condition
    values = [checker.check(value) for value in parsed]
    if real:
        if not alone or values[0].many or values[0].kind == "truth":
            hint = "For example number(price), or count(words in positive_words) if y = 1."
            raise ExpressionError((first.span[0], parsed[-1].span[1]), "'value: real' needs exactly one number", hint)
        if values[0].kind == "text" and not isinstance(values[0].node, tree.Field):
            raise ExpressionError(first.span, "'value: real' needs a number, and this is text", "Use number(…).")
        values = [values[0]._replace(node=as_number(values[0]))]
    elif alone and condition is None and values[0].kind == "truth" and not values[0].many:
        return (), values[0].node
    for value in values:
        if isinstance(value.node, LITERALS):
            hint = "Test for it, as in word[i] == 'good' or 'good' in text."
            raise ExpressionError(value.node.span, "a constant is the same in every text", hint)
    return tuple(value.node for value in values), condition


def _atoms(node: Node) -> Iterator[Node]:
    if isinstance(node, And | Or | Not):
        for child in tree.children(node):
            yield from _atoms(child)
    else:
        yield node


def _only_labels(node: Node) -> bool:
    """Whether the node is made of labels and literals alone."""
    match node:
        case Call(name, arguments):
            return name in ("prefix", "suffix", "matches") and _only_labels(arguments[0])
        case tree.Compare(_, left, right) | tree.In(left, right):
            return not any(isinstance(side, tree.Compare | tree.In) or not _only_labels(side) for side in (left, right))
    return isinstance(node, (Label, *LITERALS))


def _check_labels(template: Template) -> None:
    for value in template.values:
        if names_label(value) and not isinstance(value, Label):
            hint = "A test of the label belongs after 'if'."
            raise ExpressionError(value.span, "as a value, a label stands bare: y, y[i-1] or y[i-2]", hint)
    if (condition := template.condition) is None:
        return
    for atom in _atoms(condition):
        if names_label(atom) and not _only_labels(atom):
            hint = "Use ==, in, prefix, suffix or matches, outside any(…), and join tests of the text with 'and'."
            raise ExpressionError(atom.span, "a label can be compared only with labels and literals", hint)
    if template.values:
        for part in condition.parts if isinstance(condition, And) else (condition,):
            if len(set(map(names_label, _atoms(part)))) > 1:
                cause = "after 'if', tests of the label and of the text can be joined only by 'and'"
                raise ExpressionError(part.span, cause, "Write two features.")


def _check_streams(template: Template) -> None:
    moving = [node for node in template.nodes() if isinstance(node, Token | Slice | Ngrams) and uses_i(node)]
    for node in moving:
        if (node.name == "char") != (moving[0].name == "char"):
            cause = f"'{moving[0].name}' and '{node.name}' cannot be indexed by the same i"
            hint = "One counts characters and the other words. For a word's characters use prefix(…) or suffix(…)."
            raise ExpressionError(node.span, cause, hint)
