"""Teaches numba `jit.prefetch`, `jit.signed` and `jit.unsigned`. Importing this module loads numba.

Each becomes a single instruction in its caller, so none has to be compiled as a function of its own.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, type_callable


def _cast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.cast(builder, arguments[0], signature.args[0], signature.return_type)


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.int64)
    address = builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t)
    word = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, word(0), word(3), word(1)])  # to read, to keep, as data
    return context.get_dummy_value()


def teach(prefetch: Any, signed: Any, unsigned: Any) -> None:
    """Takes the plain functions that stand for these in the interpreter."""
    type_callable(signed)(lambda _: lambda number: types.int64)
    type_callable(unsigned)(lambda _: lambda index: types.uint64)
    type_callable(prefetch)(lambda _: lambda array, index: types.none)
    lower_builtin(signed, types.Number)(_cast)
    lower_builtin(unsigned, types.Number)(_cast)
    lower_builtin(prefetch, types.Array, types.Integer)(_prefetch)
