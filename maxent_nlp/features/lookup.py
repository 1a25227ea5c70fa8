"""Finding a batch's features in a frozen vocabulary. One kernel call serves many families, so a lone text is quick."""

from collections.abc import Sequence

import numpy as np

from maxent_nlp.features.entries import Entries
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.families import Items, scratch_for
from maxent_nlp.features.faults import blamed_on
from maxent_nlp.features.places import every_position
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.trie import Forest
from maxent_nlp.runtime.trie_kernels import walk_sets, walk_tuples
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens

_TUPLES_AT_ONCE = 128


class Lookup:
    """Families are of three kinds: one tuple for each token, a set for each row, or counted."""

    def __init__(self, extractor: Extractor, forest: Forest, node_columns: Sequence[Ints]) -> None:
        self._extractor, self._forest, self._node_columns = extractor, forest, node_columns
        self._columns = np.concatenate([np.zeros(0, np.int32), *node_columns])
        families = dict(enumerate(extractor.families))
        tuples = [n for n, family in families.items() if family.is_one_a_token]
        self._sets = [n for n, family in families.items() if family.mode == "binary" and not family.is_one_a_token]
        self._counted = sorted(families.keys() - {*tuples, *self._sets})
        # Tuples share their values: word[i] is read once, however many of them hold it.
        reads = {
            value: blamed_on(extractor.family_blocks[n].template, read)
            for n in tuples
            for value, read in zip(families[n].values, families[n].reads, strict=True)
        }
        self._reads, rows = [*reads.values()], {value: row for row, value in enumerate(reads)}
        self._steps = np.array([rows[value] for n in tuples for value in families[n].values], np.int64)
        self._tuple_table, self._set_table = (
            np.array([[*forest.bounds[n], families[n].shortest, families[n].longest] for n in chosen], np.int64)
            for chosen in (tuples, self._sets)
        )
        self._lengths = [families[n].longest - families[n].shortest + 1 for n in self._sets]
        self._seen_bytes = max([trie.size for trie in forest.tries], default=0) // 8 + 1

    def entries(self, tokens: Tokens, symbols: Symbols) -> list[Entries]:
        """By column. Some entries may be -1, for none."""
        find, parts = self._extractor.item_finders, []
        if self._reads:
            parts.append(self._walk_tuples(tokens, symbols))
        if self._sets:
            parts.append(self._walk_sets([find[n](tokens, symbols) for n in self._sets]))
        for n in self._counted:
            family, trie = self._extractor.families[n], self._forest.tries[n]
            parts.append(family.look_up(find[n](tokens, symbols), trie, self._node_columns[n]))
        return parts

    def _walk_tuples(self, tokens: Tokens, symbols: Symbols) -> Entries:
        places, forest, width = every_position(tokens, tokens.words), self._forest, len(self._tuple_table)
        values = np.concatenate([read(places, symbols) for read in self._reads])
        scratch, found = scratch_for(_TUPLES_AT_ONCE), np.empty(places.size * width, np.int32)
        walk_tuples(
            forest.keys, forest.slots, self._columns, self._tuple_table, self._steps, values, scratch, found,
            work=15 * len(self._steps) * places.size,
        )  # fmt: skip
        return Entries(np.arange(0, len(found) + 1, width), found, None)

    def _walk_sets(self, items: list[Items]) -> Entries:
        symbols, strides, rooms, row_starts, _ = zip(*items, strict=True)
        sizes = np.array([[*map(len, symbols)], strides], np.int64)
        most = sum([len(room) * lengths for room, lengths in zip(rooms, self._lengths, strict=True)])
        forest, item_starts = self._forest, np.concatenate(row_starts)
        starts, found = np.zeros(len(item_starts), np.int64), np.empty(most + 1, np.int32)
        size = walk_sets(
            forest.keys, forest.slots, self._columns, self._set_table, sizes, np.concatenate(symbols),
            np.concatenate(rooms), item_starts, scratch_for(max(map(len, rooms))),
            np.zeros(self._seen_bytes, np.uint8), starts, found, work=20 * most,
        )  # fmt: skip
        return Entries(starts, found[:size], None)
