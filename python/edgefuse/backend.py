"""The back end of torch.compile."""

import collections
import contextlib
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx

from .capture import HALVES, Captured, autocasts, capture
from .errors import RefusalError, report_fallback
from .lowering.table import tensors_of
from .markers import caller, mark_loss
from .native import device_problem, ef
from .nodes import is_write
from .options import Options
from .plan import Plan
from .program import Target, is_module_state

live_graphs: "weakref.WeakKeyDictionary[CompiledGraph, None]" = weakref.WeakKeyDictionary()


def precision_for(blocks: list[tuple[bool, torch.dtype]]) -> Any:
    """The finest that any part of the graph asks for."""
    is_on_around = torch.is_autocast_enabled("cuda") or torch.is_autocast_enabled("cpu")
    if is_on_around and all(is_on for is_on, _ in blocks):
        # tf32 has as many digits as float16.
        return (
            ef.Precision.bf16
            if all(dtype == torch.bfloat16 for _, dtype in blocks)
            else ef.Precision.tf32
        )
    return (
        ef.Precision.tf32
        if torch.backends.cuda.matmul.fp32_precision == "tf32"
        else ef.Precision.fp32
    )


def main_device(graph: fx.Graph) -> torch.device:
    devices = collections.Counter(
        x.device for node in graph.nodes for x in tensors_of(node) if x.ndim > 0
    )
    return devices.most_common(1)[0][0] if devices else torch.device("cpu")


class CompiledGraph:
    """Runs in the place of one of Dynamo's graphs."""

    def __init__(self, module: fx.GraphModule, inputs: Sequence[Any], options: Options) -> None:
        self.module = module
        self.refusal: str | None = None
        self.whole_step: Plan | None = None
        live_graphs[self] = None
        try:
            self.prepare(inputs, options)
        except RefusalError as refusal:
            self.refusal = refusal.reason

    def prepare(self, inputs: Sequence[Any], options: Options) -> None:
        for x in inputs:
            plain = type(x) in (torch.Tensor, torch.nn.Parameter, torch._subclasses.FakeTensor)
            if isinstance(x, torch.Tensor) and not (plain and x.layout == torch.strided):
                raise RefusalError(
                    None, f"an input is of the kind {x.layout if plain else type(x).__name__}"
                )
        blocks = autocasts(self.module.graph)
        self.widens = any(is_on for is_on, _ in blocks)
        self.captured: Captured = capture(self.module, self.widens)
        graph = self.captured.module.graph
        placeholders = graph.find_nodes(op="placeholder")
        for node, x in zip(placeholders, inputs, strict=True):
            if isinstance(x, torch.Tensor):
                node.meta |= {
                    "requires_grad": x.requires_grad and self.captured.ever_learns,
                    "is_leaf": x.is_leaf,
                    "is_module_state": is_module_state(x),
                }
        device = main_device(graph)
        if problem := device_problem(device):
            raise RefusalError(None, problem)
        self.plan = Plan(self.captured.module, Target(device, precision_for(blocks), options))

        written = [node.args[0] for node in graph.nodes if is_write(node)]
        self.may_alias = [
            placeholders.index(node) for node in written if not node.meta["is_module_state"]
        ]
        results = self.module.graph.output_node().args[0]
        self.dtypes = [
            getattr(getattr(node, "meta", {}).get("example_value"), "dtype", None)
            for node in results
        ]
        learns = torch.is_grad_enabled()
        self.is_plain = (
            not self.widens and learns == self.captured.ever_learns == self.captured.ends_learning
        )

    def __call__(self, *inputs: Any) -> Any:
        if caller.graphs is not None:
            caller.graphs[self] = None
        refusal = self.refusal or self.alias_among(inputs)
        if refusal:
            report_fallback("a whole graph", refusal)
            return self.module(*inputs)
        if self.is_plain:
            return self.run(inputs)
        with contextlib.ExitStack() as stack:
            stack.callback(torch.set_grad_enabled, self.captured.ends_learning)
            stack.enter_context(torch._C._DisableAutocast())
            torch.set_grad_enabled(self.captured.ever_learns)
            if not self.widens:
                return self.run(inputs)
            results = self.run(
                [x.float() if getattr(x, "dtype", None) in HALVES else x for x in inputs]
            )
            return [
                x if dtype is None else x.to(dtype)
                for x, dtype in zip(results, self.dtypes, strict=True)
            ]

    def run(self, inputs: Sequence[Any]) -> Any:
        if not self.captured.has_loss:
            return self.plan(*inputs)
        results = None if caller.step is None else caller.step.try_whole(self, inputs)
        if results is None:
            results = self.plan(*inputs)
            mark_loss(results[-1])
        return results[:-1]

    def alias_among(self, inputs: Sequence[Any]) -> str | None:
        for written in self.may_alias:
            storages = [x.untyped_storage() for x in inputs if isinstance(x, torch.Tensor)]
            if sum(x is inputs[written].untyped_storage() for x in storages) > 1:
                return "it writes to an input that shares its memory with another"
        return None

    def explain(self) -> str:
        if self.refusal:
            text = f"Left to PyTorch: the whole graph, because {self.refusal}.\n"
        else:
            text = (self.whole_step or self.plan).explain()
        end = getattr(self.module, "compile_subgraph_reason", None)
        if end is not None and end.graph_break:
            frame = end.user_stack[-1]
            text += (
                f"Dynamo ends it at {frame.filename}:{frame.lineno}: {end.reason.splitlines()[0]}\n"
            )
        return text


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> CompiledGraph:
    return CompiledGraph(module, inputs, Options.of(mode, options))
