"""One of our parts of a graph, as a graph of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import fx

from .lowering import lower
from .native import device_of
from .nodes import is_input, is_random
from .partition import Partition
from .program import Body, Slot, Target


def slot_of(node: fx.Node) -> Slot:
    value = node.meta["val"]
    if not isinstance(value, torch.Tensor):
        return Slot((str(value),), is_a_number=True)
    names = tuple("" if str(size).isdigit() else str(size) for size in value.shape)
    # Dynamo's guards hold these to their sizes and strides, so only the address is left to check.
    is_fixed = is_input(node) and all(str(n).isdigit() for n in (*value.shape, *value.stride()))
    may_last = is_fixed and node.meta.get("is_leaf", True)
    return Slot(
        names, may_last=may_last, affects_gradients=node.meta.get("affects_gradients", True)
    )


@dataclass
class Segment:
    graph: fx.Graph
    nodes: list[fx.Node]
    inputs: list[fx.Node]
    outputs: list[fx.Node]

    @staticmethod
    def of(
        partition: Partition,
        nodes: list[fx.Node],
        outputs: list[fx.Node],
        more_inputs: Sequence[fx.Node] = (),
    ) -> "Segment":
        graph, own = fx.Graph(), set(nodes)
        copies: dict[fx.Node, fx.Node] = {}
        inputs = []

        def copy_of(node: fx.Node) -> fx.Node:
            if node not in copies:
                if node in own or partition.is_repeated(node):
                    fx.map_arg((node.args, node.kwargs), copy_of)
                    copies[node] = graph.node_copy(node, copies.__getitem__)
                else:
                    inputs.append(node)
                    copies[node] = graph.placeholder(node.name)
                copies[node].meta = node.meta | {"origin": node}
            return copies[node]

        for node in *nodes, *more_inputs:
            copy_of(node)
        graph.output([copy_of(node) for node in outputs])
        return Segment(graph, nodes, inputs, outputs)

    def body(self, target: Target) -> Body:
        return lambda inputs: lower(self.graph, inputs, device_of(target.device))

    @property
    def draws(self) -> bool:
        return any(map(is_random, self.nodes))
