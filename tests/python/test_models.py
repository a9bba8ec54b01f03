"""Whole models, as PyG's users run them."""

import copy
import importlib
import re
import subprocess
import sys
from pathlib import Path

import edgefuse
import pytest
import torch
import torch_geometric.nn as gnn
from support import REPLAY, assert_agrees, edges, learning, observe
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "benchmarks"))
census = importlib.import_module("census")


def backend_of_the_entry_point():
    return census.find_backend(
        re.search(
            r'^edgefuse = "(edgefuse.backend.*)"', (ROOT / "pyproject.toml").read_text(), re.M
        )[1]
    )


@pytest.mark.parametrize(
    "name",
    ["conv.ChebConv", "conv.NNConv", "conv.HEATConv", "model.to_hetero_SAGE", "pool.TopKPooling"],
)
@pytest.mark.parametrize("captures", [False, True])
def test_part_of_the_census(name, captures):
    flags = dict.fromkeys(["capture_dynamic_output_shape_ops", "capture_scalar_outputs"], captures)
    with torch._dynamo.config.patch(flags), torch.device("cpu"):
        result = census.run(census.CASES[name], backend_of_the_entry_point(), 1e-5)
    assert result.failure is None


@pytest.mark.parametrize("kind", [gnn.GATv2Conv, gnn.TransformerConv])
def test_attention_stores_nothing_for_each_edge(kind):
    compiled = assert_agrees(
        kind(8, 8, heads=2).double(), (learning(30, 8, dtype=torch.float64), edges(30, 200))
    )
    assert edgefuse.explain(compiled).count("Edge-sized tensors: none") == 2


def test_a_missing_op_is_reported_once_and_explained(monkeypatch):
    model = gnn.MLP([3, 4, 4, 2], act=lambda x: torch.special.i0(x), norm=None)
    with pytest.raises(edgefuse.FallbackError, match="leaves i0 to PyTorch"):
        edgefuse.compile(model)(learning(5, 3))
    monkeypatch.delenv("EDGEFUSE_STRICT")
    with pytest.warns(edgefuse.FallbackWarning) as warned:
        compiled = assert_agrees(model, (learning(5, 3),), (learning(6, 3),), options=REPLAY)
    assert [x.category for x in warned].count(edgefuse.FallbackWarning) == 1
    assert (
        "Left to PyTorch: i0 in the top level, because edgefuse has no such op"
        in edgefuse.explain(compiled)
    )


def test_many_models_of_one_class_are_all_compiled_and_can_be_copied():
    x = torch.randn(4, 3)
    for width in range(1, 11):
        compiled = edgefuse.compile(gnn.MLP([3, width]), options=REPLAY)
        result = compiled(x)
        assert "Graph 1 of 1" in edgefuse.explain(compiled)
    torch.testing.assert_close(copy.deepcopy(compiled)(x), result)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_model_in_16_bits_is_as_accurate_as_pytorch_makes_it(dtype):
    model = gnn.GAT(8, 16, 2, norm="layer_norm", norm_kwargs={"mode": "node"}, act="tanh").to(dtype)
    x, index = learning(30, 8, dtype=dtype), edges(30, 90)
    exact_model = copy.deepcopy(model).double()
    exact = observe(exact_model, (x.double(), index), exact_model)

    def error(function):
        outputs, gradients, *_ = observe(function, (x, index), model)
        assert all(result.dtype == dtype for result in (*outputs, *gradients))
        pairs = zip((*outputs, *gradients), (*exact[0], *exact[1]), strict=True)
        return max((a - b).abs().max().item() for a, b in pairs)

    assert error(edgefuse.compile(model)) < 2 * error(model)


def test_batches_from_workers_that_fork_after_a_compilation():
    with torch.device("cpu"):
        graphs = [Data(x=torch.randn(n, 3), edge_index=edges(n, 2 * n)) for n in range(3, 15)]
    conv = gnn.SAGEConv(3, 2)

    def pooled(data):
        return gnn.global_mean_pool(conv(data.x, data.edge_index), data.batch)

    compiled = edgefuse.compile(pooled)
    for _ in range(2):
        with torch.device("cpu"):
            batches = list(DataLoader(graphs, 3, num_workers=2))
        for data in batches:
            data = data.to(conv.lin_l.weight.device)
            torch.testing.assert_close(compiled(data), pooled(data))


def test_distributed_data_parallel(tmp_path):
    script = Path(__file__).with_name("two_processes.py")
    processes = [
        subprocess.Popen([sys.executable, script, str(rank), tmp_path / "meet"])
        for rank in range(2)
    ]
    assert [process.wait(300) for process in processes] == [0, 0]


def test_compare_and_bench_leave_the_model_and_the_generator_alone(monkeypatch):
    # Inductor would take a minute, so a faulty compiler stands in for it.
    monkeypatch.setitem(edgefuse.comparing.COMPILERS, "inductor", plant_a_fault)
    model, inputs = (
        gnn.GCN(3, 4, 2, dropout=0.5, norm="batch_norm"),
        (torch.randn(9, 3), edges(9, 20)),
    )
    before = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    errors, times = edgefuse.compare(model, inputs), edgefuse.bench(model, inputs, 0.01)
    torch.testing.assert_close((model.state_dict(), torch.get_rng_state()), before)
    assert model.training
    assert max(errors["edgefuse"].values()) < 1e-5
    assert errors["inductor"] == pytest.approx({"outputs": 0.1, "gradients": 0.1}, rel=1e-3)
    assert times["edgefuse"]["speed-up"] == times["eager"]["ms"] / times["edgefuse"]["ms"]
    assert repr(times).split()[:2] == ["ms", "speed-up"]


def plant_a_fault(model):
    model.register_forward_hook(lambda _, __, y: y * 1.1)
    return model


def test_attention_is_one_softmax_to_the_compiler(tmp_path):
    layer = edgefuse.compile(gnn.GATConv(4, 2, heads=2), options={"dump": tmp_path})
    layer(torch.randn(5, 4), torch.randint(5, (2, 12)))
    assert "segment_softmax" in next(tmp_path.glob("*/*recognise_softmax.txt")).read_text()


def test_a_graph_of_points_is_built_inside_the_program():
    class Dynamic(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.near, self.within = gnn.SAGEConv(3, 4), gnn.SAGEConv(4, 2)

        def forward(self, x, batch):
            h = self.near(x, edgefuse.knn_graph(x, 4, batch))
            return self.within(h, edgefuse.radius_graph(x, 0.3, batch))

    model, x, batch = Dynamic(), torch.rand(60, 3), torch.arange(60) // 20
    distances = torch.cdist(x, x).fill_diagonal_(9) + 9 * (batch != batch[:, None])
    assert edgefuse.knn_graph(x, 4, batch)[0].equal(distances.topk(4, largest=False)[1].flatten())
    compiled = edgefuse.compile(model)
    torch.testing.assert_close(compiled(x, batch), model(x, batch))
    assert re.search(r"neighbors\w* \(library call\)", edgefuse.explain(compiled))


def test_zeros_on_another_device_are_no_fallback():
    def function(x):
        return (x + 1).sin().cos(), torch.zeros(3, device="meta")

    x = torch.randn(5)
    result, zeros = edgefuse.compile(function, options=REPLAY)(x)
    torch.testing.assert_close(result, function(x)[0])
    assert zeros.is_meta
