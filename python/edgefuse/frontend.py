"""edgefuse.compile and edgefuse.explain."""

from collections.abc import Callable
from typing import Any

import torch

from .backend import backend, live_graphs
from .dynamo import Traced
from .options import Options
from .step import Step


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
    settings = {
        "dynamic": dynamic,
        "fullgraph": fullgraph,
        "options": vars(Options.of(mode, options)),
    }
    if optimizer is not None:
        if not isinstance(optimizer, torch.optim.Optimizer):
            raise TypeError(
                f"the second argument must be an optimiser, and not {type(optimizer).__name__}"
            )
        return Step(model, optimizer, max_grad_norm, settings)
    if max_grad_norm is not None:
        raise ValueError("max_grad_norm is for a whole step, so it needs an optimiser")
    if not isinstance(model, torch.nn.Module):
        owner = getattr(model, "__self__", None)
        return Traced(
            model, owner.parameters() if isinstance(owner, torch.nn.Module) else [], settings
        )
    # This wrapper passes attributes on, and lets the module be copied and pickled.
    compiled = torch.compile(model, backend=backend, **settings)
    compiled.forward = Traced(model, model.parameters(), settings)
    return compiled


def explain(compiled: Any) -> str:
    """The kernels of each graph that it has run, and what is left to PyTorch, with the reason.

    What torch.compile gives does not know its graphs, so for that it describes all that exist.
    """
    traced = getattr(compiled, "forward", compiled)
    graphs = list(traced.graphs if isinstance(traced, Traced) else live_graphs)
    if not graphs:
        if isinstance(traced, Traced) and traced.has_run:
            return "Dynamo has given us no graph, so PyTorch runs it all.\n"
        return "Nothing is compiled yet: that happens at a call, and not in other methods.\n"
    parts = [f"Graph {i} of {len(graphs)}\n{graph.explain()}" for i, graph in enumerate(graphs, 1)]
    if isinstance(compiled, Step):
        left = f"Left to PyTorch: the step's backward() and update, because {compiled.problem}.\n"
        whole = "Forward, backward and the update are one program.\n"
        parts.insert(0, left if compiled.problem else whole)
    return "\n".join(parts)
