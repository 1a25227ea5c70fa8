from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.kernels import kernel


class Scaled(NamedTuple):
    numbers: np.ndarray
    factor: int


def test_the_interpreter_widens_the_integers_of_an_array_in_a_tuple():
    product = kernel(lambda scaled: scaled.numbers[0] * scaled.factor)
    assert product.interpreted(Scaled(np.array([1 << 30], np.int32), 8)) == 1 << 33
