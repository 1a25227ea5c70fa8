"""Many strings as stretches of one array of code points, so that kernels can work on them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import kernel
from maxent_nlp.runtime.sparse import offsets, ranges
from maxent_nlp.runtime.unicode import code_points, from_code_points


class Spans(NamedTuple):
    """String k is codes[starts[k]:stops[k]]. A stop of -1 stands for no value."""

    codes: Ints  # int32
    starts: Ints  # int64
    stops: Ints

    @staticmethod
    def of(strings: Sequence[str]) -> "Spans":
        bounds = offsets(np.fromiter(map(len, strings), np.int64, len(strings)))
        return Spans(code_points("".join(strings)), bounds[:-1], bounds[1:])

    def take(self, chosen: Ints | slice) -> "Spans":
        return Spans(self.codes, self.starts[chosen], self.stops[chosen])

    def strings(self) -> list[str]:
        """None may lack a value."""
        bounds, places = ranges(self.starts, self.stops)
        text, cuts = from_code_points(self.codes.take(places)), bounds.tolist()
        return [text[start:stop] for start, stop in pairwise(cuts)]

    def values(self) -> list[str | None]:
        has_value = self.stops >= 0
        strings = iter(self.take(has_value.nonzero()[0]).strings())
        return [next(strings) if has else None for has in has_value.tolist()]

    def affixes(self, length: int) -> "Spans":
        """Prefixes, or with a negative length suffixes. A shorter string has none."""
        found = Spans(self.codes, np.empty_like(self.starts), np.empty_like(self.stops))
        cut_affixes(self.starts, self.stops, length, found.starts, found.stops, work=3 * len(self.starts))
        return found


@kernel
def cut_affixes(starts: Ints, stops: Ints, length: int, out_starts: Ints, out_stops: Ints) -> None:
    for k in range(len(starts)):
        start = starts[k] if length > 0 else max(stops[k] + length, starts[k])
        out_starts[k], out_stops[k] = start, start + abs(length) if stops[k] - starts[k] >= abs(length) else -1
