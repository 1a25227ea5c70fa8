"""Hints to the processor that a kernel will soon read some memory. They change no result, and never fault."""

from typing import Any

from maxent_nlp.arrays import Array, Ints

_CACHE_LINE = 64


def prefetch_stretch(array: Array, start: int, stop: int) -> None:
    """array[start:stop]. In the interpreter this does nothing."""


def prefetch_rows(table: Array, rows: Ints, start: int, stop: int) -> None:
    """table[rows[start:stop]], of which some may lie outside the table."""


def register() -> None:
    """Give the two functions their compiled bodies."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import intrinsic, overload

    def typed_hint(_: Any, array: Any, byte: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
            address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]])
            kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
            for_reading, into_every_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch")
            builder.call(function, [address, for_reading, into_every_cache, as_data])

        return types.void(array, types.int64), emit

    hint: Any = intrinsic(typed_hint)

    def stretch(array: Array, start: int, stop: int) -> None:
        for byte in range(start * array.itemsize, stop * array.itemsize, _CACHE_LINE):
            hint(array, byte)

    def rows(table: Array, rows: Ints, start: int, stop: int) -> None:
        width = table.shape[1] * table.itemsize
        for at in range(max(start, 0), stop):
            hint(table, rows[at] * width)
            hint(table, rows[at] * width + width - 1)

    options: Any = {"_nrt": False, "forceinline": True}
    overload(prefetch_stretch, options, strict=False)(lambda *_: stretch)
    overload(prefetch_rows, options, strict=False)(lambda *_: rows)
