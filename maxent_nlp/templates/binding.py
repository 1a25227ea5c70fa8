"""Checks a template file against a corpus, and rewrites its labels and columns with the corpus's names for them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Literal

from maxent_nlp.corpus.column_names import CONLLU_COLUMNS
from maxent_nlp.corpus.labels import same_label
from maxent_nlp.errors import TemplateError, did_you_mean
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import ExpressionError, join_names, raise_together
from maxent_nlp.templates.render import quote, yaml_quote
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.templates.tree import Compare, Edge, Field, In, Items, Label, Ngrams, Node, Slice, Text, Token
from maxent_nlp.text.values import token_value_kinds

_THREE_COLUMNS = ("word", "pos", "tag")
_COLUMN_SYNONYMS = {"word": "form", "upos": "pos"}


class _UnavailableError(ExpressionError):
    """A template needs a column or role that this corpus lacks. A preset's template is left out, not refused."""


def bind(
    file: TemplateFile,
    labels: Sequence[str],
    *,
    task: Literal["classify", "tag"],
    fields: Collection[str],
    token_columns: Collection[str],
    target: str | None = None,
    roles: Mapping[str, Sequence[str]] = MappingProxyType({}),
    file_columns: Sequence[str] = (),
) -> TemplateFile:
    """Return the file with its templates checked against a corpus, and rewritten for it.

    Every test of a label against literals becomes In(Label, Items), holding the corpus's own labels. A column that
    the corpus has only under another of its names is renamed.

    `fields` are the corpus's columns with one value for each example, `token_columns` are those with one for each
    token, and `target` is the column being predicted. `roles` are further names, such as `positive`, that each stand
    for several labels. `file_columns` lists all the corpus file's columns in order, to say what `col1` stands for.
    """
    binder = _Binder(
        file=file,
        labels=labels,
        task=task,
        fields=fields,
        token_columns=token_columns,
        column_order=file_columns or file.columns or _implied_column_order(token_columns, target),
        target=target,
        roles=roles,
        computed_values=token_value_kinds(),
    )
    templates = []
    faults = []
    for template in file.templates:
        try:
            templates.append(binder.bind_template(template))
        except ExpressionError as error:
            if not (template.built_in and isinstance(error, _UnavailableError)):
                faults.append(error.message_in(template))
    raise_together(faults)
    _refuse_attempt_to_merge_labels(file, labels)
    return replace(file, templates=tuple(templates))


def named_labels(file: TemplateFile) -> list[str]:
    """Return the labels that the rules name, translated by `labels:`, in order of first mention."""
    labels: list[str] = []
    for template in file.templates:
        for node in template.nodes():
            for literal in _label_literals(node):
                if isinstance(literal, Text):
                    label = _label_alias(file, literal.value) or literal.value
                    if not any(same_label(label, known) for known in labels):
                        labels.append(label)
    return labels


@dataclass(frozen=True)
class _Binder:
    """Rewrites the nodes of templates for one corpus. See `bind` for the fields."""

    file: TemplateFile
    labels: Sequence[str]
    task: Literal["classify", "tag"]
    fields: Collection[str]
    token_columns: Collection[str]
    column_order: Sequence[str]
    target: str | None
    roles: Mapping[str, Sequence[str]]
    computed_values: Collection[str]  # the token values that need no column, such as `stem`

    def bind_template(self, template: Template) -> Template:
        values = tuple(map(self.bind_node, template.values))
        condition = None if template.condition is None else self.bind_node(template.condition)
        return replace(template, values=values, condition=condition)

    def bind_node(self, node: Node) -> Node:
        if literals := _label_literals(node):
            return self.bind_label_test(node, literals)
        match node:
            case Label(back) if back and self.task != "tag":
                hint = "In classification each text has the one label y."
                raise ExpressionError(node.span, "earlier tags exist only in tagging", hint)
            case Field():
                self.check_field(node)
            case Token() | Slice() | Ngrams():
                name = self.resolve_token_value(node)
                return node if name == node.name else replace(node, name=name)
        children = tree.children(node)
        if not children:
            return node
        bound_children = tuple(map(self.bind_node, children))
        return node if bound_children == children else _with_children(node, bound_children)

    def bind_label_test(self, test: Node, literals: tuple[Node, ...]) -> In:
        """Rewrite `y == a` or `y in [a, b]` as a test against a list of the corpus's labels."""
        label_side, literal_side = tree.children(test)
        items = tuple(dict.fromkeys(item for literal in literals for item in self.resolve_label(literal)))
        return In(self.bind_node(label_side), Items(items, span=literal_side.span), span=test.span)

    def resolve_label(self, literal: Node) -> list[Node]:
        """Return the corpus's labels that a literal in a rule stands for. BOS and EOS stand for themselves."""
        if not isinstance(literal, Text):
            return [literal]
        name = literal.value
        alias = _label_alias(self.file, name)
        role_labels = self.roles.get(name, self.roles.get(alias or name))
        if labels := self.labels_called(name, alias) or role_labels:
            return [Text(label, span=literal.span) for label in labels]
        cause = f"the corpus has no label '{name}'"
        if alias:
            cause += f", nor '{alias}', which 'labels:' gives for it"
        error_type = ExpressionError if role_labels is None else _UnavailableError
        raise error_type(literal.span, cause, _unknown_label_hint(name, list(self.labels)))

    def labels_called(self, name: str, alias: str | None) -> list[str]:
        """Return the corpus's labels that have this name or, failing that, that `labels:` pairs with it."""
        aliases = [alias] if alias else []
        # `labels:` pairs two names, and is understood whichever of them the corpus uses.
        reverse_aliases = [key for key, label in self.file.labels.items() if same_label(label, name)]
        for candidates in [name], aliases, reverse_aliases:
            matches = (_find_label(candidate, self.labels) for candidate in candidates)
            if labels := [label for label in matches if label is not None]:
                return labels
        return []

    def check_field(self, node: Field) -> None:
        name = node.name
        if name == self.target:
            raise _reads_target_error(node, name)
        if name == "text" or name in self.fields:
            return
        if name in self.computed_values or name in self.token_columns or name in self.file.columns:
            raise _UnavailableError(node.span, f"'{name}' needs a position", f"Write {name}[i].")
        hint = did_you_mean(name, [*self.fields, "text", "words", *self.file.lexicons])
        hint += f" Its columns are: {join_names(list(self.fields))}. To mean the word itself, write {quote(name)}."
        raise _UnavailableError(node.span, f"the corpus has no column '{name}'", hint)

    def resolve_token_value(self, node: Token | Slice | Ngrams) -> str:
        """Return the name under which this corpus offers the token value that a node reads."""
        name = node.name
        if name == "char" and self.task == "tag" and tree.uses_i(node):
            hint = "Use prefix(word[i], 1) and suffix(word[i], 1). Where each token is a character, use word[i]."
            raise ExpressionError(node.span, "in tagging, i is a token and cannot index 'char'", hint)
        if name in ("word", "char"):
            return name
        aliases = _column_aliases(name, self.column_order)
        if "word" in aliases:
            return "raw"
        from_tagger = name == "pos" and self.file.settings.pos is not None
        if self.task == "tag" and self.target in aliases:
            # `pos` is another name for a target such as `upos`, but a tagger's output does not give the answer away.
            if from_tagger and name not in self.token_columns and name != self.target:
                return name
            raise _reads_target_error(node, name)
        return name if from_tagger else self.find_token_column(node, aliases)

    def find_token_column(self, node: Token | Slice | Ngrams, aliases: list[str]) -> str:
        """Return the first alias that is a column of the corpus or, failing that, the name of a computed value."""
        for alias in aliases:
            if alias in self.token_columns:
                return alias
        name = node.name
        if name == "pos":
            hint = "In the template file, add 'pos: jieba' for Chinese, or 'pos: path/to/tagger.maxent'."
            raise _UnavailableError(node.span, "the corpus has no part-of-speech column", hint)
        if name not in self.computed_values:
            present = list(self.token_columns)
            hint = f"{did_you_mean(name, present)} Its token columns are: {join_names(present)}."
            raise _UnavailableError(node.span, f"the corpus has no token column '{name}'", hint)
        return name


def _with_children(node: Node, children: tuple[Node, ...]) -> Node:
    """Return a copy of a node with other children, which are in the order of `tree.children`."""
    match node:
        case tree.And() | tree.Or():
            return replace(node, parts=children)
        case tree.Call():
            return replace(node, arguments=children)
        case tree.Not():
            return replace(node, part=children[0])
        case Compare():
            return replace(node, left=children[0], right=children[1])
    return In(*children, span=node.span)


def _label_literals(node: Node) -> tuple[Node, ...]:
    """Return the literals in `y == a` or `y in [a, b]`, and nothing for any other node."""
    match node:
        case Compare("==", Label(), Text() | Edge() as literal):
            return (literal,)
        case In(Label(), Items(literals)):
            return literals
    return ()


def _find_label(name: str, labels: Collection[str]) -> str | None:
    """Return the label that is this name, even if it is written another way. An exact match comes first."""
    if name in labels:
        return name
    return next((label for label in labels if same_label(name, label)), None)


def _label_alias(file: TemplateFile, name: str) -> str | None:
    """Return the label that the file's `labels:` gives for a name, if it gives one."""
    key = _find_label(name, file.labels)
    return None if key is None else file.labels[key]


def _unknown_label_hint(name: str, labels: list[str]) -> str:
    hint = f"{did_you_mean(name, labels)} Its labels are: {join_names(labels)}."
    if labels:
        key, example = (text if text.lstrip("+-").isalnum() else yaml_quote(text) for text in (name, labels[0]))
        hint += f" If '{name}' stands for one of them, add a line such as\n    labels: {{{key}: {example}}}"
    return hint


def _refuse_attempt_to_merge_labels(file: TemplateFile, labels: Sequence[str]) -> None:
    """Refuse `labels: {1: bad, 2: bad}` if no rule uses `bad`.

    It reads as if it merged two labels, but it only gives rules a name for both.
    """
    n_labels_by_name = Counter(name for key, name in file.labels.items() if key in labels and name not in labels)
    for name, n_labels in n_labels_by_name.items():
        if n_labels > 1 and name not in named_labels(file):
            raise TemplateError(
                f"'labels:' gives several of the corpus's labels the name '{name}', which no rule uses. "
                "It names labels for rules, and does not merge them: to do that, use --relabel."
            )


def _implied_column_order(token_columns: Collection[str], target: str | None) -> Sequence[str]:
    """Return the order of a tagging corpus's columns, as far as their names alone tell it."""
    names = {*token_columns, target} - {None}
    if "upos" in names:
        return CONLLU_COLUMNS
    return _THREE_COLUMNS if names == set(_THREE_COLUMNS) else ("word",)


def _column_aliases(name: str, column_order: Sequence[str]) -> list[str]:
    """Return `name`, followed by the other names of the same column.

    Columns count from 0, as in CRF++. So in CoNLL-U, `col3` is also `upos` and `pos`.
    """
    for number, column in enumerate(column_order):
        names = [column, f"col{number}"]
        synonym = _COLUMN_SYNONYMS.get(column)
        if synonym and synonym not in column_order:
            names.append(synonym)
        if name in names:
            return list(dict.fromkeys([name, *names]))
    return [name]


def _reads_target_error(node: Node, name: str) -> _UnavailableError:
    hint = "A feature sees it only as y or, in tagging, as the earlier tags y[i-1] and y[i-2]."
    return _UnavailableError(node.span, f"'{name}' is the column being predicted", hint)
