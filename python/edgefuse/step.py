"""A training step: as one program where it can be, and else around a compiled loss."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .backend import CompiledGraph
from .dynamo import Traced
from .errors import report_fallback
from .markers import mark_loss
from .updates import Rule, optimizer_problem
from .whole_step import NotWholeError, WholeStep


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
        settings: dict[str, Any],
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

        self.forward = Traced(step, self.parameters(), settings, self)

    def parameters(self) -> list[torch.Tensor]:
        return [x for group in self.optimizer.param_groups for x in group["params"]]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not torch.is_grad_enabled():
            raise RuntimeError("a training step cannot run under no_grad() or inference_mode()")
        parameters = self.parameters()
        for parameter in parameters:
            parameter.grad = None
        self.problem = "Dynamo has given up on the function, or compiled it too often"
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
        if self.forward.has_run:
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
        held = [list(map(id, group["params"])) for group in groups]
        known = set().union(*held)
        key = (
            held,
            [Rule.of(group) for group in groups],
            [i if (i := id(x)) in known else x.is_leaf for x in learning],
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
