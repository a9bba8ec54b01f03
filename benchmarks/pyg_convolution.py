"""Times one convolution in PyTorch Geometric, for convolutions.py; prints a JSON line a mode.

    python pyg_convolution.py LAYER GRAPHS

PyG gets an expert's help: edges sorted by target, loops and normalised weights prepared once, and
fused Adam. A layer that waits for the host is not captured. If a mode fails, none gets a line.
"""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from pyg_epoch import WARM_UP_EPOCHS, capture, release_memory
from torch import Tensor, nn
from torch_geometric import nn as gnn
from torch_geometric import utils
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from turns import pause

GRAPH_NODES, DEGREE, W, EDGE_WIDTH, CLASSES, TYPES, HEADS = 32, 8, 64, 8, 8, 8, 4
SECONDS = 0.2
WAIT_FOR_THE_HOST = ("RGCNConv", "GPSConv")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def plain_mlp(*widths: int) -> nn.Module:
    return gnn.MLP(list(widths), norm=None)


class PreparedCheb(gnn.ChebConv):
    """Takes the scaled Laplacian's entries as they are."""

    def __norm__(
        self, edge_index: Tensor, _: int, weight: Tensor, *__: object, **___: object
    ) -> tuple[Tensor, Tensor]:
        return edge_index, weight


class PreparedSG(gnn.SGConv):
    """Takes normalised weights. PyG's would work them out in each pass."""

    def forward(self, x: Tensor, ends: Tensor, weights: Tensor) -> Tensor:
        for _ in range(self.K):
            x = self.propagate(ends, x=x, edge_weight=weights)
        return self.lin(x)


class MeshGraphBlock(nn.Module):
    """PyG has none, so this is the paper's equation in its ops."""

    def __init__(self) -> None:
        super().__init__()
        self.on_edges = nn.Sequential(plain_mlp(3 * W, W, W, W), nn.LayerNorm(W))
        self.on_nodes = nn.Sequential(plain_mlp(2 * W, W, W, W), nn.LayerNorm(W))

    def forward(self, x: Tensor, ends: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
        m = self.on_edges(torch.cat([x[ends[0]], x[ends[1]], e], 1))
        total = utils.scatter(m, ends[1], 0, len(x))
        return x + self.on_nodes(torch.cat([x, total], 1)), e + m


def gine() -> nn.Module:
    return gnn.GINEConv(gnn.MLP([W, W, W]), edge_dim=EDGE_WIDTH)


def pna() -> nn.Module:
    scalers = ["identity", "amplification", "attenuation"]
    degrees = torch.ones(2 * DEGREE + 1)
    return gnn.PNAConv(W, W, ["mean", "min", "max", "std"], scalers, degrees, EDGE_WIDTH)


LAYERS: dict[str, Callable[[], nn.Module]] = {
    "GCNConv": lambda: gnn.GCNConv(W, W, normalize=False),
    "GATConv": lambda: gnn.GATConv(W, W // HEADS, HEADS, add_self_loops=False),
    "GATv2Conv": lambda: gnn.GATv2Conv(W, W // HEADS, HEADS, add_self_loops=False),
    "TransformerConv": lambda: gnn.TransformerConv(W, W // HEADS, HEADS),
    "SAGEConv": lambda: gnn.SAGEConv(W, W),
    "GINConv": lambda: gnn.GINConv(gnn.MLP([W, W, W])),
    "GINEConv": gine,
    "GraphConv": lambda: gnn.GraphConv(W, W),
    "EdgeConv": lambda: gnn.EdgeConv(plain_mlp(2 * W, W, W)),
    "SGConv": lambda: PreparedSG(W, W, 2),
    "APPNP": lambda: gnn.APPNP(10, 0.1, normalize=False),
    "GCN2Conv": lambda: gnn.GCN2Conv(W, 0.1, 0.5, 1, normalize=False),
    "ChebConv": lambda: PreparedCheb(W, W, 3),
    "PNAConv": pna,
    "RGCNConv": lambda: gnn.RGCNConv(W, W, TYPES, num_bases=4),
    "NNConv": lambda: gnn.NNConv(W, W, plain_mlp(EDGE_WIDTH, 32, W * W)),
    "GatedGraphConv": lambda: gnn.GatedGraphConv(W, 2),
    "ResGatedGraphConv": lambda: gnn.ResGatedGraphConv(W, W),
    "GPSConv": lambda: gnn.GPSConv(W, gine(), HEADS),
    "MeshGraphBlock": MeshGraphBlock,
}


def edge_arguments(layer: str, nodes: int) -> tuple[Tensor, ...]:
    """What follows x in a call of the layer."""
    edge = torch.arange(nodes * DEGREE, device=DEVICE)
    targets, mixed = edge // DEGREE, edge * 2654435761 >> 7
    places = (targets + 1 + mixed % (GRAPH_NODES - 1)) % GRAPH_NODES
    ends = torch.stack([targets // GRAPH_NODES * GRAPH_NODES + places, targets])
    if layer in ("GCNConv", "GATConv", "GATv2Conv", "SGConv", "APPNP", "GCN2Conv"):
        ends = utils.sort_edge_index(utils.add_self_loops(ends)[0], sort_by_row=False)
    if layer in ("GCNConv", "SGConv", "APPNP", "GCN2Conv", "ChebConv"):
        weights = gcn_norm(ends, num_nodes=nodes, add_self_loops=False)[1]
        return ends, -weights if layer == "ChebConv" else weights
    if layer == "RGCNConv":
        return ends, mixed // GRAPH_NODES % TYPES
    if layer in ("GINEConv", "PNAConv", "NNConv", "GPSConv", "MeshGraphBlock"):
        width = W if layer == "MeshGraphBlock" else EDGE_WIDTH
        return ends, torch.randn(len(edge), width, device=DEVICE)
    return (ends,)


class TwoLayers(nn.Module):
    def __init__(self, layer: str, nodes: int) -> None:
        super().__init__()
        self.layer = layer
        self.input, self.output = nn.Linear(W, W), nn.Linear(W, CLASSES)
        self.convs = nn.ModuleList([LAYERS[layer](), LAYERS[layer]()])
        self.batch = torch.arange(nodes, device=DEVICE) // GRAPH_NODES

    def forward(self, x: Tensor, ends: Tensor, *values: Tensor) -> Tensor:
        h = first = self.input(x)
        for conv in self.convs:
            if self.layer == "GCN2Conv":
                h = conv(h, first, ends, *values)
            elif self.layer == "MeshGraphBlock":
                h, e = conv(h, ends, *values)
                values = (e,)
            elif self.layer == "GPSConv":
                h = conv(h, ends, self.batch, edge_attr=values[0])
            else:
                h = conv(h, ends, *values)
            h = h.relu()
        return self.output(h)


def make_epochs(layer: str, nodes: int) -> tuple[Callable[[], Tensor], Callable[[], Tensor]]:
    """Eager and compiled, of one model."""
    x, y = torch.randn(nodes, W, device=DEVICE), torch.randint(CLASSES, [nodes], device=DEVICE)
    edges, model = edge_arguments(layer, nodes), TwoLayers(layer, nodes).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), fused=True, capturable=DEVICE == "cuda")

    def loss() -> Tensor:
        return F.cross_entropy(model(x, *edges)[::2], y[::2])

    def accuracy() -> Tensor:
        return (model(x, *edges)[1::2].argmax(1) == y[1::2]).float().mean()

    def epoch(train: Callable[[], Tensor], validate: Callable[[], Tensor]) -> Tensor:
        model.train()
        optimizer.zero_grad()
        train().backward()
        optimizer.step()
        model.eval()
        with torch.no_grad():
            return validate()

    compiled = [torch.compile(function, dynamic=False) for function in (loss, accuracy)]
    return lambda: epoch(loss, accuracy), lambda: epoch(*compiled)


def measure(mode: str, prepare: Callable[[], Callable[[], Tensor]]) -> str:
    release_memory()
    if DEVICE == "cuda":
        torch.cuda.reset_peak_memory_stats()
    epoch = prepare()
    times: list[float] = []
    while len(times) < WARM_UP_EPOCHS + 3 or sum(times[WARM_UP_EPOCHS:]) < SECONDS:
        start = time.perf_counter()
        epoch().item()
        times.append(time.perf_counter() - start)
    peak = torch.cuda.max_memory_allocated() >> 20 if DEVICE == "cuda" else 0
    median = 1e3 * statistics.median(times[WARM_UP_EPOCHS:])
    return json.dumps({"mode": mode, "epoch_ms": median, "peak_mib": peak})


def main(layer: str, graphs: int) -> None:
    if DEVICE == "cuda":
        # A capture needs a stream of its own. All modes share it, since each has its own workspace.
        stream = torch.cuda.Stream()
        torch.cuda.set_stream(stream)
    eager, compiled = make_epochs(layer, graphs * GRAPH_NODES)
    modes = {"eager": lambda: eager, "compiled": lambda: compiled}
    if DEVICE == "cuda" and layer not in WAIT_FOR_THE_HOST:
        modes["captured"] = lambda: capture(stream, compiled)
    compiled().item()
    release_memory()
    pause()
    print("\n".join([measure(mode, prepare) for mode, prepare in modes.items()]), flush=True)
    release_memory()
    pause()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
