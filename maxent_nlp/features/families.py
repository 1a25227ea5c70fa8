"""A family: one column for each combination of its values."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.features.anchors import Anchor
from maxent_nlp.features.entries import Entries
from maxent_nlp.features.expressions import Expressions
from maxent_nlp.features.operands import Operand
from maxent_nlp.features.places import HERE, Places, TooManyElements, room, stream_of
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.trie import Trie
from maxent_nlp.runtime.trie_kernels import walk_rows
from maxent_nlp.templates import tree
from maxent_nlp.text.symbols import NO_SYMBOL, Symbols
from maxent_nlp.text.tokens import Tokens

MOST_COMBINATIONS = 50_000_000  # of one family: in one batch of texts, and distinct in all
_TRUTHS, _SMALL_NUMBERS = ("False", "True"), tuple(map(str, range(100)))
Read = Callable[[Places, Symbols], Ints]


class Items(NamedTuple):
    """Sequences of symbols, as `walk_rows` reads them."""

    symbols: Ints
    stride: int
    room: Ints
    row_starts: Ints
    places: Places  # of each item


class Family:
    def __init__(
        self,
        expressions: Expressions,
        values: Sequence[tree.Node],
        condition: tree.Node | None,
        tagging: bool,
        mode: str = "binary",  # a template's `value`, or "each" to list every occurrence
        anchor: Anchor | None = None,
    ) -> None:
        self.values, self.condition, self.mode = tuple(values), condition, mode
        self.anchor = anchor or Anchor.of([*values, condition], tagging)
        self._holds = expressions.everywhere(condition, self.anchor) if condition else None
        self.slices = [list(_free_slices(value)) for value in values]
        self._ngrams: Operand | None = None
        is_tuple = not any(self.slices) and not isinstance(values[0], tree.Ngrams)
        self.is_one_a_token = is_tuple and tagging and condition is None
        if isinstance(first := values[0], tree.Ngrams):
            self.shortest, self.longest = first.shortest, first.longest
            self._ngrams = expressions.operands.of(tree.Token(first.name, HERE))
        elif not tagging and (
            len(values) == 1
            and isinstance(first, tree.Token)
            and first.at == HERE
            and expressions.kind(first) == "text"
        ):
            self.shortest = self.longest = 1
            self._ngrams = expressions.operands.of(first)
        else:
            self.shortest = self.longest = len(values)
            self.reads = [_reader(expressions, value) for value in values]

    def items(self, tokens: Tokens, symbols: Symbols) -> Items:
        places, row_starts = self.anchor.places(tokens), self.anchor.row_starts(tokens)
        if self._ngrams:
            stream = self._ngrams.stream(tokens)
            reach = room(stream) * self._holds(tokens) if self._holds else room(stream)
            return Items(stream.values(symbols.of(self._ngrams.derived)), 1, reach, row_starts, places)
        if self._holds:
            chosen = self._holds(tokens).nonzero()[0]
            places, row_starts = places.take(chosen), chosen.searchsorted(row_starts)
        slots: list[Ints] = []
        for n, (read, slices) in enumerate(zip(self.reads, self.slices, strict=True)):
            if slices:
                firsts, lengths = places.line_up(stream_of(tokens, slices[0].name), slices)
                if lengths.sum() > MOST_COMBINATIONS:
                    raise TooManyElements
                places, owners, begins = places.expand([(s.start, s.stop) for s in slices], firsts, lengths)
                places.elements[n] = places.elements[slices[0].start, slices[0].stop]  # a later value may reuse the key
                slots, row_starts = [slot.take(owners) for slot in slots], begins.take(row_starts)
            slots.append(read(places, symbols))
        reach = np.empty(places.size, np.int32)
        reach.fill(self.longest)
        return Items(np.concatenate(slots) if slots[1:] else slots[0], places.size, reach, row_starts, places)

    def look_up(self, items: Items, trie: Trie, ids: Ints) -> Entries:
        """The combinations that the trie knows, each as ids[its node]."""
        return self._walk(items, trie, ids, growing=False)[0]

    def count(self, items: Items, trie: Trie, support: Ints) -> tuple[Entries, Ints]:
        """Every combination as its node, new ones being added; and `support` with these rows counted in."""
        entries, support = self._walk(items, trie, support, growing=True)
        return entries._replace(ids=entries.ids.copy()), support  # kept for long, so without the spare room

    def _walk(self, items: Items, trie: Trie, per_node: Ints, growing: bool) -> tuple[Entries, Ints]:
        n_items, n_rows, repeats = len(items.room), len(items.row_starts) - 1, self.mode != "binary"
        starts, ids = (
            np.zeros(n_rows + 1, np.int64),
            np.empty(n_items * (self.longest - self.shortest + 1) + 1, np.int32),
        )
        widest = n_items if n_rows < 2 else int(np.diff(items.row_starts).max())
        scratch, row = scratch_for(widest), 0
        while n_items and row < n_rows:
            if growing and trie.size + widest * self.longest > len(trie.keys):
                if trie.size > MOST_COMBINATIONS:
                    raise TooManyElements
                trie.reserve(max(2 * trie.size, int(items.room.astype(bool).sum()) // 2) + widest * self.longest)
            if len(per_node) < len(trie.keys):
                per_node = np.concatenate([per_node, np.zeros(len(trie.keys) - len(per_node), np.int32)])
            trie.size, row = walk_rows(
                trie.keys, trie.slots, trie.shift, trie.size, growing, per_node,
                items.symbols, items.stride, items.room, self.shortest, self.longest, repeats, items.row_starts,
                row, scratch, np.zeros(len(trie.keys) // 8 + 1, np.uint8), starts, ids, work=20 * len(ids),
            )  # fmt: skip
        entries = Entries(starts, ids[: starts[-1]], None)
        return self._counted(entries) if self.mode in ("count", "log") else entries, per_node

    def _counted(self, entries: Entries) -> Entries:
        rows = np.arange(len(entries.starts))
        keys, counts = np.unique(rows[:-1].repeat(np.diff(entries.starts)) << 31 | entries.ids, return_counts=True)
        values = 1 + np.log(counts) if self.mode == "log" else counts
        return Entries(keys.searchsorted(rows << 31), (keys & INDEX).astype(np.int32), values.astype(np.float32))


def scratch_for(n_items: int) -> Ints:
    """Room for a walk to work on this many items at once."""
    return np.empty((n_items + 1, 5), np.int32)


def _free_slices(node: tree.Node) -> Iterator[tree.Slice]:
    """The slices whose elements the value runs over, as against those that it counts, measures or searches."""
    match node:
        case tree.Slice():
            yield node
        case tree.Call("any" | "all" | "count" | "sum") | tree.Call("len", (tree.Slice(),)):
            pass
        case tree.Call(_, (argument, *_)):
            yield from _free_slices(argument)


def _reader(expressions: Expressions, node: tree.Node) -> Read:
    kind = expressions.kind(node)
    if kind == "truth":
        truth = expressions.truth(node)
        return lambda places, symbols: symbols.constants(_TRUTHS)[truth(places).view(np.uint8)]
    if kind == "number":
        number = expressions.number(node)

        def read_number(places: Places, symbols: Symbols) -> Ints:
            numbers, found = number(places), np.empty(places.size, np.int32)
            if _name_small(numbers, symbols.constants(_SMALL_NUMBERS), found, work=4 * len(found)):
                return found
            distinct, index = np.unique(numbers, return_inverse=True)
            names = [None if math.isnan(value) else f"{value + 0.0:.15g}" for value in distinct.tolist()]
            return np.array(symbols.encode(names), np.int32)[index]

        return read_number
    operand = expressions.operands.of(node)
    return lambda places, symbols: operand.read(places, symbols.of(operand.derived))


@kernel
def _name_small(numbers: Floats, names: Ints, out: Ints) -> bool:
    """Returns whether all are NaN, or whole numbers that `names` reaches, as lengths and counts are."""
    for at in range(len(numbers)):
        if math.isnan(numbers[at]):
            out[at] = NO_SYMBOL
        elif 0 <= numbers[at] < len(names) and numbers[at] == int(numbers[at]):
            out[at] = names[int(numbers[at])]
        else:
            return False
    return True
