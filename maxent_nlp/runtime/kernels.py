"""Loops that numba compiles, but only once a process has enough work to repay loading numba.

Until then the same function runs as plain Python over memoryviews. The interpreted and the compiled route give the
same bits, as long as a kernel keeps these rules:

- It indexes its arguments by scalars (`w[j, k]`, never `w[j]`), and slices only one-dimensional ones.
- It takes C-contiguous arrays.
- It computes in float64 and int64, without overflow.
- It uses `math` for functions.

A kernel that cannot keep them is called with `work=ALWAYS_COMPILED`.

A composite is a function that only slices arrays and calls kernels. For a batch, Python runs it, at a cost that is
small beside the kernels' work. Once a process has made many small calls, numba compiles the composite too, so that
each of them enters compiled code only once.
"""

import functools
import os
import sys
import threading
import zlib
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np

from maxent_nlp.runtime import prefetching

Function = TypeVar("Function", bound=Callable[..., Any])

# Inner-loop steps that the interpreter gets through in about the time numba takes to load.
_INTERPRETED_STEPS = 10_000_000
_STEPS_PER_CALL = 2_000  # what an interpreted call is charged besides its work
SMALL_WORK = 200_000  # a call with fewer steps than this is a small call
_SMALL_CALLS = 200  # composites are compiled after this many small calls
_MAX_INTERPRETED_EXAMPLES = 600
ALWAYS_COMPILED = _INTERPRETED_STEPS + 1

# `x & INDEX` leaves an index as it is, and shows the compiler that it needs no test for a negative one.
INDEX = 0x7FFFFFFF

# Kernels allocate nothing, and are never passed as values. Leaving out what those need shortens compiling.
_NUMBA_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}

_steps_left = _INTERPRETED_STEPS
_small_calls_left = _SMALL_CALLS
_inlined: dict[Callable[..., Any], dict[str, Any]] = {}  # each inlined function, with its options for numba
_registered: set[Callable[..., Any]] = set()  # the inlined functions that numba has been told of
_lock = threading.RLock()


def expect_work(work: int) -> None:
    """Announce a job of about `work` steps, so that a large one does not begin in the interpreter."""
    global _steps_left
    if work > _steps_left:
        _steps_left = 0


def expect_examples(n_examples: int) -> None:
    """Announce a job whose size is known only in examples, so that a large one does not begin in the interpreter."""
    if n_examples > _MAX_INTERPRETED_EXAMPLES:
        expect_work(ALWAYS_COMPILED)


def expect_small_calls() -> None:
    """Announce a server, so that composites are compiled from their first call."""
    global _small_calls_left, _steps_left
    _small_calls_left = _steps_left = 0


def should_compile_composite(work: int) -> bool:
    """Tell whether a composite with this much work should run compiled. If the call is small, count it."""
    global _small_calls_left
    _small_calls_left -= work < SMALL_WORK
    return work < SMALL_WORK and _small_calls_left < 0 and _steps_left <= 0


def should_interpret(work: int) -> bool:
    """Tell whether this much work should run in the interpreter, and charge it to the interpreter's budget."""
    charge_work(work)
    return _steps_left > 0


def charge_work(work: int) -> None:
    """Count this much work against the interpreter's budget. Once that is spent, kernels are compiled."""
    global _steps_left
    _steps_left -= work + _STEPS_PER_CALL


def inlined(function: Function) -> Function:
    """Make a plain function callable from kernels. numba compiles it into each kernel that calls it."""
    _inlined[function] = _NUMBA_OPTIONS
    return function


def inlined_slice(function: Function) -> Function:
    """Work as `inlined` for a function that returns a slice, which numba allows only with reference counting on."""
    _inlined[function] = _NUMBA_OPTIONS | {"_nrt": True}
    return function


class Kernel:
    """A function that runs in the interpreter or compiled, depending on how much work the process has.

    Call it with the function's arguments and `work=`, a rough count of its inner-loop steps. Leave `work` out where
    the job has already been counted as a whole.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self._function = function
        self._options = options
        self._compiled: Callable[..., Any] | None = None
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any, work: int = 0) -> Any:
        if self._compiled is None and self._runs_in_python(work):
            return self.interpreted(*arguments)
        try:
            return (self._compiled or self.compiled())(*arguments)
        except Exception:  # a kernel itself raises nothing, so numba's cache failed before the kernel ran
            return self._call_after_cache_failure(arguments)

    def _runs_in_python(self, work: int) -> bool:
        return should_interpret(work)

    def _call_after_cache_failure(self, arguments: tuple[Any, ...]) -> Any:
        """Compile into an emptied cache, which repairs a damaged one, and call. If that fails too, use no cache."""
        try:
            dispatcher: Any = self._jit(cache=True)  # a new one, since other threads may be inside the old
            dispatcher.recompile()
            result = dispatcher(*arguments)
            self._compiled = dispatcher
            return result
        except Exception:
            self._compiled = self._jit(cache=False)
            return self._compiled(*arguments)

    def interpreted(self, *arguments: Any) -> Any:
        """Run the function as plain Python. Arrays are passed as memoryviews, whose items are Python numbers."""
        return self._function(*map(_with_memoryviews, arguments))

    def compiled(self) -> Callable[..., Any]:
        """Return numba's version of the function."""
        with _lock:
            self._compiled = self._compiled or self._jit(cache=True)
            return self._compiled

    def _jit(self, cache: bool) -> Callable[..., Any]:
        """Hand numba a copy of the function, in which the kernels that it calls are replaced by compiled ones."""
        numba = _load_numba()
        plain = self._function
        with _lock:
            for function in set(_inlined) - _registered:
                _registered.add(numba.extending.register_jitable(forceinline=True, **_inlined[function])(function))
        kernels = {name: callee for name, callee in _callees(plain).items() if isinstance(callee, Kernel)}
        compiled = {name: callee.compiled() if cache else callee._jit(cache) for name, callee in kernels.items()}
        function = FunctionType(plain.__code__, plain.__globals__ | compiled)
        # numba's cache goes by the name, and watches only the function's own file. So the name gets a checksum of
        # the times and sizes of all its source files.
        stamps = sorted((status.st_mtime, status.st_size) for status in map(os.stat, _source_files(plain)))
        function.__qualname__ = f"{plain.__qualname__}_{zlib.crc32(repr(stamps).encode()):x}"
        return numba.njit(nogil=True, cache=cache, **_NUMBA_OPTIONS, **self._options)(function)


class Composite(Kernel):
    """A function that only slices arrays and calls kernels. It is compiled only for many small calls."""

    def _runs_in_python(self, work: int) -> bool:
        return not should_compile_composite(work)

    def interpreted(self, *arguments: Any) -> Any:
        """Run the function as plain Python. Arrays stay arrays, since each kernel that it calls chooses a route."""
        return self._function(*arguments)


def _with_memoryviews(argument: Any) -> object:
    """Turn an array, or those in a named tuple, into memoryviews. numpy's scalars are slow, and its int32 overflows."""
    if isinstance(argument, np.ndarray):
        return argument.data
    if hasattr(argument, "_fields"):
        return argument._make(map(_with_memoryviews, argument))
    return argument


def _callees(function: Callable[..., Any]) -> dict[str, Kernel | FunctionType]:
    """Return, by name, the global kernels and functions that a function refers to."""
    named = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    return {name: value for name, value in named.items() if isinstance(value, Kernel | FunctionType)}


def _source_files(function: Callable[..., Any]) -> set[str]:
    """Return the files that hold the code of a function and of everything it calls."""
    called = [callee._function if isinstance(callee, Kernel) else callee for callee in _callees(function).values()]
    return {function.__code__.co_filename}.union(*map(_source_files, called))


def kernel(function: Callable[..., Any]) -> Kernel:
    """Make a function a kernel. It must keep the rules at the top of this module."""
    return Kernel(function)


def composite(function: Callable[..., Any]) -> Kernel:
    """Make a function a composite. It may only slice arrays and call kernels."""
    return Composite(function)


def vectorised_kernel(function: Callable[..., Any]) -> Kernel:
    """Make a function a kernel whose sums numba may reorder.

    Its two routes can differ in the last bit, so call it with `work=ALWAYS_COMPILED`.
    """
    return Kernel(function, fastmath={"reassoc", "contract", "nsz"})


@functools.cache
def _load_numba() -> ModuleType:
    """Import numba and prepare it, once in a process."""
    import numba
    import numba.extending
    from numba.core import event

    class CompilationNotice(event.Listener):
        """A listener that tells a user at a terminal, once, why the run is slow to start."""

        was_shown = False

        def on_start(self, compilation: event.Event) -> None:
            is_ours = compilation.data["dispatcher"].py_func.__module__.startswith("maxent_nlp")
            if is_ours and not self.was_shown and sys.stderr is not None and sys.stderr.isatty():
                self.was_shown = True
                print("Compiling numeric kernels; later runs reuse them.", file=sys.stderr)

        def on_end(self, compilation: event.Event) -> None:
            pass

    prefetching.register()
    event.register("numba:compile", CompilationNotice())
    return numba
