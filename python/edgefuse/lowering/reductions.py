"""Ops that reduce, scan or sort along dimensions."""

import functools
import math
from typing import Any

from ..native import ef
from .pointwise import power, sign
from .table import TABLE, Op, Size, UnsupportedError, Value, lowers, with_gradient_of
from .views import narrow, take

Dims = int | list[int] | None


def listed(x: Value, dims: Dims) -> list[int]:
    """The last first, so that the work within a row can fuse. None stands for all."""
    named = [dims] if isinstance(dims, int) else dims or range(x.ndim)
    return sorted((dim % x.ndim for dim in named), reverse=True) if x.ndim else []


def reduced(method: str, x: Value, dims: Dims, keepdim: bool = False) -> Value:
    for dim in listed(x, dims):
        x = getattr(x, method)(dim, keepdim)
    return x


def count_of(x: Value, dims: Dims) -> Size:
    return math.prod(x.shape[dim] for dim in listed(x, dims))


def average(x: Value, dims: Dims, keepdim: bool = False) -> Value:
    return reduced("sum", x, dims, keepdim) / count_of(x, dims)


@lowers("sum")
def sum_(op: Op, x: Value, dim: Dims = None, keepdim: bool = False, dtype: Any = None) -> Value:
    return reduced("sum", x.to(op.dtype), dim, keepdim)


@lowers("mean")
def mean(op: Op, x: Value, dim: Dims = None, keepdim: bool = False, dtype: Any = None) -> Value:
    return average(x.to(op.dtype), dim, keepdim)


@lowers("prod.dim_int")
def prod(op: Op, x: Value, dim: int, keepdim: bool = False, dtype: Any = None) -> Value:
    factors = [x.to(op.dtype).slice(dim, i, i + 1) for i in range(x.shape[dim])]
    while len(factors) > 1:
        factors = [*factors[2:], factors[0] * factors[1]]
    return factors[0] if keepdim else factors[0].squeeze(dim)


def extreme(method: str, _: Op, x: Value, dim: Dims = None, keepdim: bool = False) -> Value:
    """Ties share the gradient."""
    value = reduced(method, x.detach(), dim, keepdim)
    if not x.requires_grad:
        return value
    ties = ef.eq(x, reduced(method, x.detach(), dim, True))
    shares = reduced("sum", ef.where(ties, x, 0), dim, keepdim)
    return with_gradient_of(value, shares / ef.maximum(reduced("sum", ties, dim, keepdim), 1))


def position(method: str, _: Op, x: Value, dim: int | None = None, keepdim: bool = False) -> Value:
    if dim is not None and x.ndim:
        return getattr(x, "arg" + method)(dim, keepdim)
    return getattr(x.flatten(), "arg" + method)(0).reshape([1] * x.ndim if keepdim else [])


def first_extreme(
    method: str, op: Op, x: Value, dim: int, keepdim: bool = False
) -> tuple[Value, Value]:
    return reduced(method, x, dim, keepdim), position(method, op, x, dim, keepdim)


for _method in "max", "min":
    TABLE[f"a{_method}"] = TABLE[f"{_method}.default"] = functools.partial(extreme, _method)
    TABLE[f"arg{_method}"] = functools.partial(position, _method)
    TABLE[f"{_method}.dim"] = functools.partial(first_extreme, _method)


@lowers("any")
def any_(_: Op, x: Value, dim: Dims = None, keepdim: bool = False) -> Value:
    return x if dim == [] else reduced("sum", x.to(ef.DType.bool), dim, keepdim)


@lowers("all")
def all_(op: Op, x: Value, dim: Dims = None, keepdim: bool = False) -> Value:
    return ef.eq(any_(op, ef.eq(x, 0), dim, keepdim), 0)


@lowers("var.correction")
def var(
    _: Op, x: Value, dim: Dims = None, correction: float | None = None, keepdim: bool = False
) -> Value:
    centred = x - average(x, dim, True)
    total = reduced("sum", centred * centred, dim, keepdim)
    count = ef.full([], count_of(x, dim), x.dtype, x.device)
    return total / ef.maximum(count - (1 if correction is None else correction), 0)


@lowers("std.correction")
def std(op: Op, *args: Any, **kwargs: Any) -> Value:
    return ef.root_or_zero(var(op, *args, **kwargs))


@lowers("var_mean.correction")
def var_mean(op: Op, x: Value, dim: Dims = None, **kwargs: Any) -> tuple[Value, Value]:
    return var(op, x, dim, **kwargs), average(x, dim, kwargs.get("keepdim", False))


@lowers("linalg_vector_norm", "norm.ScalarOpt_dim")
def vector_norm(
    op: Op,
    x: Value,
    p: float | None = 2,
    dim: Dims = None,
    keepdim: bool = False,
    dtype: Any = None,
) -> Value:
    x = x.to(op.dtype)
    if p is None or p == 2:
        return ef.root_or_zero(reduced("sum", x * x, dim, keepdim))
    if math.isinf(p):
        return extreme("max" if p > 0 else "min", op, ef.abs(x), dim, keepdim)
    if p in (0, 1):
        return reduced("sum", ef.abs(x if p == 1 else sign(x)), dim, keepdim)

    def raised(base: Value, exponent: float) -> Value:
        is_zero = ef.eq(base, 0)
        return ef.where(
            is_zero, 0 if p > 0 else math.inf, power(ef.where(is_zero, 1, base), exponent)
        )

    return raised(reduced("sum", raised(ef.abs(x), p), dim, keepdim), 1 / p)


@lowers("logsumexp")
def logsumexp(op: Op, x: Value, dim: Dims, keepdim: bool = False) -> Value:
    for each in listed(x, dim):
        x = ef.logsumexp(x.to(op.dtype), each, keepdim)
    return x


TABLE["_softmax"] = lambda _, x, dim, half_to_float: ef.softmax(x, dim)
TABLE["_log_softmax"] = lambda _, x, dim, half_to_float: ef.log_softmax(x, dim)
TABLE["cumsum"] = lambda op, x, dim, dtype=None: ef.cumsum(x.to(op.dtype), dim)


@lowers("_safe_softmax")
def safe_softmax(op: Op, x: Value, dim: int, dtype: Any = None) -> Value:
    is_masked = all_(op, ef.eq(x, -math.inf), dim, True)
    return ef.where(is_masked, 0, ef.softmax(ef.where(is_masked, 0, x.to(op.dtype)), dim))


def in_order(op: Op, x: Value, dim: int, order: Value) -> tuple[Value, Value]:
    if x.ndim == 1:
        return take(x, 0, op.relation(order, x.shape[0])), order
    return ef.gather(x, dim, order), order


@lowers("sort.default", "sort.stable")
def sort(
    op: Op, x: Value, dim: int = -1, descending: bool = False, stable: bool = True
) -> tuple[Value, Value]:
    return in_order(op, x, dim, ef.argsort(x, dim, descending))


@lowers("topk")
def topk(
    op: Op, x: Value, k: Size, dim: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Value, Value]:
    return in_order(op, x, dim, narrow(op, ef.argsort(x, dim, largest), dim, 0, k))


@lowers("searchsorted.Tensor")
def searchsorted(
    _: Op,
    keys: Value,
    x: Value,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
) -> Value:
    return ef.searchsorted(keys, x, right or side == "right")


@lowers("bucketize.Tensor")
def bucketize(_: Op, x: Value, keys: Value, out_int32: bool = False, right: bool = False) -> Value:
    return ef.searchsorted(keys, x, right)


@lowers("_linalg_det")
def determinant(_: Op, x: Value) -> tuple[Value, None, None]:
    """As of a periodic cell, for its volume."""
    if x.shape[-1] not in (1, 2, 3):
        raise UnsupportedError("the matrix is larger than 3 x 3")

    def minor(row: int, columns: list[int]) -> Value:
        entries = [x.slice(-2, row, row + 1).slice(-1, column, column + 1) for column in columns]
        if len(columns) == 1:
            return entries[0]
        rests = (minor(row + 1, [c for c in columns if c != column]) for column in columns)
        return sum(
            (-1) ** i * entry * rest
            for i, (entry, rest) in enumerate(zip(entries, rests, strict=True))
        )

    return minor(0, list(range(x.shape[-1]))).reshape(x.shape[:-2]), None, None
