"""Finds the sizes for which an exported graph would not do what its model does."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sympy
import torch

from .errors import ExportError

# PyTorch asks this of every size, for layouts and broadcasting alone.
NOT_0_OR_1 = [("!=", 0), ("!=", 1), (">", 1), (">=", 2)]
Sizes = dict[Any, int]


def recorded_guards(sizes: Sequence[torch.SymInt]) -> Iterator[Any]:
    """A branch that larger inputs would not take is refused. Other conditions are for each call."""
    larger = {size.node.expr: 1000 * size.node.hint for size in sizes}
    for guard in sizes[0].node.shape_env.guards if sizes else []:
        condition = sizes[0].node.shape_env.replace(guard.expr)
        is_like_ptr = condition.is_Relational and (condition.lhs + 1).is_Symbol  # len(ptr) - 1
        # Its symbols are known to be positive, so this decides it for all sizes from 2.
        decided = condition.subs({x: x + 1 for x in condition.free_symbols})
        if decided is sympy.true or (
            is_like_ptr and (condition.rel_op, condition.rhs) in NOT_0_OR_1
        ):
            continue
        if condition.subs(larger) is not sympy.true:
            raise ExportError(f"it takes another way unless its sizes meet {condition}")
        yield condition


def shrunk(x: Any, traced: Any, sizes: Sizes) -> Any:
    """Indices become 0, which any rows but none have."""
    if isinstance(traced, torch.SymInt):
        return sizes.get(traced.node.expr, x)
    if not isinstance(x, torch.Tensor) or not any(
        isinstance(n, torch.SymInt) for n in traced.shape
    ):
        return x
    part = x.detach()[
        tuple(
            slice(shrunk(None, n, sizes) if isinstance(n, torch.SymInt) else None)
            for n in traced.shape
        )
    ]
    return (part.clone() if x.is_floating_point() else torch.zeros_like(part)).requires_grad_(
        x.requires_grad
    )


def unrecorded_guards(
    inputs: Sequence[Any],
    traced: Sequence[Any],
    graph: Callable[[list[Any]], Any],
    model: Callable[[list[Any]], Any],
) -> Iterator[Any]:
    """Dynamo takes every size for 2 or more, and notes no branch on that. So this tries 0 and 1."""
    symbols = list(
        dict.fromkeys(
            x.node.expr for x in traced if isinstance(x, torch.SymInt) and x.node.expr.is_Symbol
        )
    )
    for value in 0, 1:
        for some in [[symbol] for symbol in symbols] + [symbols] * (len(symbols) > 1):
            small = [
                shrunk(x, like, dict.fromkeys(some, value))
                for x, like in zip(inputs, traced, strict=True)
            ]
            try:
                # A last squeeze() may drop another dimension, which changes no value.
                expected, actual = ([x.flatten() for x in run(small)] for run in (model, graph))
            except Exception:  # No valid input, or one that is an error anyway.
                continue
            try:
                torch.testing.assert_close(actual, expected, equal_nan=True)
            except AssertionError:
                total = sum(some)
                yield sympy.Ne(total, value * len(some), evaluate=False)
