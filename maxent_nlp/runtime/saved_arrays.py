"""Arrays as a model file holds them: compact encodings, and the checks that are made on loading.

Kernels do not check their indices, so loading checks them all. A failed check raises ValueError.
"""

from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Array

_CODES_PER_DOUBLING = 8  # a count's one-byte code is 8 · log2(count + 1), rounded


def require(holds: object, what: str) -> None:
    """Raise ValueError unless the condition holds. `what` names the part of the file that is checked."""
    if not holds:
        raise ValueError(f"bad {what}")


def checked_array(array: Any, dtypes: tuple[type, ...], length: int | None = None, below: int | None = None) -> Array:
    """Return a loaded value after checking that it is a one-dimensional array of finite numbers.

    It must have one of `dtypes`, and `length` if that is given. With `below`, it must hold indices in [0, below).
    """
    require(isinstance(array, np.ndarray) and array.dtype in dtypes and array.ndim == 1, "array")
    require(length in (None, len(array)), "array length")
    is_valid = np.isfinite(array) if below is None else (array >= 0) & (array < below)
    require(is_valid.all(), "array values")
    return array


def checked_strings(values: Any) -> list[str]:
    """Return a loaded value after checking that it is a list of strings."""
    require(isinstance(values, list) and set(map(type, values)) <= {str}, "list of strings")
    return values


def to_codes(values: Array) -> dict[str, Array]:
    """Encode an array with few distinct values as a table of them, and indices of the smallest type that fits."""
    table, codes = np.unique(values, return_inverse=True)
    return {"table": table, "codes": codes.astype(np.min_scalar_type(len(table)))}


def from_codes(data: Any) -> Any:
    """Decode the result of `to_codes`. Any other loaded value is returned as it is."""
    if not isinstance(data, dict):
        return data
    table = checked_array(data["table"], (np.float32, np.float64))
    return table.take(data["codes"])


def counts_to_bytes(counts: Array) -> Array:
    """Encode each count in one byte, on a logarithmic scale that keeps it to within a few percent."""
    codes = np.log2(counts.astype(np.float32) + 1) * _CODES_PER_DOUBLING + 0.5
    return codes.clip(0, 255).astype(np.uint8)


def counts_from_bytes(codes: object, length: int) -> Array:
    """Decode `length` counts that `counts_to_bytes` encoded."""
    count_of_code = np.exp2(np.arange(256, dtype=np.float32) / _CODES_PER_DOUBLING) - 1
    return count_of_code.take(checked_array(codes, (np.uint8,), length))
