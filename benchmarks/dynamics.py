"""Times a step of dynamics, neighbour list included: exported and run from C++, and in PyTorch.

    python benchmarks/dynamics.py [schnet|painn[:ATOMS] ...] [--program build/bin/dynamics]

PyTorch gets a cell list of fixed shapes, so that its whole step compiles, and is one CUDA graph.
The status is 1 if the two move the atoms differently.
"""

import argparse
import itertools
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import edgefuse
import torch
from potentials import CUTOFF, Potential
from safetensors.torch import load_file, save_file
from torch import Tensor

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
DENSITY = 0.1  # Water's atoms in a cubic Å, which gives 52 neighbours.
CAPACITY, TIME_STEP, STEPS = 56, 0.01, 10
ROWS = [f"{name}:{atoms}" for name in ("schnet", "painn") for atoms in (1000, 30000)]


def box_of(count: int) -> dict[str, Tensor]:
    """A shaken lattice in a periodic cube."""
    side, across = (count / DENSITY) ** (1 / 3), math.ceil(count ** (1 / 3) - 1e-9)
    sites = torch.cartesian_prod(*[torch.arange(across)] * 3)
    sites = sites[torch.randperm(len(sites))[:count].sort().values]
    pos = (sites + 0.2 + 0.6 * torch.rand(count, 3)) * (side / across)
    return {"pos": pos, "cell": side * torch.eye(3), "elements": torch.randint(1, 9, (count,))}


class WithForces(torch.nn.Module):
    def __init__(self, potential: Potential) -> None:
        super().__init__()
        self.potential = potential

    def forward(self, pos: Tensor, cell: Tensor, elements: Tensor) -> dict[str, Tensor]:
        (sources, targets), _, vectors = edgefuse.neighbor_list(
            pos, CUTOFF, cell=cell, capacity=CAPACITY
        )
        energy = self.potential(elements, sources, targets, vectors)
        return {"energy": energy, "forces": -torch.autograd.grad(energy, pos)[0]}


class InPyTorch:
    def __init__(self, potential: Potential, atoms: dict[str, Tensor], compiles: bool) -> None:
        self.potential = potential
        self.pos, self.elements = atoms["pos"].to(DEVICE, copy=True), atoms["elements"].to(DEVICE)
        self.side = float(atoms["cell"][0, 0])
        self.bins = int(self.side / CUTOFF)
        self.around = torch.tensor(list(itertools.product((-1, 0, 1), repeat=3)), device=DEVICE)
        self.depth = int(self.number_of(self.bin_of(self.pos)).bincount().max()) + 4
        wrap = partial(torch.compile, dynamic=False, disable=not compiles)
        self.near, self.to_pairs, self.energy_of = map(
            wrap, (self.is_near, self.pairs, self.energy)
        )
        self.drift, self.kick = wrap(self.first_half), wrap(self.second_half)
        self.velocities, self.forces = torch.zeros_like(self.pos), self.forces_now()

    def bin_of(self, pos: Tensor) -> Tensor:
        return (pos * (self.bins / self.side)).floor().long()

    def number_of(self, bins: Tensor) -> Tensor:
        x, y, z = (bins % self.bins).unbind(-1)
        return (x * self.bins + y) * self.bins + z

    def nearest_image(self, vectors: Tensor) -> Tensor:
        return vectors - self.side * (vectors / self.side).round()

    def is_near(self, pos: Tensor) -> tuple[Tensor, Tensor]:
        """For each atom, bin around it and place in that. Also gives each bin's atoms."""
        own, each = self.bin_of(pos), torch.arange(len(pos), device=DEVICE)
        numbers, order = self.number_of(own).sort()
        members = each.new_full((self.bins**3, self.depth), -1)
        members[numbers, each - torch.searchsorted(numbers, numbers)] = order
        around = self.number_of(own[:, None] + self.around)
        others = members[around]
        squares = self.nearest_image(pos[members][around] - pos[:, None, None]).square().sum(-1)
        return (squares < CUTOFF**2) & (others >= 0) & (others != each[:, None, None]), members

    def pairs(self, pos: Tensor, places: Tensor, members: Tensor) -> tuple[Tensor, Tensor]:
        """Padding is self loops, spread over the atoms."""
        padding = torch.arange(len(places), device=DEVICE) % len(pos)
        targets = torch.where(places >= 0, places // (27 * self.depth), padding)
        bins = self.number_of(self.bin_of(pos)[targets] + self.around[places // self.depth % 27])
        return torch.where(places >= 0, members[bins, places % self.depth], padding), targets

    def energy(self, pos: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
        vectors = self.nearest_image(pos[sources] - pos[targets])
        vectors = torch.where((sources == targets)[:, None], CUTOFF / math.sqrt(3), vectors)
        return self.potential(self.elements, sources, targets, vectors)

    def forces_now(self) -> Tensor:
        near, members = self.near(self.pos)
        places = near.flatten().nonzero_static(size=CAPACITY * len(self.pos))[:, 0]
        pos = self.pos.detach().requires_grad_()
        return -torch.autograd.grad(
            self.energy_of(pos, *self.to_pairs(self.pos, places, members)), pos
        )[0]

    def first_half(self) -> None:
        self.velocities += TIME_STEP / 2 * self.forces
        self.pos += TIME_STEP * self.velocities

    def second_half(self, forces: Tensor) -> None:
        self.forces.copy_(forces)
        self.velocities += TIME_STEP / 2 * forces

    def step(self) -> None:
        self.drift()
        self.kick(self.forces_now())


def captured(step: Callable[[], None]) -> Callable[[], None]:
    if DEVICE.type != "cuda":
        return step
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return partial(graph.replay)


def ms_a_step(step: Callable[[], None], pos: Tensor) -> float:
    times = []
    for _ in range(5 if DEVICE.type == "cuda" else 1):
        start = time.perf_counter()
        for _ in range(STEPS):
            step()
        pos[0].tolist()  # Waits for the device.
        times.append(1e3 * (time.perf_counter() - start) / STEPS)
    return statistics.median(times)


def prepared(row: str, folder: Path, program: str) -> Callable[[], bool]:
    """Compiles both sides. The result times them, and tells whether they agree."""
    name, count = row.split(":")
    torch.manual_seed(0)
    torch.compiler.reset()
    potential, atoms, example = (
        Potential(name).requires_grad_(False),
        box_of(int(count)),
        box_of(27),
    )
    model, start = (folder / f"{name}_{count}_{part}.safetensors" for part in ("model", "atoms"))
    example["pos"].requires_grad_()
    edgefuse.export(WithForces(potential), example, model)
    save_file(atoms, start)
    command = [program, "step", str(model), str(start)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL):
        eager, compiled = (
            InPyTorch(potential.to(DEVICE), atoms, compiles) for compiles in (False, True)
        )
        for _ in range(STEPS):
            compiled.step()
        expected = compiled.velocities.to("cpu", copy=True)
        best = captured(compiled.step)

    def measure() -> bool:
        ours = float(subprocess.run(command, check=True, capture_output=True).stdout)
        error = (load_file(f"{start}.after")["velocities"] - expected).norm() / expected.norm()
        slow, fast = ms_a_step(eager.step, eager.pos), ms_a_step(best, compiled.pos)
        times = f"{ours:.3f} | {slow:.2f} | {fast:.3f}"
        print(f"| {name} | {count} | {times} | {min(slow, fast) / ours:.2f} | {error:.0e} |")
        return bool(error < 2e-2)

    return measure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS)
    parser.add_argument("--program", default="build/bin/dynamics")
    parser.add_argument("--files", type=Path, default=Path("graphs"))
    options = parser.parse_args()
    options.files.mkdir(exist_ok=True)
    torch.set_float32_matmul_precision("high")
    rows = [
        each
        for row in options.rows
        for each in ([row] if ":" in row else [x for x in ROWS if x.startswith(row)])
    ]
    agree = True
    for row in rows:
        measure = prepared(row, options.files, options.program)
        if row == rows[0]:
            print("| Model | Atoms | Step, ms | PyTorch eager | Its best | Speed-up | Error |")
            print("|---" + "|---:" * 6 + "|")
        agree &= measure()
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
