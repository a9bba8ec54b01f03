"""Products, norms, recurrent cells and losses."""

from typing import Any

from ..native import ef
from .pointwise import log_sigmoid, scaled
from .reductions import average, count_of
from .table import TABLE, Op, Operand, Value, along, lowers, with_gradient_of
from .views import split_with_sizes

NO_REDUCTION, MEAN = 0, 1

TABLE["mm.default"] = TABLE["bmm.default"] = TABLE["mv"] = lambda _, a, b: ef.matmul(a, b)
TABLE["dot"] = lambda _, a, b: (a * b).sum(0)


@lowers("addmm.default", "baddbmm.default", "addmv")
def addmm(_: Op, bias: Value, a: Value, b: Value, beta: Operand = 1, alpha: Operand = 1) -> Value:
    product = scaled(ef.matmul(a, b), alpha)
    return product + (scaled(bias, beta) if beta != 0 else ef.where(bias > bias, bias, 0))


@lowers("linalg_cross")
def cross(op: Op, a: Value, b: Value, dim: int = -1) -> Value:
    p, q = (split_with_sizes(op, x, [1, 1, 1], dim) for x in (a, b))
    return ef.cat([p[i] * q[j] - p[j] * q[i] for i, j in ((1, 2), (2, 0), (0, 1))], dim)


def affine(x: Value, weight: Value | None, bias: Value | None) -> Value:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def standardised(x: Value, dims: list[int], eps: float) -> tuple[Value, Value, Value]:
    """With the mean and the biased variance."""
    mean = average(x, dims, True)
    centred = x - mean
    variance = average(centred * centred, dims, True)
    return centred * ef.rsqrt(variance + eps), mean, variance


def by_channel(vector: Value | None, x: Value) -> Value | None:
    return None if vector is None else along(vector, 1, x.ndim)


@lowers("native_layer_norm")
def layer_norm(
    _: Op, x: Value, shape: list[int], weight: Value, bias: Value, eps: float
) -> tuple[Value, ...]:
    return affine(standardised(x, list(range(-len(shape), 0)), eps)[0], weight, bias), None, None


@lowers("native_group_norm")
def group_norm(
    _: Op,
    x: Value,
    weight: Value,
    bias: Value,
    rows: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
) -> tuple[Value, ...]:
    normed = standardised(x.reshape([rows, groups, -1]), [2], eps)[0].reshape(x.shape)
    return affine(normed, by_channel(weight, x), by_channel(bias, x)), None, None


@lowers("_native_batch_norm_legit_functional")
def batch_norm(
    op: Op,
    x: Value,
    weight: Value,
    bias: Value,
    running_mean: Value,
    running_var: Value,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Value, ...]:
    if training:
        dims = [0, *range(2, x.ndim)]
        normed, mean, variance = standardised(x, dims, eps)
        if running_mean is not None:
            count = op.full([], count_of(x, dims))
            unbiased = variance.detach().flatten() * (count / (count - 1))
            running_mean = (1 - momentum) * running_mean + momentum * mean.detach().flatten()
            running_var = (1 - momentum) * running_var + momentum * unbiased
    else:
        scale = ef.rsqrt(along(running_var.detach(), 1, x.ndim) + eps)
        normed = (x - along(running_mean.detach(), 1, x.ndim)) * scale
    out = affine(normed, by_channel(weight, x), by_channel(bias, x))
    return out, None, None, running_mean, running_var


@lowers("_native_batch_norm_legit.no_stats")
def batch_norm_without_statistics(
    op: Op, x: Value, weight: Value, bias: Value, *rest: Any
) -> tuple[Value, ...]:
    return batch_norm(op, x, weight, bias, None, None, *rest)


@lowers("_native_batch_norm_legit_no_training")
def batch_norm_in_evaluation(op: Op, *args: Any) -> tuple[Value, ...]:
    return batch_norm(op, *args[:5], False, *args[5:])  # type: ignore[call-arg]


@lowers("glu")
def glu(op: Op, x: Value, dim: int = -1) -> Value:
    value, gate = split_with_sizes(op, x, [int(x.shape[dim]) // 2] * 2, dim)
    return value * ef.sigmoid(gate)


def gates(op: Op, x: Value, bias: Value | None, state: Value) -> list[Value]:
    width = int(state.shape[1])
    return split_with_sizes(op, affine(x, None, bias), [width] * (int(x.shape[1]) // width), 1)


# On the CPU, PyTorch spells these two out.
@lowers("_thnn_fused_gru_cell")
def gru_cell(
    op: Op, x: Value, h: Value, state: Value, x_bias: Value = None, h_bias: Value = None
) -> tuple[Value, None]:
    (x_reset, x_keep, x_new), (h_reset, h_keep, h_new) = (
        gates(op, x, x_bias, state),
        gates(op, h, h_bias, state),
    )
    new = ef.tanh(x_new + ef.sigmoid(x_reset + h_reset) * h_new)
    return new + ef.sigmoid(x_keep + h_keep) * (state - new), None


@lowers("_thnn_fused_lstm_cell")
def lstm_cell(
    op: Op, x: Value, h: Value, cell: Value, x_bias: Value = None, h_bias: Value = None
) -> tuple[Value, ...]:
    write, keep, new, read = gates(op, affine(x + h, None, x_bias), h_bias, cell)
    cell = ef.sigmoid(keep) * cell + ef.sigmoid(write) * ef.tanh(new)
    return ef.sigmoid(read) * ef.tanh(cell), cell, None


def loss_of(terms: Value, reduction: int, weight: Value | None = None) -> Value:
    terms = affine(terms, weight, None)
    if reduction == NO_REDUCTION:
        return terms
    return terms.total() / count_of(terms, None) if reduction == MEAN else terms.total()


@lowers("nll_loss_forward")
def nll_loss(
    op: Op, x: Value, target: Value, weight: Value | None, reduction: int, ignore_index: int
) -> tuple[Value, Value]:
    classes, counts = x.shape[-1], ef.ne(target, ignore_index)
    message = "the label at position {position} is {value}, which is not a class"
    op.require(~counts | ((target >= 0) & (target < classes)), target, message)
    is_label = ef.eq(op.arange(classes), target.unsqueeze(-1)) & counts.unsqueeze(-1)
    shares = counts.to(x.dtype) if weight is None else ef.where(is_label, weight, 0).sum(-1)
    terms = -ef.where(is_label, affine(x, weight, None), 0).sum(-1)
    if reduction == NO_REDUCTION:
        return terms, op.full([], 0)
    return terms.total() / (shares.total() if reduction == MEAN else 1), shares.total()


@lowers("mse_loss")
def mse_loss(_: Op, x: Value, target: Value, reduction: int = MEAN) -> Value:
    distance = x - target
    return loss_of(distance * distance, reduction)


def huber(distance: Value, delta: float) -> Value:
    size = ef.abs(distance)
    return ef.where(size < delta, 0.5 * distance * distance, delta * (size - 0.5 * delta))


@lowers("huber_loss")
def huber_loss(_: Op, x: Value, target: Value, reduction: int = MEAN, delta: float = 1) -> Value:
    return loss_of(huber(x - target, delta), reduction)


@lowers("smooth_l1_loss")
def smooth_l1_loss(_: Op, x: Value, target: Value, reduction: int = MEAN, beta: float = 1) -> Value:
    return loss_of(huber(x - target, beta) / beta if beta > 0 else ef.abs(x - target), reduction)


@lowers("binary_cross_entropy")
def binary_cross_entropy(
    op: Op, p: Value, target: Value, weight: Value = None, reduction: int = MEAN
) -> Value:
    op.require(
        (p >= 0) & (p <= 1), p, "the input at position {position} is {value}, outside [0, 1]"
    )
    known = p.detach()
    terms = (target - 1) * ef.maximum(ef.log1p(-known), -100) - target * ef.maximum(
        ef.log(known), -100
    )
    # PyTorch keeps the gradient finite by a floor of its own, under p (1 - p).
    is_inside = known * (1 - known) > 1e-12
    safe = ef.where(is_inside, p, 0.5)
    smooth = (target - 1) * ef.log1p(-safe) - target * ef.log(safe)
    steep = terms + p * (known - target.detach()) / 1e-12
    return loss_of(with_gradient_of(terms, ef.where(is_inside, smooth, steep)), reduction, weight)


@lowers("binary_cross_entropy_with_logits")
def binary_cross_entropy_with_logits(
    _: Op,
    x: Value,
    target: Value,
    weight: Value = None,
    pos_weight: Value = None,
    reduction: int = MEAN,
) -> Value:
    factor = None if pos_weight is None else (pos_weight - 1) * target + 1
    return loss_of((1 - target) * x - affine(log_sigmoid(x), factor, None), reduction, weight)
