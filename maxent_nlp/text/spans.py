"""Many strings as stretches of one array of code points, so that kernels can work on them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.kernels import kernel
from maxent_nlp.runtime.sparse import concatenate_ranges, length_offsets
from maxent_nlp.runtime.unicode import code_points, from_code_points

_MISSING = -1


class Spans(NamedTuple):
    """A list of strings, in which string k is `codes[starts[k]:stops[k]]`. A stop of -1 marks a missing value."""

    codes: Ints  # int32
    starts: Ints  # int64
    stops: Ints  # int64

    @staticmethod
    def of(strings: Sequence[str]) -> "Spans":
        """Lay Python strings end to end."""
        bounds = length_offsets(strings)
        return Spans(code_points("".join(strings)), bounds[:-1], bounds[1:])

    def take(self, indices: Ints | slice) -> "Spans":
        """Select some of the strings, without copying their characters."""
        return Spans(self.codes, self.starts[indices], self.stops[indices])

    def strings(self) -> list[str]:
        """Return the spans as Python strings. If any may be missing, use `values`."""
        bounds, positions = concatenate_ranges(self.starts, self.stops)
        text = from_code_points(self.codes.take(positions))
        return [text[start:stop] for start, stop in pairwise(bounds.tolist())]

    def values(self) -> list[str | None]:
        """Return the spans as Python strings, with None for each missing value."""
        has_value = self.stops >= 0
        strings = iter(self.take(has_value.nonzero()[0]).strings())
        return [next(strings) if is_present else None for is_present in has_value.tolist()]

    def affixes(self, length: int) -> "Spans":
        """Return each string's prefix, or its suffix if `length` is negative. A shorter string's affix is missing."""
        affixes = Spans(self.codes, np.empty_like(self.starts), np.empty_like(self.stops))
        cut_affixes(self.starts, self.stops, length, affixes.starts, affixes.stops)
        return affixes


@kernel
def cut_affixes(starts: Ints, stops: Ints, length: int, out_starts: Ints, out_stops: Ints) -> None:
    """Write the starts and stops of `Spans.affixes`."""
    n_characters = abs(length)
    for k in range(len(starts)):
        start = starts[k] if length > 0 else max(stops[k] - n_characters, starts[k])
        stop = start + n_characters if stops[k] - starts[k] >= n_characters else _MISSING
        out_starts[k], out_stops[k] = start, stop
