"""The work on sizes that a compiled model leaves to Python, and an exported one does itself."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

from ..native import ef
from .table import TABLE, Op, Size, UnsupportedError, Value, packet_name
from .views import from_start, has_a_known_range, take

Expression = Any  # Of SymPy, in the symbols that PyTorch has for sizes.

COMPARISONS = [f"operator::{name}" for name in ("ge", "gt", "le", "lt", "eq", "ne")]
# By the names of SymPy's classes, and of PyTorch's own.
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Pow": operator.pow,
    "FloatPow": operator.pow,
    "IntTrueDiv": operator.truediv,
    "FloatTrueDiv": operator.truediv,
    "ToFloat": lambda x: x,
    "OpaqueUnaryFn_sqrt": ef.sqrt,
    "FloorDiv": lambda a, b: ef.floor(a / b),
    "Mod": ef.remainder,
    "PythonMod": ef.remainder,
    "Min": ef.minimum,
    "Max": ef.maximum,
    "Equality": ef.eq,
    "Unequality": ef.ne,
    "GreaterThan": operator.ge,
    "StrictGreaterThan": operator.gt,
    "LessThan": operator.le,
    "StrictLessThan": operator.lt,
    "And": operator.and_,
    "Or": operator.or_,
}


def named_size(op: Op, symbol: Expression) -> Size:
    for node, value in op.scope.values.items():
        for theirs in node.meta.get("val"), *node.meta.get("stands_for", []):
            pairs = (
                zip(theirs.shape, value.shape, strict=True)
                if torch.is_tensor(theirs)
                else [(theirs, value)]
            )
            for size, ours in pairs:
                if isinstance(size, torch.SymInt) and size.node.expr == symbol:
                    return ours
    raise UnsupportedError(f"no tensor has the size {symbol}")


def evaluated(op: Op, expression: Expression) -> Value:
    """As a vector of one element."""
    if expression.is_Atom:
        number = named_size(op, expression) if expression.is_Symbol else float(expression)
        return op.full([1], number, ef.DType.float64)
    if (function := FUNCTIONS.get(type(expression).__name__)) is None:
        raise UnsupportedError(f"edgefuse cannot compute {expression} from sizes")
    terms = [evaluated(op, term) for term in expression.args]
    return function(*terms) if len(terms) == 1 else functools.reduce(function, terms)


def counted(op: Op, value: Value, bound: Size, rows: str = "the inputs") -> Size:
    """Selecting so many rows gives a size that only the device knows."""
    message = (
        f"a size that the model computes is {{value}}, but must be from 0 to the rows of {rows}"
    )
    ef.require((value >= 0) & (value <= bound), value, message)
    return ef.mask_to_index(op.arange(bound) < value).shape[0]


def size_for(op: Op, size: int | torch.SymInt | torch.SymFloat) -> Size:
    if isinstance(size, int):
        return size
    expression = size.node.expr
    if isinstance(size, torch.SymFloat):
        return evaluated(op, expression).reshape([])
    if not expression.free_symbols:
        return int(expression)
    if expression.is_polynomial() and (terms := expression.as_poly()).domain.is_ZZ:
        sizes = [named_size(op, symbol) for symbol in terms.gens]
        return sum(
            math.prod(
                [x for x, power in zip(sizes, powers, strict=True) for _ in range(power)],
                start=int(factor),
            )
            for powers, factor in terms.terms()
        )
    # Sizes that are equal in the example are taken for the same rows, and that is checked.
    value, key = evaluated(op, expression), size.node.hint or expression
    if key not in op.scope.sizes:
        bound = sum(named_size(op, symbol) for symbol in expression.free_symbols)
        op.scope.sizes[key] = counted(op, value, bound)
    op.require(
        ef.eq(value, op.scope.sizes[key]),
        value,
        "a size is {value}, unlike another that it equals in the example",
    )
    return op.scope.sizes[key]


def size_from_a_value(op: Op, x: Value) -> Size:
    """batch.max() is below its own rows. Of others we assume no more than all inputs' rows."""
    if x.dtype not in (ef.DType.int32, ef.DType.int64):
        raise UnsupportedError("it reads a float or a bool from a tensor, as a Python number")
    if all(packet_name(user) in ("slice", *COMPARISONS) for user in op.node.users):
        return x.reshape([])  # It need not be a size.
    node = op.node
    while len(node.all_input_nodes) == 1:
        node = node.all_input_nodes[0]
    if node.op == "placeholder" and node.meta["val"].ndim == 1:
        return counted(
            op, x.reshape([1]), op.scope.values[node].shape[0], node.meta.get("input", "its source")
        )
    inputs = [op.scope.values[each] for each in node.graph.find_nodes(op="placeholder")]
    sizes = [size for each in inputs if isinstance(each, ef.Tensor) for size in each.shape]
    return counted(
        op, x.reshape([1]), sum(dict.fromkeys(n for n in sizes if not isinstance(n, int)))
    )


def check_sizes(op: Op, condition: Expression, message: str) -> None:
    holds = evaluated(op, condition)
    ef.require(holds, holds, message)


def assert_scalar(op: Op, _: None, message: str) -> None:
    claim = op.node.args[0]
    condition = claim.meta["val"].node.expr
    is_of_a_layout = any(packet_name(x) == "sym_storage_offset" for x in claim.all_input_nodes)
    # PyTorch takes each input's size for 2 or more, and so also any that must equal one.
    is_assumed = claim.target is operator.ge and claim.args[1] in (0, 1, 2)
    if condition.free_symbols and not is_of_a_layout and not is_assumed:
        check_sizes(op, condition, f"the inputs do not suit the model. {message}")


def nonzero(op: Op, x: Value) -> Value:
    """PyTorch may have found that the mask must select as many rows as another tensor has."""
    found, rows = TABLE["nonzero"](op, x), op.node.meta["val"].shape[0]
    if isinstance(rows, torch.SymInt) and free_unbacked_symbols(rows.node.expr):
        return found
    known, count = size_for(op, rows), op.full([1], found.shape[0], ef.DType.int64)
    op.require(
        ef.eq(count, known), count, "a mask selects {value} rows, which does not suit the model"
    )
    return take(found, 0, op.relation(op.arange(known), found.shape[0]))


def any_slice(
    op: Op, x: Value, dim: int = 0, start: Size = None, end: Size = None, step: int = 1
) -> Value:
    size, length = x.shape[dim], op.node.meta["val"].shape[dim]
    first = from_start(start, size, 0)
    if not isinstance(start, ef.Tensor) and not isinstance(end, ef.Tensor):
        if has_a_known_range(op.node):
            return TABLE["slice.Tensor"](op, x, dim, start, end, step)
        return take(x, dim, op.relation(op.arange(size_for(op, length)) * step + first, size))
    if (key := (start, end, step, size)) not in op.scope.sizes:
        last = op.full([1], from_start(end, size, size), ef.DType.int64)
        op.require(last >= 0, last, "a slice ends at {value}, which may not be negative")
        count = ef.maximum(ef.ceil((ef.minimum(last, size) - first).to(ef.DType.float64) / step), 0)
        op.scope.sizes[key] = counted(op, count, size)
    return take(x, dim, op.relation(op.arange(op.scope.sizes[key]) * step + first, size))


WITHOUT_A_HOST: dict[str, Callable[..., Any]] = {
    "_local_scalar_dense": size_from_a_value,
    "_assert_scalar": assert_scalar,
    "slice": any_slice,
    "nonzero": nonzero,
    f"{__name__}::check_sizes": check_sizes,
}
for name in (
    *(f"operator::{name}" for name in ("floordiv", "truediv", "mod", "pow")),
    *(f"torch::{name}" for name in ("sym_min", "sym_max", "sym_float", "_sym_sqrt")),
):
    WITHOUT_A_HOST[name] = lambda op, *_: size_for(op, op.node.meta["val"])
for name in *COMPARISONS, "sym_storage_offset":
    WITHOUT_A_HOST[name] = lambda *_: None  # Only assertions read these.
