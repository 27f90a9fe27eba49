"""Short vectors for Numba kernels, as portable LLVM IR that lowers to AVX2, AVX-512 or NEON.

Arithmetic keeps the lane type, where Numba's scalars would widen to 64 bits. A scalar beside a vector is
repeated in every lane. Loads and stores index an array's flat memory and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_model

Lanes = Any  # a vector inside a kernel
Typed = Any  # a Numba type, context, builder or LLVM value

_REDUCE = "vector.reduce" if binding.llvm_version_info >= (12,) else "experimental.vector.reduce"


class Vector(types.Type):
    def __init__(self, dtype: Typed, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")  # type: ignore[no-untyped-call]

    @property
    def kind(self) -> str:
        """LLVM's prefix for the lanes: float, signed or unsigned."""
        return "f" if isinstance(self.dtype, types.Float) else "s" if getattr(self.dtype, "signed", False) else "u"


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Typed, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.count))  # type: ignore[no-untyped-call]


def _spread(context: Typed, builder: Typed, value: Typed, source: Typed, vector: Vector) -> Typed:
    if isinstance(source, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), None)
    first = builder.insert_element(empty, context.cast(builder, value, source, vector.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None))


def _call(builder: Typed, name: str, result: Typed, *values: Typed) -> Typed:
    vector = values[0].type
    lane = "f32" if isinstance(vector.element, ir.FloatType) else str(vector.element)
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{vector.count}{lane}")
    return builder.call(function, values)


def _address(context: Typed, builder: Typed, array_type: Typed, array: Typed, index: Typed, vector: Vector) -> Typed:
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Typed, array: Typed, index: Typed, count: Typed) -> Typed:
    """`count` elements from a flat index. The count is a constant."""
    vector = Vector(array.dtype, count.literal_value)

    def emit(context: Typed, builder: Typed, _: Typed, values: Typed) -> Typed:
        return builder.load(_address(context, builder, array, values[0], values[1], vector), align=1)

    return vector(array, types.intp, count), emit


@intrinsic
def store(_: Typed, array: Typed, index: Typed, vector: Typed) -> Typed:
    def emit(context: Typed, builder: Typed, _: Typed, values: Typed) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], vector), align=1)

    return (types.void(array, types.intp, vector), emit) if array.dtype == vector.dtype else None


@intrinsic(prefer_literal=True)
def full(_: Typed, value: Typed, dtype: Typed, count: Typed) -> Typed:
    """One value in every lane."""
    vector = Vector(dtype.instance_type, count.literal_value)

    def emit(context: Typed, builder: Typed, _: Typed, values: Typed) -> Typed:
        return _spread(context, builder, values[0], value, vector)

    return vector(value, dtype, count), emit


@intrinsic
def convert(_: Typed, vector: Typed, dtype: Typed) -> Typed:
    """Each lane as another type, as C would cast it."""
    target = Vector(dtype.instance_type, vector.count)

    def emit(context: Typed, builder: Typed, _: Typed, values: Typed) -> Typed:
        if "f" in (vector.kind, target.kind):
            name = f"{vector.kind}itofp" if target.kind == "f" else f"fpto{target.kind}i"
        elif target.dtype.bitwidth < vector.dtype.bitwidth:
            name = "trunc"
        else:
            name = "sext" if vector.kind == "s" else "zext"
        return getattr(builder, name)(values[0], context.get_value_type(target))

    return target(vector, dtype), emit


@intrinsic
def where(_: Typed, mask: Typed, yes: Typed, no: Typed) -> Typed:
    vector = yes if isinstance(yes, Vector) else no

    def emit(context: Typed, builder: Typed, _: Typed, values: Typed) -> Typed:
        choices = (_spread(context, builder, v, t, vector) for v, t in zip(values[1:], (yes, no), strict=True))
        return builder.select(values[0], *choices)

    return vector(mask, yes, no), emit


def _unary(name: str) -> Typed:
    @intrinsic
    def apply(_: Typed, vector: Typed) -> Typed:
        return vector(vector), lambda _c, builder, _s, values: _call(builder, name, values[0].type, values[0])

    return apply


count_bits, square_root = _unary("ctpop"), _unary("sqrt")


@intrinsic
def least(_: Typed, vector: Typed) -> Typed:
    """The smallest lane of an integer vector."""

    def emit(_: Typed, builder: Typed, __: Typed, values: Typed) -> Typed:
        return _call(builder, f"{_REDUCE}.{vector.kind}min", values[0].type.element, values[0])

    return vector.dtype(vector), emit


@intrinsic
def lane(_: Typed, vector: Typed, index: Typed) -> Typed:
    return vector.dtype(vector, index), lambda _c, builder, _s, values: builder.extract_element(*values)


def _shuffle(order: Callable[[int], list[int]]) -> Typed:
    @intrinsic
    def apply(_: Typed, vector: Typed) -> Typed:
        lanes = order(vector.count)
        picks = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
        signature = Vector(vector.dtype, len(lanes))(vector)
        return signature, lambda _c, builder, _s, values: builder.shuffle_vector(values[0], values[0], picks)

    return apply


each_twice = _shuffle(lambda count: [k // 2 for k in range(2 * count)])
every_third = _shuffle(lambda count: list(range(0, count, 3)))


def _lanewise(operation: Callable[[Typed, str, Typed, Typed], Typed], gives_mask: bool = False) -> Typed:
    @intrinsic
    def apply(_: Typed, first: Typed, second: Typed) -> Typed:
        vector = first if isinstance(first, Vector) else second

        def emit(context: Typed, builder: Typed, signature: Typed, values: Typed) -> Typed:
            operands = (_spread(context, builder, v, t, vector) for v, t in zip(values, signature.args, strict=True))
            return operation(builder, vector.kind, *operands)

        return (Vector(types.boolean, vector.count) if gives_mask else vector)(first, second), emit

    return apply


def _named(name: str) -> Typed:
    return _lanewise(lambda builder, kind, a, b: _call(builder, kind + name, a.type, a, b))


def _extreme(builder: Typed, symbol: str, kind: str, a: Typed, b: Typed) -> Typed:
    """As a choice, which every LLVM knows for a minimum or a maximum; the intrinsics came in version 12."""
    return builder.select((builder.icmp_signed if kind == "s" else builder.icmp_unsigned)(symbol, a, b), a, b)


minimum = _lanewise(lambda builder, *rest: _extreme(builder, "<", *rest))
maximum = _lanewise(lambda builder, *rest: _extreme(builder, ">", *rest))
distance = _lanewise(lambda builder, *rest: builder.sub(_extreme(builder, ">", *rest), _extreme(builder, "<", *rest)))
add_saturated, subtract_saturated = _named("add.sat"), _named("sub.sat")


def _overload(python_operators: list[Typed], function: Typed) -> None:
    def choose(a: Typed, b: Typed) -> Typed:
        def apply(a: Typed, b: Typed) -> Typed:
            return function(a, b)

        return apply if isinstance(a, Vector) or isinstance(b, Vector) else None

    for python_operator in python_operators:
        overload(python_operator)(choose)


def _arithmetic(name: str, **by_kind: str) -> None:
    def emit(builder: Typed, kind: str, a: Typed, b: Typed) -> Typed:
        options = {"flags": ["contract"]} if kind == "f" else {}  # lets a multiply and an add fuse
        return getattr(builder, by_kind[kind])(a, b, **options)

    function = _lanewise(emit)
    _overload([getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")], function)


def _comparison(name: str, symbol: str) -> None:
    methods = {"f": "fcmp_ordered", "s": "icmp_signed", "u": "icmp_unsigned"}
    function = _lanewise(lambda builder, kind, a, b: getattr(builder, methods[kind])(symbol, a, b), gives_mask=True)
    _overload([getattr(operator, name)], function)


for _name in ("add", "sub", "mul"):
    _arithmetic(_name, f=f"f{_name}", s=_name, u=_name)
for _name, _method in {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl"}.items():
    _arithmetic(_name, s=_method, u=_method)
_arithmetic("rshift", s="ashr", u="lshr")
_arithmetic("truediv", f="fdiv")
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _comparison(_name, _symbol)
