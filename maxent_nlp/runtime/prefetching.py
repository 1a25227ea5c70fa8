"""A hint to the processor that a kernel will soon read some memory. It changes no result, and never faults.

It makes a fit over 5% faster, as benchmarks/optimisations.py measures.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from maxent_nlp.runtime.arrays import Array


def prefetch(array: Array, index: int) -> None:
    """Ask the processor to start loading an item into its cache. In the interpreter this does nothing.

    The index is into the flattened array, and may lie outside it.
    """


def register() -> None:
    """Give `prefetch` its compiled body. That needs numba's internals: if they have changed, it does nothing."""
    from numba.extending import overload

    try:
        _register_instruction()
    except (ImportError, AttributeError, TypeError):
        overload(prefetch)(lambda array, index: lambda array, index: None)


def _register_instruction() -> None:
    """Teach numba to compile a call of `prefetch` to LLVM's prefetch instruction."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import lower_builtin, type_callable

    @type_callable(prefetch)
    def typer(context: Any) -> Callable[..., types.Type]:
        return lambda array, index: types.void

    @lower_builtin(prefetch, types.Array, types.Integer)
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Sequence[ir.Value]) -> ir.Value:
        with contextlib.suppress(AttributeError, TypeError):
            array, index = arguments
            data = context.make_array(signature.args[0])(context, builder, array).data
            address = builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t)
            for_reading = cgutils.int32_t(0)
            into_every_cache = cgutils.int32_t(3)
            as_data = cgutils.int32_t(1)
            operands = [address, for_reading, into_every_cache, as_data]
            function_type = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
            builder.call(cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch"), operands)
        return context.get_dummy_value()
