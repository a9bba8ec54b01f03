"""Divides a graph into our programs, and the ops that PyTorch runs between them."""

import operator
from dataclasses import dataclass

from torch import fx

from .nodes import is_free, is_input, is_write, works_on_floats


@dataclass
class Part:
    """Nodes that run together, in the graph's order."""

    nodes: list[fx.Node]
    is_ours: bool


class Partition:
    """Each node has a level, and levels run in order. The odd ones are ours."""

    def __init__(self, graph: fx.Graph, left: set[fx.Node]) -> None:
        self.left = left
        self.sources: dict[fx.Node, dict[fx.Node, None]] = {}
        for node in graph.nodes:
            self.sources[node] = {
                source: None
                for x in node.all_input_nodes
                for source in (self.sources[x] if self.is_repeated(x) else [x])
            }
        placed = [
            node
            for node in graph.nodes
            if node.op == "call_function" and not self.is_repeated(node)
        ]
        self.levels = self.earliest(placed)
        self.delay(placed)
        for node in placed:
            # An op's results leave it one by one.
            if node.target is operator.getitem:
                self.levels[node] = self.levels[node.args[0]]
        self.parts = []
        for level in sorted(set(self.levels.values())):
            nodes = [node for node in placed if self.levels[node] == level]
            # Work on indices alone is not worth a compilation.
            self.parts.append(Part(nodes, level % 2 == 1 and any(map(works_on_floats, nodes))))

    def is_repeated(self, node: fx.Node) -> bool:
        return node.op == "call_function" and is_free(node) and node not in self.left

    def earliest(self, placed: list[fx.Node]) -> dict[fx.Node, int]:
        levels: dict[fx.Node, int] = {}
        latest_effect = 0
        for node in placed:
            level = max((levels.get(source, 0) for source in self.sources[node]), default=0)
            if is_write(node):
                level = max(levels.values(), default=0)
            elif node in self.left and node.is_impure():
                level = latest_effect = max(level, latest_effect)
            levels[node] = level + (level % 2 == (node in self.left))
        return levels

    def delay(self, placed: list[fx.Node]) -> None:
        """Moves our nodes to the program that first needs them, where they can fuse."""
        last = max((level for level in self.levels.values() if level % 2 == 1), default=1)
        deadlines = dict.fromkeys(placed, last)
        for node in reversed(placed):
            if node not in self.left:
                self.levels[node] = deadlines[node] - (deadlines[node] % 2 == 0)
            for source in self.sources[node]:
                if not is_input(source):
                    deadlines[source] = min(deadlines[source], self.levels[node])
