"""What a compiled model leaves to PyTorch on the host, and an exported one has to do itself."""

import operator
from collections.abc import Callable
from typing import Any

from ..native import ef
from .table import Op, Operand, Size, UnsupportedError, Value

COMPARISONS = {
    "ge": operator.ge,
    "gt": operator.gt,
    "le": operator.le,
    "lt": operator.lt,
    "eq": ef.eq,
    "ne": ef.ne,
}


def as_a_vector(op: Op, size: Operand) -> Value:
    return op.full([1], size, ef.DType.int64)


def bound_for(op: Op) -> Size:
    """batch.max() is below its own rows. Of others we assume no more than all inputs' rows."""
    node = op.node
    while len(node.all_input_nodes) == 1:
        node = node.all_input_nodes[0]
    is_a_vector = node.op == "placeholder" and node.meta["val"].ndim == 1
    inputs = [
        op.scope.values[x]
        for x in ([node] if is_a_vector else node.graph.find_nodes(op="placeholder"))
    ]
    sizes = [size for x in inputs if isinstance(x, ef.Tensor) for size in x.shape]
    return sum(dict.fromkeys(size for size in sizes if is_a_vector or not isinstance(size, int)))


def size_from_a_value(op: Op, x: Value) -> Size:
    """So many rows are selected, which gives a size that only the device knows."""
    if x.dtype not in (ef.DType.int32, ef.DType.int64):
        raise UnsupportedError("it reads a float or a bool from a tensor, as a Python number")
    bound, value = bound_for(op), x.reshape([1])
    message = "int() gives {value}, but as a size it must be from 0 to the rows of the inputs"
    ef.require((value >= 0) & (value <= bound), value, message)
    return ef.mask_to_index(op.arange(bound) < value).shape[0]


def assertion(op: Op, holds: Value | bool, message: str) -> None:
    if holds is not True:
        holds = op.full([1], holds, ef.DType.bool) if holds is False else holds
        ef.require(holds, holds, message.replace("{", "(").replace("}", ")"))


def comparison(compare: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda op, a, b: True if compare is ef.eq and a == b else compare(as_a_vector(op, a), b)


ON_THE_HOST: dict[str, Callable[..., Any]] = {
    "_local_scalar_dense": size_from_a_value,
    "_assert_scalar": assertion,
} | {f"operator::{name}": comparison(compare) for name, compare in COMPARISONS.items()}
