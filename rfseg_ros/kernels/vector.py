"""Explicit SIMD vectors for numba kernels.

Auto-vectorisation comes and goes with the numba version, so hot loops spell their vectors out.
These are plain LLVM vectors: each target splits them into the registers that it has.

Operators work lane by lane in the vector's own type, and integers wrap. A scalar on the right is
cast to that type. Comparisons give masks for `select` and `bits`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from llvmlite.binding import llvm_version_info
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros as trailing_zeros
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_model,
    type_callable,
)
from numba.np.unsafe.ndarray import to_fixed_tuple as to_fixed_tuple

from rfseg_ros.kernels.compiler import checks_bounds, inlined

Vector = Any  # For annotations: vectors exist only inside kernels.
_LANE = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _kind(dtype: Any) -> int:
    """Index into a triple of (unsigned, signed, floating) alternatives."""
    return 2 if isinstance(dtype, types.Float) else int(dtype.signed)


def _shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(_LANE, len(lanes))(lanes))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: _VectorType) -> Any:
    if given == wanted:
        return value
    scalar = context.cast(builder, value, given, wanted.dtype)
    empty = context.get_value_type(wanted)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, scalar, _LANE(0)), [0] * wanted.lanes)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: _VectorType) -> Any:
    """Point at `args[0][args[1]]`. A vector may run on into the next row, but not past the end.

    One of no lanes reads nothing, so it may point anywhere.
    """
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    if isinstance(index_type, types.BaseTuple):
        shape = cgutils.unpack_tuple(builder, array.shape)
        offset = cgutils.intp_t(0)
        for size, index, given in zip(
            shape, cgutils.unpack_tuple(builder, args[1]), index_type, strict=True
        ):
            index = context.cast(builder, index, given, types.intp)
            offset = builder.add(builder.mul(offset, size), index)
    else:
        offset = context.cast(builder, args[1], index_type, types.intp)
    if checks_bounds() and vector.lanes:
        for end in offset, builder.add(offset, cgutils.intp_t(vector.lanes - 1)):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    pointer = builder.gep(array.data, [offset])
    wanted = context.get_value_type(vector).as_pointer() if vector.lanes else cgutils.voidptr_t
    return builder.bitcast(pointer, wanted)


@intrinsic
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Read `lanes` items of a C-contiguous array, from a flat index or a tuple of indices."""
    if array.layout != "C" or not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = _VectorType(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector), align=1)

    return vector(array, index, lanes), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector where `load` would read it."""
    if array.layout != "C" or not array.mutable or array.dtype != vector.dtype:
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)

    return types.none(array, index, vector), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring the item where `load` would read into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _address(context, builder, signature, args, _VectorType(array.dtype, 0))
        options = _LANE(0), _LANE(3), _LANE(1)  # to read, in the nearest cache, as data
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _LANE, _LANE, _LANE])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch")
        builder.call(function, [pointer, *options])

    return types.none(array, index), generate


@intrinsic
def splat(_: Any, scalar: Any, lanes: Any) -> Any:
    """Repeat a scalar, in its own type."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = _VectorType(types.unliteral(scalar), lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_vector(context, builder, args[0], scalar, vector)

    return vector(scalar, lanes), generate


@intrinsic
def cast(_: Any, vector: Any, dtype: Any) -> Any:
    """Convert each lane. Floats lose their fraction and must fit an int32; integers wrap."""
    source, target = vector.dtype, dtype.instance_type
    result = _VectorType(target, vector.lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, wanted = args[0], context.get_value_type(result)
        if isinstance(target, types.Float):
            return (builder.sitofp if source.signed else builder.uitofp)(value, wanted)
        if isinstance(source, types.Float):
            # Straight to a narrow type, what does not fit as signed would differ between CPUs.
            value = builder.fptosi(value, ir.VectorType(_LANE, vector.lanes))
        if target.bitwidth < source.bitwidth:
            return builder.trunc(value, wanted)
        return (builder.sext if _kind(source) else builder.zext)(value, wanted)

    return result(vector, dtype), generate


@intrinsic
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """See the same bytes as another type, like NumPy's `view`."""
    target = dtype.instance_type
    result = _VectorType(target, vector.lanes * vector.dtype.bitwidth // target.bitwidth)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, dtype), generate


@intrinsic
def deinterleave(_: Any, vector: Any) -> Any:
    """Four vectors that each take every fourth lane, starting from lanes 0, 1, 2 and 3.

    Use all four, or LLVM may shorten the load before it, and then move the lanes one by one.
    """
    result = types.UniTuple(_VectorType(vector.dtype, vector.lanes // 4), 4)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [_shuffle(builder, args[0], [*range(at, vector.lanes, 4)]) for at in range(4)]
        return context.make_tuple(builder, result, parts)

    return result(vector), generate


@intrinsic
def select(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Take `chosen`, a vector or a scalar, where the mask is set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _as_vector(context, builder, args[1], chosen, otherwise)
        return builder.select(args[0], lanes, args[2])

    return otherwise(mask, chosen, otherwise), generate


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """Pack a mask of up to 64 lanes into a uint64, with the first lane lowest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.uint64(mask), generate


@intrinsic
def running_sum(_: Any, vector: Any) -> Any:
    """Add to each integer lane all those before it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, count = args[0], vector.lanes
        for power in range(count.bit_length() - 1):
            lanes = ir.VectorType(_LANE, count)([count + at - 2**power for at in range(count)])
            value = builder.add(value, builder.shuffle_vector(value.type(None), value, lanes))
        return value

    return vector(vector), generate


@intrinsic
def last_lane(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(args[0], _LANE(vector.lanes - 1))

    return vector.dtype(vector), generate


def _float_function(name: str) -> Any:
    """LLVM's function of this name on float32 lanes."""

    def define(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            shape = ir.FunctionType(args[0].type, [args[0].type])
            symbol = f"llvm.{name}.v{vector.lanes}f32"
            return builder.call(cgutils.get_or_insert_function(builder.module, shape, symbol), args)

        return vector(vector), generate

    return intrinsic(define)


def _binary(operation: Any, emit: Callable[..., Any], result_dtype: Any = None) -> None:
    """Teach numba `operation(vector, vector or scalar)` as `emit(builder, kind, left, right)`."""

    def result_type(left: Any, right: Any) -> Any:
        if isinstance(left, _VectorType) and (right == left or isinstance(right, types.Number)):
            return _VectorType(result_dtype or left.dtype, left.lanes)
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = signature.args
        lanes = _as_vector(context, builder, args[1], right, left)
        return emit(builder, _kind(left.dtype), args[0], lanes)

    type_callable(operation)(lambda _: result_type)
    for right in _VectorType, types.Number:
        lower_builtin(operation, _VectorType, right)(generate)


def _instruction(*names: str) -> Callable[..., Any]:
    return lambda builder, kind, left, right: getattr(builder, names[kind])(left, right)


def _comparison(symbol: str) -> Callable[..., Any]:
    names = "icmp_unsigned", "icmp_signed", "fcmp_ordered"
    return lambda builder, kind, left, right: getattr(builder, names[kind])(symbol, left, right)


def _extreme(symbol: str) -> Callable[..., Any]:
    compare = _comparison(symbol)
    return lambda builder, kind, *pair: builder.select(compare(builder, kind, *pair), *pair)


def _reduction(combine: Callable[..., Any], for_integers: tuple[str, str]) -> Any:
    """Fold halves together: the order is fixed, so float sums are the same on every CPU.

    Integers may go in any order, so they take the unsigned or signed one of these reductions, which
    LLVM has from release 12 on. Some CPUs do that in one instruction, but fold short halves slowly.
    """

    def define(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = args[0]
            if isinstance(vector.dtype, types.Integer) and llvm_version_info >= (12,):
                name, lane = for_integers[_kind(vector.dtype)], value.type.element
                shape = ir.FunctionType(lane, [value.type])
                symbol = f"llvm.vector.reduce.{name}.v{vector.lanes}{lane}"
                function = cgutils.get_or_insert_function(builder.module, shape, symbol)
                return builder.call(function, args)
            while (half := value.type.count // 2) > 0:
                low, high = (_shuffle(builder, value, [*range(at, at + half)]) for at in (0, half))
                value = combine(builder, _kind(vector.dtype), low, high)
            return builder.extract_element(value, _LANE(0))

        return vector.dtype(vector), generate

    return intrinsic(define)


for _name, _instructions in {
    "add": ("add", "add", "fadd"),
    "sub": ("sub", "sub", "fsub"),
    "mul": ("mul", "mul", "fmul"),
    "truediv": ("udiv", "sdiv", "fdiv"),
    "lshift": ("shl", "shl"),
    "rshift": ("lshr", "ashr"),
    "and": ("and_", "and_"),
}.items():
    for _operator in f"__{_name}__", f"__i{_name}__":
        _binary(getattr(operator, _operator), _instruction(*_instructions))
for _symbol, _compare in {">": operator.gt, "==": operator.eq, "!=": operator.ne}.items():
    _binary(_compare, _comparison(_symbol), types.boolean)
_binary(max, _extreme(">"))
_binary(min, _extreme("<"))


@overload(abs, strict=False)
def _vector_abs(vector: Any) -> Any:
    return (lambda vector: max(vector, vector * -1)) if isinstance(vector, _VectorType) else None


sqrt = _float_function("sqrt")
rint = _float_function("rint")
lane_sum = _reduction(_instruction("add", "add", "fadd"), ("add", "add"))
lane_max = _reduction(_extreme(">"), ("umax", "smax"))


@inlined
def excess(left: Vector, right: Vector) -> Vector:
    """`left - right` where that is positive, else 0. LLVM makes it one instruction."""
    return max(left, right) - right


@inlined
def average(left: Vector, right: Vector) -> Vector:
    """The mean of two byte vectors, rounded up. LLVM makes it one instruction."""
    return cast((cast(left, types.uint16) + cast(right, types.uint16) + 1) >> 1, types.uint8)


@inlined
def halve(upper: Vector, lower: Vector) -> Vector:
    """The means of the 2x2 squares in two rows of bytes."""
    pairs = reinterpret(average(upper, lower), types.uint16)
    return cast(((pairs & 255) + (pairs >> 8)) >> 1, types.uint8)  # down, as `average` rounds up


@inlined
def fraction(values: Vector, share: int) -> Vector:
    """`share` 65536ths of uint16 values, rounded down. LLVM makes it one instruction."""
    return cast((cast(values, types.uint32) * share) >> 16, types.uint16)


@inlined
def exp(values: Vector) -> Vector:
    """e to the power of float32 values of at most 0, within 0.02%."""
    power = max(values * 1.442695, -100)
    whole = rint(power)
    part = power - whole
    mantissa = ((part * 0.05517 + 0.24261) * part + 0.69326) * part + 0.99993
    return mantissa * reinterpret((cast(whole, types.int32) + 127) << 23, types.float32)
