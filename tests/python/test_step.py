"""edgefuse.compile(loss_fn, optimizer) against the loop that it stands for."""

import copy
import functools
import warnings

import edgefuse
import pytest
import torch
import torch.nn.functional as F
import torch_geometric.nn as gnn
from support import REPLAY, edges, learning
from torch.optim import SGD, Adam, AdamW, RMSprop, lr_scheduler


def eager_step(function, optimizer, max_grad_norm=None, **_):
    def step(*args):
        optimizer.zero_grad()
        loss = function(*args)
        loss.backward()
        if max_grad_norm is not None:
            parameters = [x for group in optimizer.param_groups for x in group["params"]]
            torch.nn.utils.clip_grad_norm_(parameters, max_grad_norm)
        optimizer.step()
        return loss.detach()

    return step


def assert_trains_alike(model, loss_fn, make_optimizer, batches, between=None, **settings):
    """`between` takes the optimiser, and gives what to call after each step."""
    outcomes = []
    for compiler in eager_step, edgefuse.compile:
        own = copy.deepcopy(model)
        optimizer = make_optimizer(list(own.parameters()))
        after = between(optimizer) if between else lambda: None
        step = compiler(functools.partial(loss_fn, own), optimizer, **settings)
        losses = []
        for batch in batches:
            losses.append(step(*batch))
            after()
        outcomes.append(
            (
                losses,
                own.state_dict(),
                optimizer.state_dict()["state"],
                [x.grad for x in own.parameters()],
            )
        )
    torch.testing.assert_close(outcomes[1], outcomes[0], check_device=False)
    return edgefuse.explain(step)


def small_model():
    model = torch.nn.Sequential(
        torch.nn.Linear(3, 4, bias=False), torch.nn.BatchNorm1d(4), torch.nn.Linear(4, 1)
    )
    model.unused = torch.nn.Parameter(torch.ones(2))
    return model.double()


def squares(model, x):
    return (model(x) - x[:, :1]).square().mean()


def batches():
    return [(torch.randn(6, 3, dtype=torch.float64),) for _ in range(5)]


def in_groups(kind, **settings):
    return lambda p: kind(
        [{"params": p[:2], "lr": 0.1, "weight_decay": 0}, {"params": p[2:]}], lr=0.01, **settings
    )


@pytest.mark.parametrize(
    "make_optimizer",
    [
        in_groups(Adam, weight_decay=0.1),
        in_groups(Adam, amsgrad=True, maximize=True, betas=(0.5, 0.6)),
        in_groups(AdamW),
        in_groups(SGD),
        in_groups(SGD, momentum=0.9, weight_decay=0.1),
        # With foreach, PyTorch adds the momentum into .grad.
        in_groups(SGD, momentum=0.9, nesterov=True, foreach=False),
    ],
)
def test_each_rule_with_clipping(make_optimizer):
    assert_trains_alike(
        small_model(), squares, make_optimizer, batches(), max_grad_norm=0.5, options=REPLAY
    )


def test_a_schedule_of_rates_and_momenta_compiles_nothing_more():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*lr_scheduler")
        text = assert_trains_alike(
            small_model(),
            squares,
            Adam,
            batches()[:1] * 5,
            lambda o: lr_scheduler.OneCycleLR(o, 0.1, 9).step,
        )
    assert text.startswith("Forward, backward and the update are one program")
    assert "Compiled" not in text


def test_state_that_is_loaded_cleared_or_stepped_outside():
    def between(optimizer):
        changes = [
            lambda: optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict())),
            optimizer.step,
            optimizer.state.clear,
            lambda: optimizer.param_groups[0].update(weight_decay=0.5),
            lambda: optimizer.zero_grad(set_to_none=False),
        ]
        return lambda: changes.pop(0)()

    assert_trains_alike(small_model(), squares, Adam, batches(), between, options=REPLAY)


def test_a_constant_graph_is_pruned_and_its_features_are_sparse():
    x, index = (torch.rand(400, 300) < 0.01).double(), edges(400, 600)
    labels, mask = torch.randint(3, (400,)), torch.rand(400) < 0.05
    model = gnn.GAT(300, 8, 2, 3, heads=2).double()
    text = assert_trains_alike(
        model, lambda m: F.cross_entropy(m(x, index)[mask], labels[mask]), Adam, [()] * 4
    )
    assert "are pruned" in text
    assert "sparse matrices" in text


@pytest.mark.parametrize("makes_the_leaf", [False, True])
def test_forces_on_batches_of_varying_size(makes_the_leaf):
    if makes_the_leaf and torch.__version__ < "2.14":
        pytest.skip("Dynamo breaks the graph at requires_grad_()")

    def loss_fn(model, positions, index, batch):
        if makes_the_leaf:
            positions = positions.detach()
            positions.requires_grad_()
        lengths = (positions[index[0]] - positions[index[1]]).norm(dim=1, keepdim=True)
        energies = gnn.global_add_pool(model(lengths), batch[index[0]], int(batch.max()) + 1)
        (forces,) = torch.autograd.grad(
            energies, positions, torch.ones_like(energies), create_graph=True
        )
        return forces.square().mean()

    model = torch.nn.Sequential(
        torch.nn.Linear(1, 4), torch.nn.SiLU(), torch.nn.Linear(4, 1)
    ).double()
    steps = [
        (learning(n, 3, dtype=torch.float64), edges(n, 3 * n), torch.arange(n) // 3)
        for n in (7, 12, 9)
    ]
    assert "Graph 1 of 1" in assert_trains_alike(model, loss_fn, AdamW, steps, dynamic=True)


@pytest.mark.skipif(torch.__version__ < "2.13", reason="Dynamo breaks the graph at the loss")
def test_lazy_layers_and_pooling_that_counts_its_graphs():
    conv, x, index = gnn.SAGEConv(-1, 2), torch.randn(12, 3), edges(12, 30)
    batch, labels = torch.arange(12) // 4, torch.tensor([0, 1, 1])
    step = edgefuse.compile(
        lambda: F.cross_entropy(gnn.global_mean_pool(conv(x, index), batch), labels),
        SGD(conv.parameters(), 0.1),
    )
    assert step() > step() > step()
    assert edgefuse.explain(step).startswith("Forward, backward and the update are one program")
    before = copy.deepcopy(conv.state_dict())
    batch[-4:] = 1
    with pytest.raises(RuntimeError, match="assertion failed"):
        step()
    torch.testing.assert_close(conv.state_dict(), before)


def broken(model, x):
    y = model(x)
    return y.sum() if y.sum() > 0 else y.square().sum()


def with_a_hook(parameters):
    parameters[1].register_hook(lambda grad: grad * 2)
    return SGD(parameters)


@pytest.mark.parametrize(
    ("loss_fn", "make_optimizer", "reason"),
    [
        (squares, RMSprop, "not RMSprop"),
        (squares, lambda p: SGD(p, momentum=0.9, dampening=0.5), "dampening"),
        (squares, with_a_hook, "has hooks"),
        (squares, lambda p: SGD(p[2:]), "does not hold"),
        (broken, SGD, "Dynamo"),
        (lambda model, x: model(x).i0().mean(), SGD, "not one program"),
    ],
)
def test_what_cannot_be_one_program_is_reported_and_still_right(
    lenient, loss_fn, make_optimizer, reason
):
    with pytest.warns(edgefuse.FallbackWarning) as warned:
        assert_trains_alike(small_model(), loss_fn, make_optimizer, batches(), options=REPLAY)
    assert any(reason in str(warning.message) for warning in warned)


def test_further_results_and_a_failed_step():
    model, x = torch.nn.Linear(3, 2), torch.randn(4, 3)

    def loss_fn(labels):
        logits = model(x)
        return F.cross_entropy(logits, labels), {"logits": logits}

    optimizer = Adam(model.parameters())
    step, expected = edgefuse.compile(loss_fn, optimizer), model(x)
    loss, more = step(torch.tensor([0, 1, 1, 0]))
    torch.testing.assert_close(more["logits"], expected)
    assert not loss.requires_grad
    if x.is_cuda:
        return  # There the error comes after the update.
    before = copy.deepcopy((model.state_dict(), optimizer.state_dict()["state"]))
    with pytest.raises(IndexError, match="position 2 is 5"):
        step(torch.tensor([0, 1, 5, 0]))
    torch.testing.assert_close((model.state_dict(), optimizer.state_dict()["state"]), before)


def test_mistakes_are_named():
    model = torch.nn.Linear(3, 2)
    step = edgefuse.compile(model, SGD(model.parameters()), options=REPLAY)
    with pytest.raises(TypeError, match=r"scalar loss.*shape \[4, 2\]"):
        step(torch.randn(4, 3))
    with torch.no_grad(), pytest.raises(RuntimeError, match="no_grad"):
        step(torch.randn(4, 3))
    with pytest.raises(ValueError, match="no option 'prun'"):
        edgefuse.compile(model, options={"prun": False})
    with pytest.raises(ValueError, match="sparse_features takes a bool, and not 'off'"):
        edgefuse.compile(model, options={"sparse_features": "off"})
    with pytest.raises(ValueError, match="fastest"):
        edgefuse.compile(model, mode="fastest")
