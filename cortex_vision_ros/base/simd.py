"""Short vectors for Numba kernels, as portable LLVM IR that lowers to AVX2, AVX-512 or NEON.

Arithmetic keeps the lane type, where Numba's scalars would widen to 64 bits. A scalar beside a vector is
repeated in every lane. Loads and stores index an array's flat memory and check no bounds.

Numba calls an intrinsic while it compiles, with the *types* of the arguments. The intrinsic answers with its
signature, and a function `emit` that is later given the arguments' LLVM values and writes the instructions.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, overload, register_model

Lanes = Any  # a vector inside a kernel, which has no Python type
Intrinsic = Callable[..., Lanes]
Values = Sequence[ir.Value]
Definition = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value]]
Operation = Callable[[ir.IRBuilder, str, ir.Value, ir.Value], ir.Value]  # given the kind of lane, and two vectors

# The kinds of lane, by the prefixes that LLVM's names give them.
FLOAT = "f"
SIGNED = "s"
UNSIGNED = "u"

_INT32 = ir.IntType(32)
_REDUCE = "vector.reduce" if binding.llvm_version_info >= (12,) else "experimental.vector.reduce"


class Vector(types.Type):
    """Numba's type for `count` lanes of `dtype`."""

    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Vector({dtype}, {count})")

    @property
    def kind(self) -> str:
        if isinstance(self.dtype, types.Float):
            return FLOAT
        if isinstance(self.dtype, types.Integer) and self.dtype.signed:
            return SIGNED
        return UNSIGNED


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: Vector) -> None:
        lane_type = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane_type, vector.count))


def _spread(
    context: BaseContext, builder: ir.IRBuilder, value: ir.Value, value_type: types.Type, vector: Vector
) -> ir.Value:
    """A scalar in every lane. A vector is left as it is."""
    if isinstance(value_type, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), None)
    scalar = context.cast(builder, value, value_type, vector.dtype)
    in_first_lane = builder.insert_element(empty, scalar, _INT32(0))
    always_first = ir.Constant(ir.VectorType(_INT32, vector.count), None)
    return builder.shuffle_vector(in_first_lane, empty, always_first)


def _call_llvm(builder: ir.IRBuilder, name: str, result_type: ir.Type, *vectors: ir.Value) -> ir.Value:
    """Call one of LLVM's own intrinsics, whose full name ends in the vector's type, as llvm.sqrt.v8f32 does."""
    vector_type = vectors[0].type
    lane_name = "f32" if isinstance(vector_type.element, ir.FloatType) else str(vector_type.element)
    signature = ir.FunctionType(result_type, [vector.type for vector in vectors])
    full_name = f"llvm.{name}.v{vector_type.count}{lane_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), vectors)


def _address(
    context: BaseContext,
    builder: ir.IRBuilder,
    array_type: types.Array,
    array: ir.Value,
    index: ir.Value,
    vector: Vector,
) -> ir.Value:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(_typing: Context, array: types.Array, index: types.Integer, count: types.IntegerLiteral) -> Definition:
    """`count` elements from a flat index. The count is a constant."""
    vector = Vector(array.dtype, count.literal_value)

    def emit(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, values: Values) -> ir.Value:
        array_value, index_value, _ = values
        return builder.load(_address(context, builder, array, array_value, index_value, vector), align=1)

    return vector(array, types.intp, count), emit


@intrinsic
def store(_typing: Context, array: types.Array, index: types.Integer, vector: Vector) -> Definition | None:
    """Write the lanes from a flat index on. They must be of the array's dtype."""
    if array.dtype != vector.dtype:
        return None

    def emit(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, values: Values) -> None:
        array_value, index_value, lanes = values
        builder.store(lanes, _address(context, builder, array, array_value, index_value, vector), align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic(prefer_literal=True)
def full(_typing: Context, value: types.Number, dtype: types.NumberClass, count: types.IntegerLiteral) -> Definition:
    """One value in every lane. The count is a constant."""
    vector = Vector(dtype.instance_type, count.literal_value)

    def emit(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, values: Values) -> ir.Value:
        return _spread(context, builder, values[0], value, vector)

    return vector(value, dtype, count), emit


@intrinsic
def convert(_typing: Context, vector: Vector, dtype: types.NumberClass) -> Definition:
    """Each lane as another type, as C would cast it."""
    target = Vector(dtype.instance_type, vector.count)
    if target.kind == FLOAT:
        instruction = f"{vector.kind}itofp"
    elif vector.kind == FLOAT:
        instruction = f"fpto{target.kind}i"
    elif target.dtype.bitwidth < vector.dtype.bitwidth:
        instruction = "trunc"
    else:
        instruction = "sext" if vector.kind == SIGNED else "zext"

    def emit(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, values: Values) -> ir.Value:
        return getattr(builder, instruction)(values[0], context.get_value_type(target))

    return target(vector, dtype), emit


@intrinsic
def where(_typing: Context, mask: Vector, yes: types.Type, no: types.Type) -> Definition:
    """As `np.where`. One of the choices may be a scalar."""
    vector = yes if isinstance(yes, Vector) else no

    def emit(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, values: Values) -> ir.Value:
        mask_value, yes_value, no_value = values
        yes_lanes = _spread(context, builder, yes_value, yes, vector)
        no_lanes = _spread(context, builder, no_value, no, vector)
        return builder.select(mask_value, yes_lanes, no_lanes)

    return vector(mask, yes, no), emit


@intrinsic
def least(_typing: Context, vector: Vector) -> Definition:
    """The smallest lane of an integer vector."""

    def emit(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, values: Values) -> ir.Value:
        [lanes] = values
        return _call_llvm(builder, f"{_REDUCE}.{vector.kind}min", lanes.type.element, lanes)

    return vector.dtype(vector), emit


@intrinsic
def total(_typing: Context, vector: Vector) -> Definition:
    """The sum of an integer vector's lanes."""

    def emit(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, values: Values) -> ir.Value:
        [lanes] = values
        return _call_llvm(builder, f"{_REDUCE}.add", lanes.type.element, lanes)

    return vector.dtype(vector), emit


@intrinsic
def lane(_typing: Context, vector: Vector, index: types.Integer) -> Definition:
    """One lane, as a scalar."""

    def emit(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, values: Values) -> ir.Value:
        return builder.extract_element(*values)

    return vector.dtype(vector, index), emit


def _unary(llvm_name: str) -> Intrinsic:
    def apply(_typing: Context, vector: Vector) -> Definition:
        def emit(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, values: Values) -> ir.Value:
            [lanes] = values
            return _call_llvm(builder, llvm_name, lanes.type, lanes)

        return vector(vector), emit

    return intrinsic(apply)


count_bits = _unary("ctpop")
square_root = _unary("sqrt")


def _shuffle(picked_from: Callable[[int], list[int]]) -> Intrinsic:
    """`picked_from` is given the number of lanes, and says which of them the result holds."""

    def apply(_typing: Context, vector: Vector) -> Definition:
        picked = picked_from(vector.count)

        def emit(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, values: Values) -> ir.Value:
            [lanes] = values
            return builder.shuffle_vector(lanes, lanes, ir.Constant(ir.VectorType(_INT32, len(picked)), picked))

        return Vector(vector.dtype, len(picked))(vector), emit

    return intrinsic(apply)


each_twice = _shuffle(lambda count: [index // 2 for index in range(2 * count)])
every_third = _shuffle(lambda count: list(range(0, count, 3)))


def _binary(operation: Operation, gives_mask: bool = False) -> Intrinsic:
    """An operation lane by lane. One operand may be a scalar."""

    def apply(_typing: Context, first: types.Type, second: types.Type) -> Definition:
        vector = first if isinstance(first, Vector) else second
        result = Vector(types.boolean, vector.count) if gives_mask else vector

        def emit(context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Values) -> ir.Value:
            a = _spread(context, builder, values[0], signature.args[0], vector)
            b = _spread(context, builder, values[1], signature.args[1], vector)
            return operation(builder, vector.kind, a, b)

        return result(first, second), emit

    return intrinsic(apply)


def _compare(builder: ir.IRBuilder, kind: str, symbol: str, a: ir.Value, b: ir.Value) -> ir.Value:
    if kind == FLOAT:
        return builder.fcmp_ordered(symbol, a, b)
    if kind == SIGNED:
        return builder.icmp_signed(symbol, a, b)
    return builder.icmp_unsigned(symbol, a, b)


# Written as choices, which every LLVM knows for a minimum and a maximum: its intrinsics for them came in version 12.
def _minimum(builder: ir.IRBuilder, kind: str, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(_compare(builder, kind, "<", a, b), a, b)


def _maximum(builder: ir.IRBuilder, kind: str, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(_compare(builder, kind, ">", a, b), a, b)


def _distance(builder: ir.IRBuilder, kind: str, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.sub(_maximum(builder, kind, a, b), _minimum(builder, kind, a, b))


def _add_saturated(builder: ir.IRBuilder, kind: str, a: ir.Value, b: ir.Value) -> ir.Value:
    return _call_llvm(builder, f"{kind}add.sat", a.type, a, b)


def _subtract_saturated(builder: ir.IRBuilder, kind: str, a: ir.Value, b: ir.Value) -> ir.Value:
    return _call_llvm(builder, f"{kind}sub.sat", a.type, a, b)


minimum = _binary(_minimum)
maximum = _binary(_maximum)
# For integers only.
distance = _binary(_distance)
add_saturated = _binary(_add_saturated)
subtract_saturated = _binary(_subtract_saturated)


def _overload(python_operator: Callable[..., object], function: Intrinsic) -> None:
    """Have the operator mean the intrinsic wherever an operand is a vector."""

    def choose(a: Lanes, b: Lanes) -> Intrinsic | None:
        def apply(a: Lanes, b: Lanes) -> Lanes:
            return function(a, b)

        return apply if isinstance(a, Vector) or isinstance(b, Vector) else None

    overload(python_operator)(choose)


def _define_arithmetic(name: str, instructions: dict[str, str]) -> None:
    """The operator of this name and its in-place form, from LLVM's instruction for each kind of lane."""

    def operation(builder: ir.IRBuilder, kind: str, a: ir.Value, b: ir.Value) -> ir.Value:
        write = getattr(builder, instructions[kind])
        if kind == FLOAT:
            return write(a, b, flags=["contract"])  # lets a multiply and an add fuse
        return write(a, b)

    function = _binary(operation)
    _overload(getattr(operator, f"__{name}__"), function)
    _overload(getattr(operator, f"__i{name}__"), function)


def _define_comparison(python_operator: Callable[..., object], symbol: str) -> None:
    def operation(builder: ir.IRBuilder, kind: str, a: ir.Value, b: ir.Value) -> ir.Value:
        return _compare(builder, kind, symbol, a, b)

    _overload(python_operator, _binary(operation, gives_mask=True))


_define_arithmetic("add", {FLOAT: "fadd", SIGNED: "add", UNSIGNED: "add"})
_define_arithmetic("sub", {FLOAT: "fsub", SIGNED: "sub", UNSIGNED: "sub"})
_define_arithmetic("mul", {FLOAT: "fmul", SIGNED: "mul", UNSIGNED: "mul"})
_define_arithmetic("truediv", {FLOAT: "fdiv"})
_define_arithmetic("and", {SIGNED: "and_", UNSIGNED: "and_"})
_define_arithmetic("or", {SIGNED: "or_", UNSIGNED: "or_"})
_define_arithmetic("xor", {SIGNED: "xor", UNSIGNED: "xor"})
_define_arithmetic("lshift", {SIGNED: "shl", UNSIGNED: "shl"})
_define_arithmetic("rshift", {SIGNED: "ashr", UNSIGNED: "lshr"})
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.eq, "==")
