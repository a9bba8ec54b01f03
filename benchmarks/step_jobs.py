"""Three jobs that fill GPUs in practice: their batches, and their models in PyTorch.

A job's batches are written to DIR/JOB.safetensors as "NUMBER.NAME", so that every contender gets
the same ones. step_models.cpp has the same models for edgefuse.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

Batch = dict[str, Tensor]
CUTOFF = 5.0
CPU_BATCHES = 2  # A step takes some hundred times longer there.


def side_by_side(sizes: list[int], parts: list[Tensor]) -> Batch:
    starts = torch.tensor([0, *sizes]).cumsum(0)
    ends = torch.cat([part + start for part, start in zip(parts, starts, strict=False)], 1)
    return {
        "edge_index": ends[:, torch.randperm(ends.size(1))].contiguous(),
        "batch": torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes)),
        "atom": torch.randint(100, [sum(sizes)]),
    }


def molecules() -> Batch:
    """128 trees with a few rings, of ogbg-molhiv's sizes."""
    sizes = (26 + 10 * torch.randn(128)).clamp(6, 80).long().tolist()
    parts = []
    for size in sizes:
        children = torch.arange(1, size)
        tree = torch.stack([children, (children - torch.randint(1, 4, [size - 1])).clamp(min=0)])
        bonds = torch.cat([tree, torch.randint(size, [2, size // 10])], 1)
        parts.append(torch.cat([bonds, bonds.flip(0)], 1))
    batch = side_by_side(sizes, parts)
    bond = torch.randint(5, [batch["edge_index"].size(1)])
    return batch | {"bond": bond, "y": torch.randint(2, [128, 1]).float()}


def clusters() -> Batch:
    """32 clusters of 60 to 140 atoms at a solid's density, linked within the cutoff."""
    sizes = torch.randint(60, 141, [32]).tolist()
    places = [torch.rand(size, 3) * (size / 0.08) ** (1 / 3) for size in sizes]
    near = [(torch.cdist(p, p) < CUTOFF).fill_diagonal_(False).nonzero().T for p in places]
    pos = torch.cat(places)
    return side_by_side(sizes, near) | {
        "pos": pos,
        "y": torch.randn(32, 1),
        "force": torch.randn_like(pos),
    }


def mesh(side: int = 224) -> Batch:
    """A square of triangles: 50,176 nodes and 299,266 edges."""
    grid = torch.arange(side * side).view(side, side)
    pairs = [(grid[1:], grid[:-1]), (grid[:, 1:], grid[:, :-1]), (grid[1:, 1:], grid[:-1, :-1])]
    ends = torch.cat([torch.stack([a.flatten(), b.flatten()]) for a, b in pairs], 1)
    ends = torch.cat([ends, ends.flip(0)], 1)
    return {
        "edge_index": ends[:, ends[1].argsort(stable=True)].contiguous(),
        "x": torch.randn(side * side, 12),
        "edge_attr": torch.randn(ends.size(1), 4),
        "y": torch.randn(side * side, 3),
    }


def total(rows: Tensor, index: Tensor, count: int) -> Tensor:
    return rows.new_zeros(count, rows.size(1)).index_add(0, index, rows)


def mlp(act: type[nn.Module], *widths: int) -> nn.Sequential:
    pairs = pairwise(widths)
    return nn.Sequential(*[m for a, b in pairs for m in (nn.Linear(a, b), act())][:-1])


class GINE(nn.Module):
    """Five layers of width 300, as in OGB's baseline, but with layer norm, which padding spares."""

    def __init__(self) -> None:
        super().__init__()
        self.atoms, self.head = nn.Embedding(100, 300), nn.Linear(300, 1)
        self.bonds = nn.ModuleList(nn.Embedding(5, 300) for _ in range(5))
        self.mlps = nn.ModuleList(mlp(nn.ReLU, 300, 600, 300) for _ in range(5))
        self.norms = nn.ModuleList(nn.LayerNorm(300) for _ in range(5))

    def forward(self, b: Batch) -> Tensor:
        (src, dst), h, slots = b["edge_index"], self.atoms(b["atom"]), len(b["y"]) + 1
        for bonds, net, norm in zip(self.bonds, self.mlps, self.norms, strict=True):
            h = h + total((h[src] + bonds(b["bond"])).relu(), dst, len(h))
            h = F.dropout(norm(net(h)).relu(), 0.5, self.training)
        sizes = total(torch.ones_like(h[:, :1]), b["batch"], slots).clamp(min=1)
        pooled = (total(h, b["batch"], slots) / sizes)[:-1]
        return F.binary_cross_entropy_with_logits(self.head(pooled), b["y"])


class SchNet(nn.Module):
    """Six interactions of width 128 over 50 Gaussians, trained on energies and forces."""

    def __init__(self) -> None:
        super().__init__()
        self.atoms, self.head = nn.Embedding(100, 128), mlp(nn.SiLU, 128, 64, 1)
        self.filters = nn.ModuleList(mlp(nn.SiLU, 50, 128, 128) for _ in range(6))
        self.inputs = nn.ModuleList(nn.Linear(128, 128, bias=False) for _ in range(6))
        self.updates = nn.ModuleList(mlp(nn.SiLU, 128, 128, 128) for _ in range(6))
        self.centres = nn.Buffer(torch.linspace(0, CUTOFF, 50))

    def forward(self, b: Batch) -> Tensor:
        (src, dst), h, pos = b["edge_index"], self.atoms(b["atom"]), b["pos"]
        if not pos.requires_grad:
            pos = pos.detach().requires_grad_()
        length = (pos[src] - pos[dst]).square().sum(1, keepdim=True).sqrt()
        basis = torch.exp(-48 * (length - self.centres).square())
        fade = 0.5 * (torch.cos(length * (math.pi / CUTOFF)) + 1)
        for net, lin, update in zip(self.filters, self.inputs, self.updates, strict=True):
            h = h + update(total(lin(h)[src] * net(basis) * fade, dst, len(h)))
        energy = total(self.head(h), b["batch"], len(b["y"]) + 1)[:-1]
        force = -torch.autograd.grad(energy.sum(), pos, create_graph=True)[0]
        atoms = (b["batch"] < len(b["y"])).sum()
        return F.mse_loss(energy, b["y"]) + (force - b["force"]).square().sum() / (3 * atoms)


class MeshGraphNet(nn.Module):
    """Fifteen blocks of width 128, as in Pfaff et al. (2021)."""

    def __init__(self) -> None:
        super().__init__()

        def normed(inputs: int) -> nn.Sequential:
            return mlp(nn.ReLU, inputs, 128, 128, 128).append(nn.LayerNorm(128))

        self.nodes, self.edges, self.head = normed(12), normed(4), mlp(nn.ReLU, 128, 128, 128, 3)
        self.on_edges = nn.ModuleList(normed(384) for _ in range(15))
        self.on_nodes = nn.ModuleList(normed(256) for _ in range(15))

    def forward(self, b: Batch) -> Tensor:
        (src, dst), x, e = b["edge_index"], self.nodes(b["x"]), self.edges(b["edge_attr"])
        for (first, *rest), on_nodes in zip(self.on_edges, self.on_nodes, strict=True):
            of_src, of_dst, of_edge = first.weight.split(128, 1)
            m = F.linear(x, of_src)[src] + F.linear(x, of_dst)[dst]
            m = m + F.linear(e, of_edge, first.bias)
            for layer in rest:
                m = layer(m)
            x, e = x + on_nodes(torch.cat([x, total(m, dst, len(x))], 1)), e + m
        return F.mse_loss(self.head(x), b["y"])


JOBS: dict[str, tuple[Callable[[], Batch], int, Callable[[], nn.Module]]] = {
    "molecules": (molecules, 32, GINE),
    "forces": (clusters, 16, SchNet),
    "mesh": (mesh, 1, MeshGraphNet),
    "small_mesh": (lambda: mesh(48), 1, MeshGraphNet),
}


def batches_of(job: str, folder: Path, device: str) -> list[Batch]:
    (make, count, _), path = JOBS[job], folder / f"{job}.safetensors"
    if not path.exists():
        count = count if torch.cuda.is_available() else min(count, CPU_BATCHES)
        torch.manual_seed(0)
        folder.mkdir(parents=True, exist_ok=True)
        save_file({f"{i}.{k}": v for i in range(count) for k, v in make().items()}, path)
    batches: dict[int, Batch] = {}
    for key, value in load_file(path, device).items():
        number, name = key.split(".")
        batches.setdefault(int(number), {})[name] = value
    return [batches[number] for number in sorted(batches)]


def save_reference(job: str, folder: Path, device: str) -> None:
    """Weights, and their loss and gradients on the first batch: in float64, with dropout off."""
    torch.manual_seed(0)
    model = JOBS[job][2]().double().to(device).eval()
    first = batches_of(job, folder, device)[0]
    loss = model({k: v.double() if v.is_floating_point() else v for k, v in first.items()})
    loss.backward()
    gradients = {f"grad.{name}": value.grad for name, value in model.named_parameters()}
    tensors = model.state_dict() | gradients | {"loss": loss.detach()}
    save_file(tensors, folder / f"{job}.reference.safetensors")
