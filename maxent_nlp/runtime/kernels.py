"""Kernels: loops that numba compiles, and that run as plain Python until it has, or where it is not installed.

The current job (`jobs.py`) says whether a call waits for compiled code. If it does not, the interpreter runs the same
function over memoryviews, and a process that keeps it busy gets its compiled code in the background. The two routes
give the same bits, as long as a kernel keeps these rules:

- It indexes its arguments by scalars (`w[j, k]`, never `w[j]`), and slices only one-dimensional ones.
- It takes C-contiguous arrays.
- It computes in float64 and int64, without overflow.
- It uses `math` for functions.

A kernel that cannot keep them is called by its method `compiled`.

A composite is a function that only slices arrays and calls kernels. For a batch, Python runs it, at a cost that is
small beside the kernels' work. After many small calls numba compiles the composite too, so that each of them enters
compiled code only once.
"""

import contextlib
import functools
import math
import time
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NoReturn, TypeVar

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.runtime.jobs import Wait, current_policy

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = tuple[Any, ...]

MANY_CALLS = 200  # so many small calls show that a process is a server
_INTERPRETER_SECONDS = 1.0  # a process that has interpreted kernels for this long starts numba in the background

# `x & INDEX` leaves an index as it is, and shows the compiler that it needs no test for a negative one.
INDEX = 0x7FFFFFFF

# Kernels allocate nothing, and are never passed as values. Leaving out what those need shortens compiling.
_NUMBA_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}

_interpreted_seconds = 0.0  # by all kernels together
_has_numba: bool | None = None  # None until the process has tried to import it
_unregistered: list[tuple[Callable[..., Any], dict[str, Any]]] = []  # inlined functions, with their options for numba


class _NotLoaded(Exception):
    """The kernel has no compiled code for arguments of these types."""


def _raise_not_loaded(*arguments: Any) -> NoReturn:
    raise _NotLoaded


class Kernel:
    """A function that runs compiled if its code is loaded or the job waits for that, and else in the interpreter."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self._function = function
        self._options = options
        self._dispatcher: Any = None
        self._call_loaded: Callable[..., Any] = _raise_not_loaded
        self._code_by_types: dict[object, Callable[..., Any]] = {}
        self._interpreted_seconds = 0.0
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._call_loaded(*arguments)
        except _NotLoaded:
            pass
        return self._call_unloaded(arguments)

    @property
    def is_loaded(self) -> bool:
        """Tell whether the kernel has compiled code, for arguments of some types."""
        return self._call_loaded is not _raise_not_loaded

    def interpreted(self, *arguments: Any) -> Any:
        """Run the function as plain Python. Arrays are passed as memoryviews, whose items are Python numbers."""
        return self._function(*map(_with_memoryviews, arguments))

    def compiled(self, *arguments: Any) -> Any:
        """Run compiled code, however long it takes to get. Only training has calls that need this."""
        with contextlib.suppress(_NotLoaded):
            return self._call_loaded(*arguments)
        require_numba()
        self._load(arguments, may_compile=True)
        return self._call_loaded(*arguments)

    def code_for(self, arguments: Arguments) -> Callable[..., Any] | None:
        """Return the code that is loaded for these arguments, if any. It checks no types, which saves a microsecond."""
        key = _types_of(arguments)  # numba takes far longer to find the types of tuples
        if key not in self._code_by_types and self.is_loaded and (backend := _numba_backend()):
            result = self._dispatcher.overloads.get(backend.signature_of(arguments))
            if result is not None:
                self._code_by_types[key] = result.entry_point
        return self._code_by_types.get(key)

    def _call_unloaded(self, arguments: Arguments) -> Any:
        global _interpreted_seconds
        waits_for = current_policy().waits_for
        if waits_for >= Wait.LOADING and self._load(arguments, may_compile=waits_for >= Wait.COMPILING):
            return self._call_loaded(*arguments)
        if _has_numba or _interpreted_seconds > _INTERPRETER_SECONDS:  # once numba is imported, loading costs little
            self._load_in_background(arguments)
        start = time.perf_counter()
        result = self.interpreted(*arguments)
        seconds = time.perf_counter() - start
        self._interpreted_seconds += seconds
        _interpreted_seconds += seconds
        return result

    def _load_in_background(self, arguments: Arguments) -> None:
        """Have the code for these arguments loaded or compiled. The kernel that has cost the most time goes first."""
        in_background(self, lambda: self._load(arguments, may_compile=True), self._interpreted_seconds)

    def _load(self, arguments: Arguments, may_compile: bool) -> bool:
        """Get the code for these arguments from the cache or, if allowed, by compiling. Tell whether that worked."""
        backend = _numba_backend()
        if backend is None:
            return False
        from maxent_nlp.runtime.compiling import cache, locks, workers

        with locks.inside_numba():
            dispatcher, signature = self._numba_dispatcher(), backend.signature_of(arguments)
            is_ready = signature in dispatcher.signatures or cache.read(backend.entry_name(dispatcher, signature))
            if may_compile and not is_ready:
                _say_that_compiling_begins()  # under the lock, or two threads might both say it
        if not is_ready:
            if not may_compile:
                return False
            policy = current_policy()
            if policy.is_in_background:
                workers.compile_and_wait(self._function.__module__, self._function.__name__, signature)
            else:
                workers.compile_ahead(policy.kind)
                self.compile(signature)
        with locks.inside_numba():
            dispatcher.compile(signature)  # which only loads it, unless the worker failed
        self._call_loaded = dispatcher
        return True

    def compile(self, signature: Arguments, waits: bool = True) -> None:
        """Compile the function for these numba types. If another process is doing so, wait for it or give up."""
        from maxent_nlp.runtime.compiling import cache, locks, numba_backend

        dispatcher = self._numba_dispatcher()
        with cache.claim(numba_backend.entry_name(dispatcher, signature), waits) as is_claimed:
            if is_claimed:
                with locks.inside_numba():
                    dispatcher.compile(signature)

    def _numba_dispatcher(self) -> Any:
        """Hand numba a copy of the function, in which the kernels that it calls are replaced by their dispatchers."""
        from maxent_nlp.runtime.compiling import locks, numba_backend

        with locks.inside_numba():
            while _unregistered:
                numba_backend.register_inlined(*_unregistered.pop())
            if self._dispatcher is None:
                code, namespace = self._function.__code__, self._function.__globals__
                callees = [name for name in code.co_names if isinstance(namespace.get(name), Kernel)]
                copy = FunctionType(code, namespace | {name: namespace[name]._numba_dispatcher() for name in callees})
                self._dispatcher = numba_backend.new_dispatcher(copy, _NUMBA_OPTIONS | self._options, _raise_not_loaded)
            return self._dispatcher


class Composite(Kernel):
    """A function that only slices arrays and calls kernels. It is compiled only for many small calls."""

    _n_small_calls = 0

    def interpreted(self, *arguments: Any) -> Any:
        """Run the function as plain Python. Arrays stay arrays, since each kernel that it calls chooses a route."""
        return self._function(*arguments)

    def _call_unloaded(self, arguments: Arguments) -> Any:
        waits_for = current_policy().waits_for
        if waits_for == Wait.COMPOSITES and self._load(arguments, may_compile=True):
            return self._call_loaded(*arguments)
        self._n_small_calls += waits_for == Wait.NOTHING
        if self._n_small_calls > MANY_CALLS:
            self._load_in_background(arguments)
        return self.interpreted(*arguments)


def _types_of(argument: Any) -> object:
    """Return a key that differs for any two arguments to which numba gives different types."""
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, argument.flags.c_contiguous, argument.flags.writeable
    return (type(argument), *map(_types_of, argument)) if isinstance(argument, tuple) else type(argument)


def _with_memoryviews(argument: Any) -> object:
    """Turn an array, or those in a named tuple, into memoryviews. numpy's scalars are slow, and its int32 overflows."""
    if isinstance(argument, np.ndarray):
        return argument.data
    if hasattr(argument, "_fields"):
        return argument._make(map(_with_memoryviews, argument))
    return argument


def kernel(function: Callable[..., Any]) -> Kernel:
    """Make a function a kernel. It must keep the rules at the top of this module."""
    return Kernel(function)


def composite(function: Callable[..., Any]) -> Kernel:
    """Make a function a composite. It may only slice arrays and call kernels."""
    return Composite(function)


def vectorised_kernel(function: Callable[..., Any]) -> Kernel:
    """Make a function a kernel whose sums numba may reorder.

    Its two routes can differ in the last bit, so call it by `compiled`.
    """
    return Kernel(function, fastmath={"reassoc", "contract", "nsz"})


def inlined(function: Function) -> Function:
    """Make a plain function callable from kernels. numba compiles it into each kernel that calls it."""
    _unregistered.append((function, _NUMBA_OPTIONS))
    return function


def inlined_slice(function: Function) -> Function:
    """Work as `inlined` for a function that returns a slice, which numba allows only with reference counting on."""
    _unregistered.append((function, _NUMBA_OPTIONS | {"_nrt": True}))
    return function


def runs_compiled() -> bool:
    """Tell whether the current job runs its kernels compiled, so that tables which only they can search will pay."""
    return current_policy().waits_for >= Wait.LOADING and _numba_backend() is not None


def require_numba() -> None:
    """Refuse a training that only compiled code can do, or can finish in good time, if numba is not installed."""
    if _numba_backend() is None:
        raise TrainingError("Training this model needs numba, which cannot be imported. Run: pip install numba")


def in_background(key: object, task: Callable[[], object], priority: float = math.inf) -> None:
    """Run a task on the background thread, where kernels wait for their code. Without numba, do nothing."""
    if _has_numba is not False:
        from maxent_nlp.runtime.compiling import background

        background.submit(key, task, priority)


@functools.cache
def _numba_backend() -> ModuleType | None:
    """Import numba, once in a process. Return None if that fails, and the interpreter then does everything."""
    global _has_numba
    from maxent_nlp.runtime.compiling.locks import inside_numba

    try:
        with inside_numba():
            from maxent_nlp.runtime.compiling import numba_backend
    except ImportError:
        _has_numba = False
        return None
    _has_numba = True
    return numba_backend


@functools.cache
def _say_that_compiling_begins() -> None:
    """Tell the user, once, why this run is slow. It goes to standard error unless the program has set up logging."""
    import logging

    from maxent_nlp.runtime.compiling import cache

    outlook = "later runs reuse them" if cache.writable_folder() else "set NUMBA_CACHE_DIR to keep them for later runs"
    logging.getLogger("maxent_nlp").warning("Compiling numeric kernels, which takes some seconds; %s.", outlook)
