"""edgefuse.export: a model's program and weights as one file, for C++ to run."""

import copy
import inspect
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_flatten_with_path, tree_map_only

from .backend import CompiledGraph
from .dynamo import THROUGH_THE_DATA
from .errors import ExportError, RefusalError
from .lowering import can_lower, lower
from .lowering.interpreter import module_of
from .lowering.table import packet_name
from .lowering.without_a_host import WITHOUT_A_HOST, check_sizes
from .native import borrow, ef
from .nodes import ancestors, is_write
from .options import Options
from .segment import slot_of
from .size_guards import recorded_guards, unrecorded_guards

Named = dict[str, torch.Tensor]
CPU = torch.device("cpu")


def name_of(key: Any) -> str:
    """As in x_dict.user, or for a type of edge, edge_index_dict.user:buys:item."""
    part = next(getattr(key, name) for name in ("key", "idx", "name") if hasattr(key, name))
    return ":".join(map(str, part)) if isinstance(part, tuple) else str(part)


def tensors_in(tree: Any) -> Named:
    found = {}
    for path, leaf in tree_flatten_with_path(tree)[0]:
        name = ".".join(map(name_of, path))
        if isinstance(leaf, torch.Tensor):
            found[name] = leaf
        elif not isinstance(leaf, int | float | str | None):
            # Its tensors would be taken for weights.
            raise ExportError(f"{name} is a {type(leaf).__name__}: give its tensors one by one")
    return found


def outputs_in(result: Any) -> Named:
    return tensors_in(result if isinstance(result, dict) else {"output": result})


def bound_to(model: torch.nn.Module, inputs: Any) -> inspect.BoundArguments:
    signature = inspect.signature(model.forward)
    if isinstance(inputs, dict):
        return signature.bind(**inputs)
    return signature.bind(*inputs) if isinstance(inputs, tuple | list) else signature.bind(inputs)


def fresh_input(x: torch.Tensor) -> torch.Tensor:
    """Its rows may vary; or its columns, if it is like an edge_index."""
    own = x.detach().to(CPU, copy=True).contiguous().requires_grad_(x.requires_grad)
    is_a_list_of_pairs = own.ndim == 2 and len(own) == 2 and not own.is_floating_point()
    if own.ndim > 0:
        torch._dynamo.maybe_mark_dynamic(own, int(is_a_list_of_pairs))
    return own


def cached_in(module: torch.nn.Module) -> dict[str, Any]:
    return {name: x for name, x in vars(module).items() if isinstance(x, torch.Tensor | tuple)}


@dataclass
class Recording:
    """A back end that keeps the one graph, with what it is given and what it gives."""

    graphs: list[CompiledGraph] = field(default_factory=list)
    inputs: Sequence[Any] = ()
    outputs: Sequence[Any] = ()

    def backend(self, module: fx.GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
        self.graphs.append(CompiledGraph(module, inputs, Options()))

        def run(*given: Any) -> Any:
            self.inputs, self.outputs = given, module(*given)
            return self.outputs

        return run

    def graph(self) -> fx.Graph:
        if len(self.graphs) != 1:
            raise ExportError(f"Dynamo finds {len(self.graphs)} graphs in it, and not one")
        if self.graphs[0].refusal:
            raise ExportError(self.graphs[0].refusal)
        plan = self.graphs[0].plan
        for node in plan.left:
            if is_write(node):
                raise refusal_of(node, "it writes to an input or a buffer")
            if packet_name(node) not in WITHOUT_A_HOST and (reason := can_lower(node, CPU)):
                raise refusal_of(node, reason)
        return plan.graph


def refusal_of(node: fx.Node | None, reason: str) -> ExportError:
    if node is None:
        return ExportError(reason)
    return ExportError(f"{packet_name(node)} in {module_of(node) or 'the top level'}: {reason}")


def why_not_traced(error: Exception) -> str:
    reason = f"Dynamo cannot trace it whole: {str(error).splitlines()[0]}"
    if frames := getattr(error, "real_stack", None):
        reason += f", at {frames[-1].filename}:{frames[-1].lineno}"
    if "requires_grad" in reason:
        return f"{reason}. Take gradients by inputs whose examples require grad"
    if "guard" in reason:
        return f"{reason}. Give pooling its size, and branch on no tensor's values"
    return reason


def export(model: torch.nn.Module, example_inputs: Any, path: str | os.PathLike[str]) -> None:
    """Writes the model, in evaluation mode, for `ef::load_model` and `edgefuse predict --weights`.

    `example_inputs` is a tuple of its arguments, or a dict of them by name. Tensors among them,
    also inside dicts and tuples, become the file's inputs and its sample. The rest are constants.
    """
    call = bound_to(model, example_inputs)
    call.arguments.update(tree_map_only(torch.Tensor, fresh_input, dict(call.arguments)))
    inputs = tensors_in(dict(call.arguments))
    model, recording = copy.deepcopy(model).cpu().eval(), Recording()
    for module in model.modules():  # to() overlooks what a layer has cached.
        vars(module).update(tree_map_only(torch.Tensor, torch.Tensor.cpu, cached_in(module)))
    if any(map(torch.nn.parameter.is_lazy, model.parameters())):
        raise ExportError("its lazy layers have no weights yet: call it once first")

    def run() -> Any:
        # The copies keep an input in the graph of which only the size is used.
        copies = [x.detach().clone() for x in inputs.values()]
        return tree_map_only(
            torch.Tensor, lambda x: x.detach(), model(*call.args, **call.kwargs)
        ), copies

    flags = THROUGH_THE_DATA | {
        "trace_autograd_ops": True,
        "automatic_dynamic_shapes": False,
        "allow_rnn": True,
    }
    try:
        with (
            torch._dynamo.config.patch(flags),
            torch.enable_grad(),
            CPU,
            torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        ):
            result, _ = torch.compile(run, backend=recording.backend, fullgraph=True)()
    except torch._dynamo.exc.TorchDynamoException as error:
        raise ExportError(why_not_traced(error)) from error
    finally:
        torch._dynamo.reset_code(run.__code__)
    state = dict(model.named_parameters()) | dict(model.named_buffers())
    outputs = outputs_in(result)
    if not outputs:
        raise ExportError("it returns no tensor")
    with torch.enable_grad(), CPU:
        graph = recording.graph()
        add_guards(graph, recording, model, call, inputs, outputs)
    write(graph, recording, inputs, outputs, state, os.fspath(path))


def place_of(x: torch.Tensor, among: Sequence[Any]) -> int:
    return next(i for i, other in enumerate(among) if other is x)


def add_guards(
    graph: fx.Graph,
    recording: Recording,
    model: torch.nn.Module,
    call: inspect.BoundArguments,
    inputs: Named,
    outputs: Named,
) -> None:
    """Has the program fail for sizes at which the model would take another way."""
    traced = [node.meta["val"] for node in graph.find_nodes(op="placeholder")]

    def by_the_graph(given: list[Any]) -> list[torch.Tensor]:
        results = recording.graphs[0].plan.module(*given)
        return [results[place_of(x, recording.outputs)] for x in outputs.values()]

    def by_the_model(given: list[Any]) -> list[torch.Tensor]:
        own = tree_map_only(
            torch.Tensor, lambda x: given[place_of(x, recording.inputs)], (call.args, call.kwargs)
        )
        return list(outputs_in(model(*own[0], **own[1])).values())

    conditions = [
        *recorded_guards([x for x in traced if isinstance(x, torch.SymInt)]),
        *unrecorded_guards(recording.inputs, traced, by_the_graph, by_the_model),
    ]
    names = {
        str(size): f"{name}.size({dim})"
        for name, x in reversed(inputs.items())
        for dim, size in enumerate(traced[place_of(x, recording.inputs)].shape)
    }
    for condition in dict.fromkeys(conditions):
        text = re.sub(r"\bs\d+", lambda symbol: names.get(symbol[0], symbol[0]), str(condition))
        message = f"the model takes another way for these sizes: it was exported for {text}"
        with graph.inserting_before(graph.output_node()):
            graph.call_function(check_sizes, (condition, message))


def is_read(placeholder: fx.Node, needed: set[fx.Node]) -> bool:
    """For its values, or for a size, which Dynamo passes as an input of its own."""
    values = [node.meta.get("val") for node in needed]
    sizes = {str(value) for value in values if isinstance(value, torch.SymInt)}
    return placeholder in needed or not sizes.isdisjoint(map(str, placeholder.meta["val"].shape))


def write(
    graph: fx.Graph, recording: Recording, inputs: Named, outputs: Named, state: Named, path: str
) -> None:
    placeholders = graph.find_nodes(op="placeholder")
    places = [place_of(x, recording.inputs) for x in inputs.values()]
    results = [place_of(x, recording.outputs) for x in outputs.values()]
    needed = ancestors([graph.output_node().args[0][place] for place in results])
    for name, place in zip(inputs, places, strict=True):
        if not is_read(placeholders[place], needed):
            raise ExportError(
                f"it does not read {name}. Has a layer cached=True, or the example one graph?"
                " If not, drop it"
            )
        placeholders[place].meta["input"] = name
    names = [slot_of(placeholders[place]).names for place in places]
    values = [node.meta["val"] for node in placeholders]
    for node in graph.nodes:
        node.meta["origin"] = node
    borrowed = [borrow(x) if isinstance(x, torch.Tensor) else x for x in recording.inputs]

    constants = [
        borrow(getattr(graph.owning_module, x.target)) for x in graph.nodes if x.op == "get_attr"
    ]

    def body(arguments: list[Any]) -> list[Any]:
        sizes = {
            name: size
            for x, own in zip(arguments, names, strict=True)
            for name, size in zip(own, x.shape, strict=True)
        }
        given = [sizes.get(str(value), x) for x, value in zip(borrowed, values, strict=True)]
        for place, x in zip(places, arguments, strict=True):
            is_a_variable = recording.inputs[place].requires_grad
            given[place] = x.detach().set_requires_grad() if is_a_variable else x
        computed = lower(graph, given + constants, ef.Device.cpu(), WITHOUT_A_HOST)
        return [computed[place] for place in results]

    def ours(tensors: Named) -> tuple[list[Any], list[str]]:
        return [borrow(x) for x in tensors.values()], list(tensors)

    try:
        options = Options().native(names)
        ef.export_program(body, *ours(inputs), *ours(outputs), *ours(state), options, path)
    except RefusalError as refusal:
        raise refusal_of(refusal.node, refusal.reason) from None
    except ef.Error as error:
        raise ExportError(str(error)) from None
