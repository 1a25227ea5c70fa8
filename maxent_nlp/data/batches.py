"""Cutting examples into batches of about equal work."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from maxent_nlp.text.examples import Example, content_of

BATCH_CHARACTERS = 100_000  # keeps a batch's arrays in cache
_LEAST_WORKER_CHARACTERS = 12_000


def length_of(example: Example) -> int:
    """About the number of characters. A row of a table counts a few for each column."""
    content = content_of(example)
    if not content and isinstance(example, dict):
        return 8 * len(example)
    return len(content) if isinstance(content, str) else 4 * len(content)


def batch_bounds(examples: Sequence[Example], characters: int = BATCH_CHARACTERS, workers: int = 1) -> list[slice]:
    """Consecutive batches of about equal length. There is at least one, and if it pays, as many for each worker."""
    if len(examples) < 2:
        return [slice(0, len(examples))]
    lengths = [len(e) if type(e) is str else length_of(e) for e in examples]
    ends = np.cumsum(np.array(lengths) + 8)
    workers = max(1, min(workers, int(ends[-1]) // _LEAST_WORKER_CHARACTERS))
    n_batches = workers * -(-int(ends[-1]) // (characters * workers))
    cuts = sorted({0, len(examples), *ends.searchsorted(np.arange(1, n_batches) * ends[-1] / n_batches).tolist()})
    return [slice(start, stop) for start, stop in pairwise(cuts)]
