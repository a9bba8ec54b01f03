"""Calls that must survive in a graph, to be found there."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only, tree_unflatten

from .lowering.table import TABLE, Op, Value
from .native import ef


class Caller(threading.local):
    """What the running function of edgefuse.compile's shares with its graphs."""

    graphs: dict[Any, None] | None = None
    step: Any = None


caller = Caller()


def mark_loss(loss: torch.Tensor) -> torch.Tensor:
    """A step's results leave the graph detached, so this is how it gets the loss's history."""
    if caller.step is not None:
        caller.step.loss = loss
    return loss


torch.compiler.allow_in_graph(mark_loss)


def make_leaf(x: torch.Tensor) -> list[torch.Tensor]:
    return [x.detach().requires_grad_()]


def autograd_grad(
    outputs: list[Any], inputs: list[Any], seeds: list[Any], create_graph: bool
) -> list[Any]:
    return list(
        torch.autograd.grad(
            outputs,
            inputs,
            seeds,
            retain_graph=True,
            create_graph=create_graph,
            materialize_grads=True,
        )
    )


def lower_grad(
    _: Op, outputs: list[Value], inputs: list[Value], seeds: list[Value], create_graph: bool
) -> list[Value]:
    total = sum(
        (x if seed is None else x * seed).total() for x, seed in zip(outputs, seeds, strict=True)
    )
    found = zip(ef.gradients(total, inputs, True), inputs, strict=True)
    gradients = [
        ef.full(x.shape, 0, x.dtype, x.device) if by_x is None else by_x for by_x, x in found
    ]
    return gradients if create_graph else [x.detach() for x in gradients]


TABLE[f"{__name__}::autograd_grad"] = lower_grad
TABLE[f"{__name__}::make_leaf"] = lambda _, x: [x.detach().set_requires_grad()]

# An op whose insides are not traced. It stands for a call of Python's until tracing is over.
LIBRARY = torch.library.Library("edgefuse", "DEF")
LIBRARY.define("opaque(Tensor[] tensors, SymInt[] sizes, int number) -> Tensor[]")
expected = threading.local()


def empty_as(x: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device)


torch.library.register_fake("edgefuse::opaque", lambda *_: [empty_as(x) for x in expected.results])


class OpaqueCalls:
    def __init__(self) -> None:
        self.calls: list[tuple[Callable[..., Any], list[Any], Any]] = []

    def record(self, function: Callable[..., Any], args: tuple[Any, ...], results: Any) -> Any:
        """`function` must give a list of the tensors in `results`, which show their types."""
        leaves, structure = tree_flatten(args)
        self.calls.append((function, leaves, structure))
        expected.results = [x for x in tree_leaves(results) if isinstance(x, torch.Tensor)]
        tensors, sizes = (
            [x for x in leaves if isinstance(x, kind)] for kind in (torch.Tensor, torch.SymInt)
        )
        made = iter(torch.ops.edgefuse.opaque(tensors, sizes, len(self.calls) - 1))
        return tree_map_only(torch.Tensor, lambda _: next(made), results)

    def restore(self, graph: fx.Graph) -> None:
        """Puts each call in the place of its op."""
        for node in graph.find_nodes(op="call_function", target=torch.ops.edgefuse.opaque.default):
            node.target, leaves, structure = self.calls[node.args[2]]
            tensors, sizes = iter(node.args[0]), iter(node.args[1])
            leaves = [
                next(tensors)
                if isinstance(x, torch.Tensor)
                else next(sizes)
                if isinstance(x, torch.SymInt)
                else x
                for x in leaves
            ]
            node.args = tree_unflatten(leaves, structure)
