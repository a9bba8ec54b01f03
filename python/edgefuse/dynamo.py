"""How edgefuse.compile has Dynamo trace a function."""

import itertools
import logging
import types
from collections.abc import Callable, Iterable
from typing import Any

import torch

from .backend import CompiledGraph, backend
from .errors import warn_once
from .markers import caller

# Without these, Dynamo breaks the graph at each mask and each int(x).
THROUGH_THE_DATA = {"capture_dynamic_output_shape_ops": True, "capture_scalar_outputs": True}
code_numbers = itertools.count(1)


def shorten_failures(record: logging.LogRecord) -> bool:
    """Dynamo logs a traceback for each function that it gives up on, though the call goes on."""
    if caller.graphs is None or not (text := record.getMessage()).startswith("WON'T CONVERT"):
        return True
    name, *place = text.splitlines()[0].split()[2:]
    warn_once(f"Dynamo cannot trace {name} ({' '.join(place)}), so PyTorch runs it")
    return False


logging.getLogger("torch._dynamo.convert_frame").addFilter(shorten_failures)


class Traced:
    """Calls a function under Dynamo, and knows the graphs that it has run."""

    def __init__(
        self,
        function: Callable[..., Any],
        parameters: Iterable[torch.Tensor],
        settings: dict[str, Any],
        step: Any = None,
    ) -> None:
        def traced(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **kwargs)

        # Dynamo limits recompilations, and remembers sizes, by the code: so each has its own.
        code = traced.__code__.replace(co_name=f"compiled_{next(code_numbers)}")
        own = types.FunctionType(code, globals(), closure=traced.__closure__)
        self.function, self.compiled = function, torch.compile(own, backend=backend, **settings)
        self.settings, self.step = settings, step
        self.graphs: dict[CompiledGraph, None] = {}
        self.is_lazy = any(map(torch.nn.parameter.is_lazy, parameters))
        self.has_run = False
        # Tracing through the data, Dynamo fails on some code that it would else break around.
        flags = THROUGH_THE_DATA | {"suppress_errors": not settings["fullgraph"]}
        self.set_flags = torch._dynamo.config._make_closure_patcher(
            **flags, trace_autograd_ops=step is not None
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a model compiles its own methods."""
        return Traced, (self.function, [], self.settings)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        """So that it can decorate a method."""
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return self.function(*args, **kwargs)
        # Lazy layers make their parameters in the first call, which would break the graph for good.
        is_eager, self.is_lazy = self.is_lazy, False
        self.has_run |= not is_eager
        outer = caller.graphs, caller.step
        restore_flags = self.set_flags()  # They are per thread, and any call may trace.
        caller.graphs, caller.step = self.graphs, self.step
        try:
            return (self.function if is_eager else self.compiled)(*args, **kwargs)
        finally:
            caller.graphs, caller.step = outer
            restore_flags()
