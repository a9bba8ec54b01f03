"""torch.optim's update rules, in our ops and on its own state."""

from typing import Any, NamedTuple

import torch
from torch.optim.optimizer import _global_optimizer_post_hooks, _global_optimizer_pre_hooks

from .lowering.table import Value
from .native import computed, ef

Group = dict[str, Any]


class Rule(NamedTuple):
    """What decides which ops a group's update has."""

    is_adam: bool
    decays: bool
    decouples: bool
    maximize: bool
    amsgrad: bool
    has_momentum: bool
    nesterov: bool

    @staticmethod
    def of(group: Group) -> "Rule":
        return Rule(
            "betas" in group,
            group["weight_decay"] != 0,
            group.get("decoupled_weight_decay", False),
            group["maximize"],
            group.get("amsgrad", False),
            group.get("momentum", 0) != 0,
            group.get("nesterov", False),
        )

    def state_names(self) -> list[str]:
        if self.is_adam:
            return ["step", "exp_avg", "exp_avg_sq"] + ["max_exp_avg_sq"] * self.amsgrad
        return ["momentum_buffer"] * self.has_momentum


def settings_of(group: Group) -> list[float]:
    """The numbers that a scheduler may change with no new compilation."""
    first, second = group.get("betas", (group.get("momentum"), 0))
    return [
        float(x) for x in (group["lr"], group["weight_decay"], first, second, group.get("eps", 0))
    ]


def optimizer_problem(optimizer: torch.optim.Optimizer) -> str | None:
    """Why these rules would not do what its step() does, or None."""
    if type(optimizer) not in (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD):
        return f"it compiles Adam, AdamW and SGD, and not {type(optimizer).__name__}"
    if (
        optimizer._optimizer_step_pre_hooks
        or optimizer._optimizer_step_post_hooks
        or _global_optimizer_pre_hooks
        or _global_optimizer_post_hooks
    ):
        return "the optimiser has hooks"
    for group in optimizer.param_groups:
        if group.get("differentiable") or group.get("dampening"):
            return "the optimiser is differentiable, or has dampening"
    return None


def first_state(name: str, parameter: torch.Tensor) -> torch.Tensor:
    if name != "step":
        return torch.zeros_like(parameter)
    is_wide = torch.get_default_dtype() == torch.float64
    return torch.zeros(
        (), dtype=torch.float64 if is_wide else torch.float32, device=parameter.device
    )


def clipped(gradients: list[Value], max_norm: float) -> list[Value]:
    length = ef.sqrt(sum((x * x).total() for x in (x.to(computed(x.dtype)) for x in gradients)))
    return [x * ef.minimum(max_norm / (length + 1e-6), 1).to(x.dtype) for x in gradients]


def update(
    rule: Rule, settings: Value, parameter: Value, gradient: Value, state: list[Value]
) -> None:
    """`settings` is a float64 vector, as settings_of() gives."""
    lr, decay, first, second, eps = (settings.slice(0, i, i + 1).reshape([]) for i in range(5))

    def narrow(x: Value) -> Value:
        return x.to(computed(parameter.dtype))

    stored, state = state, [x.to(computed(x.dtype)) for x in state]
    value, gradient = narrow(parameter.detach()), narrow(gradient)
    gradient = -gradient if rule.maximize else gradient
    if rule.decays and rule.decouples:
        value = value * narrow(1 - lr * decay)
    elif rule.decays:
        gradient = gradient + value * narrow(decay)

    if rule.is_adam:
        step = state[0] + 1
        mean = state[1] + (gradient - state[1]) * narrow(1 - first)
        square = state[2] * narrow(second) + gradient * gradient * narrow(1 - second)
        new_state = [step, mean, square, *(ef.maximum(most, square) for most in state[3:])]
        spread = ef.sqrt(new_state[-1]) / narrow(ef.sqrt(1 - second**step)) + narrow(eps)
        change = narrow(lr / (1 - first**step)) * (mean / spread)
    else:
        new_state = [velocity * narrow(first) + gradient for velocity in state]
        if rule.has_momentum:
            gradient = gradient + new_state[0] * narrow(first) if rule.nesterov else new_state[0]
        change = narrow(lr) * gradient
    for old, new in zip([parameter, *stored], [value - change, *new_state], strict=True):
        old.assign(new)
