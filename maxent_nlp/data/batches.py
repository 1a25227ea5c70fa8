"""Measuring the work that examples take: to cut them into batches, and to tell how large a job is."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise

import numpy as np

from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.jobs import COMPILING_SECONDS, job_of
from maxent_nlp.runtime.sparse import length_offsets
from maxent_nlp.text.examples import Example, content_of

BATCH_CHARACTERS = 100_000  # keeps a batch's arrays in cache
EXAMPLE_OVERHEAD = 8  # the work that even an empty example takes, in characters
MAX_BATCH_SCORES = 1_000_000  # rows × labels
_MIN_CHARACTERS_PER_WORKER = 12_000
_CHARACTERS_PER_COLUMN = 8
_CHARACTERS_PER_TOKEN = 4

# What the interpreter takes, with the default templates. Only the order of magnitude matters.
_SECONDS_PER_CHARACTER = 12e-6
_SECONDS_PER_CHARACTER_AND_LABEL = 1e-6
_MEASURED_AT_ONCE = 256  # examples. A job is measured only until it is known to be large


def example_length(example: Example) -> int:
    """Estimate an example's length in characters. A supplied token, or a column of a table, counts as a few."""
    content = content_of(example)
    if not content and isinstance(example, dict):
        return _CHARACTERS_PER_COLUMN * len(example)
    return len(content) if isinstance(content, str) else _CHARACTERS_PER_TOKEN * len(content)


def _lengths(examples: Sequence[Example]) -> list[int]:
    if set(map(type, examples)) == {str}:
        return list(map(len, examples))
    return list(map(example_length, examples))


def job_on(
    examples: Sequence[Example], n_labels: int = 0, n_passes: float = 1, kind: str = "predicting"
) -> AbstractContextManager[None]:
    """Run a `with` block as a job that takes `n_passes` times as long as predicting these examples."""
    seconds_per_character = n_passes * (_SECONDS_PER_CHARACTER + n_labels * _SECONDS_PER_CHARACTER_AND_LABEL)
    seconds = 0.0
    for first in range(0, len(examples), _MEASURED_AT_ONCE):
        lengths = _lengths(examples[first : first + _MEASURED_AT_ONCE])
        seconds += seconds_per_character * (sum(lengths) + EXAMPLE_OVERHEAD * len(lengths))
        if seconds > COMPILING_SECONDS:
            break
    return job_of(seconds, kind)


def batch_bounds(examples: Sequence[Example], characters: int = BATCH_CHARACTERS, workers: int = 1) -> list[slice]:
    """Cut examples into consecutive batches of about equal length, and return a slice for each. There is at least one.

    A batch has up to about `characters`. If there is enough text to share, each worker gets equally many batches.
    """
    if len(examples) < 2:
        return [slice(0, len(examples))]
    ends = np.cumsum(np.array(_lengths(examples)) + EXAMPLE_OVERHEAD)
    total = int(ends[-1])
    workers = max(1, min(workers, total // _MIN_CHARACTERS_PER_WORKER))
    batches_per_worker = -(-total // (characters * workers))  # rounded up
    n_batches = workers * batches_per_worker
    inner_cuts = ends.searchsorted(np.arange(1, n_batches) * total / n_batches)
    cuts = sorted({0, len(examples), *inner_cuts.tolist()})
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def score_blocks(n_rows: int, n_labels: int, max_scores: int = MAX_BATCH_SCORES) -> list[slice]:
    """Cut rows into blocks of about equal size, so that a table by row and label stays small. There is at least one."""
    n_blocks = max(min(-(-n_rows * n_labels // max_scores), n_rows), 1)
    return [slice(n_rows * n // n_blocks, n_rows * (n + 1) // n_blocks) for n in range(n_blocks)]


def token_starts(sentences: Sequence[Example]) -> Ints:
    """Return the number of tokens before each of these tokenised sentences, and then the number in all."""
    return length_offsets([content_of(sentence) for sentence in sentences])
