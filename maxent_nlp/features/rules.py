"""Rules and real-valued features: one column each."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.features.anchors import Anchor, count_rows
from maxent_nlp.features.entries import Entries
from maxent_nlp.features.expressions import Expressions
from maxent_nlp.features.families import Family
from maxent_nlp.features.faults import blamed_on
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.runtime.trie import Trie
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.tokens import Tokens

_MODES = {"binary": 0, "count": 1, "real": 1, "log": 2}
_FEWEST_IN_A_GROUP = 4
_RULES_AT_ONCE = 16
_MOST_LITERAL_COMBINATIONS = 64
_NO_TRUTHS = np.zeros(0, np.bool_)


class Rule(NamedTuple):
    template: Template
    condition: tree.Node | None  # names no label; None always holds


Hits = tuple[Ints, Floats]  # row * number of rules + rule, and an amount; a key may repeat


class Rules:
    """Rules that differ only in their literals are looked up together, as a family is, so a thousand cost little."""

    def __init__(self, expressions: Expressions, rules: Sequence[Rule], tagging: bool) -> None:
        self._expressions, self._rules, self._tagging = expressions, rules, tagging
        self._modes = np.array([_MODES[rule.template.value] for rule in rules], np.uint8)
        self._dtype = np.float64 if any(rule.template.value == "real" for rule in rules) else np.float32
        # From the whole template: settling the label may have taken the only i out of the condition.
        self._anchors = [Anchor.of([*template.values, template.condition], tagging) for template, _ in rules]
        groups = defaultdict(list)
        for number, rule in enumerate(rules):
            tokens, choices, rest = self._literal_tests(rule)
            groups[tokens, rest, self._anchors[number]].append((number, choices))
        self._finders: list[Callable[[Tokens], Hits]] = []
        singles = defaultdict(list)
        constant = [n for n in range(len(rules)) if self._is_constant(n)]
        for (tokens, rest, anchor), members in groups.items():
            if tokens and len(members) >= _FEWEST_IN_A_GROUP:
                self._finders.append(blamed_on(rules[members[0][0]].template, self._group(tokens, rest, members)))
                continue
            for number, _ in members:
                if (template := rules[number].template).value == "real":
                    self._finders.append(blamed_on(template, self._real(number)))
                elif not self._is_constant(number):
                    singles[anchor].append(number)
        for anchor, numbers in singles.items():
            for first in range(0, len(numbers), _RULES_AT_ONCE):
                self._finders.append(self._several(anchor, numbers[first : first + _RULES_AT_ONCE], constant))
                constant = []
        if constant:
            self._finders.append(self._several(self._anchors[constant[0]], [], constant))

    def find(self, tokens: Tokens) -> Entries:
        """Each row's rules, by their numbers."""
        starts = np.zeros(count_rows(tokens, self._tagging) + 1, np.int64)
        if not self._finders:
            return Entries(starts, np.zeros(0, np.int32), np.zeros(0, np.float32))
        hits = [find(tokens) for find in self._finders]
        keys, amounts = map(np.concatenate, zip(*hits, strict=True)) if hits[1:] else hits[0]
        ids, values = np.empty(len(keys), np.int32), np.empty(len(keys), self._dtype)
        size = _total(keys.argsort(kind="stable"), keys, amounts, self._modes, starts, ids, values, work=8 * len(keys))
        return Entries(starts, ids[:size], values[:size])

    def _is_constant(self, number: int) -> bool:
        """Whether the rule is 1 in every row, as the bias is."""
        template, condition = self._rules[number]
        return condition is None and template.value != "real" and (self._tagging or not self._anchors[number].stream)

    def _holds(self, number: int) -> Callable[[Tokens], Bools]:
        return self._expressions.everywhere(self._rules[number].condition or tree.Truth(True), self._anchors[number])

    def _several(self, anchor: Anchor, numbers: list[int], constant: list[int]) -> Callable[[Tokens], Hits]:
        conditions = [blamed_on(self._rules[number].template, self._holds(number)) for number in numbers]
        rules, n_rules = np.array(numbers + constant), len(self._rules)

        def find(tokens: Tokens) -> Hits:
            row_starts = anchor.row_starts(tokens)
            truths = np.concatenate([_NO_TRUTHS, *[holds(tokens) for holds in conditions]])
            keys, counts = np.empty(len(row_starts) * len(rules), np.int64), np.empty(len(row_starts) * len(rules))
            size = _count(truths, row_starts, rules, len(numbers), n_rules, keys, counts, work=len(truths) + len(keys))
            return keys[:size], counts[:size]

        return find

    def _real(self, number: int) -> Callable[[Tokens], Hits]:
        anchor, holds = self._anchors[number], self._holds(number)
        amount = self._expressions.number(self._rules[number].template.values[0])

        def find(tokens: Tokens) -> Hits:
            places = anchor.places(tokens)
            amounts = amount(places)
            chosen = holds(tokens) & np.isfinite(amounts) & (amounts != 0)
            return anchor.rows(places)[chosen] * len(self._rules) + number, amounts[chosen]

        return find

    def _literal_tests(self, rule: Rule) -> tuple[tuple[tree.Node, ...], list[list[int]], tuple[tree.Node, ...]]:
        """The tokens that the rule tests against literals, the symbols that pass each test, and its other parts."""
        condition, operands = rule.condition, self._expressions.operands
        tokens, rest = [], []
        choices: list[list[int]] = []
        if condition is not None and rule.template.value != "real":
            for part in condition.parts if isinstance(condition, tree.And) else [condition]:
                match part:
                    case tree.Compare("==", tree.Token() as token, tree.Text() | tree.Edge() as literals) | tree.In(
                        tree.Token() as token, tree.Items() as literals
                    ) if operands.kind(token.name) == "text":
                        runs = operands.sequences(operands.of(token), operands.entries(literals))
                        combinations = len(runs) * math.prod(len(choice) for choice in choices)
                        if max(map(len, runs)) == 1 and combinations <= _MOST_LITERAL_COMBINATIONS:
                            tokens.append(token)
                            choices.append([run[0] for run in runs])
                            continue
                rest.append(part)
        return tuple(tokens), choices, tuple(rest)

    def _group(
        self, tested: tuple[tree.Node, ...], rest: tuple[tree.Node, ...], members: list[tuple[int, list[list[int]]]]
    ) -> Callable[[Tokens], Hits]:
        condition, anchor = tree.And(rest) if rest else None, self._anchors[members[0][0]]
        family = Family(self._expressions, tested, condition, self._tagging, "each", anchor)
        pairs = [(number, symbols) for number, choices in members for symbols in itertools.product(*choices)]
        trie, nodes = Trie.of(symbols for _, symbols in pairs)
        rules_by_node = np.array([number for number, _ in pairs])[np.argsort(nodes, kind="stable")]
        rule_counts, identity = np.bincount(nodes, minlength=trie.size), np.arange(trie.size, dtype=np.int32)
        node_starts = offsets(rule_counts)

        def find(tokens: Tokens) -> Hits:
            starts, found, _ = family.look_up(family.items(tokens, self._expressions.operands.literals), trie, identity)
            size = int(np.add.reduce(rule_counts.take(found)))
            keys, ones = np.empty(size, np.int64), np.empty(size)
            _spread(starts, found, node_starts, rules_by_node, len(self._rules), keys, ones, work=4 * size)
            return keys, ones

        return find


@kernel
def _count(
    truths: Bools, row_starts: Ints, rules: Ints, n_tested: int, n_rules: int, keys: Ints, counts: Floats
) -> int:
    """`truths` has every place for the first of `rules`, then for the second, and so on. The rest are constant."""
    size, n_places = 0, row_starts[len(row_starts) - 1]
    for row in range(len(row_starts) - 1):
        for n in range(len(rules)):
            count = int(n >= n_tested)
            if n < n_tested:
                for place in range(n * n_places + row_starts[row], n * n_places + row_starts[row + 1]):
                    count += truths[place & INDEX]
            keys[size], counts[size] = row * n_rules + rules[n], count
            size += count > 0
    return size


@kernel
def _spread(starts: Ints, nodes: Ints, node_starts: Ints, rules: Ints, n_rules: int, keys: Ints, ones: Floats) -> None:
    """A hit for each rule of each node that a row has found."""
    size = 0
    for row in range(len(starts) - 1):
        for node in nodes[starts[row] : starts[row + 1]]:
            for at in range(node_starts[node], node_starts[node + 1]):
                keys[size], ones[size] = row * n_rules + rules[at], 1.0
                size += 1


@kernel
def _total(order: Ints, keys: Ints, amounts: Floats, modes: Array, starts: Ints, ids: Ints, values: Floats) -> int:
    size, total = 0, 0.0
    for rank in range(len(order)):
        key = keys[order[rank]]
        total += amounts[order[rank]]
        if rank + 1 == len(order) or keys[order[rank + 1]] != key:
            rule = key % len(modes)
            ids[size] = rule
            values[size] = 1.0 if modes[rule] == 0 else total if modes[rule] == 1 else 1.0 + math.log(total)
            starts[key // len(modes) + 1] += 1
            size, total = size + 1, 0.0
    for row in range(1, len(starts)):
        starts[row] += starts[row - 1]
    return size
