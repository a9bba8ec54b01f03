"""Each lowering against PyTorch, in values and gradients, on ties and zeros too."""

import math

import edgefuse
import pytest
import torch
import torch.nn.functional as F
from edgefuse.lowering.table import TABLE
from edgefuse.native import borrow, ef, setting_for, to_torch
from support import REPLAY, assert_agrees


def pointwise(x, y, index, mask):
    names = "abs ceil cos erf exp expm1 floor relu round sigmoid sin tanh neg trunc frac sign exp2"
    yield [getattr(torch, name)(x) for name in [*names.split(), "tan", "sinh", "cosh", "atan"]]
    positive, small = x.abs() + 0.5, x / 4
    yield [
        f(positive)
        for f in (torch.log, torch.log1p, torch.log2, torch.log10, torch.sqrt, torch.rsqrt)
    ]
    yield small.acos(), small.asin(), small.atanh(), positive.reciprocal(), x.atan2(y)
    yield (
        x.add(y, alpha=2),
        1 - x,
        x * y,
        x / positive,
        x.detach() // 0.75,
        x.div(0.75, rounding_mode="trunc"),
    )
    yield (
        x**2,
        positive**-0.5,
        positive**y,
        2**x,
        x % 0.75,
        x.lerp(y, 0.3),
        x.addcmul(x, y),
        x.addcdiv(x, positive),
    )
    yield x.maximum(y), x.minimum(y), x.clamp(0, 1), x.clamp(min=y), x.clamp_min(0), x.clamp_max(1)
    yield x.logaddexp(y), x.abs().xlogy(positive), (y.detach() / 0).nan_to_num(1, 2)
    yield (
        x.where(x > y, 2),
        x.masked_fill(mask[:, None], -math.inf),
        x.float(),
        (x * 3).long(),
        index * 0.5,
    )
    yield (
        x < y,
        x <= 0,
        x == y,
        x != 1,
        index > 0.5,
        ~mask & mask | mask ^ mask,
        x.logical_and(y),
        (x / y).isinf(),
        (x / y).isnan(),
    )


def activations(x, y, index, mask):
    names = (
        "leaky_relu elu selu celu gelu silu mish softplus hardtanh hardsigmoid hardswish logsigmoid"
    )
    yield [getattr(F, name)(x) for name in [*names.split(), "hardshrink", "softshrink", "glu"]]
    yield (
        F.gelu(x, approximate="tanh"),
        F.celu(x, 2),
        F.softplus(500 * x, 2),
        F.threshold(x, 1, 5),
        F.prelu(x, y[0]),
    )
    yield (
        x.softmax(0),
        x.log_softmax(1),
        F.layer_norm(x, [4], y[0], y[1]),
        F.group_norm(x + y, 2, y[0]),
    )
    yield (
        F.batch_norm(x, None, None, y[0], training=True),
        F.batch_norm(x, y[0].detach(), y[1].detach().exp()),
    )
    yield F.scaled_dot_product_attention(x[None], y[None], y[None], mask[None, :, None] & mask)


def views(x, y, index, mask):
    yield (
        x.t() * 2,
        x.view(3, -1, 2).permute(2, 0, 1) + 1,
        x[:, None].expand(-1, 2, -1).exp(),
        x[None].squeeze().exp(),
    )
    yield (
        x[1:-1].exp(),
        x[:, ::2].exp(),
        x[2:100].exp(),
        x[-1].exp(),
        x.repeat(2, 1, 2),
        x.flip(0),
        x[:, :2].flip(1),
    )
    yield [part.exp() for part in (*x.split(4), *x.split([1, 3], 1), *x.unbind(1))]
    yield (
        torch.cat([x, y, x.new_empty(0)], 1),
        torch.stack([x, y], -1),
        x.roll(2, 0),
        x.roll(1),
        F.pad(x, (-1, 2, 1, -2)),
        F.pad(x, (1, 0, 0, 2), value=3),
    )
    yield x.tril(), x.triu(1), x[:4].diagonal().exp(), x.diag_embed()
    z = x.clone()
    z[1:3], z[:, 0], z[::4] = y[:2], y[:, 1], 7
    yield z, z.clone().zero_(), z.clone().fill_(2), z.clone().copy_(y[0])
    yield (
        x
        + torch.arange(4, device=x.device)
        + torch.arange(0.5, 2.5, 0.5, device=x.device)
        + torch.linspace(0, 1, 4, device=x.device)
        + torch.eye(6, 4, device=x.device)
        + torch.tensor([1, 2, 3, 4], device=x.device)
    )
    yield (
        x * torch.ones_like(x)
        + torch.zeros(4, device=x.device)
        + x.new_full((4,), 2)
        + torch.full_like(x.t(), 3).t()
    )


def reductions(x, y, index, mask):
    yield (
        x.sum(),
        x.sum((0, 1), True),
        x.mean(0),
        mask.sum() * x,
        x.prod(1),
        x.logsumexp(0),
        x.cumsum(0),
    )
    yield (
        x.max(),
        x.min(),
        x.amax(0),
        x.amin(1, True),
        x.argmax(),
        x.argmin(1),
        *x.max(1),
        *x.min(0, True),
    )
    yield (
        x.var(),
        x.var(0, correction=0),
        x.std(1),
        *torch.var_mean(x, 1, keepdim=True),
        x.any(1),
        x.all(),
        x.any((0, 1)),
    )
    yield [x.norm(p, 1) for p in (1, 2, 3, math.inf)]
    yield (
        *x.sort(dim=0, descending=True, stable=True),
        *x[:, 0].sort(stable=True),
        *(x + y / 7).sum(1).topk(2),
    )
    yield (
        torch.bucketize(x, y[:, 0].sort().values),
        torch.searchsorted(y[0].sort().values, x, right=True),
    )


def indexing(x, y, index, mask):
    rows, once = index[:, None].expand(-1, 4), index[:3]
    each = (rows + torch.arange(4, device=x.device)) % 4
    yield (
        x[index],
        x[index - 6],
        x[:, index],
        x[index, index - 4],
        x[each],
        x.view(3, 2, 4)[index % 3, :, index],
    )
    yield (
        x[mask],
        x[x > 0],
        x.masked_select(mask[:, None]),
        x.index_select(1, index),
        F.embedding(each, x, padding_idx=1),
    )
    yield (
        x.gather(0, rows),
        x.gather(1, each),
        x.scatter(1, each, y),
        x.scatter(1, each[:2, :1], 3),
        x.scatter_add(0, each, y),
    )
    for reduce in "sum", "mean", "amax", "amin":
        for base in x, torch.zeros_like(x):
            yield [
                base.scatter_reduce(0, i, y, reduce, include_self=on)
                for i in (rows, each)
                for on in (False, True)
            ]
    yield (
        x.index_add(0, index, y, alpha=2),
        x.index_copy(0, once, y[:3]),
        x.index_fill(1, once, 2),
        x.index_reduce(0, index, y, "amax"),
    )
    yield (
        x.index_put((once,), y[:3]),
        x.index_put((index, index), y[:, 0], True),
        x.index_put((mask,), y[0]),
        x.index_put((mask,), y[mask]),
    )


def products_and_losses(x, y, index, mask):
    batch = x.view(2, 3, 4)
    yield (
        x @ y.t(),
        x @ y[0],
        x[0] @ y[0],
        batch @ batch.mT,
        batch[:, :1] @ batch.mT,
        batch @ batch.mT[..., :1],
    )
    yield (
        F.linear(batch, y, y[:, 0]),
        torch.addmm(x[:4], x.t(), y, beta=0, alpha=2),
        torch.linalg.cross(x[:, :3], y[:, 1:]),
    )
    yield (
        F.cross_entropy(x, index),
        F.cross_entropy(x, index, y[0].detach().exp(), ignore_index=1, label_smoothing=0.1),
    )
    yield (
        F.nll_loss(x, index, reduction="none"),
        F.mse_loss(x, y),
        F.l1_loss(x, y),
        F.huber_loss(x, y, "sum"),
        F.smooth_l1_loss(x, y),
    )
    target = y.detach().clamp(0, 1)
    yield (
        F.binary_cross_entropy(x.sigmoid(), target),
        F.binary_cross_entropy_with_logits(x, target, pos_weight=target[0] + 1),
    )
    yield F.kl_div(x.log_softmax(1), target, reduction="batchmean")


def inputs():
    x, y = (torch.randint(-4, 5, (6, 4)).double().div(2) for _ in range(2))
    x[2] = 0
    index, mask = torch.tensor([3, 0, 1, 1, 3, 3]), torch.tensor([1, 0, 1, 1, 0, 0]).bool()
    return x.requires_grad_(), y.requires_grad_(), index, mask


@pytest.mark.parametrize(
    "family", [pointwise, activations, views, reductions, indexing, products_and_losses]
)
def test_agrees_with_pytorch(family):
    assert_agrees(lambda *args: one_result(family(*args)), inputs(), options=REPLAY, fullgraph=True)


def one_result(groups):
    """All in one vector, so that only one backward pass is compiled."""
    return torch.cat(
        [
            x.double().flatten()
            for group in groups
            for x in (group if isinstance(group, list | tuple) else [group])
        ]
    )


def test_binary_cross_entropy_of_certain_predictions():
    p = torch.tensor([0.0, 1, 0, 1, 0.5], dtype=torch.float64, requires_grad=True)
    target = torch.tensor([0.0, 1, 1, 0, 1], dtype=torch.float64)
    assert_agrees(
        lambda a, b: F.binary_cross_entropy(a, b, reduction="none"), (p, target), options=REPLAY
    )


def test_random_ops_have_their_distributions():
    def draw(x):
        chances = x + 0.25
        return (
            x.clone().uniform_(2, 4),
            x.clone().normal_(3, 2),
            torch.rand_like(x),
            torch.randn(len(x)) + x,
            chances.bernoulli(),
            torch.randint(3, 6, x.shape) + x,
            torch.randperm(len(x)) / len(x) + x,
        )

    results = edgefuse.compile(draw, options=REPLAY)(torch.zeros(40_000))
    expected = [
        (3, 1 / 3),
        (3, 4),
        (0.5, 1 / 12),
        (0, 1),
        (0.25, 0.1875),
        (4, 2 / 3),
        (0.5, 1 / 12),
    ]
    for x, (mean, variance) in zip(results, expected, strict=True):
        assert (x.mean().item(), x.var().item()) == pytest.approx(
            (mean, variance), rel=0.03, abs=0.02
        )


@pytest.mark.parametrize("cell", ["GRUCell", "LSTMCell"])
def test_the_gpus_fused_cells(cell):
    """PyTorch has these ops only on a GPU, so this calls their lowerings itself."""
    module, x, h = getattr(torch.nn, cell)(3, 4), torch.randn(5, 3), torch.randn(5, 4)
    tensors = [
        x @ module.weight_ih.t(),
        h @ module.weight_hh.t(),
        h,
        module.bias_ih,
        module.bias_hh,
    ]
    lowering = TABLE[f"_thnn_fused_{cell[:-4].lower()}_cell"]
    # A call orders our stream with torch's, and a bare op does not.
    (result,) = ef.Function(ef.Options("eager", False, False)).call(
        lambda _: [lowering(None, *map(borrow, tensors))[0]],
        [],
        setting_for(x.device, ef.Precision.fp32),
        None,
    )
    expected = module(x, h) if cell == "GRUCell" else module(x, (h, h))[0]
    torch.testing.assert_close(to_torch(result), expected)
