"""Takes Dynamo's graph to a functional graph of ATen ops, with no backward pass."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx
from torch._dispatch.python import enable_python_dispatcher
from torch._functorch._aot_autograd.functional_utils import from_fun, to_fun
from torch._subclasses.functional_tensor import FunctionalTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import PropagateUnbackedSymInts
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.checkpoint import checkpoint

from .decompositions import DECOMPOSITIONS
from .errors import RefusalError
from .markers import OpaqueCalls, autograd_grad, empty_as, make_leaf, mark_loss
from .tidy import tidy

HALVES = torch.float16, torch.bfloat16
AUTOCAST = "_enter_autocast", "_exit_autocast"
# What these do would be lost in a graph of ATen ops.
UNTRACEABLE = (
    "retain_grad", "register_hook", "_enter_inference_mode", "set_autocast_enabled",
    "_grad_increment_nesting", "_jvp_increment_nesting", "_enter_dual_level", "set_stream", "set_",
    "_set_deterministic_algorithms", "resize_", "as_strided_", "_saved_tensors_hooks_disable",
)  # fmt: skip


@dataclass
class Captured:
    module: fx.GraphModule  # A write to an input is a copy_ at its end.
    has_loss: bool  # Then it has a last output more, which mark_loss() was given.
    ever_learns: bool
    ends_learning: bool


def name_of(node: fx.Node) -> str:
    return str(getattr(node.target, "__name__", node.target))


def examples_of(node: fx.Node) -> list[torch.Tensor]:
    return [x for x in tree_leaves(node.meta.get("example_value")) if isinstance(x, torch.Tensor)]


def has_history(node: fx.Node) -> bool:
    return any(x.requires_grad for x in examples_of(node))


def storages_of(node: fx.Node) -> set[int]:
    return {x.untyped_storage()._cdata for x in examples_of(node)}


def autocasts(graph: fx.Graph) -> list[tuple[bool, torch.dtype]]:
    """Whether it is on, and its dtype: around the graph if it is on there, and in each block."""
    kinds = [kind for kind in ("cpu", "cuda") if torch.is_autocast_enabled(kind)]
    found = [(True, torch.get_autocast_dtype(kind)) for kind in kinds]
    for node in graph.nodes:
        if name_of(node) == AUTOCAST[0]:
            kind, dtype, is_on = node.args[:3]
            found.append((is_on, dtype or torch.get_autocast_dtype(kind)))
    return found


def in_pytorch(node: fx.Node) -> Callable[..., list[torch.Tensor]]:
    """Runs a higher-order op, such as a custom autograd.Function, with its own backward pass."""
    target = node.target
    if name_of(node) == "tag_activation_checkpoint":
        target = functools.partial(checkpoint, use_reentrant=False)
        kwargs = {}
    else:
        kwargs = node.kwargs

    def run(*args: Any) -> list[torch.Tensor]:
        args = tuple(
            node.graph.owning_module.get_submodule(x.target) if is_a_subgraph(x) else y
            for x, y in zip(node.args, args, strict=True)
        )
        return [x for x in tree_leaves(target(*args, **kwargs)) if isinstance(x, torch.Tensor)]

    run.__name__, run.__module__ = name_of(node), "higher_order"
    return run


def is_a_subgraph(arg: Any) -> bool:
    return isinstance(arg, fx.Node) and arg.op == "get_attr" and not examples_of(arg)


class Tracer(PropagateUnbackedSymInts):
    """Runs the graph with no autograd and no autocast. What no_grad() cuts off is detached."""

    def __init__(self, module: fx.GraphModule, widens: bool) -> None:
        super().__init__(module)
        self.widens = widens
        self.learns = self.ever_learns = torch.is_grad_enabled()
        self.loss: list[torch.Tensor] = []
        self.leaves: list[Any] = []
        self.opaque = OpaqueCalls()
        self.with_history = {
            s for node in module.graph.nodes if has_history(node) for s in storages_of(node)
        }
        self.cut_off: set[int] = set()  # The storages that a detached alias shares with a history.

    def run_node(self, node: fx.Node) -> Any:
        name = name_of(node)
        if node.op == "get_attr" and is_a_subgraph(node):
            return None
        if not node.op.startswith("call"):
            return super().run_node(node)
        if name in UNTRACEABLE:
            raise RefusalError(None, f"it calls {name}")
        if name == "requires_grad_":
            return self.require_grad(node)
        if name == "_set_grad_enabled":
            self.learns = node.args[0]
            self.ever_learns |= self.learns
        if name == "_set_grad_enabled" or name in AUTOCAST:
            return None
        if name in ("detach", "detach_", "_get_data_attr") and has_history(node.args[0]):
            self.cut_off |= storages_of(node)

        given = {
            x: self.env[x] for x in node.all_input_nodes if isinstance(self.env[x], torch.Tensor)
        }
        versions = {x: value._version for x, value in given.items()}
        result = super().run_node(node)
        hidden = self.cut_off if self.learns else self.with_history
        if any(given[x]._version != old and storages_of(x) & hidden for x, old in versions.items()):
            raise RefusalError(
                None, f"{name} writes to a tensor that has a history, unseen by autograd"
            )
        return result

    def require_grad(self, node: fx.Node) -> Any:
        x = node.args[0]
        if not all((*node.args[1:], *node.kwargs.values())):
            raise RefusalError(None, "it calls requires_grad_(False)")
        is_new = name_of(x) == "detach" or not any(map(has_history, x.all_input_nodes))
        if x.op != "placeholder" and is_new:
            self.env[x] = self.opaque.record(make_leaf, (self.env[x],), self.env[x])
            self.leaves.append(self.env[x])
        return self.env[x]

    def placeholder(self, *args: Any) -> Any:
        self.leaves.append(super().placeholder(*args))
        return self.leaves[-1]

    def fetch_args_kwargs_from_env(self, node: fx.Node) -> Any:
        def value_of(x: fx.Node) -> Any:
            is_cut = not self.learns and node.op != "output" and has_history(x)
            return (
                tree_map_only(torch.Tensor, torch.Tensor.detach, self.env[x])
                if is_cut
                else self.env[x]
            )

        values = fx.map_arg((node.args, node.kwargs), value_of)
        self.node = node
        return fx.node.map_aggregate(
            values,
            lambda x: (
                torch.float32 if self.widens and isinstance(x, torch.dtype) and x in HALVES else x
            ),
        )

    def call_function(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if target is mark_loss:
            self.loss = [args[0]]
            return args[0]
        if target is torch.autograd.grad:
            return self.grad(*args, **kwargs)
        if name_of(self.node) == "_get_data_attr":
            return args[0].detach()
        if isinstance(target, torch._ops.HigherOrderOperator):
            if self.widens or any(isinstance(x, torch.Tensor) for x in tree_leaves(kwargs)):
                raise RefusalError(
                    None, f"it calls {target.__name__} under autocast, or with named tensors"
                )
            return self.opaque.record(in_pytorch(self.node), args, self.node.meta["example_value"])
        return target(*args, **kwargs)

    def grad(
        self,
        outputs: Any,
        inputs: Any,
        grad_outputs: Any = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        allow_unused: bool | None = None,
        materialize_grads: bool = False,
    ) -> Any:
        outputs, inputs = tree_leaves(outputs), tree_leaves(inputs)
        seeds = [None] * len(outputs) if grad_outputs is None else tree_leaves(grad_outputs)
        if not all(any(x is leaf for leaf in self.leaves) for x in inputs):
            raise RefusalError(None, "it takes a gradient by a tensor that it computes")
        examples = self.node.meta["example_value"]
        found = self.opaque.record(
            autograd_grad, (outputs, inputs, seeds, create_graph), [x.detach() for x in inputs]
        )
        return tuple(
            None if example is None else x for example, x in zip(examples, found, strict=True)
        )


@contextlib.contextmanager
def plain_ops() -> Iterator[None]:
    """Has PyTorch spell out what it would give to a vendor's library."""
    with (
        torch.inference_mode(False),
        torch.no_grad(),
        torch._C._DisableAutocast(),
        enable_python_dispatcher(),
        sdpa_kernel(SDPBackend.MATH),
        fx.traceback.preserve_node_meta(),
    ):
        yield


def stand_in(example: Any, widens: bool) -> Any:
    if not isinstance(example, torch.Tensor):
        return example
    made = empty_as(example)
    # Dynamo passes a float as a tensor, and its guards are on this symbol.
    made.item_memo = example.item_memo
    return made.float() if widens and made.dtype in HALVES else made


def capture(module: fx.GraphModule, widens: bool) -> Captured:
    """With `widens`, what would be float16 or bfloat16 is float32. Raises RefusalError."""
    tracer = Tracer(module, widens)
    placeholders = module.graph.find_nodes(op="placeholder")

    def functional(*inputs: Any) -> tuple[Any, ...]:
        with FunctionalTensorMode():
            wrapped = [to_fun(x) for x in inputs]
            outputs = [from_fun(x) for x in (*tracer.run(*wrapped), *tracer.loss)]
            finals = [from_fun(x) for x in wrapped]
        for node, before, after in zip(placeholders, inputs, finals, strict=True):
            if after is not before:
                example = node.meta["example_value"]
                if example.requires_grad and example.is_leaf:
                    raise RefusalError(None, "it writes to a parameter, unseen by autograd")
                if example.dtype != before.dtype:
                    raise RefusalError(None, "it writes to an input that autocast has narrowed")
                before.copy_(after if has_history(node) else after.detach())
        return tuple(outputs)

    try:
        with torch._guards.detect_fake_mode(), plain_ops():
            inputs = [stand_in(node.meta["example_value"], widens) for node in placeholders]
            traced = make_fx(functional, DECOMPOSITIONS)(*inputs)
            tracer.opaque.restore(traced.graph)
            tidy(traced)
    except (RefusalError, torch._dynamo.exc.RestartAnalysis):
        raise
    except Exception as error:
        raise RefusalError(None, f"it cannot be traced to ATen's ops: {error}") from error
    return Captured(traced, bool(tracer.loss), tracer.ever_learns, tracer.learns)
