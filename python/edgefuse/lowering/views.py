"""Ops that rearrange elements, and arithmetic on sizes."""

import math
import operator
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ..native import ef
from .table import TABLE, Op, Size, UnsupportedError, Value, along, lowers, moved, packet_name

TO_THE_END = 2**62

TABLE["operator::getitem"] = lambda _, values, position: values[position]
TABLE["operator::add"] = lambda _, a, b: a + b
TABLE["operator::sub"] = lambda _, a, b: a - b
TABLE["operator::mul"] = lambda _, a, b: a * b
TABLE["torch::sym_sum"] = lambda _, terms: sum(terms)
TABLE["sym_size.int"] = lambda _, x, dim: x.shape[dim]
TABLE["sym_numel"] = lambda _, x: math.prod(x.shape)
TABLE["alias"] = lambda _, x: x
TABLE["detach"] = lambda _, x: x.detach()
TABLE["view.default"] = TABLE["_unsafe_view"] = lambda _, x, shape: x.reshape(shape)
TABLE["unsqueeze"] = lambda _, x, dim: x.unsqueeze(dim)
TABLE["permute"] = lambda _, x, order: x.permute(order)
TABLE["transpose.int"] = lambda _, x, a, b: x.transpose(a, b) if x.ndim > 1 else x
TABLE["t"] = lambda _, x: x.transpose(0, 1) if x.ndim > 1 else x


def replaced(shape: list[Size], dim: int, *sizes: Size) -> list[Size]:
    dim %= len(shape)
    return [*shape[:dim], *sizes, *shape[dim + 1 :]]


def take(x: Value, dim: int, relation: Any) -> Value:
    return moved(ef.gather(moved(x, dim, 0), relation), 0, dim)


@lowers("squeeze")
def squeeze(_: Op, x: Value, dims: int | list[int] | None = None) -> Value:
    named = range(x.ndim) if dims is None else [dims] if isinstance(dims, int) else dims
    dropped = {dim % max(x.ndim, 1) for dim in named}
    return x.reshape([n for dim, n in enumerate(x.shape) if dim not in dropped or n != 1])


@lowers("expand")
def expand(_: Op, x: Value, shape: list[Size], implicit: bool = False) -> Value:
    own = [1] * (len(shape) - x.ndim) + x.shape
    return x.expand([old if new == -1 else new for old, new in zip(own, shape, strict=True)])


@lowers("repeat")
def repeat(_: Op, x: Value, repeats: list[Size]) -> Value:
    x = x.reshape([1] * (len(repeats) - x.ndim) + x.shape)
    for dim, times in enumerate(repeats):
        size = x.shape[dim]
        if size == 1:
            x = x.expand(replaced(x.shape, dim, times))
        elif times != 1:
            copies = x.unsqueeze(dim).expand(replaced(x.shape, dim, times, size))
            x = copies.reshape(replaced(x.shape, dim, times * size))
    return x


def narrow(op: Op, x: Value, dim: int, start: Size, length: Size) -> Value:
    """The range must lie within the dimension."""
    if start == 0 and length == x.shape[dim]:
        return x
    if all(isinstance(size, int) for size in (x.shape[dim], start, length)):
        return x.slice(dim, start, start + length)
    return take(x, dim, op.relation(op.arange(length) + start, x.shape[dim]))


def from_start(position: Any, size: Any, default: Any) -> Any:
    if position is None or (isinstance(position, int) and position >= TO_THE_END):
        return default
    return position + size if isinstance(position, int) and position < 0 else position


def slice_arguments(node: fx.Node) -> tuple[Any, ...]:
    """The dim, start, end and step of a slice or a slice_scatter."""
    given = node.args[1 if packet_name(node) == "slice" else 2 :]
    return *given, *(0, None, None, 1)[len(given) :]


def has_a_known_range(node: fx.Node) -> bool:
    """Whether a slice or a slice_scatter is fixed, or is never cut short by the end."""
    dim, start, end, step = fx.map_arg(slice_arguments(node), lambda x: x.meta["val"])
    size = node.args[0].meta["val"].shape[dim]
    if all(isinstance(n, int | None) for n in (size, start, end)):
        return True
    length = (node if packet_name(node) == "slice" else node.args[1]).meta["val"].shape[dim]
    first, last = from_start(start, size, 0), from_start(end, size, size)
    claims = step == 1, length == last - first, first >= 0, grows_with_its_symbols(length)
    return all(map(statically_known_true, claims))


def grows_with_its_symbols(size: int | torch.SymInt) -> bool:
    terms = {} if isinstance(size, int) else size.node.expr.expand().as_coefficients_dict()
    return all(factor > 0 or term == 1 for term, factor in terms.items())


def range_of(op: Op, size: Size, start: Size, end: Size) -> tuple[Size, Size]:
    """The start and the length."""
    if all(isinstance(n, int | None) for n in (size, start, end)):
        start, end, _ = slice(start, end).indices(size)
        return start, max(end - start, 0)
    if not has_a_known_range(op.node):
        raise UnsupportedError("the slice may reach past the end of rows that vary")
    start = from_start(start, size, 0)
    return start, from_start(end, size, size) - start


def stepped(op: Op, size: int, start: int | None, end: int | None, step: int) -> Value:
    places = range(*slice(start, end, step).indices(size))
    return op.arange(len(places)) * step + places.start


@lowers("slice.Tensor")
def slice_(
    op: Op, x: Value, dim: int = 0, start: Size = None, end: Size = None, step: int = 1
) -> Value:
    size = x.shape[dim]
    if step != 1:
        return take(x, dim, op.relation(stepped(op, size, start, end, step), size))
    return narrow(op, x, dim, *range_of(op, size, start, end))


@lowers("select.int")
def select(op: Op, x: Value, dim: int, index: Size) -> Value:
    if isinstance(index, int) and index < 0:
        index += x.shape[dim]
    return narrow(op, x, dim, index, 1).squeeze(dim)


@lowers("split_with_sizes", "unsafe_split_with_sizes")
def split_with_sizes(op: Op, x: Value, sizes: list[Size], dim: int = 0) -> list[Value]:
    return [narrow(op, x, dim, sum(sizes[:i]), size) for i, size in enumerate(sizes)]


@lowers("split.Tensor", "unsafe_split.Tensor")
def split(op: Op, x: Value, size: Size, dim: int = 0) -> list[Value]:
    whole = len(op.node.meta["val"]) - 1
    return split_with_sizes(op, x, [size] * whole + [x.shape[dim] - size * whole], dim)


@lowers("unbind.int")
def unbind(op: Op, x: Value, dim: int = 0) -> list[Value]:
    return [select(op, x, dim, index) for index in range(x.shape[dim])]


@lowers("cat")
def cat(op: Op, parts: list[Value], dim: int = 0) -> Value:
    # PyTorch lets an empty vector join tensors of any shape.
    return ef.cat([x.to(op.dtype) for x in parts if x.shape != [0]] or parts, dim)


@lowers("stack")
def stack(op: Op, parts: list[Value], dim: int = 0) -> Value:
    return ef.cat([x.to(op.dtype).unsqueeze(dim) for x in parts], dim)


@lowers("flip")
def flip(op: Op, x: Value, dims: list[int]) -> Value:
    for dim in dims if x.ndim else []:
        size = x.shape[dim]
        if size == 2:
            x = ef.cat([x.slice(dim, 1, 2), x.slice(dim, 0, 1)], dim)
        else:
            x = take(x, dim, op.relation(size - 1 - op.arange(size), size))
    return x


@lowers("roll")
def roll(op: Op, x: Value, shifts: list[Size], dims: list[int] | None = None) -> Value:
    if not dims:
        return roll(op, x.flatten(), shifts, [0]).reshape(x.shape)
    for shift, dim in zip(shifts, dims, strict=True):
        size = x.shape[dim]
        x = take(x, dim, op.relation(ef.remainder(op.arange(size) - shift, size), size))
    return x


@lowers("constant_pad_nd")
def constant_pad_nd(op: Op, x: Value, pad: list[Size], value: float = 0) -> Value:
    for i in range(len(pad) // 2):
        dim = x.ndim - 1 - i
        sizes = pad[2 * i : 2 * i + 2]
        cuts = [-n if isinstance(n, int) and n < 0 else 0 for n in sizes]
        x = narrow(op, x, dim, cuts[0], x.shape[dim] - sum(cuts))
        before, after = (
            op.full(replaced(x.shape, dim, n + cut), value)
            for n, cut in zip(sizes, cuts, strict=True)
        )
        x = ef.cat([part for part in (before, x, after) if part is x or part.shape[dim] != 0], dim)
    return x


def overwritten(op: Op, x: Value, source: Value, dim: int, start: Size) -> Value:
    """x, with `source` in the place of a range."""
    size, length = x.shape[dim], source.shape[dim]
    if start == 0 and length == size:
        return source
    if all(isinstance(n, int) for n in (size, start, length)):
        parts = [x.slice(dim, 0, start), source, x.slice(dim, start + length, size)]
        return ef.cat([part for part in parts if part.shape[dim] != 0], dim)
    places = op.relation(op.arange(length) + start, size)
    spread = moved(ef.segment_sum(moved(source, dim, 0), places), 0, dim)
    positions = op.positions(x, dim)
    return ef.where((positions >= start) & (positions < start + length), spread, x)


@lowers("slice_scatter")
def slice_scatter(
    op: Op,
    x: Value,
    source: Value,
    dim: int = 0,
    start: Size = None,
    end: Size = None,
    step: int = 1,
) -> Value:
    size, source = x.shape[dim], source.to(op.dtype)
    if step == 1:
        return overwritten(op, x, source, dim, range_of(op, size, start, end)[0])
    places = op.relation(stepped(op, size, start, end, step), size)
    is_written = along(ef.degree(places, ef.DType.int32) > 0, dim, x.ndim)
    return ef.where(is_written, moved(ef.segment_sum(moved(source, dim, 0), places), 0, dim), x)


@lowers("select_scatter")
def select_scatter(op: Op, x: Value, source: Value, dim: int, index: Size) -> Value:
    if isinstance(index, int) and index < 0:
        index += x.shape[dim]
    return overwritten(op, x, source.to(op.dtype).unsqueeze(dim), dim, index)


@lowers("diagonal.default")
def diagonal(op: Op, x: Value, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    if offset != 0 or x.shape[dim1] != x.shape[dim2]:
        raise UnsupportedError("edgefuse takes only the main diagonal of a square")
    picked = ef.where(ef.eq(op.positions(x, dim1), op.positions(x, dim2)), x, 0)
    return moved(picked.sum(dim2, True), dim1, -1).squeeze(
        dim2 % x.ndim - (dim2 % x.ndim > dim1 % x.ndim)
    )


@lowers("diag_embed")
def diag_embed(op: Op, x: Value, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Value:
    if (offset, dim1, dim2) != (0, -2, -1):
        raise UnsupportedError("edgefuse fills only the main diagonal of the last two dimensions")
    places = op.arange(x.shape[-1])
    return ef.where(ef.eq(places.unsqueeze(1), places), x.unsqueeze(-1), 0)


def triangle(name: str, keeps: Any) -> None:
    def lowering(op: Op, x: Value, diagonal: Size = 0) -> Value:
        return ef.where(keeps(op.positions(x, -1) - op.positions(x, -2), diagonal), x, 0)

    TABLE[name] = lowering


triangle("tril", operator.le)
triangle("triu", operator.ge)
