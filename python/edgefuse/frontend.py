"""edgefuse.compile and edgefuse.explain."""

import functools
import itertools
import types
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .backend import CompiledGraph, backend, live_graphs
from .errors import report_fallback
from .markers import caller, mark_loss
from .options import Options
from .updates import Rule, optimizer_problem
from .whole_step import NotWholeError, WholeStep

# Without these, Dynamo breaks the graph at each mask and each int(x).
THROUGH_THE_DATA = "capture_dynamic_output_shape_ops", "capture_scalar_outputs"
step_numbers = itertools.count(1)


def traced_with(function: Callable[..., Any], flags: Sequence[str], step: Any = None) -> Any:
    """Dynamo's flags are per thread, and it may trace in any call."""
    set_flags = torch._dynamo.config._make_closure_patcher(**dict.fromkeys(flags, True))
    graphs: dict[CompiledGraph, None] = {}

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return function(*args, **kwargs)
        outer = caller.graphs, caller.step
        restore_flags = set_flags()
        caller.graphs, caller.step = graphs, step
        try:
            return function(*args, **kwargs)
        finally:
            caller.graphs, caller.step = outer
            restore_flags()

    call.edgefuse_graphs = graphs  # type: ignore[attr-defined]
    return call


def loss_in(results: Any) -> Any:
    return results[0] if isinstance(results, tuple | list) and results else results


def detached(results: Any) -> Any:
    return tree_map_only(torch.Tensor, lambda x: x.detach(), results)


class Step:
    """Forward, backward and the update. Gives what the function gives, with no history."""

    def __init__(
        self,
        function: Callable[..., Any],
        optimizer: torch.optim.Optimizer,
        max_norm: float | None,
        compile_: Callable[..., Any],
        flags: list[str],
    ) -> None:
        self.optimizer, self.max_norm = optimizer, max_norm
        self.plans: dict[CompiledGraph, tuple[Any, WholeStep | str]] = {}
        self.problem: str | None = None
        self.loss: torch.Tensor | None = None

        def step(*args: Any, **kwargs: Any) -> Any:
            results = function(*args, **kwargs)
            loss = loss_in(results)
            if isinstance(loss, torch.Tensor) and loss.numel() == 1:
                mark_loss(loss)
            return detached(results)

        # Dynamo counts recompilations and remembers sizes by the code, so each step has its own.
        code = step.__code__.replace(co_name=f"step_{next(step_numbers)}")
        own = types.FunctionType(code, globals(), closure=step.__closure__)
        self.forward = traced_with(compile_(own), [*flags, "trace_autograd_ops"], self)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not torch.is_grad_enabled():
            raise RuntimeError("a training step cannot run under no_grad() or inference_mode()")
        parameters = [x for group in self.optimizer.param_groups for x in group["params"]]
        for parameter in parameters:
            parameter.grad = None
        self.problem = "Dynamo has not traced the function to its end"
        results = self.forward(*args, **kwargs)
        loss, self.loss = self.loss, None
        if self.problem is None:
            self.optimizer._opt_called = True  # Schedulers warn without it.
            return results

        first = loss_in(results)
        if loss is None or not isinstance(first, torch.Tensor) or first.numel() != 1:
            given = (
                f"of shape {list(first.shape)}"
                if isinstance(first, torch.Tensor)
                else f"a {type(first).__name__}"
            )
            raise TypeError(
                f"the function must give a scalar loss, alone or first; this is {given}"
            )
        report_fallback("the step's backward() and update", self.problem)
        loss.backward()
        if self.max_norm is not None:
            torch.nn.utils.clip_grad_norm_(parameters, self.max_norm)
        self.optimizer.step()
        return results

    def try_whole(self, graph: CompiledGraph, inputs: Sequence[Any]) -> Any:
        """Updates the parameters and gives the graph's results; or does nothing, and gives None."""
        groups = self.optimizer.param_groups
        learning = [x for x in inputs if isinstance(x, torch.Tensor) and x.requires_grad]
        self.problem = optimizer_problem(self.optimizer)
        if any(x._backward_hooks or x._post_accumulate_grad_hooks for x in learning):
            self.problem = "a parameter has hooks"
        if self.problem:
            return None
        held = [[id(x) for x in group["params"]] for group in groups]
        known = {x for ids in held for x in ids}
        key = (
            held,
            [Rule.of(group) for group in groups],
            [id(x) if id(x) in known else x.is_leaf for x in learning],
        )
        try:
            if graph not in self.plans or self.plans[graph][0] != key:
                self.plans[graph] = (
                    key,
                    WholeStep(graph.plan, inputs, self.optimizer, self.max_norm),
                )
            plan = self.plans[graph][1]
            if isinstance(plan, str):
                raise NotWholeError(plan)
            graph.whole_step = plan
            return plan(*inputs)
        except NotWholeError as error:
            self.problem, graph.whole_step = str(error), None
            self.plans[graph] = key, self.problem
            return None


def compile(
    model: Callable[..., Any],
    optimizer: torch.optim.Optimizer | None = None,
    *,
    max_grad_norm: float | None = None,
    mode: str | None = None,
    dynamic: bool | None = None,
    fullgraph: bool = False,
    options: dict[str, Any] | None = None,
) -> Any:
    """Compiles a module or a function; or with an optimiser, a whole training step.

    For a step, the function gives the loss, alone or first in a tuple. `max_grad_norm` clips as
    torch.nn.utils.clip_grad_norm_ does. The rest is as in torch.compile.
    """
    settings = vars(Options.of(mode, options))
    # Tracing so, Dynamo fails on some code. It then warns, and compiles the functions within.
    flags = [*THROUGH_THE_DATA, *([] if fullgraph else ["suppress_errors"])]
    compile_ = functools.partial(
        torch.compile, backend=backend, dynamic=dynamic, fullgraph=fullgraph, options=settings
    )
    if optimizer is not None:
        if not isinstance(optimizer, torch.optim.Optimizer):
            raise TypeError(
                f"the second argument must be an optimiser, and not {type(optimizer).__name__}"
            )
        return Step(model, optimizer, max_grad_norm, compile_, flags)
    if max_grad_norm is not None:
        raise ValueError("max_grad_norm is for a whole step, so it needs an optimiser")
    compiled = compile_(model)
    if not isinstance(compiled, torch.nn.Module):
        return traced_with(compiled, flags)
    compiled.forward = traced_with(compiled.forward, flags)
    return compiled


def explain(compiled: Any) -> str:
    """The kernels of each graph that it has run, and what is left to PyTorch, with the reason.

    What torch.compile gives does not know its graphs, so for that it describes all that exist.
    """
    graphs = list(getattr(getattr(compiled, "forward", compiled), "edgefuse_graphs", live_graphs))
    parts = [f"Graph {i} of {len(graphs)}\n{graph.explain()}" for i, graph in enumerate(graphs, 1)]
    if isinstance(compiled, Step) and graphs:
        problem = compiled.problem
        parts.insert(
            0,
            f"Left to PyTorch: the step's backward() and update, because {problem}.\n"
            if problem
            else "Forward, backward and the update are one program.\n",
        )
    return "\n".join(parts) or "Nothing has been compiled: that happens at the first call.\n"
