"""Element-wise ops. Operands broadcast as numpy's do, and their types must be equal."""

from collections.abc import Callable

from numpy.typing import DTypeLike

from .._api import DIRECTIONS
from .._builder import alike, as_op, building, emit
from .._native import choice
from .._op import Op, Operand
from .._shape import type_code

__all__ = [
    "abs", "acos", "acosh", "add", "and_", "asin", "asinh", "atan", "atan2", "atanh",
    "bitcast_convert_type", "cbrt", "ceil", "clamp", "clz", "compare", "complex", "conj",
    "convert_element_type", "cos", "cosh", "div", "eq", "erf", "exp", "exp2", "expm1", "floor",
    "fma", "ge", "gt", "imag", "is_finite", "le", "log", "log1p", "log2", "logistic", "lt", "max",
    "min", "mul", "mulhi", "ne",
    "neg", "not_", "or_", "population_count", "pow", "real", "reduce_precision", "rem", "round",
    "round_nearest_even", "rsqrt", "select", "shift_left", "shift_right_arithmetic",
    "shift_right_logical", "sign", "sin", "sinh", "sqrt", "stochastic_convert_type", "sub", "tan",
    "tanh", "xor",
]  # fmt: skip


def _unary(name: str, summary: str) -> Callable[[Operand], Op]:
    def function(x: Operand) -> Op:
        return emit(name.rstrip("_"), as_op(x))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary
    return building(function)


def _binary(name: str, summary: str) -> Callable[[Operand, Operand], Op]:
    def function(x: Operand, y: Operand) -> Op:
        return emit(name.rstrip("_"), *alike(x, y))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary
    return building(function)


abs = _unary("abs", "The magnitude, which is real for complex numbers.")
acos = _unary("acos", "The inverse cosine.")
acosh = _unary("acosh", "The inverse hyperbolic cosine.")
asin = _unary("asin", "The inverse sine.")
asinh = _unary("asinh", "The inverse hyperbolic sine.")
atan = _unary("atan", "The inverse tangent.")
atanh = _unary("atanh", "The inverse hyperbolic tangent.")
cbrt = _unary("cbrt", "The cube root.")
ceil = _unary("ceil", "Rounds up.")
clz = _unary("clz", "Counts leading zero bits.")
cos = _unary("cos", "The cosine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
erf = _unary("erf", "The error function.")
exp = _unary("exp", "The exponential.")
exp2 = _unary("exp2", "2 to the power x.")
expm1 = _unary("expm1", "exp(x) - 1, accurate near 0.")
floor = _unary("floor", "Rounds down.")
imag = _unary("imag", "The imaginary part.")
is_finite = _unary("is_finite", "Whether it is neither infinite nor NaN.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "log(1 + x), accurate near 0.")
log2 = _unary("log2", "The logarithm to base 2.")
logistic = _unary("logistic", "1 / (1 + exp(-x)).")
neg = _unary("neg", "-x.")
not_ = _unary("not_", "Flips every bit.")
population_count = _unary("population_count", "Counts set bits.")
real = _unary("real", "The real part.")
round = _unary("round", "Rounds to nearest, with halves away from zero.")
round_nearest_even = _unary("round_nearest_even", "Rounds to nearest, with halves to even.")
rsqrt = _unary("rsqrt", "1 / sqrt(x).")
sign = _unary("sign", "x / abs(x); zeros and NaNs stay as they are.")
sin = _unary("sin", "The sine.")
sinh = _unary("sinh", "The hyperbolic sine.")
sqrt = _unary("sqrt", "The square root.")
tan = _unary("tan", "The tangent.")
tanh = _unary("tanh", "The hyperbolic tangent.")
conj = _unary("conj", "The complex conjugate; a real array itself.")

add = _binary("add", "x + y.")
sub = _binary("sub", "x - y.")
mul = _binary("mul", "x * y.")
mulhi = _binary("mulhi", "The high half of the integer product.")
div = _binary("div", "x / y. Integers round towards zero, and give all ones when y is 0.")
rem = _binary("rem", "The remainder, with the sign of x.")
pow = _binary("pow", "x to the power y.")
max = _binary("max", "The greater, or NaN if either is.")
min = _binary("min", "The lesser, or NaN if either is.")
atan2 = _binary("atan2", "The angle whose tangent is x / y.")
complex = _binary("complex", "x + iy.")
and_ = _binary("and_", "Bitwise and.")
or_ = _binary("or_", "Bitwise or.")
xor = _binary("xor", "Bitwise exclusive or.")
shift_left = _binary("shift_left", "Shifts x left by y bits.")
shift_right_arithmetic = _binary(
    "shift_right_arithmetic", "Shifts x right by y bits, repeating its top bit."
)
shift_right_logical = _binary(
    "shift_right_logical", "Shifts x right by y bits, filling with zeros."
)
eq = _binary("eq", "x == y.")
ne = _binary("ne", "x != y.")
ge = _binary("ge", "x >= y.")
gt = _binary("gt", "x > y.")
le = _binary("le", "x <= y.")
lt = _binary("lt", "x < y.")


@building
def compare(x: Operand, y: Operand, direction: str, *, total_order: bool = False) -> Op:
    """Compares by "eq", "lt" and so on. In total order, -0 is below +0 and NaNs are outermost."""
    return emit("compare", *alike(x, y), choice(direction.lower(), DIRECTIONS), total_order)


@building
def select(predicate: Operand, on_true: Operand, on_false: Operand) -> Op:
    """`on_true` where the predicate holds, and `on_false` elsewhere."""
    return emit("select", as_op(predicate), *alike(on_true, on_false))


@building
def fma(x: Operand, y: Operand, z: Operand) -> Op:
    """x * y + z on floats, rounded once."""
    return emit("fma", *alike(x, y, z))


@building
def clamp(low: Operand, x: Operand, high: Operand) -> Op:
    """min(max(x, low), high)."""
    return emit("clamp", *alike(low, x, high))


@building
def convert_element_type(x: Operand, dtype: DTypeLike) -> Op:
    """Converts values. Integers wrap; floats round, and saturate when they become integers."""
    return emit("convert_element_type", as_op(x), type_code(dtype))


@building
def bitcast_convert_type(x: Operand, dtype: DTypeLike) -> Op:
    """Reinterprets bits. A narrower type adds a last dimension, and a wider one takes it away."""
    return emit("bitcast_convert_type", as_op(x), type_code(dtype))


@building
def stochastic_convert_type(x: Operand, random: Operand, dtype: DTypeLike) -> Op:
    """Converts floats, rounding up or down as the unsigned integers in `random` decide."""
    return emit("stochastic_convert_type", as_op(x), as_op(random), type_code(dtype))


@building
def reduce_precision(x: Operand, exponent_bits: int, mantissa_bits: int) -> Op:
    """Rounds floats to a narrower format, and keeps their type."""
    return emit("reduce_precision", as_op(x), exponent_bits, mantissa_bits)
