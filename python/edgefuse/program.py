"""A compiled function of torch's tensors, as a node of torch's autograd."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch

from .errors import RefusalError
from .native import borrow, device_of, ef, setting_for, to_torch
from .options import Options

Body = Callable[[list[Any]], list[Any]]
LARGEST_SIZE = 2**31 - 2


@dataclass(frozen=True)
class Slot:
    """What is known of an input before any call."""

    names: tuple[str, ...]  # For each dimension: "" unless it varies. For a number, its own.
    is_a_number: bool = False
    may_last: bool = False  # Whether later calls may bring the same tensor.
    is_written: bool = False
    affects_gradients: bool = True


@dataclass(frozen=True)
class Target:
    device: torch.device
    precision: Any
    options: Options


class Call(NamedTuple):
    function: Any
    inputs: list[Any]  # As our tensors, like the results.
    results: list[Any]
    numbers: list[torch.Tensor]  # The memory of those inputs that came as numbers.


def is_module_state(x: torch.Tensor) -> bool:
    return isinstance(x, torch.nn.Parameter) or hasattr(x, "_dynamo_static_input_type")


def version_of(x: Any) -> int:
    return x._version if isinstance(x, torch.Tensor) and not x.is_inference() else 0


class Program:
    """Inputs that stay at one address are held, as a C++ function's closure is.

    They need no copy into a CUDA graph, and the compiler may specialise on their contents, which it
    then checks in each call. One that moves becomes an argument for good.
    """

    def __init__(
        self, body: Body, slots: list[Slot], results: list[Slot], target: Target, draws: bool
    ) -> None:
        self.body, self.slots, self.results = body, slots, results
        self.target, self.draws = target, draws
        self.held = [i for i, slot in enumerate(slots) if slot.may_last or slot.is_written]
        self.addresses: list[int] | None = None
        self.compilations = 0
        self.lock = threading.Lock()
        self.gradient_programs: dict[tuple[bool, ...], Program] = {}

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        return self.call(inputs, self.draw_seed())

    def draw_seed(self) -> int | None:
        return int(torch.randint(2**62, (), device="cpu")) if self.draws else None

    def has_moved(self, inputs: Sequence[Any]) -> bool:
        return (
            list(map(torch.Tensor.data_ptr, map(inputs.__getitem__, self.held))) != self.addresses
        )

    def call(self, inputs: Sequence[Any], seed: int | None) -> Sequence[Any]:
        if torch.is_grad_enabled() and torch._C._any_requires_grad(*inputs):
            results: Sequence[Any] = Differentiable.apply(self, seed, *inputs)
            return results
        return self.placed([to_torch(x) for x in self.run(inputs, seed, False).results])

    def placed(self, results: list[Any]) -> tuple[Any, ...]:
        """With None where the body gives it."""
        remaining = iter(results)
        return tuple(next(remaining) if is_given else None for is_given in self.given)

    def hold(self, inputs: Sequence[Any], learns: bool) -> None:
        if self.addresses is not None:
            pairs = zip(self.held, self.addresses, strict=True)
            self.held = [
                i for i, at in pairs if self.slots[i].is_written or inputs[i].data_ptr() == at
            ]
        self.addresses = [inputs[i].data_ptr() for i in self.held]
        self.passed = [i for i in range(len(inputs)) if i not in self.held]
        self.borrowed: list[Any] = [None] * len(inputs)
        for i in self.held:
            x = inputs[i]
            is_trained = x.requires_grad or (x.is_floating_point() and is_module_state(x))
            self.borrowed[i] = borrow(x, not (is_trained or self.slots[i].is_written))
            if learns and x.requires_grad:
                self.borrowed[i].set_requires_grad()
        self.function = ef.Function(
            self.target.options.native([self.slots[i].names for i in self.passed])
        )
        self.earlier_compilations: int = self.compilations

    def argument(self, x: Any, learns: bool, kept: list[torch.Tensor]) -> Any:
        """A size travels as the rows of an empty matrix, and any other number as one element."""
        if isinstance(x, int) and 0 <= x <= LARGEST_SIZE:
            return ef.borrow(0, [x, 0], [], ef.DType.bool, device_of(self.target.device), False)
        if not isinstance(x, torch.Tensor):
            dtype = torch.int64 if isinstance(x, int) else torch.float64
            x = torch.full((1,), x, dtype=dtype, device=self.target.device)
            kept.append(x)
        return borrow(x).set_requires_grad() if learns and x.requires_grad else borrow(x)

    def trace(self, arguments: list[Any]) -> list[Any]:
        self.is_compiling = True
        inputs = list(self.borrowed)
        for i, x in zip(self.passed, arguments, strict=True):
            if self.slots[i].is_a_number:
                x = x.shape[0] if x.ndim == 2 else x.reshape([])
            inputs[i] = x
        results = self.body(inputs)
        self.given = [x is not None for x in results]
        return [x for x in results if x is not None]

    def run(
        self,
        inputs: Sequence[Any],
        seed: int | None,
        learns: bool,
        check_memory: Callable[[], None] = lambda: None,
    ) -> Call:
        """`check_memory` may refuse inputs that lie at new addresses."""
        with self.lock:
            if self.has_moved(inputs):
                check_memory()
                self.hold(inputs, learns)
            borrowed = list(self.borrowed)
            numbers: list[torch.Tensor] = []
            for i in self.passed:
                borrowed[i] = self.argument(inputs[i], learns, numbers)
            results = self.launch([borrowed[i] for i in self.passed], seed)
            return Call(self.function, borrowed, results, numbers)

    def launch(self, arguments: list[Any], seed: int | None) -> Any:
        setting = setting_for(self.target.device, self.target.precision)
        self.is_compiling = False
        try:
            return self.function.call(self.trace, arguments, setting, seed)
        except ef.Error as error:
            if self.is_compiling and self.count_compilations() == 0:
                raise RefusalError(None, str(error)) from None
            raise
        except ef.OutOfMemory as error:
            raise torch.OutOfMemoryError(str(error)) from None
        finally:
            if self.is_compiling:
                self.count_compilations()

    def count_compilations(self) -> int:
        """Gives how many are new."""
        before = self.compilations
        self.compilations = self.earlier_compilations + int(self.function.compilations)
        return self.compilations - before

    def gradients(
        self, inputs: Sequence[Any], seeds: Sequence[Any], wanted: Sequence[bool], seed: int | None
    ) -> Sequence[Any]:
        """For create_graph: a program of its own, which repeats this one and its random draws."""
        seeded = [i for i, x in enumerate(seeds) if x is not None]
        key = (*wanted, *(x is not None for x in seeds))

        def body(values: list[Any]) -> list[Any]:
            own, given = values[: len(wanted)], values[len(wanted) :]
            variables = [x for x, is_wanted in zip(own, wanted, strict=True) if is_wanted]
            results = self.body(own)
            total = sum((results[i] * x).total() for i, x in zip(seeded, given, strict=True))
            found = iter(ef.gradients(total, variables, True))
            return [next(found) if is_wanted else None for is_wanted in wanted]

        if key not in self.gradient_programs:
            own = [replace(slot, may_last=False) for slot in self.slots]
            slots = own + [self.results[i] for i in seeded]
            self.gradient_programs[key] = Program(body, slots, own, self.target, self.draws)
        return self.gradient_programs[key].call([*inputs, *(seeds[i] for i in seeded)], seed)

    def explain(self) -> str:
        if self.addresses is None:
            return "Not compiled yet.\n"
        times = f"Compiled {self.compilations} times.\n" if self.compilations > 1 else ""
        return str(self.function.explain()) + times


def run_backward(ctx: Any, *seeds: Any) -> tuple[Any, ...]:
    if all(x is None for x in seeds):
        return (None,) * len(ctx.needs_input_grad)
    if ctx.call is None:
        raise RuntimeError(
            "Trying to backward through a compiled graph a second time, after its saved values "
            "were freed. Give retain_graph=True to the first backward() or grad()."
        )
    program, seed, inputs, versions, backward, _memory = ctx.call
    if not torch._C._autograd._get_current_graph_task_keep_graph():
        ctx.call = None

    create_graph = torch.is_grad_enabled()
    for i in range(len(inputs)) if create_graph else backward.inputs_read:
        if version_of(inputs[i]) != versions[i] and program.slots[i].affects_gradients:
            raise RuntimeError(
                "one of the variables needed for gradient computation has been modified by an "
                f"inplace operation: a compiled graph's input of shape {list(inputs[i].shape)}"
            )
    if create_graph:
        return None, None, *program.gradients(inputs, seeds, ctx.needs_input_grad[2:], seed)
    given = [x for x, is_given in zip(seeds, program.given, strict=True) if is_given]
    setting = setting_for(program.target.device, program.target.precision)
    gradients = backward.run([None if x is None else borrow(x) for x in given], setting)
    return None, None, *(None if x is None else to_torch(x) for x in gradients)


class Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, program: Program, seed: int | None, *inputs: Any) -> tuple[Any, ...]:
        call = program.run(inputs, seed, True)
        backward = ef.Backward(call.function, call.inputs, call.results)
        tensors = [to_torch(x) for x in call.results]
        pairs = zip(tensors, call.results, strict=True)
        ctx.mark_non_differentiable(*(x for x, ours in pairs if not ours.requires_grad))
        ctx.set_materialize_grads(False)
        # Assigning to an input's .data would free the memory that the backward pass reads.
        memory = [x.untyped_storage() for x in (*inputs, *call.numbers) if torch.is_tensor(x)]
        ctx.call = program, seed, inputs, [version_of(x) for x in inputs], backward, memory
        return program.placed(tensors)

    # After a graph break at grad() or backward(), Dynamo would trace it.
    backward = staticmethod(torch.compiler.disable(run_backward))
