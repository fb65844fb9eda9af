"""Adjacent numbers in vector registers, for kernels.

The compiler vectorizes only an innermost loop, and only well if it is long. These let a kernel
keep a few sums in registers across any loop. LLVM splits or widens them to suit the processor.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

Count: TypeAlias = tuple[int, ...]
"""A count, held as a length so that the compiler takes it for a constant."""
_Typed: TypeAlias = tuple[Any, Callable[..., object]]  # a signature, and what writes its code
_INDEX = ir.IntType(32)
# Each function below is given its arguments' types, and kernels call it with their values.
intrinsic: Callable[[Callable[..., _Typed]], Callable[..., Any]] = extending.intrinsic


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        number = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, lanes.count))


def _address(context: Any, builder: Any, x: Any, arguments: Any, lanes: _Lanes) -> Any:
    data = context.make_array(x)(context, builder, arguments[0]).data
    pointer = context.get_value_type(lanes).as_pointer()
    return builder.bitcast(builder.gep(data, [arguments[1]]), pointer)


def _spread(builder: Any, value: Any, vector: Any) -> Any:
    if value.type == vector:
        return value
    first = builder.insert_element(vector(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, vector.count)(None))


@intrinsic
def load(_: object, x: Any, start: Any, count: Any) -> _Typed:
    """Return x[start : start + len(count)], of a contiguous x."""
    lanes = _Lanes(x.dtype, len(count))

    def write(context: Any, builder: Any, _: object, arguments: Any) -> object:
        address = _address(context, builder, x, arguments, lanes)
        return builder.load(address, align=x.dtype.bitwidth // 8)

    return lanes(x, types.intp, count), write


@intrinsic
def store(_: object, x: Any, start: Any, lanes: Any) -> _Typed:
    """Write `lanes` to x, from `start` on."""

    def write(context: Any, builder: Any, _: object, arguments: Any) -> None:
        address = _address(context, builder, x, arguments, lanes)
        builder.store(arguments[2], address, align=x.dtype.bitwidth // 8)

    return types.void(x, types.intp, lanes), write


@intrinsic
def multiply_add(_: object, a: Any, b: Any, c: Any) -> _Typed:
    """Return a·b + c, where any may be one number that stands for every lane."""
    lanes = next(own for own in (a, b, c) if isinstance(own, _Lanes))

    def write(context: Any, builder: Any, _: object, arguments: Any) -> object:
        a, b, c = (_spread(builder, own, context.get_value_type(lanes)) for own in arguments)
        return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

    return lanes(*(own if own == lanes else lanes.dtype for own in (a, b, c))), write


@intrinsic
def summed(_: object, lanes: Any) -> _Typed:
    """Return the sum of the lanes."""

    def write(context: Any, builder: Any, _: object, arguments: Any) -> object:
        parts = [builder.extract_element(arguments[0], _INDEX(i)) for i in range(lanes.count)]
        while len(parts) > 1:
            parts = [*parts[2:], builder.fadd(*parts[:2])]
        return parts[0]

    return lanes.dtype(lanes), write
