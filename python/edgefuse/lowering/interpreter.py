"""Runs a graph's lowerings on traced tensors."""

from typing import Any

import torch
from torch import fx

from ..errors import RefusalError
from ..native import DTYPES, computed, ef
from .table import Op, Scope, UnsupportedError, lowering_of, op_name, packet_name, tensors_of


def can_lower(node: fx.Node, device: torch.device) -> str | None:
    """Why not, as far as types show; or None."""
    if lowering_of(node) is None:
        return "edgefuse has no such op"
    for tensor in [x for each in (node, *node.all_input_nodes) for x in tensors_of(each)]:
        is_a_workspace = tensor.dtype == torch.uint8 and len(tensors_of(node)) > 1
        if tensor.dtype not in DTYPES and not is_a_workspace:
            return f"edgefuse has no {tensor.dtype}"
        if tensor.layout != torch.strided:
            return f"edgefuse has no {tensor.layout} tensors"
        if tensor.device != device:
            return f"it uses a tensor on {tensor.device}, and the graph runs on {device}"
    return None


def module_of(node: fx.Node) -> str:
    """As in named_modules()."""
    paths = [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()]
    path = paths[-1] if paths else ""
    for old, new in (
        ("L['self']", ""),
        ("L['function']", ""),
        ("L['", ""),
        ("._modules['", "."),
        ("']", ""),
    ):
        path = path.replace(old, new)
    return path.lstrip(".")


def conformed(value: Any, expected: Any) -> Any:
    """With the dtype that PyTorch gives it."""
    if not isinstance(expected, torch.Tensor):
        return value
    if value is None:
        raise UnsupportedError("edgefuse does not compute that result of the op")
    sizes = zip(value.shape, expected.shape, strict=True)
    if any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in sizes):
        raise UnsupportedError(f"edgefuse gives the shape {value.shape}, and not {expected.shape}")
    return value.to(DTYPES[expected.dtype])


def widened(x: Any) -> Any:
    """As in PyTorch, an op on 16-bit tensors works in float32, and only its result is rounded."""
    return x.to(computed(x.dtype)) if isinstance(x, ef.Tensor) else x


def lower(
    graph: fx.Graph, inputs: list[Any], device: Any, table: dict[str, Any] | None = None
) -> list[Any]:
    """Takes the inputs and then any constants. `table` comes before the usual one.

    Raises RefusalError for a node that it cannot translate.
    """
    given = graph.find_nodes(op="placeholder") + [x for x in graph.nodes if x.op == "get_attr"]
    scope = Scope(device, dict(zip(given, inputs, strict=True)))
    for node in graph.nodes:
        if node.op != "call_function":
            continue
        args, kwargs = fx.map_arg((node.args, node.kwargs), scope.values.__getitem__)
        if "::" not in op_name(node):  # Our own markers need the tensors themselves.
            args, kwargs = fx.node.map_aggregate((args, kwargs), widened)
        lowering = (table or {}).get(packet_name(node)) or lowering_of(node)
        assert lowering is not None
        ef.enter_module(module_of(node))
        try:
            value = lowering(Op(node, scope), *args, **kwargs)
            scope.values[node] = conformed(value, node.meta.get("val"))
        except Exception as error:
            # PyTorch has accepted these arguments, so it can run what we cannot.
            reason = str(error)
            if not isinstance(error, UnsupportedError | ef.Error):
                reason = f"edgefuse does not take these arguments ({type(error).__name__})"
            raise RefusalError(node.meta["origin"], reason) from error
    ef.enter_module("")
    return [scope.values[node] for node in graph.output_node().args[0]]
