"""Times PyG on the batches that `typed_step mag FILE` saved, so with no sampling.

    python benchmarks/typed_step.py FILE [sage|hgt] [eager|compiled]

Each layer gets only the hops that it needs, as far as PyG's layers allow.
Features lie on the device.
"""

import statistics
import sys
import time

import torch
from safetensors import safe_open
from torch_geometric.nn import HGTConv, SAGEConv

WIDTH, CLASSES, SEEDS = 128, 349, 1024
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

Nodes = dict[str, torch.Tensor]
Edges = dict[tuple[str, ...], torch.Tensor]


class Batch:
    def __init__(self, arrays: dict[str, torch.Tensor]) -> None:
        self.nodes = {name: array for name, array in arrays.items() if ":" not in name}
        self.edges = {tuple(k.split(":")): v for k, v in arrays.items() if ":" in k}
        self.first_hop = {k: v[:, v[1] < SEEDS] for k, v in self.edges.items() if k[2] == "paper"}
        self.near = {"paper": SEEDS}  # How many of each type lie within one hop.
        for (source, _, _), edges in self.first_hop.items():
            self.near[source] = max(self.near.get(source, 0), int(edges[0].max()) + 1)


class TypedSage(torch.nn.Module):
    """As HeteroConv, but it computes only the rows that are wanted."""

    def __init__(self, edges: Edges) -> None:
        super().__init__()
        self.convs = torch.nn.ModuleDict({"__".join(k): SAGEConv(WIDTH, WIDTH) for k in edges})

    def forward(self, x: Nodes, edges: Edges, wanted: Nodes) -> Nodes:
        out: Nodes = {}
        for kind, index in edges.items():
            source, _, target = kind
            if target in wanted:
                ends = x[source], x[target][: len(wanted[target])]
                out[target] = out.get(target, 0) + self.convs["__".join(kind)](ends, index)
        return out


class Model(torch.nn.Module):
    def __init__(self, attends: bool, example: Batch) -> None:
        super().__init__()
        self.attends = attends
        self.first = self.layer(list(example.nodes), example.edges)
        self.second = self.layer(list(example.near), example.first_hop)
        self.head = torch.nn.Linear(WIDTH, CLASSES)

    def layer(self, types: list[str], edges: Edges) -> torch.nn.Module:
        if self.attends:
            return HGTConv(WIDTH, WIDTH, (types, list(edges)), heads=4)
        return TypedSage(edges)

    def forward(self, x: Nodes, edges: Edges, first_hop: Edges, near: Nodes) -> torch.Tensor:
        if self.attends:
            h = self.first(x, edges)
            h = self.second({kind: h[kind][: len(rows)] for kind, rows in near.items()}, first_hop)
        else:
            h = {kind: rows.relu() for kind, rows in self.first(x, edges, near).items()}
            h = self.second(h, first_hop, {"paper": near["paper"][:SEEDS]})
        return self.head(h["paper"][:SEEDS])


def milliseconds(attends: bool, mode: str, batches: list[Batch], x: Nodes) -> float:
    model = Model(attends, batches[0]).to(DEVICE)
    adam = torch.optim.Adam(model.parameters(), fused=True)
    forward = torch.compile(model, dynamic=True) if mode == "compiled" else model
    labels = torch.randint(CLASSES, (len(x["paper"]),), device=DEVICE)
    times = []
    for _ in range(10 if DEVICE.type == "cuda" else 2):
        start = time.perf_counter()
        for batch in batches:
            own = {kind: x[kind][nodes] for kind, nodes in batch.nodes.items()}
            near = {kind: batch.nodes[kind][:count] for kind, count in batch.near.items()}
            outputs = forward(own, batch.edges, batch.first_hop, near)
            loss = torch.nn.functional.cross_entropy(outputs, labels[batch.nodes["paper"][:SEEDS]])
            adam.zero_grad()
            loss.backward()
            adam.step()
        loss.item()
        times.append(1e3 * (time.perf_counter() - start) / len(batches))
    return statistics.median(times[1:])


def main(file: str, words: list[str]) -> None:
    names = [word for word in words if word in ("sage", "hgt")] or ["sage", "hgt"]
    modes = [word for word in words if word in ("eager", "compiled")] or ["eager", "compiled"]
    torch.set_float32_matmul_precision("high")
    arrays: dict[str, dict[str, torch.Tensor]] = {}
    with safe_open(file, "pt") as saved:
        x = {k: torch.rand(int(n), WIDTH, device=DEVICE) for k, n in saved.metadata().items()}
        for key in list(saved.keys()):
            number, name = key.split("/")
            arrays.setdefault(number, {})[name] = saved.get_tensor(key).long().to(DEVICE)
    batches = [Batch(one) for one in arrays.values()]
    print(f"| Model | {' | '.join(f'PyG {mode}, ms' for mode in modes)} |")
    print("|---" * (len(modes) + 1) + "|")
    for name in names:
        cells = (f"{milliseconds(name == 'hgt', mode, batches, x):.2f}" for mode in modes)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
