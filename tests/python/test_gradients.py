"""Ways to get right outputs with wrong gradients."""

import copy

import edgefuse
import pytest
import torch
import torch.nn.functional as F
import torch_geometric.nn as gnn
from support import REPLAY, assert_agrees, edges, learning
from torch.utils.checkpoint import checkpoint


def test_detach_and_data_stop_gradients():
    assert_agrees(
        lambda x: (x * x.detach() + x.data.exp() * x, x.detach() * 2),
        (learning(5),),
        options=REPLAY,
    )


def test_a_straight_through_estimator_inside_a_torch_function():
    x = learning(4, 3)
    hard = edgefuse.compile(lambda y: F.gumbel_softmax(y, hard=True), options=REPLAY)
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.warns(edgefuse.FallbackWarning, match="exponential"),
    ):
        patch.delenv("EDGEFUSE_STRICT")
        (hard(x) * torch.arange(3)).sum().backward()
    assert x.grad.abs().min() > 0


def test_no_grad_and_enable_grad_blocks():
    def function(x):
        with torch.no_grad():
            scale = x.exp()
            scale += 1
            with torch.enable_grad():
                inner = x.sin()
        return x * scale + inner, scale

    assert_agrees(function, (learning(5),), options=REPLAY)
    with torch.no_grad():
        assert not edgefuse.compile(function, options=REPLAY)(learning(5))[0].requires_grad


@pytest.mark.parametrize("hide", ["no_grad", "detach"])
def test_a_write_that_autograd_does_not_see(lenient, hide):
    def function(x):
        y = x * 2
        with torch.set_grad_enabled(hide == "detach"):
            (y.detach() if hide == "detach" else y).clamp_(-1, 1)
        return y * x

    with pytest.warns(edgefuse.FallbackWarning, match="unseen by autograd"):
        assert_agrees(function, (learning(9),), options=REPLAY)


def test_an_embedding_that_renormalises_its_weights(lenient):
    with pytest.warns(edgefuse.FallbackWarning, match="unseen by autograd"):
        assert_agrees(torch.nn.Embedding(5, 3, max_norm=1.0), (torch.tensor([1, 1, 4]),))


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, scale):
        ctx.scale = scale
        return x * 1

    @staticmethod
    def backward(ctx, grad):
        return -ctx.scale * grad, None


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_custom_function_keeps_its_backward(lenient, dynamic):
    with pytest.warns(edgefuse.FallbackWarning, match="autograd_function_apply"):
        compiled = assert_agrees(
            lambda x: Reverse.apply(x.sin(), 3).exp(),
            (learning(5),),
            options=REPLAY,
            dynamic=dynamic,
        )
    assert "Program 2" in edgefuse.explain(compiled)


def test_checkpoints_inside_and_around(lenient):
    with pytest.warns(edgefuse.FallbackWarning, match="checkpoint"):
        assert_agrees(
            lambda x: checkpoint(torch.sin, x * 2, use_reentrant=False) * x,
            (learning(5),),
            options=REPLAY,
        )
    x, dropped = learning(100), edgefuse.compile(lambda y: F.dropout(y), options=REPLAY)
    for reentrant in False, True:
        x.grad = None
        y = checkpoint(dropped, x, use_reentrant=reentrant)
        y.sum().backward()
        torch.testing.assert_close(x.grad * x, y)


def test_ties_in_a_maximum_count_the_zero_base():
    x = torch.randint(-1, 2, (8, 3)).float().requires_grad_()
    assert_agrees(gnn.SimpleConv("max"), (x, edges(8, 20)))


def test_an_unused_output_gives_its_parameters_no_gradient():
    a, b = learning(3), learning(3)
    first, _ = edgefuse.compile(lambda: (a.exp(), b.exp()), options=REPLAY)()
    first.sum().backward()
    assert b.grad is None
    torch.testing.assert_close(a.grad, a.exp())


def test_retain_graph_and_calls_in_between():
    compiled, x, y = edgefuse.compile(lambda z: z.exp().sin()), learning(5), learning(5)
    first, second = compiled(x).sum(), compiled(y).sum()
    first.backward(retain_graph=True)
    second.backward()
    first.backward()
    torch.testing.assert_close(x.grad, 2 * x.exp() * x.exp().cos())
    with pytest.raises(RuntimeError, match="retain_graph=True"):
        first.backward()


def test_forces_by_a_second_derivative():
    model = torch.nn.Sequential(
        torch.nn.Linear(3, 8), torch.nn.BatchNorm1d(8), torch.nn.SiLU(), torch.nn.Linear(8, 1)
    ).double()
    positions, (source, target) = learning(7, 3, dtype=torch.float64), edges(7, 20)

    def observed(compiler):
        own = copy.deepcopy(model)
        energy = compiler(lambda p: own(p[source] - p[target]).sum())(positions)
        (forces,) = torch.autograd.grad(energy, positions, create_graph=True)
        return forces, torch.autograd.grad(forces.square().sum() + energy, list(own.parameters()))

    torch.testing.assert_close(observed(edgefuse.compile), observed(lambda f: f))


@pytest.mark.filterwarnings("error:.*Dynamo")
@pytest.mark.parametrize("create_graph", [True, False])
def test_forces_from_inside_a_model(create_graph):
    layer, positions = torch.nn.Linear(3, 4), learning(5, 3)

    def forces(p):
        return torch.autograd.grad(layer(p).tanh().sum(), p, create_graph=create_graph)[0]

    def observed(function):
        found = function(positions)
        by_weight = torch.autograd.grad(found.square().sum(), layer.weight) if create_graph else ()
        return found, by_weight

    torch.testing.assert_close(observed(edgefuse.compile(forces)), observed(forces))


def test_a_second_derivative_sees_the_same_dropout():
    x = learning(100)
    y = edgefuse.compile(lambda z: F.dropout(z**3), options=REPLAY)(x)
    (first,) = torch.autograd.grad(y.sum(), x, create_graph=True)
    torch.testing.assert_close(torch.autograd.grad(first.sum(), x)[0] * x * x, 6 * y)


def test_an_input_changed_before_the_backward_pass_is_an_error():
    x, w = torch.randn(5), learning(5)
    y = edgefuse.compile(torch.mul, options=REPLAY)(x, w)
    x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_result_may_be_changed_in_place():
    x = learning(5)
    edgefuse.compile(lambda z: z.sin() * 2)(x).relu_().sum().backward()
    torch.testing.assert_close(x.grad, 2 * x.cos() * (x.sin() > 0))


def test_buffers_that_are_written_and_then_needed():
    layer = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3))
    layer.register_buffer("scale", torch.ones(3))
    layer.register_forward_hook(lambda module, _, y: y * module.scale.mul_(1.5))
    assert_agrees(layer, *[(learning(6, 3),) for _ in range(3)])
