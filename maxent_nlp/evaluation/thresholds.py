"""Which of many thresholds can be trusted to keep a precision on new text.

A threshold passes if its errors are too few for a lower precision, by a one-sided binomial test. Trying every
threshold gives luck many chances, so the tests' common level is lowered until the chance that any of them passes
wrongly is MAX_RISK. That chance is greatest if the precision falls just short at every threshold, so it is worked out
for that case. A real model's precision falls with the threshold, and then the chance is a few times smaller. That
leaves room for the noise in whatever fresh sample the promise is checked on.
"""

import math
from bisect import bisect_left
from functools import lru_cache

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import bdtr, bdtrin, gammaln, xlog1py, xlogy  # scipy.stats takes half a second to load

from maxent_nlp.runtime.arrays import Bools, Floats, Ints

MAX_RISK = 0.1
_MAX_LEVEL = 0.05  # of one test, when so few can pass that MAX_RISK would allow more
_MAX_EXACT_ERRORS = 200  # the risk is summed exactly up to this many errors, and extrapolated beyond
_BISECTIONS = 12
_MAX_GROWTH = 1_000  # a corpus that would have to grow by more is of no practical use


def can_promise(precision: float, n_answers: Ints, n_errors: Ints) -> Bools:
    """Tell for each of a model's thresholds, given its answers and errors, whether it can promise the precision."""
    if precision >= 1:
        return np.zeros(len(n_answers), bool)
    return bdtr(n_errors, n_answers, 1 - precision) <= _test_level(1 - precision, int(n_answers.max()))


def best_promise(limit: float, n_answers: Ints, n_errors: Ints) -> float | None:
    """Return the highest precision under `limit`, in whole percent, that some threshold can promise."""
    precisions = [percent / 100 for percent in range(1, 100) if percent / 100 < limit]
    n_possible = bisect_left(precisions, True, key=lambda p: not can_promise(p, n_answers, n_errors).any())
    return precisions[n_possible - 1] if n_possible else None


def growth_needed(precision: float, n_answers: Ints, n_errors: Ints) -> float | None:
    """Return by what factor the examples must grow for a threshold to pass, if its rate of errors stays as it is."""
    if not (n_errors < (1 - precision) * n_answers).any():
        return None

    def is_enough(factor: float) -> bool:
        answers, errors = (np.rint(factor * counts).astype(int) for counts in (n_answers, n_errors))
        return bool(can_promise(precision, answers, errors).any())

    low, high = 1.0, float(_MAX_GROWTH)
    if not is_enough(high):
        return None
    for _ in range(_BISECTIONS):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


@lru_cache(maxsize=64)
def _test_level(error_rate: float, n_answers: int) -> float:
    """Return the highest level for each test at which the risk of them all is at most MAX_RISK."""
    low, high = 0.0, _MAX_LEVEL
    if _risk(high, error_rate, n_answers) <= MAX_RISK:
        return high
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if _risk(middle, error_rate, n_answers) <= MAX_RISK else (low, middle)
    return low


def _risk(level: float, error_rate: float, n_answers: int) -> float:
    """Return the chance that a test at this level passes at some point in a run of answers that err at this rate.

    Let n_k be the fewest answers at which k errors pass, and f_k the chance that the first pass is there. A run with
    k errors at n_k has passed by then, so  P(k errors in n_k) = Σ_{j≤k} f_j · P(k − j errors in n_k − n_j).
    """
    # The counts of errors, from 0 up, that can pass at all.
    n_counts = bisect_left(range(n_answers), level, key=lambda n_errors: bdtr(n_errors, n_answers, error_rate))
    k = np.arange(min(n_counts, _MAX_EXACT_ERRORS))
    if not len(k):
        return 0.0
    n = np.ceil(bdtrin(k, level, error_rate)).astype(int)
    onwards = _binomial_pmf(k[:, None] - k, np.maximum(n[:, None] - n, 0), error_rate)
    first_passes = solve_triangular(onwards, _binomial_pmf(k, n, error_rate), lower=True)
    # Far out, each doubling of the run adds about as much as the one before, and slowly less.
    return float(first_passes.sum() + first_passes[len(k) // 2 :].sum() * math.log2(n_counts / len(k)))


def _binomial_pmf(n_errors: Ints, n_answers: Ints, error_rate: float) -> Floats:
    """Return the chance of exactly so many errors in so many answers, which is 0 for a count that cannot occur."""
    n_right = n_answers - n_errors
    log_ways = gammaln(n_answers + 1) - gammaln(n_errors + 1) - gammaln(n_right + 1)
    return np.exp(log_ways + xlogy(n_errors, error_rate) + xlog1py(n_right, -error_rate))
