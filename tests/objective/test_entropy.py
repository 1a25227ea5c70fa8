import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from maxent_nlp.errors import MaxentError
from maxent_nlp.objective.entropy import entropy, maximum_entropy


def test_five_outcomes():
    p = maximum_entropy("ABCDE", {("A", "B"): Fraction(3, 10)})
    assert_allclose(list(p.values()), [3 / 20, 3 / 20, 7 / 30, 7 / 30, 7 / 30], atol=1e-12)
    p = maximum_entropy("ABCDE")
    assert p == pytest.approx(dict.fromkeys("ABCDE", 1 / 5))
    assert entropy(p) == pytest.approx(math.log(5))
    assert entropy([0.5, 0.5, 0], base=2) == pytest.approx(1)


@pytest.mark.parametrize("shift", [0, 1e6])
def test_a_die_with_a_given_mean_is_geometric(shift):
    p = np.array(list(maximum_entropy(range(1, 7), {lambda face: face + shift: 4.5 + shift}).values()))
    assert p @ np.arange(1, 7) == pytest.approx(4.5)
    assert_allclose(p[1:] / p[:-1], p[1] / p[0])


def test_redundant_and_boundary_constraints_hold():
    p = maximum_entropy("ABCD", [("A", 0), ({"A", "B"}, 0.4), (["C", "D"], 0.6), (tuple("ABCD"), 1)])
    assert_allclose(list(p.values()), [0, 0.4, 0.3, 0.3], atol=1e-9)


def test_a_solution_is_found_exactly_when_a_linear_program_finds_one():
    rng, solved = np.random.default_rng(0), 0
    for _ in range(150):
        events, values = rng.random((3, 6)) < 0.5, rng.integers(0, 11, 3) / 10
        stated = [(np.flatnonzero(event).tolist(), value) for event, value in zip(events, values, strict=True)]
        if linprog(np.zeros(6), A_eq=np.vstack([events, np.ones(6)]), b_eq=[*values, 1]).success:
            assert_allclose(events @ np.array(list(maximum_entropy(range(6), stated).values())), values, atol=1e-9)
            solved += 1
        else:
            with pytest.raises(MaxentError, match="cannot hold"):
                maximum_entropy(range(6), stated)
    assert 20 < solved < 130


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({("A", "B"): 0.3, "A": 0.5}, "Constraint 2, 'A' = 0.5, .* contradicts"),
        ({"A": 1.5}, "no distribution"),
        ({"Z": 0.5}, "'Z' is not one of the outcomes"),
        ({"A": "half"}, "must be numbers"),
        (["P(A)=0.3"], "Write constraints as"),
    ],
)
def test_faulty_constraints_are_named(stated, message):
    with pytest.raises(MaxentError, match=message):
        maximum_entropy("ABC", stated)


@pytest.mark.parametrize("p", [[0.5, 0.6], [1.5, -0.5], [], [math.nan]])
def test_entropy_refuses_what_is_no_distribution(p):
    with pytest.raises(MaxentError):
        entropy(p)
