"""The table of lowerings, and what each is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

from ..native import DTYPES, computed, ef

Value: TypeAlias = Any  # One of our tensors.
Size: TypeAlias = Any  # An int, or an ef.Size if it varies.
Operand: TypeAlias = Any  # Either of those, or a number.
Lowering = TypeVar("Lowering", bound=Callable[..., Any])

# By "add" for all of an op's overloads, or by "view.default" for one.
TABLE: dict[str, Callable[..., Any]] = {}


class UnsupportedError(Exception):
    """This use of an op has no lowering. The message is what follows "because"."""


def lowers(*names: str) -> Callable[[Lowering], Lowering]:
    """The function takes an Op, and then the arguments of ATen's op, under their names."""

    def register(function: Lowering) -> Lowering:
        TABLE.update(dict.fromkeys(names, function))
        return function

    return register


def op_name(node: fx.Node) -> str:
    """As in "add.Tensor" for ATen's ops, and with a namespace for all others."""
    target = node.target
    if isinstance(target, torch._ops.OpOverload):
        return str(target).removeprefix("aten.")
    module = (getattr(target, "__module__", None) or "").removeprefix("_")
    return f"{module}::{getattr(target, '__name__', target)}"


def packet_name(node: fx.Node) -> str:
    name = op_name(node)
    return name if "::" in name else name.rpartition(".")[0]


def lowering_of(node: fx.Node) -> Callable[..., Any] | None:
    return TABLE.get(op_name(node)) or TABLE.get(packet_name(node))


def tensors_of(node: fx.Node) -> list[torch.Tensor]:
    """Stand-ins for what it gives, with types and no data."""
    return [x for x in tree_leaves(node.meta.get("val")) if isinstance(x, torch.Tensor)]


@dataclass
class Scope:
    """What the ops of one trace share."""

    device: Any
    values: dict[fx.Node, Any] = field(default_factory=dict)
    relations: dict[tuple[Value, Size], tuple[Any, bool]] = field(default_factory=dict)
    sizes: dict[Any, Size] = field(default_factory=dict)  # Those that an export computes.


@dataclass
class Op:
    node: fx.Node
    scope: Scope

    @property
    def dtype(self) -> Any:
        """That which its first result is computed in."""
        return computed(DTYPES[tensors_of(self.node)[0].dtype])

    def full(self, shape: list[Size], value: Operand, dtype: Any = None) -> Value:
        return ef.full(shape, value, self.dtype if dtype is None else dtype, self.scope.device)

    def arange(self, count: Size) -> Value:
        return ef.arange(count, self.scope.device)

    def positions(self, x: Value, dim: int) -> Value:
        """0, 1, ... along one dimension of x, shaped to broadcast against it."""
        return along(self.arange(x.shape[dim]), dim, x.ndim)

    def begins_with_zeros(self) -> bool:
        """Whether its first argument is known to be all 0."""
        first = self.node.args[0]
        name = packet_name(first)
        return name == "zeros" or (name == "full" and first.args[1] == 0)

    def require(self, holds: Value, values: Value, message: str) -> None:
        ef.require(holds.flatten(), values.flatten(), f"{packet_name(self.node)}: {message}")

    def relation(self, index: Value, rows: Size, wraps: bool = False) -> Any:
        """One for each index, so that its ops share their sweeps. `wraps` allows negative ones."""
        subject = "the index at position {position}"
        if (index, rows) not in self.scope.relations:
            from_start = ef.where(index < 0, index + rows, index) if wraps else index
            name = packet_name(self.node)
            made = ef.Relation(from_start.flatten(), rows, f"{name}: {subject}")
            self.scope.relations[index, rows] = made, wraps
        relation, has_wrapped = self.scope.relations[index, rows]
        if has_wrapped and not wraps:
            self.require(index >= 0, index, subject + " is {value}, and may not be negative")
        return relation


def along(vector: Value, dim: int, ndim: int) -> Value:
    """Shaped to broadcast along one of so many dimensions."""
    return vector.reshape([*vector.shape, *[1] * (ndim - 1 - dim % ndim)])


def moved(x: Value, source: int, destination: int) -> Value:
    order = [dim for dim in range(x.ndim) if dim != source % x.ndim]
    order.insert(destination % x.ndim, source)
    return x.permute(order)


def with_gradient_of(value: Value, surrogate: Value) -> Value:
    """`value` exactly, differentiated as `surrogate` is."""
    if not surrogate.requires_grad:
        return value.detach()
    change = surrogate - surrogate.detach()
    return value.detach() + ef.where(ef.eq(change, 0), change, 0)
