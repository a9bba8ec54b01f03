"""Prepares a captured graph to be divided."""

import operator
from typing import Any

import torch
from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx.experimental.symbolic_shapes import guard_float

from .lowering.table import packet_name, tensors_of
from .lowering.views import grows_with_its_symbols, has_a_known_range, slice_arguments
from .nodes import (
    ancestors,
    base_of,
    holds_floats,
    is_aten,
    is_free,
    is_input,
    is_random,
    is_size,
    is_view,
    is_write,
    outputs_of,
    view_chain,
)

aten = torch.ops.aten
TAKE_ANY_NUMBER = (
    "add",
    "sub",
    "rsub",
    "mul",
    "div",
    "lt",
    "le",
    "gt",
    "ge",
    "full",
    "scalar_tensor",
)
ASSERTIONS = "_assert_scalar", "sym_constrain_range", "sym_constrain_range_for_size"


def share_index_work(graph: fx.Graph) -> None:
    """Each layer selects edge_index[0] and edits self loops anew. This makes them one index."""
    returned = {base_of(node) for node in outputs_of(graph)}
    seen: dict[Any, fx.Node] = {}
    for node in list(graph.nodes):
        is_pure = (
            is_size(node)
            or node.target is operator.getitem
            or (is_aten(node) and node.target.namespace == "aten")
        )
        if (
            not is_pure
            or holds_floats(node)
            or is_random(node)
            or is_write(node)
            or base_of(node) in returned
        ):
            continue
        first = seen.setdefault((node.target, repr(node.args), repr(node.kwargs)), node)
        if first is not node:
            first.meta.setdefault("stands_for", []).append(node.meta.get("val"))
            node.replace_all_uses_with(first)
            graph.erase_node(node)


def counts_computed_rows(node: fx.Node) -> bool:
    if packet_name(node) == "sym_size":
        return not is_input(base_of(node.args[0]))
    return is_size(node) and any(map(counts_computed_rows, node.all_input_nodes))


def drop_needless_assertions(graph: fx.Graph) -> None:
    """Those that bound how many rows a mask selects would wait for the device."""
    for node in list(graph.nodes):
        name = packet_name(node)
        if name in ASSERTIONS and isinstance(claim := node.args[0], fx.Node):
            can_fail = claim.target is operator.eq and claim.args[0] is not claim.args[1]
            if counts_computed_rows(claim) and not can_fail:
                graph.erase_node(node)
        elif name in ASSERTIONS or name == "_assert_tensor_metadata":
            graph.erase_node(node)


def size_node(graph: fx.Graph, x: fx.Node, dim: int) -> fx.Node | int:
    """Read off the first tensor that has that size, so that it need not wait for x."""
    size = x.meta["val"].shape[dim]
    if isinstance(size, int):
        return size
    holders = (
        (node, each)
        for node in graph.nodes
        for each, other in enumerate(getattr(node.meta.get("val"), "shape", ()))
        if str(other) == str(size)
    )
    made = graph.call_function(aten.sym_size.int, next(holders))
    made.meta["val"] = size
    return made


def fake_index(x: torch.Tensor, dim: int) -> torch.Tensor:
    return torch.empty(x.shape[dim], dtype=torch.int64, device=x.device)


def index_open_slices(graph: fx.Graph) -> None:
    """Where only the host can tell what a slice covers, it gives the positions to gather."""
    views_returned = {view for node in outputs_of(graph) for view in view_chain(node)}
    for node in list(graph.nodes):
        name = packet_name(node)
        if name not in ("slice", "slice_scatter") or node in views_returned:
            continue
        if not holds_floats(node) or has_a_known_range(node):
            continue
        x, (dim, *bounds) = node.args[0], slice_arguments(node)
        whole, part = x.meta["val"], (node if name == "slice" else node.args[1]).meta["val"]
        with graph.inserting_before(node):
            every = graph.call_function(
                aten.arange.default, (size_node(graph, x, dim),), {"device": whole.device}
            )
            places = graph.call_function(aten.slice.Tensor, (every, 0, *bounds))
        every.meta["val"] = fake_index(whole, dim)
        places.meta = {"val": fake_index(part, dim), "stays_in_pytorch": True}
        if name == "slice":
            node.target, node.args = aten.index_select.default, (x, dim, places)
        else:
            node.target, node.args = aten.index_copy.default, (x, dim, places, node.args[1])


def read_indices_first(graph: fx.Graph) -> None:
    """int(batch.max()), and what Dynamo asserts of it, then come before any program."""
    for node in graph.find_nodes(op="call_function", target=aten._local_scalar_dense.default):
        work = [x for x in ancestors([node]) if not is_input(x) and not is_free(x)]
        if not any(map(holds_floats, work)):
            for x in work:
                x.meta["stays_in_pytorch"] = True


def fixed_if_a_float(node: fx.Node) -> fx.Node | float:
    value = node.meta.get("val")
    return (
        guard_float(value) if isinstance(value, torch.SymFloat) and value.node.has_hint() else node
    )


def settle_numbers(graph: fx.Graph) -> None:
    """Fixes the floats that are an op's settings, and keeps differences of counts on the host."""
    for node in graph.nodes:
        value = node.meta.get("val")
        if is_size(node) and isinstance(value, torch.SymInt) and not grows_with_its_symbols(value):
            node.meta["stays_in_pytorch"] = True
        if is_aten(node) and packet_name(node) not in TAKE_ANY_NUMBER:
            node.args, node.kwargs = fx.map_arg((node.args, node.kwargs), fixed_if_a_float)


def move_host_scalars(module: fx.GraphModule) -> None:
    """x[mask] = 0 on a GPU reads its 0 from a tensor on the host."""
    for node in module.graph.find_nodes(op="call_function", target=aten.lift_fresh_copy.default):
        scalar = node.meta["val"]
        devices = {x.device for user in node.users for x in tensors_of(user)}
        if scalar.ndim > 0 or len(devices) != 1 or scalar.device in devices:
            continue
        if any(user.op == "output" for user in node.users):
            continue
        with unset_fake_temporarily():
            value = getattr(module, node.args[0].target).item()
        node.target, node.args = aten.full.default, ([], value)
        node.kwargs = {"dtype": scalar.dtype, "device": devices.pop()}
        node.meta["val"] = torch.empty([], **node.kwargs)


def keeps_statistics(node: fx.Node) -> bool:
    return packet_name(node) == "_native_batch_norm_legit_functional" and bool(node.args[5])


def protect_written_inputs(graph: fx.Graph) -> None:
    """The backward pass may need an input's old values, and a result may view its new ones."""
    output = graph.output_node()
    needed = ancestors(outputs_of(graph))
    for write in filter(is_write, list(graph.nodes)):
        target, value = write.args
        readers = [user for user in target.users if user in needed and not keeps_statistics(user)]
        target.meta["affects_gradients"] = bool(readers)
        if readers:
            with graph.inserting_before(
                next(node for node in graph.nodes if node.op != "placeholder")
            ):
                old = graph.call_function(aten.clone.default, (target,))
            old.meta = {"val": target.meta["val"], "stays_in_pytorch": True}
            target.replace_all_uses_with(old, lambda user, kept=(old, write): user not in kept)
        final = value.args[0] if packet_name(value) == "detach" else value

        def on_the_input(node: fx.Node, write: fx.Node = write, final: fx.Node = final) -> fx.Node:
            if node is final:
                return write
            if not is_view(node) or (base := on_the_input(node.args[0])) is node.args[0]:
                return node
            with graph.inserting_before(output):
                return graph.node_copy(node, lambda x: base if x is node.args[0] else x)

        output.args = fx.map_arg(output.args, on_the_input)


def tidy(module: fx.GraphModule) -> None:
    graph = module.graph
    move_host_scalars(module)
    share_index_work(graph)
    drop_needless_assertions(graph)
    index_open_slices(graph)
    settle_numbers(graph)
    read_indices_first(graph)
    graph.eliminate_dead_code(
        lambda node: (
            node.op in ("placeholder", "output")
            or is_write(node)
            or packet_name(node).startswith("_assert")
            or (is_aten(node) and not is_free(node) and node.is_impure() and not is_random(node))
        )
    )
    protect_written_inputs(graph)
