"""A family: one column for each combination of its values."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.arrays import Floats, Ints
from maxent_nlp.features.anchors import Anchor
from maxent_nlp.features.entries import Entries
from maxent_nlp.features.expressions import Expressions
from maxent_nlp.features.operands import Operand
from maxent_nlp.features.places import HERE, Places, TooManyElements, room, stream_of
from maxent_nlp.kernels import INDEX
from maxent_nlp.templates import tree
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens
from maxent_nlp.text.trie import Trie
from maxent_nlp.text.trie_kernels import walk_items, walk_rows

MOST_COMBINATIONS = 50_000_000  # of one family: in one batch of texts, and distinct in all
_SMALL_NUMBERS = 256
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
        self._holds = expressions.truth(condition) if condition else None
        self.slices = [list(_free_slices(value)) for value in values]
        self._ngrams: Operand | None = None
        is_tuple = not any(self.slices) and not isinstance(values[0], tree.Ngrams)
        self._has_one_item_a_row = is_tuple and tagging and mode != "each"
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
            self._reads = [_reader(expressions, value) for value in values]

    def items(self, tokens: Tokens, symbols: Symbols) -> Items:
        places, row_starts = self.anchor.places(tokens), self.anchor.row_starts(tokens)
        if self._ngrams:
            stream = self._ngrams.stream(tokens)
            reach = room(stream) * self._holds(places) if self._holds else room(stream)
            return Items(stream.values(symbols.of(self._ngrams.derived)), 1, reach, row_starts, places)
        if self._holds:
            chosen = self._holds(places).nonzero()[0]
            places, row_starts = places.take(chosen), chosen.searchsorted(row_starts)
        slots: list[Ints] = []
        for n, (read, slices) in enumerate(zip(self._reads, self.slices, strict=True)):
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
        """The combinations that the trie knows, each as ids[its node]. Some entries may be -1, for none."""
        if not self._has_one_item_a_row:
            return self._walk(items, trie, ids, growing=False)[0]
        found = np.zeros(len(items.room), np.int32)
        walk_items(
            trie.keys, trie.slots, trie.shift, ids, items.symbols, self.longest, found, work=15 * len(items.symbols)
        )
        return Entries(items.row_starts, found, None)

    def count(self, items: Items, trie: Trie, support: Ints) -> tuple[Entries, Ints]:
        """Every combination as its node, new ones being added; and `support` with these rows counted in."""
        entries, support = self._walk(items, trie, support, growing=True)
        return entries._replace(ids=entries.ids.copy()), support  # kept for long, so without the spare room

    def _walk(self, items: Items, trie: Trie, per_node: Ints, growing: bool) -> tuple[Entries, Ints]:
        n_items, n_rows, repeats = len(items.room), len(items.row_starts) - 1, self.mode != "binary"
        widest = n_items if n_rows < 2 else int(np.diff(items.row_starts).max())
        starts, ids = (
            np.zeros(n_rows + 1, np.int64),
            np.empty(n_items * (self.longest - self.shortest + 1) + 1, np.int32),
        )
        scratch, row = np.empty((widest + 1, 4), np.int32), 0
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


def _free_slices(node: tree.Node) -> Iterator[tree.Slice]:
    """The slices whose elements the value runs over, as against those that it counts, measures or searches."""
    match node:
        case tree.Slice():
            yield node
        case tree.Call("any" | "all" | "count") | tree.Call("len", (tree.Slice(),)):
            pass
        case tree.Call(_, (argument, *_)):
            yield from _free_slices(argument)


def _reader(expressions: Expressions, node: tree.Node) -> Read:
    kind = expressions.kind(node)
    if kind == "truth":
        truth = expressions.truth(node)
        return lambda places, symbols: np.array(symbols.encode(["False", "True"]), np.int32)[
            truth(places).view(np.uint8)
        ]
    if kind == "number":
        number = expressions.number(node)

        def read_number(places: Places, symbols: Symbols) -> Ints:
            distinct, index = _distinct(number(places))
            names = [None if math.isnan(value) else f"{value + 0.0:.15g}" for value in distinct.tolist()]
            return np.array(symbols.encode(names), np.int32)[index]

        return read_number
    operand = expressions.operands.of(node)
    return lambda places, symbols: operand.read(places, symbols.of(operand.derived))


def _distinct(numbers: Floats) -> tuple[Floats, Ints]:
    """As `np.unique` with its inverse. Most numbers are lengths or counts, and those need no sorting."""
    is_number = ~np.isnan(numbers)
    whole = np.where(is_number, numbers, _SMALL_NUMBERS).clip(0, _SMALL_NUMBERS).astype(np.intp)
    if np.count_nonzero((whole == numbers) & (whole < _SMALL_NUMBERS)) < np.count_nonzero(is_number):
        return np.unique(numbers, return_inverse=True)
    is_present = np.bincount(whole, minlength=_SMALL_NUMBERS + 1) > 0
    return np.append(np.arange(_SMALL_NUMBERS), np.nan)[is_present], (is_present.cumsum() - 1).take(whole)
