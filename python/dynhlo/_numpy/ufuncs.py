"""Element-wise functions. numpy chooses a ufunc's types, and the table has its arithmetic."""

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

from .. import ops
from .._builder import as_op, building, ops_in
from .._errors import InvalidError
from .._op import Op
from .._shape import DType, is_integer, type_name
from . import basics
from .basics import array, implements, is_nan, is_number, kind, promoted, truth


def _is_signed(x: Op) -> bool:
    return x.shape.type[0] not in "pu"


def _unless_by_zero(result: Op, y: Op) -> Op:
    """numpy's integers give 0 where the divisor is 0."""
    if kind(y.dtype) > 1 or (not y.ndim and y.lower_bound() > 0):
        return result
    return ops.select(y == 0, 0, result)


def _truncated_remainder(x: Op, y: Op) -> tuple[Op, Op]:
    """HLO's remainder, and where its sign is not that of y, as Python's is."""
    rest = ops.rem(x, y)
    return rest, (rest != 0) & ((rest < 0) != (y < 0))


def _never_negative(*values: Op) -> bool:
    """Spares sizes the correction of signs, which would loosen their bounds."""
    return all(
        x.shape.type[0] == "u" or (x.shape.type[0] == "s" and not x.ndim and x.lower_bound() >= 0)
        for x in values
    )


def _floor_divide(x: Op, y: Op) -> Op:
    if _never_negative(x, y):
        return _unless_by_zero(ops.div(x, y), y)
    rest, differs = _truncated_remainder(x, y)
    if is_integer(x.shape.type):
        return _unless_by_zero(ops.div(x, y) - differs.astype(x.dtype), y)
    return ops.select(y == 0, x / y, ops.round((x - rest) / y) - differs.astype(x.dtype))


def _remainder(x: Op, y: Op) -> Op:
    if _never_negative(x, y):
        return _unless_by_zero(ops.rem(x, y), y)
    rest, differs = _truncated_remainder(x, y)
    return _unless_by_zero(ops.select(differs, rest + y, rest), y)


def _power(x: Op, y: Op) -> Op:
    if x.shape.type[0] == "s":
        x, y = basics.broadcast([x, y]) if y.ndim else (x, y)
        y = ops.check_range(y, 0, 2**63 - 1, "an integer cannot be raised to the power {0}")
    return ops.pow(x, y)


def _rounding(function: Callable[[Op], Op]) -> Callable[[Op], Op]:
    def rounded(x: Op) -> Op:
        if kind(x.dtype) == 3:
            return ops.complex(function(ops.real(x)), function(ops.imag(x)))
        return function(x) if kind(x.dtype) == 2 else x

    return rounded


def _in_single_precision(function: Callable[..., Op]) -> Callable[..., Op]:
    """For a formula of several ops, each of which would round to a narrow float."""

    def widened(*operands: Op) -> Op:
        dtype = operands[0].dtype
        return function(*map(basics.at_least_single, operands)).astype(dtype)

    return widened


def _sign_bit(x: Op) -> Op:
    wide = x if x.dtype.itemsize > 1 else x.astype("f32")
    return ops.bitcast_convert_type(wide, f"s{8 * wide.dtype.itemsize}") < 0


def _is_infinite(x: Op) -> Op:
    if kind(x.dtype) == 3:
        return _is_infinite(ops.real(x)) | _is_infinite(ops.imag(x))
    return ~(_is_finite(x) | is_nan(x))


def _is_finite(x: Op) -> Op:
    if kind(x.dtype) == 3:
        return ops.is_finite(ops.real(x)) & ops.is_finite(ops.imag(x))
    return ops.is_finite(x) if kind(x.dtype) == 2 else x == x


def _absolute(x: Op) -> Op:
    return ops.abs(x) if _is_signed(x) else x


def _log_add_exp(x: Op, y: Op) -> Op:
    gap = ops.select(x == y, 0, x - y)  # Equal infinities have no difference.
    return ops.max(x, y) + ops.log1p(ops.exp(-abs(gap)))


def _log10(x: Op) -> Op:
    """By way of log2, with which powers of ten come out whole more often than with log."""
    if kind(x.dtype) == 3:
        return ops.complex(_log10(abs(x)), ops.imag(ops.log(x)) / math.log(10))
    return (ops.log2(x.astype("f64")) * math.log10(2)).astype(x.dtype)


def _matmul(x: Op, y: Op) -> Op:
    if not (x.ndim and y.ndim):
        raise InvalidError(f"matmul takes no scalars, but has {x.shape} and {y.shape}")
    if y.ndim <= 2:
        return ops.dot_general(x, y, ([-1], [0]))
    if x.ndim == 1:
        return ops.dot_general(x, y, ([0], [-2]))
    if x.ndim == 2:
        return ops.transpose(ops.dot_general(x, y, ([1], [-2])), [*range(1, y.ndim - 1), 0, -1])
    x = basics.with_new_axes(x, range(y.ndim - x.ndim))
    y = basics.with_new_axes(y, range(x.ndim - y.ndim))
    for d in range(x.ndim - 2):
        x, y = basics.repeated_if_one(x, d, y, d), basics.repeated_if_one(y, d, x, d)
    return ops.dot_general(x, y, ([-1], [-2]), (range(x.ndim - 2), range(x.ndim - 2)))


_COMPARISONS: dict[np.ufunc, Callable[..., Any]] = {
    np.equal: ops.eq,
    np.not_equal: ops.ne,
    np.less: ops.lt,
    np.less_equal: ops.le,
    np.greater: ops.gt,
    np.greater_equal: ops.ge,
}
_SAME_NAMES = "cbrt cos cosh exp exp2 expm1 log log1p log2 sin sinh sqrt tan tanh".split()
_INVERSES = "cos cosh sin sinh tan tan2 tanh".split()
_rint = _rounding(ops.round_nearest_even)
_to_radians = _in_single_precision(lambda x: x * (math.pi / 180))
_to_degrees = _in_single_precision(lambda x: x * (180 / math.pi))

UFUNCS: dict[np.ufunc, Callable[..., Any]] = {
    **_COMPARISONS,
    **{getattr(np, name): getattr(ops, name) for name in _SAME_NAMES},
    **{getattr(np, f"arc{name}"): getattr(ops, f"a{name}") for name in _INVERSES},
    np.absolute: _absolute,
    np.add: ops.add,
    np.bitwise_and: ops.and_,
    np.bitwise_or: ops.or_,
    np.bitwise_xor: ops.xor,
    np.ceil: _rounding(ops.ceil),
    np.conjugate: ops.conj,
    np.copysign: lambda x, y: ops.select(_sign_bit(x) == _sign_bit(y), x, -x),
    np.deg2rad: _to_radians,
    np.degrees: _to_degrees,
    np.divide: ops.div,
    np.divmod: lambda x, y: (_floor_divide(x, y), _remainder(x, y)),
    np.fabs: ops.abs,
    np.float_power: ops.pow,
    np.floor: _rounding(ops.floor),
    np.floor_divide: _floor_divide,
    np.fmax: lambda x, y: ops.select((x >= y) | is_nan(y), x, y),
    np.fmin: lambda x, y: ops.select((x <= y) | is_nan(y), x, y),
    np.fmod: lambda x, y: _unless_by_zero(ops.rem(x, y), y),
    np.heaviside: lambda x, y: ops.select(x == 0, y, ops.max(ops.sign(x), 0)),
    np.hypot: _in_single_precision(lambda x, y: ops.abs(ops.complex(x, y))),
    np.invert: ops.not_,
    np.isfinite: _is_finite,
    np.isinf: _is_infinite,
    np.isnan: is_nan,
    np.left_shift: ops.shift_left,
    np.log10: _log10,
    np.logaddexp: _in_single_precision(_log_add_exp),
    np.logical_and: lambda x, y: truth(x) & truth(y),
    np.logical_not: lambda x: ~truth(x),
    np.logical_or: lambda x, y: truth(x) | truth(y),
    np.logical_xor: lambda x, y: truth(x) ^ truth(y),
    np.matmul: _matmul,
    np.maximum: ops.max,
    np.minimum: ops.min,
    np.multiply: ops.mul,
    np.negative: ops.neg,
    np.positive: lambda x: x,
    np.power: _power,
    np.rad2deg: _to_degrees,
    np.radians: _to_radians,
    np.reciprocal: lambda x: _unless_by_zero(ops.div(1, x), x) if kind(x.dtype) < 2 else 1 / x,
    np.remainder: _remainder,
    np.right_shift: lambda x, y: (
        ops.shift_right_arithmetic if _is_signed(x) else ops.shift_right_logical
    )(x, y),
    np.rint: _rint,
    np.sign: lambda x: ops.sign(x) if _is_signed(x) else ops.min(x, 1),
    np.signbit: _sign_bit,
    np.square: lambda x: x * x,
    np.subtract: ops.sub,
    np.trunc: _rounding(lambda x: ops.select(x < 0, ops.ceil(x), ops.floor(x))),
}


def _operand_types(ufunc: Any, given: list[Any], dtype: Any) -> list[DType]:
    common = basics.common_type(given)
    is_foreign = common.type.__module__ != "numpy"
    described = [
        common if is_foreign else basics.python_type(x) if is_number(x) else x.dtype for x in given
    ]
    wanted = {}
    if dtype is not None:
        wanted["signature"] = (None,) * ufunc.nin + (basics.numpy_type(dtype),) * ufunc.nout
    found = ufunc.resolve_dtypes((*described, *[None] * ufunc.nout), **wanted)[: ufunc.nin]
    # numpy widens the types of ml_dtypes wherever it happens to lack a loop for them.
    return [common if is_foreign and not wanted and kind(t) == kind(common) else t for t in found]


def _is_outside(number: Any, given: list[Any]) -> bool:
    if not is_number(number) or (dtype := basics.common_type(given)).kind not in "iu":
        return False
    return not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max


def _compare_signed_with_unsigned(compare: Callable[[Any, Any], Op], x: Op, y: Op) -> Op:
    """No integer type holds both int64 and uint64."""
    as_unsigned = compare(x.astype("u64"), y.astype("u64"))
    if _is_signed(x):
        return ops.select(x < 0, compare(x, 0), as_unsigned)
    return ops.select(y < 0, compare(0, y), as_unsigned)


def _product_of_sizes(ufunc: np.ufunc, operands: list[Op]) -> Op:
    """Python's integers never wrap, so the run fails where an int32 would."""
    wide: Op = UFUNCS[ufunc](*(x.astype("s64") for x in operands))
    least, most = np.iinfo(np.int32).min, np.iinfo(np.int32).max
    if least <= wide.lower_bound() and wide.upper_bound() <= most:
        narrow: Op = UFUNCS[ufunc](*operands)
        return narrow
    message = 'a product of sizes is {0}, too much for an int32; use .astype("int64") on a size'
    return ops.check_range(wide, least, most, message).astype("s32")


def apply(ufunc: np.ufunc, *inputs: Any, dtype: Any = None) -> Any:
    given = basics.operands(inputs)
    if ufunc in _COMPARISONS:
        given = [array(x) if _is_outside(x, given) else x for x in given]
    operands = list(map(basics.converted, given, _operand_types(ufunc, given, dtype)))
    if ufunc in _COMPARISONS and operands[0].dtype != operands[1].dtype:
        return _compare_signed_with_unsigned(UFUNCS[ufunc], *operands)
    is_weak = dtype is None and all(map(basics.is_weak, given))
    if is_weak and ufunc in (np.multiply, np.power, np.square) and operands[0].dtype == np.int32:
        result = _product_of_sizes(ufunc, operands)
    else:
        result = UFUNCS[ufunc](*operands)
    if isinstance(result, Op):
        result._is_weak = is_weak
    return result


@building
def operate(ufunc: np.ufunc, *inputs: Any) -> Op:
    """An operator, beside which a list of numbers takes the op's type if it is of that kind."""
    dtype = next(x for x in inputs if isinstance(x, Op)).dtype

    def operand(x: Any) -> Any:
        if not isinstance(x, list | range) or any(True for _ in ops_in(x)):
            return x
        numbers = np.asarray(x)
        fits = not numbers.size or kind(numbers.dtype) <= kind(dtype)
        return as_op(x, type_name(dtype)) if fits else x

    result: Op = apply(ufunc, *map(operand, inputs))
    return result


@implements("clip")
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Op:
    x = array(a)
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    # An integer limit beyond the type's own limits nothing.
    if low is not None and not (_is_outside(low, [x, low]) and low < 0):
        x = apply(np.maximum, x, low)
    if high is not None and not (_is_outside(high, [x, high]) and high > 0):
        x = apply(np.minimum, x, high)
    return x


@implements("round", "around")
def round_(a: Any, decimals: int = 0) -> Op:
    x, scale = array(a), 10.0 ** abs(decimals)
    if decimals < 0:
        rounded = _rint(x / scale) * scale
        wraps = x.dtype.itemsize < 8 and kind(x.dtype) == 1  # A float would saturate.
        return (rounded.astype("s64") if wraps else rounded).astype(x.dtype)
    return _rint(x * scale) / scale if decimals and kind(x.dtype) > 1 else _rint(x)


@implements("real")
def real(val: Any) -> Op:
    x = array(val)
    return ops.real(x) if kind(x.dtype) == 3 else x


@implements("imag")
def imag(val: Any) -> Op:
    x = array(val)
    return ops.imag(x) if kind(x.dtype) == 3 else ops.broadcast_like(array(0, x.dtype), x)


@implements("isclose")
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Op:
    x, y = map(basics.inexact, promoted(a, b))
    close: Op = ((abs(x - y) <= atol + rtol * abs(y)) & _is_finite(y)) | (x == y)
    return close | (is_nan(x) & is_nan(y)) if equal_nan else close


@implements("nan_to_num")
def nan_to_num(
    x: Op, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Op:
    if kind(x.dtype) == 3:
        return ops.complex(*(nan_to_num(f(x), copy, nan, posinf, neginf) for f in (real, imag)))
    if kind(x.dtype) < 2:
        return x
    largest = ml_dtypes.finfo(x.dtype).max  # type: ignore[no-untyped-call, unused-ignore]
    high = array(largest if posinf is None else posinf, x.dtype)
    low = array(-largest if neginf is None else neginf, x.dtype)
    finite = ops.select(_is_infinite(x), ops.select(x > 0, high, low), x)
    return ops.select(is_nan(x), array(nan, x.dtype), finite)
