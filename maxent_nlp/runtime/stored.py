"""Arrays as a file holds them. Kernels do not check their indices, so loading checks them all."""

from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Array


def require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"bad {what}")


def checked(array: Any, dtypes: tuple[type, ...], length: int | None = None, below: int | None = None) -> Array:
    """A one-dimensional array of finite numbers; with `below`, of indices."""
    require(isinstance(array, np.ndarray) and array.dtype in dtypes and array.ndim == 1, "array")
    require(length in (None, len(array)), "array length")
    require(np.isfinite(array).all() if below is None else ((array >= 0) & (array < below)).all(), "array values")
    return array


def strings(values: Any) -> list[str]:
    require(isinstance(values, list) and {*map(type, values)} <= {str}, "list of strings")
    return values


def to_codes(values: Array) -> dict[str, Array]:
    """An array with few distinct values, as a table of them and the smallest integers that index it."""
    table, codes = np.unique(values, return_inverse=True)
    return {"table": table, "codes": codes.astype(np.min_scalar_type(len(table)))}


def from_codes(data: Any) -> Any:
    """Undoes `to_codes`, and leaves anything else as it is."""
    return checked(data["table"], (np.float32, np.float64)).take(data["codes"]) if isinstance(data, dict) else data


def counts_to_bytes(counts: Array) -> Array:
    """Each count to within a few percent, in one byte."""
    return (np.log2(counts.astype(np.float32) + 1) * 8 + 0.5).clip(0, 255).astype(np.uint8)


def counts_from_bytes(codes: Any, length: int) -> Array:
    return (np.exp2(np.arange(256, dtype=np.float32) / 8) - 1).take(checked(codes, (np.uint8,), length))
