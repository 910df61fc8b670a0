"""Teaches numba `jit.prefetch`, `jit.signed` and `jit.unsigned`. Importing this module loads numba."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload

from .jit import prefetch, signed, unsigned


@intrinsic  # type: ignore[untyped-decorator]
def _instruction(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, to keep, as data

    return types.void(array, types.uint64), generate


@overload(prefetch, jit_options={"forceinline": True})
def _prefetch(array, index):  # type: ignore[no-untyped-def]
    return lambda array, index: _instruction(array, index)


@overload(unsigned, jit_options={"forceinline": True})
def _unsigned(index):  # type: ignore[no-untyped-def]
    return lambda index: np.uint64(index)


@overload(signed, jit_options={"forceinline": True})
def _signed(number):  # type: ignore[no-untyped-def]
    return lambda number: np.int64(number)
