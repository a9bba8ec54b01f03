import json
import subprocess
from pathlib import Path

import edgefuse
import numpy as np
import pytest
import torch
import torch_geometric.nn as gnn
from safetensors.torch import load_file, save_file
from support import edges
from torch_geometric.data import Batch, Data

PROGRAMS = Path(edgefuse.__file__).parents[2] / "bin"


def run(program, *arguments):
    return subprocess.check_output([PROGRAMS / program, *arguments], text=True)


def test_a_pyg_model_predicts_on_another_graph_with_no_flags(tmp_path):
    model, file = gnn.GAT(5, 8, 2, 3, heads=2, dropout=0.5), tmp_path / "m.safetensors"
    edgefuse.export(model, (torch.randn(9, 5), edges(9, 20)), file)
    assert model.training
    assert json.loads(run("edgefuse", "verify", "--weights", file, "--json"))["agree"]
    x, index = torch.randn(40, 5), edges(40, 170)
    np.savez(tmp_path / "g.npz", x=x.cpu(), edge_index=index.cpu())
    logits = tmp_path / "out.npy"
    run(
        "edgefuse",
        "predict",
        "--weights",
        file,
        "--dataset",
        tmp_path / "g.npz",
        "--logits",
        logits,
    )
    np.testing.assert_allclose(np.load(logits), model.eval()(x, index).detach().cpu(), atol=1e-5)


class Springs(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.stiffness = torch.nn.Embedding(4, 1)

    def forward(self, atoms, bonds, power=2):
        pos = atoms["pos"]
        lengths = (pos[bonds[0]] - pos[bonds[1]]).norm(dim=1, keepdim=True)
        energy = (self.stiffness(atoms["kind"])[bonds[0]] * lengths**power).sum()
        return {"energy": energy.detach(), "forces": -torch.autograd.grad(energy, pos)[0]}


def test_named_inputs_and_forces(tmp_path):
    atoms = {"pos": torch.randn(9, 3, requires_grad=True), "kind": torch.randint(4, (9,))}
    example = {"atoms": atoms, "bonds": edges(9, 20), "power": 3}
    edgefuse.export(Springs(), example, tmp_path / "m.safetensors")
    assert run("run_exported", tmp_path / "m.safetensors").startswith("off by")


class Of(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def predicted(folder, inputs, *flags):
    given, computed = folder / "in.safetensors", folder / "out.safetensors"
    save_file(inputs, given)
    run(
        "edgefuse",
        "predict",
        "--weights",
        folder / "m.safetensors",
        "--inputs",
        given,
        "--out",
        computed,
        *flags,
    )
    return load_file(computed)


class Readout(torch.nn.Module):
    def forward(self, x, batch, ptr=None):
        size = None if ptr is None else len(ptr) - 1
        pools = gnn.global_mean_pool(x, batch, size), gnn.global_max_pool(x, batch, size)
        return torch.cat(pools, 1) * torch.tensor([1.0, 2, 3, 4, 5, 6]) / len(x) ** 0.5


@pytest.mark.parametrize("names", [("x", "batch"), ("x", "batch", "ptr")])
def test_pooling_serves_any_number_of_graphs_with_shipped_kernels(tmp_path, names):
    def batch_of(*sizes):
        batch = Batch.from_data_list([Data(x=torch.randn(n, 3)) for n in sizes])
        return {name: batch[name] for name in names}

    edgefuse.export(Readout(), batch_of(4, 2, 3), tmp_path / "m.safetensors")
    kernels = "--kernels", tmp_path / "kernels"
    run("edgefuse", "export", "--weights", tmp_path / "m.safetensors", *kernels)
    for inputs, flags in (
        (batch_of(5), ()),
        (batch_of(1, 7, 2, 2, 9, 4), (*kernels, "--device=cpu")),
    ):
        torch.testing.assert_close(
            predicted(tmp_path, inputs, *flags)["output"], Readout()(**inputs).cpu()
        )


class Crystal(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.bond = torch.nn.Linear(1, 4)

    def forward(self, pos, cell, batch):
        edge_index, _, vectors = edgefuse.neighbor_list(
            pos, 1.0, batch, cell, pbc=(True, False, True)
        )
        bonds = self.bond(vectors.norm(dim=1, keepdim=True)).sin()
        energy = gnn.global_add_pool(bonds, batch[edge_index[1]], len(cell)).sum(1) / cell.det()
        return {"energy": energy, "forces": -torch.autograd.grad(energy.sum(), pos)[0]}


def test_a_neighbour_list_is_part_of_the_program(tmp_path):
    def crystals(atoms, count):
        cell = 1.5 * torch.eye(3) + 0.2 * torch.rand(count, 3, 3)
        return {
            "pos": torch.rand(atoms, 3, requires_grad=True),
            "cell": cell,
            "batch": torch.randint(count, (atoms,)),
        }

    model = Crystal()
    edgefuse.export(model, crystals(9, 2), tmp_path / "m.safetensors")
    inputs = crystals(40, 5)
    expected = {name: x.cpu() for name, x in model(**inputs).items()}
    torch.testing.assert_close(predicted(tmp_path, inputs), expected, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("size", [0, 1, 50])
def test_a_size_at_which_the_model_branches_is_an_error(tmp_path, capfd, size):
    model = Of(lambda x: x.sum(0) + 1 if len(x) == size else x.sum(0))
    edgefuse.export(model, torch.randn(9, 3), tmp_path / "m.safetensors")
    assert predicted(tmp_path, {"x": torch.ones(7, 3)})["output"].tolist() == [7] * 3
    with pytest.raises(subprocess.CalledProcessError):
        predicted(tmp_path, {"x": torch.ones(size, 3)})
    assert f"exported for Ne(x.size(0), {size})" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (torch.i0, "i0 in model: "),
        (lambda x: x + torch.rand_like(x), "random numbers"),
        (lambda x: x * 2 if len(x) > 1000 else x * 3, "takes another way"),
        (lambda x: x * 2 if len(x) % 5 == 0 else x * 3, "takes another way"),
        (lambda x: x * 2 if x.sum() > 0 else x * 3, "cannot trace it whole"),
    ],
)
def test_what_a_file_cannot_hold_is_refused_by_name(tmp_path, function, cause):
    with pytest.raises(edgefuse.ExportError, match=cause):
        edgefuse.export(Of(function), torch.randn(9, 3), tmp_path / "m.safetensors")
    assert not list(tmp_path.iterdir())


def test_the_example_graph_is_never_taken_for_weights(tmp_path):
    x, index, conv = torch.randn(9, 3), edges(9, 20), gnn.GCNConv(3, 2, cached=True)
    conv(x, index)
    with pytest.raises(edgefuse.ExportError, match="does not read edge_index"):
        edgefuse.export(conv, (x, index), tmp_path / "m.safetensors")
    with pytest.raises(edgefuse.ExportError, match="x is a Data"):
        edgefuse.export(Of(lambda data: data.x + 1), Data(x=x), tmp_path / "m.safetensors")
