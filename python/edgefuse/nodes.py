"""Questions about the nodes of a graph of ATen ops."""

import operator
from collections.abc import Iterable

import torch
from torch import fx

from .lowering.table import packet_name, tensors_of
from .markers import make_leaf

SIZES = torch.SymInt, torch.SymBool, torch.SymFloat
FORMULAS = "full", "zeros", "ones", "empty", "arange", "scalar_tensor", "eye"


def is_input(node: fx.Node) -> bool:
    return node.op in ("placeholder", "get_attr")


def is_aten(node: fx.Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def is_view(node: fx.Node) -> bool:
    if node.target is operator.getitem:
        return is_view(node.args[0])
    return is_aten(node) and (node.target.is_view or packet_name(node) == "_unsafe_view")


def is_write(node: fx.Node) -> bool:
    return node.target is torch.ops.aten.copy_.default


def is_random(node: fx.Node) -> bool:
    return is_aten(node) and torch.Tag.nondeterministic_seeded in node.target.tags


def is_size(node: fx.Node) -> bool:
    """Whether it is worked out from sizes, with no data read."""
    reads = packet_name(node) == "_local_scalar_dense" or node.target is operator.getitem
    return isinstance(node.meta.get("val"), SIZES) and not reads and not is_input(node)


def is_free(node: fx.Node) -> bool:
    """Whether it costs so little that it is repeated wherever it is needed."""
    return is_view(node) or is_size(node) or packet_name(node) in FORMULAS


def holds_floats(node: fx.Node) -> bool:
    return any(x.is_floating_point() or x.is_complex() for x in tensors_of(node))


def works_on_floats(node: fx.Node) -> bool:
    return any(map(holds_floats, (node, *node.all_input_nodes)))


def view_chain(node: fx.Node) -> list[fx.Node]:
    """The node, what it is a view of, and so on."""
    return [node, *view_chain(node.args[0])] if is_view(node) else [node]


def base_of(node: fx.Node) -> fx.Node:
    return view_chain(node)[-1]


def outputs_of(graph: fx.Graph) -> list[fx.Node]:
    return list(graph.output_node().all_input_nodes)


def ancestors(roots: Iterable[fx.Node], within: set[fx.Node] | None = None) -> set[fx.Node]:
    """With the roots."""
    found, pending = set(), list(roots)
    while pending:
        node = pending.pop()
        if node not in found and (within is None or node in within):
            found.add(node)
            pending += node.all_input_nodes
    return found


def differentiable(graph: fx.Graph) -> set[fx.Node]:
    found = {
        node for node in graph.nodes if node.meta.get("requires_grad") or node.target is make_leaf
    }
    for node in graph.nodes:
        if (
            holds_floats(node)
            and packet_name(node) != "detach"
            and not found.isdisjoint(node.all_input_nodes)
        ):
            found.add(node)
    return found
