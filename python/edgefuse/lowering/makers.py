"""Ops that make a tensor from numbers, or from random draws."""

from typing import Any

from ..native import DTYPES, ef
from .table import TABLE, Op, Operand, Size, UnsupportedError, Value, lowers, tensors_of

TABLE["zeros"] = TABLE["empty.memory_format"] = lambda op, shape, **_: op.full(shape, 0)
TABLE["empty_strided"] = TABLE["empty_permuted"] = lambda op, shape, _, **__: op.full(shape, 0)
TABLE["ones"] = lambda op, shape, **_: op.full(shape, 1)
TABLE["full.default"] = lambda op, shape, value, **_: op.full(shape, value)
TABLE["scalar_tensor"] = lambda op, value, **_: op.full([], value)
TABLE["fill.Scalar"] = lambda op, x, value: op.full(x.shape, value)
TABLE["zero"] = TABLE["zeros_like"] = TABLE["empty_like"] = lambda op, x, **_: op.full(x.shape, 0)
TABLE["ones_like"] = lambda op, x, **_: op.full(x.shape, 1)
TABLE["full_like"] = lambda op, x, value, **_: op.full(x.shape, value)


@lowers("arange")
def arange(op: Op, *bounds: Operand, **_: Any) -> Value:
    start, end, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    count = op.node.meta["val"].shape[0]
    if not isinstance(count, int):
        if step != 1:
            raise UnsupportedError("a range whose length varies must have steps of 1")
        count = end - start
    places = op.arange(count)
    if isinstance(start, float) or isinstance(step, float):
        places = places.to(ef.DType.float64)
    return places if (start, step) == (0, 1) else places * step + start


@lowers("linspace.default")
def linspace(op: Op, start: float, end: float, steps: int, **_: Any) -> Value:
    places = op.arange(steps).to(ef.DType.float64)
    last = max(steps - 1, 1)
    return ef.where(ef.eq(places, last), end, start + places * ((end - start) / last))


@lowers("eye")
def eye(op: Op, rows: Size, columns: Size = None, **_: Any) -> Value:
    return ef.eq(op.arange(rows).unsqueeze(1), op.arange(rows if columns is None else columns))


def uniform(op: Op, shape: list[Size], dtype: Any = None) -> Value:
    """In the result's own dtype, since rounding to 16 bits could give 1."""
    own = DTYPES[tensors_of(op.node)[0].dtype] if dtype is None else dtype
    return ef.rand_like(op.full(shape, 0, own))


def normal(op: Op, shape: list[Size]) -> Value:
    return ef.randn_like(op.full(shape, 0))


@lowers("randint.default", "randint.low")
def randint(op: Op, *args: Any, **_: Any) -> Value:
    low, high = (0, *args)[-3:-1]
    return ef.randint_like(op.full(args[-1], 0), low, high)


@lowers("bernoulli")
def bernoulli(op: Op, x: Value, p: Operand = None) -> Value:
    return uniform(op, x.shape, ef.DType.float32) < (x if p is None else p)


@lowers("native_dropout")
def native_dropout(_: Op, x: Value, p: float, train: bool | None) -> tuple[Value, None]:
    return ef.dropout(x, p, train is not False), None


# None of these takes a generator, so a call with one is left to PyTorch.
RANDOM: dict[str, Any] = {
    "rand.default": lambda op, shape, **_: uniform(op, shape),
    "randn.default": lambda op, shape, **_: normal(op, shape),
    "rand_like.default": lambda op, x, **_: uniform(op, x.shape),
    "randn_like.default": lambda op, x, **_: normal(op, x.shape),
    "randperm.default": lambda op, count, **_: ef.randperm(count, op.scope.device),
    "uniform": lambda op, x, low=0, high=1: uniform(op, x.shape) * (high - low) + low,
    "normal_functional": lambda op, x, mean=0, std=1: normal(op, x.shape) * std + mean,
}
TABLE.update(RANDOM)
