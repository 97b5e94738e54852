"""Processor instructions that numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK, LANES = 16, 8


@intrinsic
def popcount(_typing: Any, word: Any) -> Any:
    """The number of set bits in a uint64."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), emit


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` into the cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        instruction = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        read, keep_close, is_data = flag(0), flag(3), flag(1)
        builder.call(instruction, [address, read, keep_close, is_data])
        return context.get_dummy_value()

    return types.void(array, types.int64), emit


@intrinsic
def copy_block(_typing: Any, source: Any, start: Any, target: Any, to: Any) -> Any:
    """Copy `BLOCK` elements in one move, which beats a loop over fewer. Both arrays need that much room."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, arguments[array]).data
            block = ir.VectorType(context.get_data_type(source.dtype), BLOCK)
            return builder.bitcast(builder.gep(data, [arguments[array + 1]]), block.as_pointer())

        builder.store(builder.load(address(0), align=1), address(2), align=1)
        return context.get_dummy_value()

    return types.void(source, types.int64, target, types.int64), emit


@intrinsic
def count_in_vectors(_typing: Any, these: Any, those: Any, shifts: Any) -> Any:
    """The sum of `popcount(these & those) << shifts`, for arrays of a whole number of `LANES` words.

    Left to itself, LLVM vectorises this only for arrays far longer than most bitmaps are.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = [
            context.make_array(type)(context, builder, each)
            for type, each in zip(signature.args, arguments, strict=True)
        ]
        word = ir.IntType(64)
        vector = ir.VectorType(word, LANES)

        def call(name: str, result: Any, value: Any) -> Any:
            function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [vector]), name)
            return builder.call(function, [value])

        sums = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, builder.udiv(arrays[0].nitems, word(LANES))) as loop:
            pointers = (builder.gep(builder.bitcast(array.data, vector.as_pointer()), [loop.index]) for array in arrays)
            this, that, shift = (builder.load(pointer, align=8) for pointer in pointers)
            counts = call(f"llvm.ctpop.v{LANES}i64", vector, builder.and_(this, that))
            builder.store(builder.add(builder.load(sums), builder.shl(counts, shift)), sums)
        return call(f"llvm.vector.reduce.add.v{LANES}i64", word, builder.load(sums))

    return types.int64(these, those, shifts), emit
