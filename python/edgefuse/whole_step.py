"""A plan whose program also runs the backward pass and the optimiser."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import fx

from .markers import autograd_grad
from .native import ef, to_torch
from .nodes import ancestors, differentiable, is_write
from .partition import Part, Partition
from .plan import Plan
from .program import Program, Slot
from .segment import Segment, slot_of
from .updates import Rule, clipped, first_state, settings_of, update


class NotWholeError(Exception):
    """The step cannot be one program. Nothing has been updated."""


def is_writable(x: torch.Tensor) -> bool:
    return bool(x.is_contiguous() and x.data_ptr() % 16 == 0)


def overlap(tensors: Sequence[Any], written: Sequence[torch.Tensor]) -> bool:
    def span(x: torch.Tensor) -> range:
        last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
        return range(x.data_ptr(), x.data_ptr() + (last + 1) * x.element_size())

    spans = [span(x) for x in tensors if isinstance(x, torch.Tensor) and x.numel()]
    own = [span(x) for x in written if x.numel()]
    return any(sum(a.start < b.stop and b.start < a.stop for b in spans) > 1 for a in own)


class Learner:
    """A parameter, with what the update needs for it."""

    def __init__(self, position: int, parameter: torch.Tensor, group: int, rule: Rule) -> None:
        self.position, self.parameter, self.group, self.rule = position, parameter, group, rule
        self.gradient = torch.zeros_like(parameter)
        self.names = rule.state_names()
        self.state: list[torch.Tensor] = []
        self.new_state: dict[str, torch.Tensor] = {}
        self.has_gradient = False

    def state_in(self, optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
        """What is missing is made here, and kept apart until the parameter has had a gradient."""
        state = optimizer.state.get(self.parameter, {})
        if self.state and all(map(operator.is_, map(state.get, self.names), self.state)):
            return self.state
        if "step" in state and state["step"].device != self.parameter.device:
            state["step"] = state["step"].to(self.parameter.device)
        for name in self.names:
            if state.get(name) is not None:
                self.new_state.pop(name, None)
            elif name not in self.new_state:
                self.new_state[name] = first_state(name, self.parameter)
        self.state = [
            self.new_state[name] if name in self.new_state else state[name] for name in self.names
        ]
        return self.state

    def publish(self, optimizer: torch.optim.Optimizer) -> None:
        if self.has_gradient:
            self.parameter.grad = self.gradient
            if self.new_state:
                optimizer.state[self.parameter].update(self.new_state)
                self.new_state = {}


class Update:
    """Runs one segment, whose last output is the loss, and all that follows it in a step."""

    def __init__(self, plan: "WholeStep", segment: Segment, written: list[fx.Node]) -> None:
        self.optimizer, self.max_norm = plan.optimizer, plan.max_norm
        groups = self.optimizer.param_groups
        self.learners = [
            Learner(i, *plan.parameters[node], Rule.of(groups[plan.parameters[node][1]]))
            for i, node in enumerate(segment.inputs)
            if node in plan.parameters
        ]
        self.buffers = [segment.inputs.index(node) for node in written]
        self.forward, self.count = segment.body(plan.target), len(segment.inputs)
        self.settings = torch.zeros(len(groups), 5, dtype=torch.float64, device=plan.target.device)
        self.known_settings: list[list[float]] = []

        slots = [slot_of(node) for node in segment.inputs]
        self.overwritten = self.buffers + [learner.position for learner in self.learners]
        for i in self.overwritten:
            slots[i] = replace(slots[i], is_written=True)
        slots += [Slot((), is_written=True)] * (1 + sum(1 + len(x.names) for x in self.learners))
        self.program = Program(self.body, slots, [], plan.target, segment.draws)

    def body(self, inputs: list[Any]) -> list[Any]:
        results = self.forward(inputs[: self.count])
        loss = results.pop()
        if not loss.requires_grad:
            raise NotWholeError("the loss depends on no parameter")
        found = ef.gradients(loss.total(), [inputs[x.position] for x in self.learners], False)
        for learner, gradient in zip(self.learners, found, strict=True):
            learner.has_gradient = gradient is not None
        gradients = [x for x in found if x is not None]
        remaining = iter(gradients if self.max_norm is None else clipped(gradients, self.max_norm))
        # A result may be a view of what is about to be overwritten.
        results = [x.detach().clone() for x in results]
        settings, *own = inputs[self.count :]
        for learner in self.learners:
            kept, *state = own[: 1 + len(learner.names)]
            del own[: 1 + len(learner.names)]
            if learner.has_gradient:
                gradient = next(remaining)
                kept.assign(gradient)
                row = settings.slice(0, learner.group, learner.group + 1).flatten()
                update(learner.rule, row, inputs[learner.position], gradient, state)
        for position in reversed(self.buffers):
            inputs[position].assign(results.pop())
        return results

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        settings = [settings_of(group) for group in self.optimizer.param_groups]
        if settings != self.known_settings:
            self.settings.copy_(torch.tensor(settings, dtype=torch.float64, device="cpu"))
            self.known_settings = settings
        tensors = [*inputs, self.settings]
        for learner in self.learners:
            tensors += learner.gradient, *learner.state_in(self.optimizer)

        def check_memory() -> None:
            written = [inputs[i] for i in self.overwritten] + tensors[self.count :]
            if not all(map(is_writable, written)) or overlap(tensors, written):
                raise NotWholeError(
                    "a parameter or its state is strided, unaligned or shared with another input"
                )

        call = self.program.run(tensors, self.program.draw_seed(), True, check_memory)
        torch.autograd.graph.increment_version([inputs[i] for i in self.overwritten])
        for learner in self.learners:
            learner.publish(self.optimizer)
        return [to_torch(x) for x in call.results]


class WholeStep(Plan):
    def __init__(
        self,
        ordinary: Plan,
        inputs: Sequence[Any],
        optimizer: torch.optim.Optimizer,
        max_norm: float | None,
    ) -> None:
        super().__init__(ordinary.module, ordinary.target)
        self.optimizer, self.max_norm = optimizer, max_norm
        groups = {
            id(x): i for i, group in enumerate(optimizer.param_groups) for x in group["params"]
        }
        variables = {
            x
            for node in self.graph.find_nodes(op="call_function", target=autograd_grad)
            for x in node.args[1]
        }
        history = ancestors(
            [self.graph.output_node().args[0][-1]], within=differentiable(self.graph)
        )
        self.parameters: dict[fx.Node, tuple[torch.Tensor, int]] = {}
        for node, x in zip(self.graph.find_nodes(op="placeholder"), inputs, strict=True):
            if node not in history:
                continue
            if not x.is_leaf:
                raise NotWholeError("Dynamo has broken the loss's graph, or an input has a history")
            if id(x) in groups:
                self.parameters[node] = x, groups[id(x)]
            elif node not in variables or isinstance(x, torch.nn.Parameter):
                raise NotWholeError("a tensor that the optimiser does not hold needs a gradient")

    def partition(self) -> Partition:
        partition = super().partition()
        self.learning = self.learning_part(partition)
        ours = [part for part in partition.parts if part.is_ours]
        # After the update, nothing may fail or read a parameter.
        if self.learning is None or self.learning is not ours[-1]:
            raise NotWholeError("what the loss depends on is not one program")
        later = [
            node
            for part in partition.parts[partition.parts.index(self.learning) + 1 :]
            for node in part.nodes
        ]
        if not all(map(is_write, later)) or not self.parameters.keys().isdisjoint(
            partition.sources[self.graph.output_node()]
        ):
            raise NotWholeError("PyTorch has work to do after the loss, or a parameter is returned")
        self.writes = [
            node for node in later if node.args[0].meta["is_module_state"] and not node.users
        ]
        for part in partition.parts:
            part.nodes = [node for node in part.nodes if node not in self.writes]
        return partition

    def segment_of(self, partition: Partition, part: Part) -> Segment:
        segment = super().segment_of(partition, part)
        if part is not self.learning:
            return segment
        loss = self.graph.output_node().args[0][-1]
        outputs = [*segment.outputs, *(node.args[1] for node in self.writes), loss]
        whole = Segment.of(partition, part.nodes, outputs, [node.args[0] for node in self.writes])
        return replace(whole, outputs=segment.outputs)

    def program_for(self, segment: Segment) -> Callable[..., Sequence[Any]]:
        assert self.learning is not None
        if segment.nodes is not self.learning.nodes:
            return super().program_for(segment)
        whole = Update(self, segment, [node.args[0] for node in self.writes])
        self.in_use.append(whole.program)
        return whole
