"""Kernels that take their arrays in named tuples."""

from collections.abc import Callable
from typing import Any

import numpy as np

from maxent_nlp.runtime.kernels import Kernel


class TupleKernel(Kernel):
    """A kernel whose interpreted route also turns the arrays inside named tuples into memoryviews.

    The interpreter needs that: numpy's scalars are slow, and its int32 would overflow where compiled code widens it.
    """

    def interpreted(self, *arguments: Any) -> Any:
        return super().interpreted(*map(_with_memoryviews, arguments))


def tuple_kernel(function: Callable[..., Any]) -> Kernel:
    """Make a kernel of a function that takes named tuples."""
    return TupleKernel(function)


def _with_memoryviews(argument: object) -> object:
    if not isinstance(argument, tuple):
        return argument
    return type(argument)(*[field.data if isinstance(field, np.ndarray) else field for field in argument])
