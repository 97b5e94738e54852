"""Processor instructions that numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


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


BLOCK = 16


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
