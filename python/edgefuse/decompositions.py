"""The few ops that are spelled otherwise before a graph is divided between us and PyTorch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import guard_or_false

aten = torch.ops.aten


def is_a_mask(index: Tensor | None) -> bool:
    return index is not None and index.dtype == torch.bool and index.ndim > 0


def positions(indices: list[Tensor | None]) -> list[Tensor | None]:
    """Masks become nonzero(), so that one op alone gives a count that depends on the data."""
    return [
        x
        for i in indices
        for x in (i.nonzero().unbind(1) if i is not None and is_a_mask(i) else [i])
    ]


def index(x: Tensor, indices: list[Tensor | None]) -> Any:
    return aten.index(x, positions(indices)) if any(map(is_a_mask, indices)) else NotImplemented


def index_put(
    x: Tensor, indices: list[Tensor | None], values: Tensor, accumulate: bool = False
) -> Any:
    given = [(dim, i) for dim, i in enumerate(indices) if i is not None]
    if not any(is_a_mask(i) for _, i in given):
        return NotImplemented
    shapes = x.fake_mode.shape_env
    dim, mask = given[0]
    trailing = x.ndim - dim - mask.ndim
    is_one_value = values.ndim <= trailing or (
        values.ndim == trailing + 1 and guard_or_false(values.shape[0] == 1)
    )
    if len(given) == 1 and is_one_value:
        return torch.where(
            mask[(...,) + (None,) * trailing], x + values if accumulate else values.to(x), x
        )
    if shapes.allow_dynamic_output_shape_ops:
        with shapes.ignore_fresh_unbacked_symbols():
            return aten.index_put(x, positions(indices), values, accumulate)
    if len(given) > 1 or values.ndim != trailing + 1:
        return NotImplemented
    count = values.shape[0]
    torch._assert_async(mask.sum() == count, "the mask does not select a place for each value")
    places = mask.nonzero_static(size=count).unbind(1)
    return aten.index_put(x, [*indices[:dim], *places], values, accumulate)


def masked_select(x: Tensor, mask: Tensor) -> Any:
    x, mask = torch.broadcast_tensors(x, mask)
    return index(x.flatten(), [mask.flatten()])


def vector_norm(
    x: Tensor, p: float = 2, dim: list[int] | None = None, *args: Any, **kwargs: Any
) -> Any:
    """torch 2.11 infers a wrong shape where a dimension of size 1 is counted from the end."""
    if not dim or min(dim) >= 0 or x.ndim == 0:
        return NotImplemented
    return aten.linalg_vector_norm(x, p, [each % x.ndim for each in dim], *args, **kwargs)


def filled_like(value: float | None) -> Callable[..., Any]:
    """These need only a type, and so must not keep their argument alive."""

    def decomposition(
        x: Tensor, *args: Any, dtype: Any = None, device: Any = None, **_: Any
    ) -> Any:
        if not torch._prims_common.is_contiguous_or_false(x):  # The result has its strides.
            return NotImplemented
        return filled_new(value)(x, x.shape, *args, dtype=dtype, device=device)

    return decomposition


def filled_new(value: float | None) -> Callable[..., Any]:
    def decomposition(
        x: Tensor, shape: list[int], *args: Any, dtype: Any = None, device: Any = None, **_: Any
    ) -> Any:
        fill = args[0] if value is None else value
        return torch.full(shape, fill, dtype=dtype or x.dtype, device=device or x.device)

    return decomposition


DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten.index.Tensor: index,
    aten.index_put.default: index_put,
    aten.masked_select.default: masked_select,
    aten.linalg_vector_norm.default: vector_norm,
}
for _name, _value in {"zeros": 0, "empty": 0, "ones": 1, "full": None}.items():
    DECOMPOSITIONS[getattr(aten, f"{_name}_like").default] = filled_like(_value)
    DECOMPOSITIONS[getattr(aten, f"new_{_name}").default] = filled_new(_value)
