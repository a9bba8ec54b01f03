"""Gathers and scatters. Each becomes one along the first dimension, over a Relation."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..native import ef
from .pointwise import is_floating, scaled
from .table import (
    Op,
    Operand,
    Size,
    UnsupportedError,
    Value,
    along,
    lowers,
    moved,
    packet_name,
    with_gradient_of,
)
from .views import narrow, replaced, select, take


class Rows(NamedTuple):
    """A tensor, rearranged so that an index names its rows."""

    x: Value
    relation: Any
    shape: list[Size]  # Of x[index], as PyTorch has it.
    to_rows: Callable[[Value], Value]  # From that shape to a row for each index.
    from_rows: Callable[[Value], Value]
    restore: Callable[[Value], Value]  # From the shape of x here to its own.


def by_vector(op: Op, x: Value, dim: int, index: Value) -> Rows:
    def back(rows: Value) -> Value:
        return moved(rows, 0, dim)

    shape = replaced(x.shape, dim, math.prod(index.shape))
    relation = op.relation(index, x.shape[dim])
    return Rows(moved(x, dim, 0), relation, shape, lambda y: moved(y, dim, 0), back, back)


def checked(op: Op, index: Value, size: Size, wraps: bool) -> Value:
    inside = ef.where(index < 0, index + size, index) if wraps else index
    message = "the index at position {position} is {value}, outside its dimension"
    op.require((inside >= 0) & (inside < size), index, message)
    return inside.to(ef.DType.int64)


def broadcast_vector(op: Op, x: Value, dim: int, index: Value) -> Value | None:
    """If an index of gather() or scatter() is the same for all of each row: that of the rows."""
    node = op.node.args[2]
    known = node.meta["val"]
    others = [other for other in range(x.ndim) if other != dim]
    for other in others:
        is_repeated = index.shape[other] == 1 or statically_known_true(known.stride(other) == 0)
        if not is_repeated or index.shape[other] != x.shape[other]:
            return None
    while packet_name(node) in ("expand", "view", "unsqueeze", "alias"):
        node = node.args[0]
        if op.scope.values[node].shape == [index.shape[dim]]:
            return op.scope.values[node]
    for other in reversed(others):
        index = select(op, index, other, 0)
    return index


def by_elements(op: Op, x: Value, dim: int, index: Value) -> Rows:
    """For gather() and scatter(), whose index names each element."""
    dim %= x.ndim
    if (vector := broadcast_vector(op, x, dim, index)) is not None:
        return by_vector(op, x, dim, vector)
    place = op.full([], 0, ef.DType.int64)
    for each, size in enumerate(x.shape):
        place = place * size + (
            checked(op, index, size, False) if each == dim else op.positions(index, each)
        )
    return Rows(
        x.flatten(),
        op.relation(place, math.prod(x.shape)),
        index.shape,
        lambda y: y.flatten(),
        lambda rows: rows.reshape(index.shape),
        lambda rows: rows.reshape(x.shape),
    )


def by_indices(op: Op, x: Value, indices: list[Value | None]) -> Rows:
    """For x[i, :, j], by NumPy's rules."""
    given = {dim: index for dim, index in enumerate(indices) if index is not None}
    if any(index.dtype == ef.DType.bool for index in given.values()):
        raise UnsupportedError("it is indexed by a mask of no dimensions")
    dims = list(given)
    order = dims + [dim for dim in range(x.ndim) if dim not in given]
    sorted_x = x.permute(order)
    count, rest = math.prod(sorted_x.shape[: len(dims)]), sorted_x.shape[len(dims) :]
    place = given[dims[0]]
    if len(dims) > 1:
        place = op.full([], 0, ef.DType.int64)
        for dim, index in given.items():
            place = place * x.shape[dim] + checked(op, index, x.shape[dim], True)
    # The index's dimensions come first, unless those that it takes the place of are neighbours.
    first = dims[0] if dims[-1] - dims[0] == len(dims) - 1 else 0
    placed = list(range(place.ndim, place.ndim + len(rest)))
    placed[first:first] = range(place.ndim)

    def inverse(permutation: list[int]) -> list[int]:
        return [permutation.index(dim) for dim in range(len(permutation))]

    return Rows(
        sorted_x.reshape([count, *rest]),
        op.relation(place, count, wraps=len(dims) == 1),
        [*rest[:first], *place.shape, *rest[first:]],
        lambda y: y.permute(inverse(placed)).reshape([math.prod(place.shape), *rest]),
        lambda rows: rows.reshape([*place.shape, *rest]).permute(placed),
        lambda rows: rows.reshape(sorted_x.shape).permute(inverse(order)),
    )


def gathered(rows: Rows) -> Value:
    return rows.from_rows(ef.gather(rows.x, rows.relation))


def last_written(op: Op, base: Value, terms: Value, relation: Any) -> Value:
    numbers = op.arange(terms.shape[0]) + 1
    last = ef.segment_max(numbers, relation)
    is_last = along(ef.eq(numbers, ef.gather(last, relation)), 0, terms.ndim)
    written = ef.segment_sum(ef.where(is_last, terms, 0), relation)
    return ef.where(along(last > 0, 0, base.ndim), written, base)


def extreme(
    op: Op, base: Value, terms: Value, relation: Any, reduce: str, include_self: bool
) -> Value:
    of_segments, of_two = (
        (ef.segment_max, ef.maximum) if reduce == "amax" else (ef.segment_min, ef.minimum)
    )
    value = of_segments(terms.detach(), relation)
    is_empty = along(ef.eq(ef.degree(relation, ef.DType.int32), 0), 0, base.ndim)
    if include_self or not op.begins_with_zeros():
        value = ef.where(is_empty, base, of_two(base, value) if include_self else value).detach()
    if not (terms.requires_grad or base.requires_grad):
        return value
    # Ties share the gradient. PyTorch counts the base as one even where it is left out.
    ties, base_ties = ef.eq(terms, ef.gather(value, relation)), ef.eq(base, value)
    shares = ef.segment_sum(ef.where(ties, terms, 0), relation)
    shares = shares + ef.where(base_ties if include_self else is_empty, base, 0)
    count = ef.segment_sum(ties.to(value.dtype), relation) + base_ties
    return with_gradient_of(value, shares / ef.maximum(count, 1))


def scattered(
    op: Op, rows: Rows, source: Operand, reduce: str | None, include_self: bool = True
) -> Value:
    """With no `reduce`, the last of two values for one place wins."""
    base, relation = rows.x, rows.relation
    terms = rows.to_rows(op.full(rows.shape, source))
    if reduce is None:
        return rows.restore(last_written(op, base, terms, relation))
    if reduce in ("amax", "amin"):
        return rows.restore(extreme(op, base, terms, relation, reduce, include_self))
    if reduce not in ("sum", "add", "mean") or (reduce == "mean" and not is_floating(base)):
        raise UnsupportedError(f"edgefuse has no segment {reduce} of {base.dtype.name}")
    total = ef.segment_sum(terms, relation)
    count = along(ef.degree(relation, ef.DType.int32), 0, base.ndim)
    if not op.begins_with_zeros():
        total = total + (base if include_self else ef.where(count > 0, 0, base))
    if reduce == "mean":
        total = total / (count + 1 if include_self else ef.maximum(count, 1))
    return rows.restore(total)


@lowers("_convert_indices_from_coo_to_csr")
def row_pointers(op: Op, index: Value, size: Size, **_: Any) -> Value:
    return ef.searchsorted(index, op.arange(size + 1).to(index.dtype), False)


@lowers("nonzero")
def nonzero(_: Op, x: Value) -> Value:
    if x.ndim not in (1, 2):
        raise UnsupportedError("the mask has more than two dimensions")
    places = ef.mask_to_index(x.to(ef.DType.bool).flatten()).unsqueeze(1)
    if x.ndim == 1:
        return places
    columns = ef.remainder(places, x.shape[1])
    return ef.cat(
        [((places - columns).to(ef.DType.float64) / x.shape[1]).to(places.dtype), columns], 1
    )


@lowers("index_select")
def index_select(op: Op, x: Value, dim: int, index: Value) -> Value:
    return take(x, dim, op.relation(index, x.shape[dim]))


@lowers("embedding")
def embedding(
    op: Op,
    weight: Value,
    index: Value,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Value:
    if weight.requires_grad and (scale_grad_by_freq or sparse):
        raise UnsupportedError("its gradient is to be sparse, or scaled by frequency")
    rows = index_select(op, weight, 0, index).reshape([*index.shape, weight.shape[1]])
    if padding_idx < 0:
        return rows
    return ef.where(ef.eq(index, padding_idx).unsqueeze(-1), rows.detach(), rows)


@lowers("gather")
def gather(op: Op, x: Value, dim: int, index: Value, sparse_grad: bool = False) -> Value:
    if sparse_grad:
        raise UnsupportedError("its gradient is to be sparse")
    return gathered(by_elements(op, x, dim, index))


@lowers("index.Tensor", "_unsafe_index.Tensor")
def index(op: Op, x: Value, indices: list[Value | None]) -> Value:
    return gathered(by_indices(op, x, indices))


@lowers("index_put", "_unsafe_index_put")
def index_put(
    op: Op, x: Value, indices: list[Value | None], values: Value, accumulate: bool = False
) -> Value:
    return scattered(op, by_indices(op, x, indices), values, "sum" if accumulate else None)


@lowers("index_add")
def index_add(op: Op, x: Value, dim: int, index: Value, source: Value, alpha: Operand = 1) -> Value:
    return scattered(op, by_vector(op, x, dim, index), scaled(source, alpha), "sum")


@lowers("index_copy", "index_fill", "index_reduce")
def index_reduce(
    op: Op,
    x: Value,
    dim: int,
    index: Value,
    source: Operand,
    reduce: str | None = None,
    include_self: bool = True,
) -> Value:
    if packet_name(op.node) == "index_fill":
        index = checked(op, index, x.shape[dim], True)
    return scattered(op, by_vector(op, x, dim, index), source, reduce, include_self)


@lowers("scatter", "scatter_reduce")
def scatter(
    op: Op,
    x: Value,
    dim: int,
    index: Value,
    source: Operand,
    reduce: str | None = None,
    include_self: bool = True,
) -> Value:
    for each in range(source.ndim if isinstance(source, ef.Tensor) else 0):
        size = index.shape[each]
        if isinstance(size, int) or isinstance(source.shape[each], int):
            source = narrow(op, source, each, 0, size)
    return scattered(op, by_elements(op, x, dim, index), source, reduce, include_self)


@lowers("scatter_add")
def scatter_add(op: Op, x: Value, dim: int, index: Value, source: Value) -> Value:
    return scatter(op, x, dim, index, source, "sum")
