"""Times and checks a user's own model in eager mode, under Inductor and under edgefuse."""

import copy
import functools
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves
from torch.utils.benchmark import Timer

from . import frontend

COMPILERS: dict[str, Callable[[Any], Any]] = {
    "eager": lambda model: model,
    "inductor": torch.compile,
    "edgefuse": frontend.compile,
}


class Table(dict[str, dict[str, float]]):
    """Figures, by compiler and then by column. It prints as a table."""

    def __repr__(self) -> str:
        columns = list(next(iter(self.values())))
        lines = [f"{'':10}" + "".join(f"{column:>14}" for column in columns)]
        for name, row in self.items():
            lines.append(f"{name:10}" + "".join(f"{row[column]:14.3g}" for column in columns))
        return "\n".join(lines)


def as_arguments(inputs: Any) -> tuple[Any, ...]:
    return tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)


def run(
    model: torch.nn.Module, inputs: tuple[Any, ...], seeds: list[torch.Tensor]
) -> tuple[list[Any], list[Any]]:
    """The outputs, and the gradients by the parameters. An empty `seeds` is filled."""
    outputs = [x for x in tree_leaves(model(*inputs)) if isinstance(x, torch.Tensor)]
    learning = [x for x in outputs if x.requires_grad]
    parameters = [x for x in model.parameters() if x.requires_grad]
    if not learning or not parameters:
        return outputs, []
    if not seeds:
        seeds += [torch.randn_like(x) for x in learning]
    return outputs, list(torch.autograd.grad(learning, parameters, seeds, materialize_grads=True))


def own_generators() -> Any:
    """Leaves the user's random numbers as they were."""
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    return torch.random.fork_rng(gpus)


def bench(model: torch.nn.Module, inputs: Any, seconds: float = 1) -> Table:
    """Times copies of the model: forward and backward if it is training, else forward alone."""
    table = Table()
    with own_generators(), torch.set_grad_enabled(model.training):
        for name, compiler in COMPILERS.items():
            call = functools.partial(run, compiler(copy.deepcopy(model)), as_arguments(inputs), [])
            start = time.perf_counter()
            for _ in range(3):
                call()
            setup = time.perf_counter() - start
            timer = Timer("call()", globals={"call": call}, num_threads=torch.get_num_threads())
            ms = timer.blocked_autorange(min_run_time=seconds).median * 1e3
            table[name] = {
                "ms": ms,
                "speed-up": table.get("eager", {"ms": ms})["ms"] / ms,
                "set-up, s": setup,
            }
    return table


def relative_error(actual: list[torch.Tensor], expected: list[torch.Tensor]) -> float:
    """The largest error over the largest entry. A NaN on one side only is an infinite error."""
    error, scale = 0.0, 0.0
    for a, b in zip(actual, expected, strict=True):
        a, b = a.detach().double(), b.detach().double()
        if a.shape != b.shape or not torch.equal(a.isnan(), b.isnan()):
            return float("inf")
        if a.numel() > 0:
            error = max(error, float(torch.where((a == b) | a.isnan(), 0, a - b).abs().max()))
            scale = max(scale, float(b.nan_to_num(0, 0, 0).abs().max()))
    return error / scale if scale > 0 else error


def compare(model: torch.nn.Module, inputs: Any) -> Table:
    """The errors of outputs and gradients beside eager mode's, as shares of the largest entry.

    Compilers draw other random numbers, so a model that draws any is put in evaluation mode. Eager
    mode's own row is a second run, and shows what is not repeatable.
    """
    arguments = as_arguments(inputs)
    seeds: list[torch.Tensor] = []
    model = copy.deepcopy(model)

    def generators() -> list[torch.Tensor]:
        return [
            torch.get_rng_state(),
            *([torch.cuda.get_rng_state()] if torch.cuda.is_initialized() else []),
        ]

    with own_generators():
        before = generators()
        copy.deepcopy(model)(*arguments)
        if not all(map(torch.equal, before, generators())):
            model.eval()
        expected = run(copy.deepcopy(model), arguments, seeds)
        table = Table()
        for name, compiler in COMPILERS.items():
            actual = run(compiler(copy.deepcopy(model)), arguments, seeds)
            table[name] = dict(
                zip(("outputs", "gradients"), map(relative_error, actual, expected), strict=True)
            )
    return table
