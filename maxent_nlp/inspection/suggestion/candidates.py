"""Candidate conditions, and the rows on which each holds. They are counted a whole pattern at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from maxent_nlp.codegen.expressions import Expressions
from maxent_nlp.codegen.operands import Operands
from maxent_nlp.codegen.registers import Columns
from maxent_nlp.engine import space
from maxent_nlp.features.extractor import BIAS
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.matching.probing import probe
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.templates import tree
from maxent_nlp.templates.render import quote, to_source
from maxent_nlp.templates.schema import OPINIONS
from maxent_nlp.templates.tree import Node, Position
from maxent_nlp.text.scopes import ROLES
from maxent_nlp.text.tokens import Tokens

LEAST_SUPPORT = 5
STRUCTURAL_LEXICONS = ("negators", "intensifiers", "contrast_words", "stop_words")
# These steer `negated` and `valence`, or belong to one rule of a preset. They make no rules of their own.
_AUXILIARY_LEXICONS = {"strong_words", "weak_words", "wishes", "concessions", *ROLES} - {
    *STRUCTURAL_LEXICONS,
    *OPINIONS,
}
_SCOPES = "negated", "after_contrast"
_MOST_LEXICONS = 12
_MOST_COLUMNS = 4
_WINDOW = (1, 2, 3)


@dataclass(frozen=True, eq=False)
class View:
    """One way to sort tokens into kinds: by their word, by a suffix, by being in a lexicon."""

    form: str  # a test, with a place for the position and one for the value
    kinds: Ints  # for each token; -1 for none
    values: list[str]  # for each kind

    def test(self, kind: int, at: str) -> str:
        return self.form.format(at=at, value=quote(self.values[kind]))


class Term(NamedTuple):
    view: View
    shifts: tuple[int, ...] = (0,)  # it must hold at one of these distances from i

    def source(self, kind: int) -> str:
        first, last = (f"i{shift:+}" if shift else "i" for shift in (self.shifts[0], self.shifts[-1] + 1))
        return (
            self.view.test(kind, first) if len(self.shifts) == 1 else f"any({self.view.test(kind, f'{first}:{last}')})"
        )


@dataclass(frozen=True)
class Pattern:
    """The conditions of one shape. Condition `members[n]` holds on `rows[n]`; the pairs are distinct and sorted."""

    terms: tuple[Term, ...]
    keys: Ints  # for each condition, its terms' kinds as the digits of one number
    members: Ints
    rows: Ints

    def rows_of(self, member: int) -> Ints:
        return self.rows[slice(*self.members.searchsorted([member, member + 1]))]

    def source(self, member: int) -> str:
        kinds = np.unravel_index(self.keys[member], [len(term.view.values) for term in self.terms])
        return " and ".join(term.source(int(kind)) for term, kind in zip(self.terms, kinds, strict=True))


class Candidates:
    """Token values and lexicon matches come from the model's own engine, so a rule fires where it was counted."""

    def __init__(self, spec: FeatureSpec, tokens: Tokens) -> None:
        config = self.config = spec.config
        self._tokens = tokens
        # Operands must know all their literals before they read a token, so the spec's own cannot serve.
        self._operands = operands = Operands(config.file, spec.tokenize, config.token_columns, config.annotator)
        lexicons = [name for name in config.file.lexicons if name not in _AUXILIARY_LEXICONS]
        tests = [*map(_here, _SCOPES), *(tree.In(_here("word"), tree.Lexicon(name)) for name in lexicons)]
        expressions = Expressions(Columns(operands), {}, BIAS, repeats=True)
        truths = (values != 0 for values, _ in probe(expressions, tests, space.WORDS, tokens))
        starts, lengths, positions = tokens.words.starts, tokens.words.lengths(), np.arange(tokens.words.size)
        self._before, self._after = positions - starts[:-1].repeat(lengths), starts[1:].repeat(lengths) - positions - 1
        self._rows = positions if spec.config.tagging else np.arange(len(tokens)).repeat(lengths)
        self.row_lengths = np.ones_like(positions) if spec.config.tagging else lengths
        self.words = self._values(_here("word"))
        self.scopes = {name: self._where(f"{name}[{{at}}]", next(truths)) for name in _SCOPES}
        self.lexicons = self._lexicons(zip(lexicons, truths, strict=True))
        self.affirmed = self._where("not negated[{at}]", self.scopes["negated"].kinds < 0)

    def patterns(self) -> Iterator[Pattern]:
        """The plainer shapes come first."""
        for terms in self._tagging_shapes() if self.config.tagging else self._classification_shapes():
            if len((pattern := self.count(*terms)).keys):
                yield pattern

    def count(self, first: Term, *others: Term) -> Pattern:
        """`first` is at a single distance from i."""
        at = np.flatnonzero(first.view.kinds >= 0)
        keys = first.view.kinds[at].astype(np.int64)
        inside = self._reaches(at, -first.shifts[0])
        at, keys = at[inside] - first.shifts[0], keys[inside]
        for view, shifts in others:
            parts = []
            for shift in shifts:
                kinds = view.kinds.take(at + shift, mode="clip")
                holds = np.flatnonzero((kinds >= 0) & self._reaches(at, shift))
                parts.append((at[holds], keys[holds] * len(view.values) + kinds[holds]))
            at, keys = map(np.concatenate, zip(*parts, strict=True))
        n_rows = len(self.row_lengths)
        pairs = np.sort(keys * n_rows + self._rows[at])
        keys, rows = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], n_rows)
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        sizes = np.diff(firsts, append=len(keys))
        common = sizes >= LEAST_SUPPORT
        members = np.arange(np.count_nonzero(common)).repeat(sizes[common])
        return Pattern((first, *others), keys[firsts[common]], members, rows[common.repeat(sizes)])

    def _classification_shapes(self) -> Iterator[tuple[Term, ...]]:
        views = [*self.lexicons.values(), self.words]
        yield from ((Term(view),) for view in views)
        yield from ((Term(a), Term(b, (1,))) for a, b in product(views, views))
        for view in views:
            yield from ((Term(view), Term(scope)) for scope in self.scopes.values())
            if view is not self.words:
                yield Term(view), Term(self.affirmed)
                yield Term(view), Term(self.affirmed), Term(self.scopes["after_contrast"])
        for a, b in product(views, views):
            yield Term(a), Term(b, (2,))
            if not (a is b is self.words):
                yield Term(a), Term(b, _WINDOW)

    def _tagging_shapes(self) -> Iterator[tuple[Term, ...]]:
        # Only columns that the templates read: another may be an answer that new text will not come with.
        read = {n.name for t in self.config.file.templates for n in t.nodes() if isinstance(n, tree.Token)}
        columns = [name for name in self.config.token_columns if name in read - {"word"}][:_MOST_COLUMNS]
        views = [*self.lexicons.values(), *(self._values(_here(name)) for name in ("shape", *columns)), self.words]
        cuts = ("suffix", 1), ("suffix", 2), ("suffix", 3), ("prefix", 1)
        affixes = [self._values(tree.Call(end, (_here("word"), tree.Number(n)))) for end, n in cuts]
        yield from ((Term(view, (shift,)),) for shift in (0, -1, 1, -2, 2) for view in views)
        yield from ((Term(affix),) for affix in affixes)
        yield from ((Term(a), Term(b, (shift,))) for a in views + affixes for b in views for shift in (-1, 1))

    def _reaches(self, at: Ints, shift: int) -> Bools:
        return (self._after if shift > 0 else self._before)[at] >= abs(shift)

    def _values(self, node: Node) -> View:
        operand = self._operands.of(node)
        table, ids = operand.stream(self._tokens).distinct()
        by_id = table.array(operand.derived)[: ids.max() + 1].tolist()
        values = sorted(value for value in set(by_id) if type(value) is str and value.isprintable() and value.strip())
        numbers = {value: number for number, value in enumerate(values)}
        kinds = np.array([numbers.get(value, -1) for value in by_id])[ids[:-2]]
        common = np.append(np.bincount(kinds + 1, minlength=len(values) + 1)[1:] >= LEAST_SUPPORT, False)
        kinds = np.where(common, np.cumsum(common) - 1, -1).astype(np.int32)[kinds]
        form = to_source(node).replace("[i]", "[{at}]") + " == {value}"
        return View(form, kinds, [values[number] for number in np.flatnonzero(common).tolist()])

    def _lexicons(self, matches: Iterator[tuple[str, Bools]]) -> dict[str, View]:
        """The commonest ones."""
        views = {}
        for name, found in matches:
            if np.count_nonzero(found) >= LEAST_SUPPORT:
                views[name] = self._where(f"word[{{at}}] in {name}", found)
            if len(views) > _MOST_LEXICONS:
                del views[min(views, key=lambda name: int(views[name].kinds.sum()))]
        if not self.config.tagging:  # "any function word" says no more than that the text goes on
            views.pop("stop_words", None)
        return views

    @staticmethod
    def _where(form: str, holds: Bools) -> View:
        return View(form, holds.astype(np.int8) - 1, [""])


def _here(name: str) -> tree.Token:
    return tree.Token(name, Position(True, 0))
