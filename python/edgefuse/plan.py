"""Builds the function that runs a graph's parts in turn."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

from .errors import RefusalError, report_fallback
from .lowering import can_lower
from .lowering.interpreter import module_of
from .lowering.table import packet_name
from .markers import autograd_grad, make_leaf
from .nodes import FORMULAS, SIZES, differentiable, is_input, is_write, works_on_floats
from .partition import Part, Partition
from .program import Program, Target
from .segment import Segment, slot_of


def layout_of(node: fx.Node) -> list[int] | None:
    """The dimensions by falling stride, unless that is their own order."""
    value = node.meta["val"]
    if torch._prims_common.is_contiguous_or_false(value):
        return None
    order: list[int] = torch._prims_common.compute_elementwise_output_logical_to_physical_perm(
        value
    )[0]
    return order


def laid_out(x: torch.Tensor, order: list[int]) -> torch.Tensor:
    """With the strides of eager mode, on which a later view() may rely."""
    return x.permute(order).contiguous().permute([order.index(dim) for dim in range(x.ndim)])


def write_unseen(target: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """As BatchNorm writes its statistics, which autograd may have saved."""
    target.data.copy_(value)
    return target


class Plan:
    """A node that turns out not to compile is left to PyTorch, and the graph is divided again."""

    def __init__(self, module: fx.GraphModule, target: Target) -> None:
        self.module, self.graph, self.target = module, module.graph, target
        self.left: dict[fx.Node, str] = {}
        self.programs: dict[tuple[Any, ...], Program] = {}
        self.function: Callable[..., Any] | None = None
        for node in self.graph.nodes:
            if node.op != "call_function":
                continue
            if (
                is_write(node)
                or node.meta.get("stays_in_pytorch")
                or (node.target is operator.getitem and node.args[0] in self.left)
            ):
                self.left[node] = ""
            elif node.target is not operator.getitem and (reason := can_lower(node, target.device)):
                self.left[node] = reason

    def __call__(self, *inputs: Any) -> Any:
        while True:
            if self.function is None:
                self.function = self.build()
            try:
                return self.function(*inputs)
            except RefusalError as refusal:
                self.give_up(refusal)

    def give_up(self, refusal: RefusalError) -> None:
        nodes = self.running.nodes
        # Most that fails with a count which only the device knows works once the host knows it.
        masks = [node for node in nodes if packet_name(node) == "nonzero"]
        refused = nodes if refusal.node is None else [refusal.node]
        for node in masks or refused:
            self.leave(node.args[0] if node.target is operator.getitem else node, refusal.reason)
        self.function = None

    def leave(self, node: fx.Node, reason: str) -> None:
        self.left[node] = reason
        self.left |= {user: "" for user in node.users if user.target is operator.getitem}

    def partition(self) -> Partition:
        partition = Partition(self.graph, set(self.left))
        gradients = [node for node in self.graph.nodes if node.target in (autograd_grad, make_leaf)]
        if gradients and self.learning_part(partition) is None:
            for node in gradients:
                self.leave(node, "what it differentiates is not one program")
            partition = Partition(self.graph, set(self.left))
        return partition

    def learning_part(self, partition: Partition) -> Part | None:
        """The one that holds all that is differentiable, if it is ours."""
        learning = differentiable(self.graph)
        parts = [part for part in partition.parts if not learning.isdisjoint(part.nodes)]
        return parts[0] if len(parts) == 1 and parts[0].is_ours else None

    def fallbacks(self) -> list[tuple[fx.Node, str]]:
        """The ops on floats that are left to PyTorch, with the reasons."""
        return [
            (node, reason)
            for node, reason in self.left.items()
            if reason
            and works_on_floats(node)
            and not isinstance(node.meta.get("val"), SIZES)
            and not self.only_fills_elsewhere(node)
        ]

    def only_fills_elsewhere(self, node: fx.Node) -> bool:
        """As zeros on the GPU, in a graph whose work is all on the host. That loses nothing."""
        return packet_name(node) in FORMULAS and node.meta["val"].device != self.target.device

    def program_for(self, segment: Segment) -> Callable[..., Sequence[Any]]:
        key = (*segment.nodes, None, *segment.outputs)
        if key not in self.programs:
            slots, results = (
                [slot_of(node) for node in nodes] for nodes in (segment.inputs, segment.outputs)
            )
            self.programs[key] = Program(
                segment.body(self.target), slots, results, self.target, segment.draws
            )
        self.in_use.append(self.programs[key])
        return self.programs[key]

    def build(self) -> Callable[..., Any]:
        partition = self.partition()
        for node, reason in self.fallbacks():
            report_fallback(packet_name(node), reason)
        self.in_use: list[Program] = []
        self.in_pytorch = [
            node for part in partition.parts if not part.is_ours for node in part.nodes
        ]
        glue = fx.Graph()
        values = {node: glue.node_copy(node) for node in self.graph.nodes if is_input(node)}

        def value_of(node: fx.Node) -> fx.Node:
            if node not in values:
                fx.map_arg((node.args, node.kwargs), value_of)
                values[node] = glue.node_copy(node, values.__getitem__)
                if (
                    is_write(node)
                    and not node.args[0].meta["affects_gradients"]
                    and node.args[0].meta.get("is_module_state")
                ):
                    values[node].target = write_unseen
            return values[node]

        for part in partition.parts:
            if not part.is_ours:
                for node in part.nodes:
                    value_of(node)
                continue
            segment = self.segment_of(partition, part)
            results = glue.call_function(self.runner(segment), tuple(map(value_of, segment.inputs)))
            for i, node in enumerate(segment.outputs):
                values[node] = glue.call_function(operator.getitem, (results, i))
                if (order := layout_of(node)) is not None:
                    values[node] = glue.call_function(laid_out, (values[node], order))
        glue.output(fx.map_arg(self.graph.output_node().args[0], value_of))
        function: Callable[..., Any] = fx.GraphModule(self.module, glue).forward
        return function

    def segment_of(self, partition: Partition, part: Part) -> Segment:
        own = set(part.nodes)
        others = [node for other in partition.parts for node in other.nodes if node not in own]
        needed = {
            source
            for node in (*others, self.graph.output_node())
            for source in partition.sources[node]
        }
        return Segment.of(partition, part.nodes, [node for node in part.nodes if node in needed])

    def runner(self, segment: Segment) -> Callable[..., Sequence[Any]]:
        program = self.program_for(segment)

        def program_call(*inputs: Any) -> Sequence[Any]:
            self.running = segment
            return program(*inputs)

        return program_call

    def explain(self) -> str:
        if self.function is None:
            return "It has not run yet.\n"
        lines = [f"Program {i}: {program.explain()}" for i, program in enumerate(self.in_use, 1)]
        fallbacks = self.fallbacks()
        for node, reason in fallbacks:
            place = module_of(node) or "the top level"
            lines.append(f"Left to PyTorch: {packet_name(node)} in {place}, because {reason}.\n")
        quiet = set(self.in_pytorch) - {node for node, _ in fallbacks}
        names = sorted({packet_name(node) for node in quiet if "::" not in packet_name(node)})
        if names:
            lines.append(f"PyTorch works on indices, sizes and writes: {', '.join(names)}.\n")
        return "\n".join(lines)
