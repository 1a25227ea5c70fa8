"""Candidate conditions, and the rows on which each holds.

A pattern is a condition with its values left open, such as `word[i] == ? and word[i+1] == ?`. All the conditions of a
pattern are counted at once. A row is a text or, in tagging, a token.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from maxent_nlp.codegen.expressions import ExpressionCompiler
from maxent_nlp.codegen.operands import Operands
from maxent_nlp.codegen.registers import Registers
from maxent_nlp.engine import space
from maxent_nlp.features.extractor import BIAS
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.matching.probing import probe
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.templates import tree
from maxent_nlp.templates.render import quote, to_source
from maxent_nlp.templates.schema import OPINION_LEXICONS
from maxent_nlp.templates.tree import Node, Position
from maxent_nlp.text.scopes import ROLES
from maxent_nlp.text.tokens import Tokens

_MIN_SUPPORT = 5  # anything rarer makes no candidate
STRUCTURAL_LEXICONS = ("negators", "intensifiers", "contrast_words", "stop_words")
# These steer `negated` and `valence`, or belong to one rule of a preset. They make no rules of their own.
_AUXILIARY_LEXICONS = {"strong_words", "weak_words", "wishes", "concessions", *ROLES} - {
    *STRUCTURAL_LEXICONS,
    *OPINION_LEXICONS,
}
_SCOPES = "negated", "after_contrast"
_MAX_LEXICONS = 12
_MAX_COLUMNS = 4
_WINDOW = (1, 2, 3)  # the distances from i that `any(…)` looks at
_AFFIXES = ("suffix", 1), ("suffix", 2), ("suffix", 3), ("prefix", 1)


@dataclass(frozen=True, eq=False)
class TokenProperty:
    """Something to test a token by: its word, a suffix, or being in a lexicon.

    A property that is only true or false has one value, which the tokens have for which it is true.
    """

    test_format: str  # a test in the template language, with the fields {position} and {value}
    value_ids: Ints  # for each token, an index into `values`; -1 for none
    values: list[str]

    def test(self, value_id: int, position: str) -> str:
        """Return the source of a test for this value, at a position such as "i+1"."""
        return self.test_format.format(position=position, value=quote(self.values[value_id]))


class Term(NamedTuple):
    """One test of a pattern, with its value left open."""

    token_property: TokenProperty
    shifts: tuple[int, ...] = (0,)  # it must hold at one of these distances from i, which are consecutive

    def source(self, value_id: int) -> str:
        """Return the test for this value, in the template language."""
        start = _position_source(self.shifts[0])
        if len(self.shifts) == 1:
            return self.token_property.test(value_id, start)
        stop = _position_source(self.shifts[-1] + 1)
        return f"any({self.token_property.test(value_id, f'{start}:{stop}')})"


@dataclass(frozen=True)
class Pattern:
    """The conditions that differ only in their terms' values, and the rows on which they hold.

    Condition number `conditions[n]` holds on row `rows[n]`. These pairs are distinct and sorted.
    """

    terms: tuple[Term, ...]
    keys: Ints  # for each condition, its terms' value ids as the digits of one number
    conditions: Ints
    rows: Ints

    def rows_of(self, condition: int) -> Ints:
        """Return the rows on which a condition holds."""
        start, stop = self.conditions.searchsorted([condition, condition + 1])
        return self.rows[start:stop]

    def source(self, condition: int) -> str:
        """Return a condition in the template language."""
        value_ids = np.unravel_index(self.keys[condition], [len(term.token_property.values) for term in self.terms])
        return " and ".join(term.source(int(value_id)) for term, value_id in zip(self.terms, value_ids, strict=True))


class PatternCounter:
    """A counter of patterns in one corpus. It holds the token properties from which patterns are built.

    Token values and lexicon matches come from the model's own engine, so a rule fires where it was counted.
    """

    def __init__(self, spec: FeatureSpec, tokens: Tokens) -> None:
        config = self.config = spec.config
        self._tokens = tokens
        starts, lengths = tokens.words.starts, tokens.words.lengths()
        positions = np.arange(tokens.words.size)
        # For each token, how many others of its text come before it and after it.
        self._n_before = positions - starts[:-1].repeat(lengths)
        self._n_after = starts[1:].repeat(lengths) - positions - 1
        self._token_rows = positions if config.tagging else np.arange(len(tokens)).repeat(lengths)
        self.row_lengths = np.ones_like(positions) if config.tagging else lengths

        # Operands must know all their literals before they read a token, so the spec's own cannot serve.
        self._operands = Operands(config.file, spec.tokenize, config.token_columns, config.annotator)
        lexicons = [name for name in config.file.lexicons if name not in _AUXILIARY_LEXICONS]
        tests: list[Node] = [_token_at_i(name) for name in _SCOPES]
        tests += [tree.In(_token_at_i("word"), tree.Lexicon(name)) for name in lexicons]
        expressions = ExpressionCompiler(Registers(self._operands), {}, BIAS, repeats=True)
        # Each test in turn, for every token. They are run one at a time, since there may be many lexicons.
        truths = (values != 0 for values, _ in probe(expressions, tests, space.WORDS, tokens))
        self.words = self._string_property(_token_at_i("word"))
        self.scopes = {name: _truth_property(name + "[{position}]", next(truths)) for name in _SCOPES}
        self.lexicons = self._commonest_lexicons(zip(lexicons, truths, strict=True))
        self.not_negated = _truth_property("not negated[{position}]", self.scopes["negated"].value_ids < 0)

    def patterns(self) -> Iterator[Pattern]:
        """Yield each pattern that has a condition with enough support. The plainer patterns come first."""
        all_terms = self._tagging_terms() if self.config.tagging else self._classification_terms()
        for terms in all_terms:
            pattern = self.count(*terms)
            if len(pattern.keys):
                yield pattern

    def count(self, first: Term, *others: Term) -> Pattern:
        """Return the pattern of these terms, without its rare conditions. `first` must have a single shift."""
        positions, keys = self._occurrences(first, others)
        n_rows = len(self.row_lengths)
        pairs = np.sort(keys * n_rows + self._token_rows[positions])  # each (key, row) as one number
        distinct_pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        keys, rows = np.divmod(distinct_pairs, n_rows)
        key_starts = np.flatnonzero(np.diff(keys, prepend=-1))
        support = np.diff(key_starts, append=len(keys))
        is_common = support >= _MIN_SUPPORT
        return Pattern(
            terms=(first, *others),
            keys=keys[key_starts[is_common]],
            conditions=np.arange(np.count_nonzero(is_common)).repeat(support[is_common]),
            rows=rows[is_common.repeat(support)],
        )

    def _occurrences(self, first: Term, others: tuple[Term, ...]) -> tuple[Ints, Ints]:
        """Return each position i at which every term has a value, and the key of those values.

        A term with several shifts can have several values, so a position may come more than once.
        """
        (first_shift,) = first.shifts
        tested = np.flatnonzero(first.token_property.value_ids >= 0)
        tested = tested[self._is_inside_text(tested, -first_shift)]
        keys = first.token_property.value_ids[tested].astype(np.int64)
        positions = tested - first_shift
        for token_property, shifts in others:
            position_parts, key_parts = [], []
            for shift in shifts:
                value_ids = token_property.value_ids.take(positions + shift, mode="clip")
                holds = np.flatnonzero((value_ids >= 0) & self._is_inside_text(positions, shift))
                position_parts.append(positions[holds])
                key_parts.append(keys[holds] * len(token_property.values) + value_ids[holds])
            positions = np.concatenate(position_parts)
            keys = np.concatenate(key_parts)
        return positions, keys

    def _is_inside_text(self, positions: Ints, shift: int) -> Bools:
        """Tell, for each position, whether the token `shift` places from it is in the same text."""
        room = self._n_after if shift > 0 else self._n_before
        return room[positions] >= abs(shift)

    def _classification_terms(self) -> Iterator[tuple[Term, ...]]:
        """Yield the terms of each pattern to try: single tokens, neighbours, tokens in a scope, pairs with gaps."""
        properties = [*self.lexicons.values(), self.words]
        for first in properties:
            yield (Term(first),)
        for first, second in product(properties, properties):
            yield Term(first), Term(second, (1,))
        for first in properties:
            for scope in self.scopes.values():
                yield Term(first), Term(scope)
            if first is not self.words:
                yield Term(first), Term(self.not_negated)
                yield Term(first), Term(self.not_negated), Term(self.scopes["after_contrast"])
        for first, second in product(properties, properties):
            yield Term(first), Term(second, (2,))
            if not (first is self.words and second is self.words):
                yield Term(first), Term(second, _WINDOW)

    def _tagging_terms(self) -> Iterator[tuple[Term, ...]]:
        """Yield the terms of each pattern to try: single tokens near i, affixes, then pairs of neighbours."""
        columns = [self._string_property(_token_at_i(name)) for name in ("shape", *self._columns_in_use())]
        properties = [*self.lexicons.values(), *columns, self.words]
        affixes = [
            self._string_property(tree.Call(function, (_token_at_i("word"), tree.Number(length))))
            for function, length in _AFFIXES
        ]
        for shift, first in product((0, -1, 1, -2, 2), properties):
            yield (Term(first, (shift,)),)
        for affix in affixes:
            yield (Term(affix),)
        for first, second, shift in product(properties + affixes, properties, (-1, 1)):
            yield Term(first), Term(second, (shift,))

    def _columns_in_use(self) -> list[str]:
        """Return the corpus's columns that the templates read. Another may be an answer, which new text will lack."""
        nodes = (node for template in self.config.file.templates for node in template.nodes())
        names_read = {node.name for node in nodes if isinstance(node, tree.Token)} - {"word"}
        return [name for name in self.config.token_columns if name in names_read][:_MAX_COLUMNS]

    def _string_property(self, node: Node) -> TokenProperty:
        """Return the property of an expression such as `word[i]`. Values that are rare or unprintable count as none."""
        operand = self._operands.of(node)
        table, string_ids = operand.stream(self._tokens).distinct()
        value_by_string = table.array(operand.function)[: string_ids.max() + 1].tolist()
        values = sorted(value for value in set(value_by_string) if _is_writable(value))
        id_by_value = {value: value_id for value_id, value in enumerate(values)}
        id_by_string = np.array([id_by_value.get(value, -1) for value in value_by_string])
        value_ids = id_by_string[string_ids[:-2]]  # the last two stand for the edges of a text

        counts = np.bincount(value_ids + 1, minlength=len(values) + 1)[1:]
        is_common = np.append(counts >= _MIN_SUPPORT, False)  # the id -1 reads the added entry
        new_ids = np.where(is_common, np.cumsum(is_common) - 1, -1).astype(np.int32)
        return TokenProperty(
            test_format=to_source(node).replace("[i]", "[{position}]") + " == {value}",
            value_ids=new_ids[value_ids],
            values=[values[value_id] for value_id in np.flatnonzero(is_common).tolist()],
        )

    def _commonest_lexicons(self, matches: Iterator[tuple[str, Bools]]) -> dict[str, TokenProperty]:
        """Return the properties of the lexicons that match most tokens, given which tokens each one matches."""
        properties = {}
        for name, is_entry in matches:
            if np.count_nonzero(is_entry) >= _MIN_SUPPORT:
                properties[name] = _truth_property("word[{position}] in " + name, is_entry)
            if len(properties) > _MAX_LEXICONS:
                rarest = min(properties, key=lambda name: int(properties[name].value_ids.sum()))
                del properties[rarest]
        if not self.config.tagging:  # "any function word" says no more than that the text goes on
            properties.pop("stop_words", None)
        return properties


def _truth_property(test_format: str, holds: Bools) -> TokenProperty:
    return TokenProperty(test_format, value_ids=holds.astype(np.int8) - 1, values=[""])


def _is_writable(value: object) -> bool:
    """Tell whether a token's value can be a literal in a rule that a person will read."""
    return type(value) is str and value.isprintable() and bool(value.strip())


def _token_at_i(name: str) -> tree.Token:
    return tree.Token(name, Position(True, 0))


def _position_source(shift: int) -> str:
    return f"i{shift:+}" if shift else "i"
