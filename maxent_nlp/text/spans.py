"""Many strings as stretches of one array of code points, so that kernels can work on them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Ints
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

    def prefixes(self, length: int) -> "Spans":
        """A shorter string has none."""
        stops = self.starts + length
        return Spans(self.codes, self.starts, np.where(stops <= self.stops, stops, -1))

    def suffixes(self, length: int) -> "Spans":
        starts = self.stops - length
        return Spans(self.codes, np.maximum(starts, self.starts), np.where(starts >= self.starts, self.stops, -1))
