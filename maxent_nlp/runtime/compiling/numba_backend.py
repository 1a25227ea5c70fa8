"""All that kernels ask of numba. Importing this module imports numba, which takes about a fifth of a second."""

import hashlib
import pickle
import sys
from collections.abc import Callable
from typing import Any

import llvmlite
import numba
import numba.extending
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from maxent_nlp.runtime import prefetching
from maxent_nlp.runtime.compiling import cache

Dispatcher = Any  # numba's function object, which holds compiled code for each signature that it has met
Signature = tuple[numba.types.Type, ...]

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise ImportError("NUMBA_DISABLE_JIT is set")
prefetching.register()


def register_inlined(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Make a plain function callable from compiled code, and a part of each caller."""
    numba.extending.register_jitable(forceinline=True, **options)(function)


def new_dispatcher(function: Callable[..., Any], options: dict[str, Any], on_miss: Callable[..., Any]) -> Dispatcher:
    """Return a dispatcher that uses our cache. A call with new types calls `on_miss`, where numba would compile."""
    dispatcher: Dispatcher = numba.njit(nogil=True, **options)(function)
    dispatcher._cache = _Cache(dispatcher)
    dispatcher._compile_for_args = on_miss
    # numba would compile a kernel again for each constant that a composite passes to it.
    resolve_call = dispatcher.get_call_template
    dispatcher.get_call_template = lambda types, keywords: resolve_call([*map(numba.types.unliteral, types)], keywords)
    return dispatcher


def signature_of(arguments: tuple[Any, ...]) -> Signature:
    """Return numba's types for the arguments of a call."""
    return tuple(map(numba.typeof, arguments))


def entry_name(dispatcher: Dispatcher, signature: Signature) -> str:
    """Return the name in the cache of a function's code for these types, these libraries and this processor."""
    function = dispatcher.py_func
    libraries = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
    settings = dispatcher.targetctx.codegen().magic_tuple(), numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
    identity = function.__module__, [*map(str, signature)], libraries, settings
    return f"{function.__name__}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}"


class _Cache(caching.NullCache):
    """A dispatcher's access to our cache.

    numba's own cache ignores a folder that it cannot write, watches only the function's file, and has an index that two
    processes can spoil.
    """

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, sig: Signature, target_context: Any) -> Any:
        content = cache.read(entry_name(self._dispatcher, sig))
        if content is None:
            return None
        # numba's own cache would also load all that the compiler needs, which doubles the time to start.
        rtsys.initialize(target_context)
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(content))

    def save_overload(self, sig: Signature, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # those are addresses in this process
            cache.write(entry_name(self._dispatcher, sig), serialize.dumps(cres._reduce()))
