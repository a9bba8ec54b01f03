"""Ops that work element by element."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from ..native import DTYPES, ef
from .table import TABLE, Op, Operand, UnsupportedError, Value, lowers, with_gradient_of


def cast(x: Operand, dtype: Any) -> Operand:
    return x.to(dtype) if isinstance(x, ef.Tensor) else x


def pointwise(name: str, formula: Callable[..., Value]) -> None:
    """The formula's tensors come in the dtype of the result."""

    def lowering(op: Op, *args: Any, **kwargs: Any) -> Value:
        return formula(*(cast(x, op.dtype) for x in args), **kwargs)

    TABLE[name] = lowering


def comparison(name: str, compare: Callable[[Operand, Operand], Value]) -> None:
    def lowering(op: Op, a: Value, b: Operand) -> Value:
        types = [x.meta["val"] if isinstance(x, torch.fx.Node) else x for x in op.node.args]
        numbers = {torch.SymInt: 0, torch.SymFloat: 0.0}
        dtype = DTYPES[torch.result_type(*(numbers.get(type(x), x) for x in types))]
        return compare(cast(a, dtype), cast(b, dtype))

    TABLE[name] = lowering


def needs_gradient(*operands: Operand) -> bool:
    return any(isinstance(x, ef.Tensor) and x.requires_grad for x in operands)


def is_floating(x: Value) -> bool:
    return x.dtype in (ef.DType.float32, ef.DType.float64)


def scaled(x: Operand, factor: Operand) -> Operand:
    return x if isinstance(factor, int | float) and factor == 1 else x * factor


def sharing_ties(extreme: Callable[..., Value], a: Value, b: Operand) -> Value:
    if not needs_gradient(a, b):
        return extreme(a, b)
    return ef.where(ef.eq(a, b), with_gradient_of(extreme(a, b), a * 0.5 + b * 0.5), extreme(a, b))


@functools.cache
def share_at_a_bound(name: str, bound_is_a_tensor: bool) -> float:
    """How much of the gradient x gets there. PyTorch's versions differ, so this asks."""
    with torch.inference_mode(False), torch.enable_grad():
        x = torch.zeros(1, requires_grad=True, device="cpu")
        bound = torch.zeros(1, device="cpu") if bound_is_a_tensor else 0.0
        return float(torch.autograd.grad(getattr(torch, name)(x, bound), x)[0])


def bounded(name: str, extreme: Callable[..., Value], x: Value, bound: Operand) -> Value:
    if bound is None:
        return x
    share = share_at_a_bound(name, isinstance(bound, ef.Tensor)) if needs_gradient(x, bound) else 0
    if share == 0.5:
        return sharing_ties(extreme, x, bound)
    return extreme(bound, x) if share == 1 else extreme(x, bound)


def clamp(x: Value, min: Operand = None, max: Operand = None) -> Value:
    return bounded("clamp", ef.minimum, bounded("clamp", ef.maximum, x, min), max)


def power(base: Operand, exponent: Operand) -> Value:
    if isinstance(exponent, int | float):
        if exponent in (1, 2, 3):
            return functools.reduce(operator.mul, [base] * int(exponent))
        if exponent in (0.5, -0.5):
            return ef.sqrt(base) if exponent > 0 else ef.rsqrt(base)
    if not is_floating(base if isinstance(base, ef.Tensor) else exponent):
        raise UnsupportedError("edgefuse has no powers of integers")
    return base**exponent


def trunc(x: Value) -> Value:
    return ef.where(x < 0, ef.ceil(x), ef.floor(x))


def divide(a: Value, b: Operand, rounding_mode: str | None = None) -> Value:
    if rounding_mode is None:
        return a / b
    if not is_floating(a):
        raise UnsupportedError("edgefuse has no division of integers")
    return trunc(a / b) if rounding_mode == "trunc" else ef.round((a - ef.remainder(a, b)) / b)


def sign(x: Value) -> Value:
    return with_gradient_of(ef.where(x > 0, 1, ef.where(x < 0, -1, 0)).to(x.dtype), x * 0)


def softplus(x: Value, beta: float = 1, threshold: float = 20) -> Value:
    inner = scaled(x, beta)
    is_linear = inner > threshold
    return ef.where(is_linear, x, scaled(ef.log1p(ef.exp(ef.where(is_linear, 0, inner))), 1 / beta))


def log_sigmoid(x: Value) -> Value:
    low = ef.minimum(x, 0)
    return low - ef.log1p(ef.exp(2 * low - x))


def gelu(x: Value, approximate: str = "none") -> Value:
    if approximate == "tanh":
        return 0.5 * x * (1 + ef.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + ef.erf(x * math.sqrt(0.5)))


def elu(x: Value, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Value:
    if input_scale == 1:
        return scaled(ef.elu(x, alpha), scale)
    return scale * ef.where(x > 0, x, alpha * ef.expm1(ef.minimum(0, x) * input_scale))


def hardtanh(x: Value, min_val: float = -1, max_val: float = 1) -> Value:
    return ef.minimum(ef.maximum(x, min_val), max_val)


def nan_to_num(
    x: Value, nan: Operand = None, posinf: Operand = None, neginf: Operand = None
) -> Value:
    if not is_floating(x):
        return x
    most = torch.finfo(torch.float32 if x.dtype == ef.DType.float32 else torch.float64).max
    x = ef.where(ef.eq(x, x), x, nan or 0)
    high, low = most if posinf is None else posinf, -most if neginf is None else neginf
    return ef.where(ef.eq(x, math.inf), high, ef.where(ef.eq(x, -math.inf), low, x))


def xlogy(x: Value, y: Value) -> Value:
    is_zero = ef.eq(x, 0)
    return x * ef.log(ef.where(is_zero & ((y <= 0) | ef.eq(y, math.inf)), 1, y))


def logaddexp(a: Value, b: Value) -> Value:
    larger, smaller = ef.maximum(a, b), ef.minimum(b, a)
    same_infinity = ef.eq(a, b) & ef.eq(ef.abs(a), math.inf)
    return larger + ef.log1p(ef.exp(ef.where(same_infinity, 0, smaller - larger)))


FORMULAS: dict[str, Callable[..., Value]] = {
    "add": lambda a, b, alpha=1: a + scaled(b, alpha),
    "sub": lambda a, b, alpha=1: a - scaled(b, alpha),
    "rsub": lambda a, b, alpha=1: b - scaled(a, alpha),
    "mul": operator.mul,
    "div": divide,
    "floor_divide": lambda a, b: divide(a, b, "floor"),
    "neg": operator.neg,
    "reciprocal": lambda x: 1 / x,
    "pow": power,
    "maximum": functools.partial(sharing_ties, ef.maximum),
    "minimum": functools.partial(sharing_ties, ef.minimum),
    "clamp": clamp,
    "clamp_min": functools.partial(bounded, "clamp_min", ef.maximum),
    "clamp_max": functools.partial(bounded, "clamp_max", ef.minimum),
    "addcmul": lambda x, a, b, value=1: x + scaled(a * b, value),
    "addcdiv": lambda x, a, b, value=1: x + scaled(a / b, value),
    "lerp": lambda start, end, weight: start + weight * (end - start),
    "trunc": trunc,
    "frac": lambda x: x - trunc(x),
    "sign": sign,
    "sgn": sign,
    "exp2": lambda x: 2.0**x,
    "log2": lambda x: ef.log(x) / math.log(2),
    "log10": lambda x: ef.log(x) / math.log(10),
    "tan": lambda x: ef.sin(x) / ef.cos(x),
    "sinh": lambda x: (ef.expm1(x) - ef.expm1(-x)) / 2,
    "cosh": lambda x: (ef.exp(x) + ef.exp(-x)) / 2,
    "asin": lambda x: ef.atan2(x, ef.sqrt((1 - x) * (1 + x))),
    "atan": lambda x: ef.atan2(x, 1),
    "atanh": lambda x: (ef.log1p(x) - ef.log1p(-x)) / 2,
    "logaddexp": logaddexp,
    "xlogy.Tensor": xlogy,
    "nan_to_num": nan_to_num,
    "leaky_relu": lambda x, negative_slope=0.01: ef.leaky_relu(x, negative_slope),
    "_prelu_kernel": lambda x, weight: ef.where(x > 0, x, x * weight),
    "elu": elu,
    "celu": lambda x, alpha=1: elu(x, alpha, 1, 1 / alpha),
    "gelu": gelu,
    "silu": lambda x: x * ef.sigmoid(x),
    "mish": lambda x: x * ef.tanh(softplus(x)),
    "softplus": softplus,
    "hardtanh": hardtanh,
    "hardsigmoid": lambda x: hardtanh(x + 3, 0, 6) / 6,
    "hardswish": lambda x: x * hardtanh(x + 3, 0, 6) / 6,
    "hardshrink": lambda x, lambd=0.5: ef.where(ef.abs(x) <= lambd, 0, x),
    "softshrink": lambda x, lambd=0.5: x - ef.minimum(lambd, ef.maximum(-lambd, x)),
    "threshold": lambda x, threshold, value: ef.where(x <= threshold, value, x),
    "logical_not": operator.invert,
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_xor": ef.ne,
    # These refuse all but bools.
    "bitwise_not": operator.invert,
    "bitwise_and.Tensor": operator.and_,
    "bitwise_or.Tensor": operator.or_,
    "bitwise_xor.Tensor": lambda a, b: (a | b) & ~(a & b),
}
SAME = "abs acos atan2 ceil cos erf exp expm1 floor log log1p relu remainder round rsqrt sigmoid"
FORMULAS |= {name: getattr(ef, name) for name in [*SAME.split(), "sin", "sqrt", "tanh"]}
for _name, _formula in FORMULAS.items():
    pointwise(_name, _formula)
for _name in "lt", "le", "gt", "ge":
    comparison(_name, getattr(operator, _name))
comparison("eq", ef.eq)
comparison("ne", ef.ne)


@lowers("where.self")
def where(op: Op, condition: Value, a: Value, b: Value) -> Value:
    return ef.where(condition, a.to(op.dtype), b.to(op.dtype))


@lowers("masked_fill")
def masked_fill(op: Op, x: Value, mask: Value, value: Operand) -> Value:
    return ef.where(mask, op.full([], value), x)


@lowers("isnan")
def isnan(_: Op, x: Value) -> Value:
    return ef.ne(x, x)


@lowers("isinf")
def isinf(_: Op, x: Value) -> Value:
    return ef.eq(ef.abs(x), math.inf)


@lowers("log_sigmoid_forward")
def log_sigmoid_forward(_: Op, x: Value) -> tuple[Value, None]:
    return log_sigmoid(x), None


@lowers("_to_copy", "clone", "lift_fresh_copy")
def copy_of(op: Op, x: Value, **_: Any) -> Value:
    return x.to(op.dtype)


@lowers("copy.default", "fill.Tensor")
def copy(op: Op, x: Value, source: Value, non_blocking: bool = False) -> Value:
    return source.to(op.dtype).expand(x.shape)


@lowers("_assert_async")
def assert_async(op: Op, x: Value, message: str = "an assertion failed") -> None:
    op.require(x.to(ef.DType.bool), x, message)
