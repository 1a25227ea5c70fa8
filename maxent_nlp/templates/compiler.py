"""Compiles a template's source into its values and its condition.

`checker` judges each expression alone. This module checks that together they have a shape that can be run: a rule, a
family, a real value, or embeddings from a pretrained encoder.
"""

from collections.abc import Iterator
from dataclasses import replace

from maxent_nlp.templates import tree
from maxent_nlp.templates.checker import Checker
from maxent_nlp.templates.functions import check_ngrams
from maxent_nlp.templates.kinds import LITERALS, Checked, as_number
from maxent_nlp.templates.limits import MAX_FAMILY_VALUES
from maxent_nlp.templates.messages import ExpressionError
from maxent_nlp.templates.parser import Name, parse
from maxent_nlp.templates.schema import EMBEDDING_SUBJECTS, Template
from maxent_nlp.templates.tree import And, Call, Field, Label, Ngrams, Node, Not, Number, Or, Slice, Token, names_label

_EMBEDDING_HINT = "For example: embedding(text), embedding(word[0]), or embedding(word[i], 0.5) for the middle layer."
_LAST_LAYER = Number(1.0, "1")  # the default depth of an embedding


def compile_template(template: Template, checker: Checker) -> Template:
    """Return the template with `values` and `condition` filled in from its `source`."""
    parsed_values, parsed_condition = parse(template.source, checker.lexicons)
    if has_embedding((*parsed_values, parsed_condition)):
        return _compile_embeddings(template, parsed_values, parsed_condition)
    values, condition = _check_shape(parsed_values, parsed_condition, checker, is_real=template.value == "real")
    template = replace(template, values=values, condition=condition)
    _check_label_values(values)
    if condition is not None:
        _check_label_tests(condition, follows_if=bool(values))
    _check_unit_of_i(template)
    if template.prior and Label(back=0) not in template.nodes():
        hint = "Add the label that it favours, as in '… and y = positive'."
        raise ExpressionError((0, len(template.source)), "a prior needs a feature that names y", hint)
    return template


def has_embedding(roots: tuple[Node | None, ...]) -> bool:
    """Tell whether embedding(…) is called anywhere in these trees."""
    nodes = (node for root in roots if root for node in tree.walk(root))
    return any(isinstance(node, Call) and node.name == "embedding" for node in nodes)


def _check_shape(
    parsed_values: tuple[Node, ...], parsed_condition: Node | None, checker: Checker, is_real: bool
) -> tuple[tuple[Node, ...], Node | None]:
    """Return the checked values and condition. A test that stands alone is a rule: a condition with no values."""
    if len(parsed_values) > MAX_FAMILY_VALUES:
        cause = f"a family has at most {MAX_FAMILY_VALUES} values"
        raise ExpressionError(parsed_values[MAX_FAMILY_VALUES].span, cause)
    condition = None if parsed_condition is None else checker.check_condition(parsed_condition)
    if is_real:
        return (_check_real_value(parsed_values, checker),), condition
    match parsed_values:
        case (Call(name="ngrams") as call,):
            return (check_ngrams(checker, call),), condition
    values = [checker.check(value) for value in parsed_values]
    match values:
        case [Checked(test, kind="truth", per_element=False)] if condition is None:
            return (), test
    for value in values:
        _refuse_constant(value.node)
    return tuple(value.node for value in values), condition


def _check_real_value(parsed_values: tuple[Node, ...], checker: Checker) -> Node:
    """Check the expression of a template with `value: real`, which must give one number."""
    value, *others = [checker.check(node) for node in parsed_values]
    span = parsed_values[0].span[0], parsed_values[-1].span[1]
    if others or value.per_element or value.kind == "truth":
        hint = "For example number(price), or count(words in positive_words) if y = 1."
        raise ExpressionError(span, "'value: real' needs exactly one number", hint)
    if value.kind == "text" and not isinstance(value.node, Field):
        raise ExpressionError(span, "'value: real' needs a number, and this is text", "Use number(…).")
    number = as_number(value)
    _refuse_constant(number)
    return number


def _refuse_constant(value: Node) -> None:
    if isinstance(value, LITERALS):
        hint = "Test for it, as in word[i] == 'good' or 'good' in text."
        raise ExpressionError(value.span, "a constant is the same in every text", hint)


def _check_label_values(values: tuple[Node, ...]) -> None:
    for value in values:
        if names_label(value) and not isinstance(value, Label):
            hint = "A test of the label belongs after 'if'."
            raise ExpressionError(value.span, "as a value, a label stands bare: y, y[i-1] or y[i-2]", hint)


def _check_label_tests(condition: Node, follows_if: bool) -> None:
    """Check that the tests of labels can be decided without the text, as `variants` will decide them."""
    for atom in _atoms(condition):
        if names_label(atom) and not _has_only_labels(atom):
            hint = "Use ==, in, prefix, suffix or matches, outside any(…), and join tests of the text with 'and'."
            raise ExpressionError(atom.span, "a label can be compared only with labels and literals", hint)
    if not follows_if:
        return
    parts = condition.parts if isinstance(condition, And) else (condition,)
    for part in parts:
        tests_label = [names_label(atom) for atom in _atoms(part)]
        if any(tests_label) and not all(tests_label):
            cause = "after 'if', tests of the label and of the text can be joined only by 'and'"
            raise ExpressionError(part.span, cause, "Write two features.")


def _atoms(condition: Node) -> Iterator[Node]:
    """Yield the simple tests that a condition joins with `and`, `or` and `not`."""
    if isinstance(condition, And | Or | Not):
        for child in tree.children(condition):
            yield from _atoms(child)
    else:
        yield condition


def _has_only_labels(node: Node) -> bool:
    """Tell whether the node is made of labels and literals alone, with no comparison inside another."""
    match node:
        case Call(name, arguments):
            return name in ("prefix", "suffix", "matches") and _has_only_labels(arguments[0])
        case tree.Compare(_, left, right) | tree.In(left, right):
            return all(
                not isinstance(side, tree.Compare | tree.In) and _has_only_labels(side) for side in (left, right)
            )
    return isinstance(node, (Label, *LITERALS))


def _check_unit_of_i(template: Template) -> None:
    """Check that i counts either characters or words in a template, and not both."""
    indexed = [node for node in template.nodes() if isinstance(node, Token | Slice | Ngrams) and tree.uses_i(node)]
    for node in indexed:
        if (node.name == "char") != (indexed[0].name == "char"):
            cause = f"'{indexed[0].name}' and '{node.name}' cannot be indexed by the same i"
            hint = "One counts characters and the other words. For a word's characters use prefix(…) or suffix(…)."
            raise ExpressionError(node.span, cause, hint)


def _compile_embeddings(template: Template, parsed_values: tuple[Node, ...], condition: Node | None) -> Template:
    """Compile a template that reads an encoder's vectors. Its values together are one block of real features."""
    without_options = Template(
        template.name, template.source, values=(), condition=None, origin=template.origin, built_in=template.built_in
    )
    if condition is not None or template != without_options:
        cause = "embedding(…) takes no 'if', and no key but 'name'"
        raise ExpressionError((0, len(template.source)), cause, "Its weight is chosen on held-out data.")
    return replace(template, values=tuple(_check_embedding(value) for value in parsed_values))


def _check_embedding(node: Node) -> Call:
    """Return the call in its full form: embedding(subject, depth)."""
    if not (isinstance(node, Call) and node.name == "embedding" and 1 <= len(node.arguments) <= 2):
        raise ExpressionError(node.span, "embedding(…) stands alone, or beside other embeddings", _EMBEDDING_HINT)
    subject = node.arguments[0]
    depth = node.arguments[1] if len(node.arguments) == 2 else _LAST_LAYER
    if isinstance(subject, Name) and subject.name in EMBEDDING_SUBJECTS:
        subject = Field(subject.name, span=subject.span)
    elif not (isinstance(subject, Token) and subject.name == "word"):
        cause = f"embedding(…) takes one word, or one of: {', '.join(EMBEDDING_SUBJECTS)}"
        raise ExpressionError(subject.span, cause, _EMBEDDING_HINT)
    if not (isinstance(depth, Number) and 0 < depth.value <= 1):
        raise ExpressionError(depth.span, "the depth is a share of the layers, above 0 and up to 1", _EMBEDDING_HINT)
    return replace(node, arguments=(subject, depth))
