"""Loops that numba compiles, but only once a process has enough work to repay loading numba.

Until then the same function runs as plain Python over memoryviews. Both routes give the same bits as long as a kernel
indexes its arguments by scalars (`w[j, k]`, never `w[j]`), slices only flat ones, takes C-contiguous arrays, computes
in float64 and int64 without overflow, and uses `math` for functions. A kernel that cannot keep to this passes
`work=ALWAYS_COMPILED`.

A composite only slices arrays and calls kernels. Python runs it for a batch, which does not feel that. Once a process
has made many small calls, numba compiles it too, so that each of them is one call.
"""

import functools
import os
import sys
import threading
import zlib
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from maxent_nlp.runtime import prefetching

Function = TypeVar("Function", bound=Callable[..., Any])

# Inner-loop steps that the interpreter gets through in about the time numba takes to load.
_INTERPRETED_STEPS = 10_000_000
_STEPS_PER_CALL = 2_000
SMALL_WORK, _SMALL_CALLS = 200_000, 200
_MOST_INTERPRETED_EXAMPLES = 600
ALWAYS_COMPILED = _INTERPRETED_STEPS + 1

# `x & INDEX` leaves an index as it is, and shows the compiler that it needs no test for a negative one.
INDEX = 0x7FFFFFFF

# Kernels allocate nothing, and are never passed as values. Leaving out what those need shortens compiling.
_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}

_steps_left = _INTERPRETED_STEPS
_small_calls_left = _SMALL_CALLS
_inlined: dict[Callable[..., Any], dict[str, Any]] = {}  # with their options
_registered: set[Callable[..., Any]] = set()
_lock = threading.RLock()


def expect(work: int) -> None:
    """Announce a job of about `work` steps, so that a large one does not begin in the interpreter."""
    global _steps_left
    if work > _steps_left:
        _steps_left = 0


def expect_examples(n_examples: int) -> None:
    """The same, for a job whose size is known only in examples."""
    if n_examples > _MOST_INTERPRETED_EXAMPLES:
        expect(ALWAYS_COMPILED)


def expect_small_calls() -> None:
    """Announce a server, so that composites are compiled from their first call."""
    global _small_calls_left, _steps_left
    _small_calls_left = _steps_left = 0


def fuses(work: int) -> bool:
    """Whether a composite with this much work is to be compiled. A small call is counted as made."""
    global _small_calls_left
    _small_calls_left -= work < SMALL_WORK
    return work < SMALL_WORK and _small_calls_left < 0 and _steps_left <= 0


def interprets(work: int) -> bool:
    """Whether work of this size is still left to the interpreter. If so, it is counted as done."""
    global _steps_left
    _steps_left -= work + _STEPS_PER_CALL
    return _steps_left > 0


def inlined(function: Function) -> Function:
    """Make a plain function callable from kernels."""
    _inlined[function] = _OPTIONS
    return function


def inlined_slice(function: Function) -> Function:
    """The same for one that returns a slice, which numba allows only where it could count references."""
    _inlined[function] = _OPTIONS | {"_nrt": True}
    return function


class Kernel:
    """Call it with the function's own arguments and `work=`, a rough count of its inner-loop steps.

    That is left out where the job has been counted as a whole.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self._function = function
        self._options = options
        self._compiled: Callable[..., Any] | None = None
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any, work: int = 0) -> Any:
        if self._compiled is None and self._is_left_to_python(work):
            return self.interpreted(*arguments)
        try:
            return (self._compiled or self.compiled())(*arguments)
        except Exception:  # a kernel itself raises nothing, so this is numba's cache, before the kernel has run
            return self._call_past_cache(arguments)

    def _is_left_to_python(self, work: int) -> bool:
        return interprets(work)

    def _call_past_cache(self, arguments: tuple[Any, ...]) -> Any:
        """Compile into an emptied cache, which repairs a damaged one. If it cannot be written, do without."""
        try:
            dispatcher: Any = self._jit(cache=True)  # a new one, since other threads may be inside the old
            dispatcher.recompile()
            result, self._compiled = dispatcher(*arguments), dispatcher
            return result
        except Exception:
            self._compiled = self._jit(cache=False)
            return self._compiled(*arguments)

    def interpreted(self, *arguments: Any) -> Any:
        return self._function(*[a.data if isinstance(a, np.ndarray) else a for a in arguments])

    def compiled(self) -> Callable[..., Any]:
        with _lock:
            self._compiled = self._compiled or self._jit(cache=True)
            return self._compiled

    def _jit(self, cache: bool) -> Callable[..., Any]:
        numba, plain = _load_numba(), self._function
        with _lock:
            for function in set(_inlined) - _registered:
                _registered.add(numba.extending.register_jitable(forceinline=True, **_inlined[function])(function))
        kernels = {name: own for name, own in _callees(plain).items() if isinstance(own, Kernel)}
        compiled = {name: own.compiled() if cache else own._jit(cache) for name, own in kernels.items()}
        function = FunctionType(plain.__code__, plain.__globals__ | compiled)
        # numba's cache goes by the name, and watches only the function's own file.
        stamps = sorted((status.st_mtime, status.st_size) for status in map(os.stat, _files(plain)))
        function.__qualname__ = f"{plain.__qualname__}_{zlib.crc32(repr(stamps).encode()):x}"
        return numba.njit(nogil=True, cache=cache, **_OPTIONS, **self._options)(function)


class Composite(Kernel):
    def _is_left_to_python(self, work: int) -> bool:
        return not fuses(work)

    def interpreted(self, *arguments: Any) -> Any:
        return self._function(*arguments)


def _callees(function: Callable[..., Any]) -> dict[str, Any]:
    named = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    return {name: own for name, own in named.items() if isinstance(own, Kernel | FunctionType)}


def _files(function: Callable[..., Any]) -> set[str]:
    """Those with its code, and with that of all it calls."""
    called = [own._function if isinstance(own, Kernel) else own for own in _callees(function).values()]
    return {function.__code__.co_filename}.union(*map(_files, called))


def kernel(function: Callable[..., Any]) -> Kernel:
    return Kernel(function)


def composite(function: Callable[..., Any]) -> Kernel:
    return Composite(function)


def vectorised_kernel(function: Callable[..., Any]) -> Kernel:
    """A kernel whose sums numba may reorder. Its routes can differ in the last bit, so call it ALWAYS_COMPILED."""
    return Kernel(function, fastmath={"reassoc", "contract", "nsz"})


@functools.cache
def _load_numba() -> Any:
    import numba
    import numba.extending
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, happening: Any) -> None:
            ours = happening.data["dispatcher"].py_func.__module__.startswith("maxent_nlp")
            if ours and not self.said and sys.stderr is not None and sys.stderr.isatty():
                self.said = True
                print("Compiling numeric kernels; later runs reuse them.", file=sys.stderr)

        def on_end(self, happening: Any) -> None:
            pass

    prefetching.register()
    event.register("numba:compile", Announcer())
    return numba
