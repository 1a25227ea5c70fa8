"""Checked trees to functions from Places to arrays. Truths are bools; numbers are floats, NaN where there is none."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from maxent_nlp.features.anchors import Anchor
from maxent_nlp.features.comparisons import Comparison, Conjunctions
from maxent_nlp.features.operands import Frequencies, Operand, Operands
from maxent_nlp.features.places import Places, TooManyElements, every_position, stream_of
from maxent_nlp.features.substrings import containing, matching
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates import tree
from maxent_nlp.text.normalize import fold
from maxent_nlp.text.strings import Beyond, Derived, derive_length, derive_scalar
from maxent_nlp.text.tokens import Tokens
from maxent_nlp.text.values import SCOPES, SIGNS, TOKEN_VALUES, read_number

Evaluate = Callable[[Places], Array]
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": lambda a, b: (a < b) | (a > b),  # false for NaN
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_LITERALS = (tree.Text, tree.Edge, tree.Items, tree.Lexicon)
_ELEMENTS_AT_ONCE = 1 << 21
MOST_ELEMENTS = 500_000_000


class Expressions:
    def __init__(self, operands: Operands, frequencies: Frequencies, elementwise: bool = False) -> None:
        self.operands = operands
        self._elementwise = elementwise  # inside any, all or count, where a slice stands for one element
        self._frequencies = frequencies
        self._conjunctions = {stream: Conjunctions(stream) for stream in ("word", "char")}

    def kind(self, node: tree.Node) -> str:
        match node:
            case tree.Token(name) | tree.Slice(name):
                return self.operands.kind(name)
            case tree.Text() | tree.Edge() | tree.Field() | tree.Call("prefix" | "suffix" | "place"):
                return "text"
            case tree.Number() | tree.Call("count" | "sum" | "len" | "freq" | "number" | "bucket" | "score"):
                return "number"
        return "truth"

    def everywhere(self, node: tree.Node, anchor: Anchor) -> Callable[[Tokens], Bools]:
        """`truth` at all of the anchor's places."""
        tests = [*map(self.truth, node.parts if isinstance(node, tree.And) else [node])]
        simple = [test for test in tests if isinstance(test, Comparison) and test.offset is not None]
        if anchor.stream and len(simple) == len(tests) and (together := self._conjunctions[anchor.stream].add(simple)):
            return together
        holds = self._all_of(node.parts, tests) if isinstance(node, tree.And) else tests[0]
        return lambda tokens: holds(anchor.places(tokens))

    def truth(self, node: tree.Node) -> Callable[[Places], Bools]:
        match node:
            case tree.Truth(value):
                return lambda places: np.array([value]).repeat(places.size)
            case tree.Not(part):
                inner = self.truth(part)
                if isinstance(inner, Comparison):
                    return replace(inner, is_equal=not inner.is_equal)
                return lambda places: ~inner(places)
            case tree.And(parts):
                return self._all_of(parts, [*map(self.truth, parts)])
            case tree.Or(parts):
                return self.truth(tree.Not(tree.And(tuple(map(tree.Not, parts)))))
            case tree.Token(name) | tree.Slice(name) if SCOPES.get(name) == "truth":
                return self._comparison(self.operands.of(replace(node, name="word")), node, self.operands.scope(name))
            case tree.Token() | tree.Slice():
                return self._token_scalar(node, bool, False)
            case tree.Call("any", (body,)):
                count = self._count(body)
                return lambda places: count(places) > 0
            case tree.Call("all", (body,)):
                failures = self._count(tree.Not(body))
                return lambda places: failures(places) == 0
            case tree.Call("matches", (value, tree.Text(pattern))):
                operand = self.operands.of(value)
                pattern = fold(pattern) if operand.normalized else pattern
                return self._per_string(operand, ("matches", pattern), lambda: matching(pattern))
            case tree.Call("contains", (value, entries)):
                return self._contains(value, entries)
            case tree.Compare("==", tree.Slice() as whole, tree.Items() as items):
                return self._equals_sequence(whole, items)
            case tree.Compare("==", tree.Token(name) as token, tree.Number(-1 | 0 | 1 as wanted)) if name in SIGNS:
                test = self._comparison(self.operands.of(replace(token, name="word")), token, self.operands.scope(name))
                return replace(test, wanted=int(wanted), is_equal=True)
            case tree.Compare(sign, left, right):
                return self._compare(sign, left, right)
            case tree.In(item, container):
                return self._is_in(item, container)
        raise AssertionError(f"not a truth: {node}")

    def number(self, node: tree.Node) -> Callable[[Places], Floats]:
        match node:
            case tree.Number(number):
                return lambda places: np.full(len(places), number)
            case tree.Call("count" | "sum", (body,)):
                count = self._count(body)
                return lambda places: count(places).astype(float)
            case tree.Call("score", (value, tree.Lexicon(name))):
                operand = self.operands.of(value)
                scores = self.operands.scores(operand, name)
                return lambda places: scores(stream := operand.stream(places.tokens))[operand.index(places, stream)]
            case tree.Call("len", (tree.Slice(name) as part,)) if not self._elementwise:
                return lambda places: places.line_up(stream_of(places.tokens, name), [part])[1].astype(float)
            case tree.Call("len", (value,)):
                operand = self.operands.of(value)
                derived = self.operands.shared(("len", operand.derived), lambda: derive_length(operand.derived))
                return lambda places: operand.read(places, derived)
            case tree.Call("freq", (value,)):
                operand = self.operands.of(value)
                counts = self._frequencies.get(operand.name, {})
                return self._scalar(operand, ("freq", operand.name), lambda string: counts.get(string, 0), 0.0)
            case tree.Call("number", (value,)):
                return self.number(value)
            case tree.Call("bucket", (value, tree.Items(items))):
                inner, edges = self.number(value), [item.value for item in items if isinstance(item, tree.Number)]
                return lambda places: np.where(np.isnan(v := inner(places)), v, np.searchsorted(edges, v, "right"))
            case tree.Token() | tree.Slice() if self.kind(node) != "text":
                return self._token_scalar(node, _as_number, math.nan)
        return self._scalar(self.operands.as_typed(node), "number", read_number, math.nan)

    def _scalar(self, operand: Operand, key: Any, function: Callable[[str], Any], otherwise: Any) -> Evaluate:
        source = operand.derived
        derived = self.operands.shared((key, source), lambda: derive_scalar(source, function, otherwise))
        return lambda places: operand.read(places, derived)

    def _per_string(self, operand: Operand, key: Any, make: Callable[[], Callable[[list[Any]], Any]]) -> Evaluate:
        derived = self.operands.shared((key, operand.derived), lambda: Derived(operand.derived, make(), bool))
        return lambda places: operand.read(places, derived)

    def _token_scalar(self, node: tree.Token | tree.Slice, convert: Callable[[Any], Any], otherwise: Any) -> Evaluate:
        """A scope, or a user's attribute, as a truth or a number."""
        if node.name in SCOPES:
            values, index = self.operands.scope(node.name), self.operands.index(node)
            return lambda places: values(words := places.tokens.words)[index(places, words)].astype(float)
        operand = self.operands.of(node)

        def compute(values: list[Any]) -> list[Any]:
            return [otherwise if value is None or type(value) is Beyond else convert(value) for value in values]

        derived = Derived(TOKEN_VALUES[node.name].derived, compute, type(otherwise))
        return lambda places: operand.read(places, derived)

    def _all_of(self, parts: Sequence[tree.Node], tests: Sequence[Evaluate]) -> Callable[[Places], Bools]:
        """Parts that hold a slice come last, and are evaluated only where all before them hold."""
        ranked = sorted(zip(map(self._is_costly, parts), tests, strict=True), key=operator.itemgetter(0))
        first, rest = ranked[0][1], ranked[1:]

        def evaluate(places: Places) -> Bools:
            holds = first(places)
            for is_costly, part in rest:
                if is_costly:
                    if not np.count_nonzero(holds):
                        break
                    chosen, holds = holds.nonzero()[0], np.zeros(len(places), bool)
                    holds[chosen] = part(places.take(chosen))
                else:
                    holds = holds & part(places)
            return holds

        return evaluate

    @staticmethod
    def _is_costly(node: tree.Node) -> bool:
        return tree.Slice in map(type, tree.walk(node))

    def _compare(self, sign: str, left: tree.Node, right: tree.Node) -> Callable[[Places], Bools]:
        compare, kinds = _OPERATORS[sign], {self.kind(left), self.kind(right)}
        if isinstance(right, tree.Edge) and self.kind(left) in ("number", "truth"):
            return self.truth(tree.Truth(False))
        if kinds & {"number", "truth"} or (kinds == {"any"} and sign != "=="):
            read = self.truth if "truth" in kinds else self.number
            first, second = read(left), read(right)
            return lambda places: compare(first(places), second(places))
        if sign == "==" and isinstance(right, _LITERALS):
            return self._is_in(left, right)
        return self._pairwise(left, right, compare, edges_too=sign == "==")

    def _pairwise(
        self, left: tree.Node, right: tree.Node, test: Callable[[Any, Any], bool], edges_too: bool
    ) -> Evaluate:
        """A test between two strings that both may vary."""
        first, second = self.operands.comparable(left), self.operands.comparable(right)
        if isinstance(right, tree.Text):
            second = self.operands.of(tree.Text(first.spellings([right.value])[0]))
        elif isinstance(left, tree.Text):
            first = self.operands.of(tree.Text(second.spellings([left.value])[0]))
        guarded = np.frompyfunc(lambda a, b: type(a) is str and type(b) is str and test(a, b), 2, 1)

        def evaluate(places: Places) -> Bools:
            a, b = first.read(places, first.derived), second.read(places, second.derived)
            return (a == b) & np.not_equal(a, None) if edges_too else guarded(a, b).astype(bool)  # type: ignore[call-overload]

        return evaluate

    def _is_in(self, item: tree.Node, container: tree.Node) -> Callable[[Places], Bools]:
        if isinstance(container, tree.Slice):
            return self.truth(tree.Call("any", (tree.Compare("==", container, item),)))
        if not isinstance(container, _LITERALS):
            if isinstance(item, tree.Text):
                return self._contains(container, item)
            return self._pairwise(container, item, operator.contains, edges_too=False)
        if self.kind(item) == "number" and isinstance(container, tree.Items):
            number, numbers = self.number(item), [i.value for i in container.items if isinstance(i, tree.Number)]
            return lambda places: np.isin(number(places), numbers)
        operand, entries = self.operands.comparable(item), self.operands.entries(container)
        if len(entries) == 1 and len(runs := self.operands.sequences(operand, entries)) == 1:
            symbols = self.operands.symbols(operand)
            return replace(self._comparison(operand, item, symbols), wanted=runs[0][0], is_equal=True)
        return self._comparison(operand, item, self.operands.match_lengths(operand, container, entries))

    @staticmethod
    def _comparison(operand: Operand, node: tree.Node, values: Callable[[Any], Array]) -> Comparison:
        offset = node.at.offset if isinstance(node, tree.Token) and node.at.relative else None
        return Comparison(operand.stream, values, operand.index, offset)

    def _contains(self, value: tree.Node, container: tree.Node) -> Callable[[Places], Bools]:
        operand = self.operands.comparable(value)

        def make() -> Callable[[list[Any]], Any]:
            entries = self.operands.entries(container)
            return containing(
                operand.spellings([entry for entry in entries if isinstance(entry, str)])[-len(entries) :]
            )

        return self._per_string(operand, ("contains", container), make)

    def _equals_sequence(self, whole: tree.Slice, items: tree.Items) -> Callable[[Places], Bools]:
        operand = self.operands.of(whole)
        typed = self.operands.entries(items)
        parted: Any = operand.split([entry for entry in typed if isinstance(entry, str)]) if operand.split else {}
        entries = [part for entry in typed for part in parted.get(entry, [entry])]
        symbols = self.operands.literals.of(operand.derived)
        wanted = [[run[0] for run in self.operands.sequences(operand, [entry]) if len(run) == 1] for entry in entries]

        def evaluate(places: Places) -> Bools:
            stream = operand.stream(places.tokens)
            (first,), lengths = places.line_up(stream, [whole])
            holds = lengths == len(wanted)
            for step, choices in enumerate(wanted):
                found = stream.values(symbols).take(first + step, mode="clip")
                holds &= (found == choices[0]) | (found == choices[-1])
            return holds

        return evaluate

    def _count(self, body: tree.Node) -> Evaluate:
        """For how many of its slices' lined-up elements the body holds; or, if it is a number, its sum over them."""
        slices = list({(n.start, n.stop): n for n in tree.walk(body) if isinstance(n, tree.Slice)}.values())
        keys, name = [(part.start, part.stop) for part in slices], slices[0].name
        inside = Expressions(self.operands, self._frequencies, elementwise=True)
        is_sum = self.kind(body) == "number"
        holds: Evaluate = inside.number(body) if is_sum else inside.truth(body)

        def by_running_total(places: Places) -> Ints:
            """The body reads one element and nothing else that depends on i, so it is evaluated once for each token."""
            stream = stream_of(places.tokens, name)
            if holds not in stream.cache:
                everywhere = every_position(places.tokens, stream)
                elements = Places(places.tokens, everywhere.text, everywhere.at)
                elements.elements[keys[0]] = everywhere.at
                stream.cache[holds] = offsets(holds(elements))
            (first,), lengths = places.line_up(stream, slices)
            return stream.cache[holds].take(first + lengths, mode="clip") - stream.cache[holds].take(first, mode="clip")

        def by_expanding(places: Places) -> Array:
            firsts, lengths = places.line_up(stream_of(places.tokens, name), slices)
            total = lengths.sum()
            if total > MOST_ELEMENTS:
                raise TooManyElements
            if total > _ELEMENTS_AT_ONCE and len(places) > 1:
                halves = np.array_split(np.arange(len(places)), 2)
                return np.concatenate([by_expanding(places.take(half)) for half in halves])
            elements, owners, begins = places.expand(keys, firsts, lengths)
            if is_sum:
                return np.bincount(owners, np.nan_to_num(holds(elements)), len(places))
            return np.diff(offsets(holds(elements))[begins])

        reads_i = any(isinstance(node, tree.Token) and node.at.relative for node in tree.walk(body))
        is_short = slices[0].start and slices[0].stop and slices[0].start.relative and slices[0].stop.relative
        return by_expanding if is_sum or reads_i or len(slices) > 1 or is_short else by_running_total


def _as_number(value: Any) -> float:
    return read_number(str(int(value) if isinstance(value, bool) else value))
