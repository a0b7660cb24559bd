"""A vector of one float32 per chain, for use inside kernels.

The compiler does not reliably vectorise loops of eight, and `fastmath` would let it reorder sums.
These are plain IEEE operations, lane by lane, so they give the same bits on every processor.
Arrays of vectors are C-contiguous float32 with a last axis of LANES, and are indexed flat.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

from genofit.models.bayes.layout import LANES

# An intrinsic is called without its first argument, which numba's annotations do not say.
intrinsic: Any = extending.intrinsic

FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTEGERS = ir.VectorType(ir.IntType(32), LANES)


def aligned(size: int) -> np.ndarray:
    """Zeroed bytes that start on a cache line, so that no vector in them straddles two."""
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size]


def vectors(count: int) -> np.ndarray:
    return aligned(4 * LANES * count).view(np.float32).reshape(count, LANES)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


VECTOR = LanesType()


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def _define(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def typing(_: Any) -> Any:
        return lambda a, b: VECTOR if a == VECTOR and b == VECTOR else None

    @lower_builtin(symbol, VECTOR, VECTOR)
    def lowering(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _holds_vectors(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, FLOATS.as_pointer()), [args[1]])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4, typ=FLOATS)

    return (VECTOR(array, types.intp), build) if _holds_vectors(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return (types.void(array, types.intp, VECTOR), build) if _holds_vectors(array) else None


@intrinsic
def fill(_: Any, number: Any) -> Any:
    """The same number in every lane."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first = builder.insert_element(FLOATS(None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, INTEGERS(None))

    return VECTOR(types.float32), build


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", args[0], args[1]), args[2], args[3])

    return VECTOR(VECTOR, VECTOR, VECTOR, VECTOR), build


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}f32"
        function = builder.module.globals.get(name) or ir.Function(
            builder.module, ir.FunctionType(FLOATS, [FLOATS]), name
        )
        return builder.call(function, args)

    return VECTOR(VECTOR), build


# Of 2**x on [-0.5, 0.5], highest power first; the relative error is under 4e-6.
_TAYLOR = (0.0013333558, 0.0096181291, 0.0555041087, 0.2402265070, 0.6931471806, 1.0)


@intrinsic
def exp2(_: Any, power: Any) -> Any:
    """2**power, for powers from -126 to 127."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        # Adding 1.5 * 2**23 rounds to a whole number, and leaves it in the lowest bits.
        rounder = FLOATS([1.5 * 2**23 + 127] * LANES)
        rounded = builder.fadd(args[0], rounder)
        fraction = builder.fsub(args[0], builder.fsub(rounded, rounder))
        series = FLOATS([_TAYLOR[0]] * LANES)
        for term in _TAYLOR[1:]:
            series = builder.fadd(builder.fmul(series, fraction), FLOATS([term] * LANES))
        whole = builder.shl(builder.bitcast(rounded, INTEGERS), INTEGERS([23] * LANES))
        return builder.fmul(series, builder.bitcast(whole, FLOATS))

    return VECTOR(VECTOR), build
