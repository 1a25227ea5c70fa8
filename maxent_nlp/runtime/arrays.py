"""Short names for the types of numpy arrays."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
# These say what an array holds. numpy's stubs lose the dtype through most operations, so it is not enforced.
Floats = Array
Ints = Array
Bools = Array
