"""Checks a template file against a corpus, and rewrites its labels as the corpus spells them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Literal

from maxent_nlp.corpus.labels import same_label
from maxent_nlp.errors import TemplateError, did_you_mean
from maxent_nlp.templates import tree
from maxent_nlp.templates.columns import column_aliases, implied_order
from maxent_nlp.templates.messages import ExpressionError, listing, raise_together
from maxent_nlp.templates.render import quote, yaml_quote
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.templates.tree import Compare, Edge, Field, In, Items, Label, Ngrams, Node, Slice, Text, Token
from maxent_nlp.text.values import token_value_kinds


class _Unavailable(ExpressionError):
    """A column or role that this corpus does not offer. A preset does without the feature."""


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
    """Every test of a label against literals becomes In(Label, Items), holding the corpus's own labels.

    `roles` are further names, each for several labels. A column that the corpus has only under another of its
    names is renamed; `file_columns`, all the file's columns in order, says what `col1` and the like stand for.
    """
    order = file_columns or file.columns or implied_order({*token_columns, target} - {None})
    binder = _Binder(file, labels, task, fields, token_columns, order, target, roles, token_value_kinds())
    templates, faults = [], []
    for template in file.templates:
        try:
            templates.append(binder.template(template))
        except ExpressionError as error:
            if not (template.built_in and isinstance(error, _Unavailable)):
                faults.append(error.located(template))
    raise_together(faults)
    _refuse_idle_merging(file, labels)
    return replace(file, templates=tuple(templates))


def _refuse_idle_merging(file: TemplateFile, labels: Sequence[str]) -> None:
    """`labels: {1: bad, 2: bad}` reads as if it joined two labels. It only gives rules a name for both."""
    merged = Counter(name for key, name in file.labels.items() if key in labels and name not in labels)
    for name in (name for name, count in merged.items() if count > 1):
        if name not in named_labels(file):
            raise TemplateError(
                f"'labels:' gives several of the corpus's labels the name '{name}', which no rule uses. "
                "It names labels for rules, and does not merge them: to do that, use --relabel."
            )


def named_labels(file: TemplateFile) -> list[str]:
    """The labels that the rules name, after `labels:`, in order of first mention."""
    found: list[str] = []
    for template in file.templates:
        for node in template.nodes():
            for literal in _label_literals(node):
                if isinstance(literal, Text):
                    label = _alias(file, literal.value) or literal.value
                    if not any(same_label(label, known) for known in found):
                        found.append(label)
    return found


def _label_literals(node: Node) -> tuple[Node, ...]:
    match node:
        case Compare("==", Label(), Text() | Edge() as literal):
            return (literal,)
        case In(Label(), Items(literals)):
            return literals
    return ()


def _spelling(name: str, known: Collection[str]) -> str | None:
    return name if name in known else next((other for other in known if same_label(name, other)), None)


def _alias(file: TemplateFile, name: str) -> str | None:
    key = _spelling(name, file.labels)
    return None if key is None else file.labels[key]


@dataclass(frozen=True)
class _Binder:
    file: TemplateFile
    labels: Sequence[str]
    task: str
    fields: Collection[str]
    token_columns: Collection[str]
    column_order: Sequence[str]
    target: str | None
    roles: Mapping[str, Sequence[str]]
    computed: Collection[str]

    def template(self, template: Template) -> Template:
        values = tuple(map(self.node, template.values))
        return replace(template, values=values, condition=template.condition and self.node(template.condition))

    def node(self, node: Node) -> Node:
        if literals := _label_literals(node):
            label, written = tree.children(node)
            items = tuple(dict.fromkeys(item for literal in literals for item in self.corpus_labels(literal)))
            return In(self.node(label), Items(items, span=written.span), span=node.span)
        match node:
            case Label(back) if back and self.task != "tag":
                hint = "In classification each text has the one label y."
                raise ExpressionError(node.span, "earlier tags exist only in tagging", hint)
            case Field():
                self.check_field(node)
            case Token() | Slice() | Ngrams():
                return node if (name := self.token_name(node)) == node.name else replace(node, name=name)
        if not (old := tree.children(node)) or (new := tuple(map(self.node, old))) == old:
            return node
        match node:
            case tree.And() | tree.Or():
                return replace(node, parts=new)
            case tree.Call():
                return replace(node, arguments=new)
            case tree.Not():
                return replace(node, part=new[0])
            case Compare():
                return replace(node, left=new[0], right=new[1])
        return In(*new, span=node.span)

    def corpus_labels(self, literal: Node) -> list[Node]:
        if not isinstance(literal, Text):
            return [literal]
        name, alias = literal.value, _alias(self.file, literal.value)
        # `labels:` pairs two names, and is understood whichever of them the corpus uses.
        partners = [key for key, label in self.file.labels.items() if same_label(label, name)]
        for candidates in [name], [alias] if alias else [], partners:
            if found := [label for one in candidates if (label := _spelling(one, self.labels)) is not None]:
                return [Text(label, span=literal.span) for label in found]
        role = self.roles.get(name, self.roles.get(alias or name))
        if role:
            return [Text(label, span=literal.span) for label in role]
        labels = list(self.labels)
        hint = f"{did_you_mean(name, labels)} Its labels are: {listing(labels)}."
        if labels:
            key, example = (text if text.lstrip("+-").isalnum() else yaml_quote(text) for text in (name, labels[0]))
            hint += f" If '{name}' stands for one of them, add a line such as\n    labels: {{{key}: {example}}}"
        cause = f"the corpus has no label '{name}'" + (
            f", nor '{alias}', which 'labels:' gives for it" if alias else ""
        )
        raise (ExpressionError if role is None else _Unavailable)(literal.span, cause, hint)

    def check_field(self, node: Field) -> None:
        name = node.name
        if name == self.target:
            raise _reads_target(node, name)
        if name == "text" or name in self.fields:
            return
        if name in self.computed or name in self.token_columns or name in self.file.columns:
            raise _Unavailable(node.span, f"'{name}' needs a position", f"Write {name}[i].")
        hint = did_you_mean(name, [*self.fields, "text", "words", *self.file.lexicons])
        hint += f" Its columns are: {listing(list(self.fields))}. To mean the word itself, write {quote(name)}."
        raise _Unavailable(node.span, f"the corpus has no column '{name}'", hint)

    def token_name(self, node: Token | Slice | Ngrams) -> str:
        name = node.name
        if name == "char" and self.task == "tag" and tree.uses_i(node):
            hint = "Use prefix(word[i], 1) and suffix(word[i], 1). Where each token is a character, use word[i]."
            raise ExpressionError(node.span, "in tagging, i is a token and cannot index 'char'", hint)
        if name in ("word", "char"):
            return name
        aliases = column_aliases(name, self.column_order)
        if "word" in aliases:
            return "raw"
        from_tagger = name == "pos" and self.file.settings.pos is not None
        if self.task == "tag" and self.target in aliases:
            if from_tagger and name not in self.token_columns and name != self.target:
                return name
            raise _reads_target(node, name)
        if from_tagger:
            return name
        if column := next((alias for alias in aliases if alias in self.token_columns), None):
            return column
        if name == "pos":
            hint = "In the template file, add 'pos: jieba' for Chinese, or 'pos: path/to/tagger.maxent'."
            raise _Unavailable(node.span, "the corpus has no part-of-speech column", hint)
        if name not in self.computed:
            present = list(self.token_columns)
            hint = f"{did_you_mean(name, present)} Its token columns are: {listing(present)}."
            raise _Unavailable(node.span, f"the corpus has no token column '{name}'", hint)
        return name


def _reads_target(node: Node, name: str) -> _Unavailable:
    hint = "A feature sees it only as y or, in tagging, as the earlier tags y[i-1] and y[i-2]."
    return _Unavailable(node.span, f"'{name}' is the column being predicted", hint)
