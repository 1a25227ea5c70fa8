"""A hint to the processor that a kernel will soon read some memory. It changes no result, and never faults."""

import contextlib
from typing import Any

from maxent_nlp.runtime.arrays import Array


def prefetch(array: Array, index: int) -> None:
    """The index is into the flattened array, and may lie outside it. In the interpreter this does nothing."""


def register() -> None:
    """Give `prefetch` its compiled body. That needs numba's internals: if they have changed, it does nothing."""
    from numba.extending import overload

    try:
        _register_instruction()
    except (ImportError, AttributeError, TypeError):
        overload(prefetch)(lambda array, index: lambda array, index: None)


def _register_instruction() -> None:
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import lower_builtin, type_callable

    @type_callable(prefetch)
    def typer(context: Any) -> Any:
        return lambda array, index: types.void

    @lower_builtin(prefetch, types.Array, types.Integer)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with contextlib.suppress(AttributeError, TypeError):
            data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
            address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
            kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
            for_reading, into_every_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
            builder.call(function, [address, for_reading, into_every_cache, as_data])
        return context.get_dummy_value()
