"""The layers and models of census.py, each with its inputs."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch_geometric.nn as gnn
from torch import Tensor, nn

# Sizes all differ, so that none can stand in for another unnoticed.
MORE = int(os.environ.get("CENSUS_MORE_ROWS", "0"))
NODES, EDGES, GRAPHS, TYPES = 37 + MORE, 151 + 3 * MORE, 5, 3
IN, OUT, EDGE_WIDTH, HEADS = 12, 8, 6, 2
AUTHORS, WRITES = 23 + MORE, 61 + 2 * MORE
METADATA = (
    ["paper", "author"],
    [("paper", "cites", "paper"), ("author", "writes", "paper"), ("paper", "by", "author")],
)

Inputs = tuple[Any, ...]


class Case(NamedTuple):
    constructor: Callable[[], nn.Module]
    inputs: Callable[[], Inputs]
    needs_default_device: bool = False  # The layer makes a tensor and names no device for it.


# Inputs


def features(width: int = IN, rows: int = NODES) -> Tensor:
    return torch.randn(rows, width)


def positions() -> Tensor:
    return features(3)


def edges() -> Tensor:
    """Unsorted, with a duplicate, a last node that nothing reaches, and a few self loops.

    No node has two loops: with those, PyTorch's own gradient by GCN's edge weights is wrong.
    """
    reached = NODES - 1
    source = torch.randint(reached, (EDGES,))
    index = torch.stack([source, (source + torch.randint(1, reached, (EDGES,))) % reached])
    loops = int(torch.randint(1, 9, ()))
    index[:, :loops] = torch.arange(loops)
    index[:, -1] = index[:, -2]
    return index


def edge_features(width: int = EDGE_WIDTH) -> Tensor:
    return torch.rand(EDGES, width)


def types(count: int) -> Tensor:
    return torch.randint(TYPES, (count,))


def batch() -> Tensor:
    return torch.arange(NODES) * GRAPHS // NODES


def plain() -> Inputs:
    return features(), edges()


def weighted() -> Inputs:
    return *plain(), torch.rand(EDGES) + 0.1


def attributed() -> Inputs:
    return *plain(), edge_features()


def typed() -> Inputs:
    return *plain(), types(EDGES)


def with_initial() -> Inputs:
    return features(), *plain()


def geometric() -> Inputs:
    return features(), positions(), edges()


def batched() -> Inputs:
    return features(), batch()


def batched_graph() -> Inputs:
    return *plain(), batch()


def pooling() -> Inputs:
    return *plain(), None, batch()


def writes() -> Tensor:
    return torch.stack([torch.randint(AUTHORS, (WRITES,)), torch.randint(NODES, (WRITES,))])


def bipartite() -> Inputs:
    return (features(rows=AUTHORS), features()), writes()


def heterogeneous() -> Inputs:
    written = writes()
    x = {"paper": features(), "author": features(rows=AUTHORS)}
    return x, dict(zip(METADATA[1], [edges(), written, written.flip(0)], strict=True))


def molecules() -> Inputs:
    return torch.randint(1, 9, (NODES,)), positions(), batch()


# Models that PyG does not hold


class Lifted(nn.Module):
    """A function as a module, after a linear map of its first argument."""

    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.linear = nn.Linear(IN, OUT)
        self.function = function

    def forward(self, x: Tensor, *rest: Tensor | int) -> Tensor:
        return self.function(self.linear(x), *rest)


def by_index_add(x: Tensor, index: Tensor) -> Tensor:
    return torch.zeros_like(x).index_add_(0, index[1], x.index_select(0, index[0]))


def by_index_put(x: Tensor, index: Tensor) -> Tensor:
    source, target = index
    return torch.zeros_like(x).index_put_((target,), x[source] - x[target], accumulate=True)


def by_scatter_reduce(x: Tensor, index: Tensor) -> Tensor:
    target = index[1, :, None].expand(-1, x.size(1))
    return torch.zeros_like(x).scatter_reduce(0, target, x[index[0]], "mean", include_self=False)


def by_gather(x: Tensor, index: Tensor) -> Tensor:
    source, target = index[:, :, None].expand(-1, -1, x.size(1))
    return x.scatter_add(0, target, x.gather(0, source).tanh())


def complete_graphs(pos: Tensor, graph_of: Tensor) -> tuple[Tensor, Tensor]:
    """Stands in for SchNet's radius graph, which needs torch-cluster."""
    joined = (graph_of[:, None] == graph_of[None, :]) & ~torch.eye(
        len(graph_of), dtype=torch.bool, device=pos.device
    )
    index = joined.nonzero().t()
    return index, (pos[index[0]] - pos[index[1]]).norm(dim=-1)


def mlp(first: int = IN, last: int = OUT) -> nn.Module:
    return nn.Sequential(nn.Linear(first, 16), nn.ReLU(), nn.Linear(16, last))


def pna_options() -> dict[str, Any]:
    return {
        "aggregators": ["mean", "min", "max", "std"],
        "scalers": ["identity", "amplification", "attenuation"],
        "deg": torch.tensor([1, 3, 6, 9, 7, 5, 4, 2]),
    }


def hetero_conv() -> nn.Module:
    return gnn.HeteroConv({kind: gnn.SAGEConv(IN, OUT) for kind in METADATA[1]})


def hetero_gat() -> nn.Module:
    return gnn.to_hetero(gnn.GAT(IN, OUT, 2, add_self_loops=False), METADATA)


CASES: dict[str, Case] = {
    # Layers of torch_geometric.nn.conv that need no compiled extension
    "conv.AGNNConv": Case(gnn.AGNNConv, plain),
    "conv.AntiSymmetricConv": Case(lambda: gnn.AntiSymmetricConv(IN), plain),
    "conv.APPNP": Case(lambda: gnn.APPNP(2, 0.1), plain),
    "conv.CGConv": Case(lambda: gnn.CGConv(IN, EDGE_WIDTH), attributed),
    "conv.ChebConv": Case(lambda: gnn.ChebConv(IN, OUT, 3), plain),
    "conv.ClusterGCNConv": Case(lambda: gnn.ClusterGCNConv(IN, OUT), plain),
    "conv.DirGNNConv": Case(lambda: gnn.DirGNNConv(gnn.SAGEConv(IN, OUT)), plain),
    "conv.EdgeConv": Case(lambda: gnn.EdgeConv(mlp(2 * IN)), plain),
    "conv.FastRGCNConv": Case(lambda: gnn.FastRGCNConv(IN, OUT, TYPES), typed),
    "conv.FiLMConv": Case(lambda: gnn.FiLMConv(IN, OUT), plain),
    "conv.GATConv": Case(lambda: gnn.GATConv(IN, OUT, HEADS), plain),
    "conv.GatedGraphConv": Case(lambda: gnn.GatedGraphConv(16, 2), plain),
    "conv.GATv2Conv": Case(lambda: gnn.GATv2Conv(IN, OUT, HEADS), plain),
    "conv.GCN2Conv": Case(lambda: gnn.GCN2Conv(IN, 0.1), with_initial),
    "conv.GCNConv": Case(lambda: gnn.GCNConv(IN, OUT), plain),
    "conv.GENConv": Case(lambda: gnn.GENConv(IN, OUT), plain),
    "conv.GeneralConv": Case(lambda: gnn.GeneralConv(IN, OUT), plain),
    "conv.GINConv": Case(lambda: gnn.GINConv(mlp()), plain),
    "conv.GINEConv": Case(lambda: gnn.GINEConv(mlp(), edge_dim=EDGE_WIDTH), attributed),
    "conv.GPSConv": Case(lambda: gnn.GPSConv(IN, gnn.SAGEConv(IN, IN)), batched_graph),
    "conv.GraphConv": Case(lambda: gnn.GraphConv(IN, OUT), plain),
    "conv.HANConv": Case(lambda: gnn.HANConv(IN, OUT, METADATA, HEADS), heterogeneous),
    "conv.HEATConv": Case(
        lambda: gnn.HEATConv(IN, OUT, TYPES, TYPES, 4, EDGE_WIDTH, 4),
        lambda: (*plain(), types(NODES), types(EDGES), edge_features()),
    ),
    "conv.HeteroConv": Case(hetero_conv, heterogeneous),
    "conv.HGTConv": Case(lambda: gnn.HGTConv(IN, OUT, METADATA, HEADS), heterogeneous),
    "conv.LEConv": Case(lambda: gnn.LEConv(IN, OUT), plain),
    "conv.LGConv": Case(gnn.LGConv, plain),
    "conv.MeshCNNConv": Case(
        lambda: gnn.MeshCNNConv(IN, OUT),
        lambda: (
            features(),
            torch.stack([torch.randint(NODES, (4 * NODES,)), torch.arange(4 * NODES) // 4]),
        ),
        needs_default_device=True,
    ),
    "conv.MFConv": Case(lambda: gnn.MFConv(IN, OUT, max_degree=3), plain),
    "conv.NNConv": Case(lambda: gnn.NNConv(IN, OUT, mlp(EDGE_WIDTH, IN * OUT)), attributed),
    "conv.PNAConv": Case(lambda: gnn.PNAConv(IN, OUT, **pna_options()), plain),
    "conv.PointGNNConv": Case(
        lambda: gnn.PointGNNConv(mlp(IN, 3), mlp(IN + 3), mlp(OUT, IN)), geometric
    ),
    "conv.PointNetConv": Case(lambda: gnn.PointNetConv(mlp(IN + 3)), geometric),
    "conv.PPFConv": Case(
        lambda: gnn.PPFConv(mlp(IN + 4)), lambda: (features(), positions(), positions(), edges())
    ),
    "conv.ResGatedGraphConv": Case(lambda: gnn.ResGatedGraphConv(IN, OUT), plain),
    "conv.RGATConv": Case(lambda: gnn.RGATConv(IN, OUT, TYPES), typed),
    "conv.RGCNConv": Case(lambda: gnn.RGCNConv(IN, OUT, TYPES), typed),
    "conv.SAGEConv": Case(lambda: gnn.SAGEConv(IN, OUT), plain),
    "conv.SGConv": Case(lambda: gnn.SGConv(IN, OUT, 2), plain),
    "conv.SignedConv": Case(lambda: gnn.SignedConv(IN, OUT, True), lambda: (*plain(), edges())),
    "conv.SimpleConv": Case(gnn.SimpleConv, plain),
    "conv.SSGConv": Case(lambda: gnn.SSGConv(IN, OUT, 0.1, 2), plain),
    "conv.SuperGATConv": Case(lambda: gnn.SuperGATConv(IN, OUT, HEADS).eval(), plain),
    "conv.TAGConv": Case(lambda: gnn.TAGConv(IN, OUT), plain),
    "conv.TransformerConv": Case(lambda: gnn.TransformerConv(IN, OUT, HEADS), plain),
    "conv.WLConvContinuous": Case(gnn.WLConvContinuous, plain),
    # Common options
    "option.GAT_edge_dim": Case(lambda: gnn.GATConv(IN, OUT, edge_dim=EDGE_WIDTH), attributed),
    "option.GAT_no_loops": Case(lambda: gnn.GATConv(IN, OUT, HEADS, add_self_loops=False), plain),
    "option.GCN_cached": Case(lambda: gnn.GCNConv(IN, OUT, cached=True), plain),
    "option.GCN_weighted": Case(lambda: gnn.GCNConv(IN, OUT), weighted),
    "option.SAGE_bipartite": Case(lambda: gnn.SAGEConv((IN, IN), OUT), bipartite),
    "option.SAGE_max": Case(lambda: gnn.SAGEConv(IN, OUT, "max"), plain),
    # Whole models
    "model.AttentiveFP": Case(
        lambda: gnn.AttentiveFP(IN, 16, OUT, EDGE_WIDTH, 2, 1), lambda: (*attributed(), batch())
    ),
    "model.EdgeCNN": Case(lambda: gnn.EdgeCNN(IN, OUT, 2), plain),
    "model.GAT": Case(lambda: gnn.GAT(IN, OUT, 2, heads=HEADS), plain),
    "model.GCN": Case(lambda: gnn.GCN(IN, OUT, 2), plain),
    "model.GIN": Case(lambda: gnn.GIN(IN, OUT, 2, norm="batch_norm", jk="cat"), plain),
    "model.GraphSAGE": Case(lambda: gnn.GraphSAGE(IN, OUT, 2), plain),
    "model.PNA": Case(lambda: gnn.PNA(IN, OUT, 2, **pna_options()), plain),
    "model.SchNet": Case(
        lambda: gnn.SchNet(16, 16, 2, 10, interaction_graph=complete_graphs), molecules
    ),
    "model.to_hetero_GAT": Case(hetero_gat, heterogeneous),
    "model.to_hetero_SAGE": Case(
        lambda: gnn.to_hetero(gnn.GraphSAGE(IN, OUT, 2), METADATA), heterogeneous
    ),
    # Pooling and normalisation
    "pool.add": Case(lambda: Lifted(gnn.global_add_pool), batched),
    "pool.attention": Case(lambda: gnn.AttentionalAggregation(mlp(IN, 1)), batched),
    "pool.max": Case(lambda: Lifted(gnn.global_max_pool), batched),
    "pool.mean": Case(lambda: Lifted(gnn.global_mean_pool), batched),
    "pool.mean_sized": Case(lambda: Lifted(gnn.global_mean_pool), lambda: (*batched(), GRAPHS)),
    "pool.SAGPooling": Case(lambda: gnn.SAGPooling(IN), pooling),
    "pool.Set2Set": Case(lambda: gnn.Set2Set(IN, 2), batched),
    "pool.TopKPooling": Case(lambda: gnn.TopKPooling(IN), pooling),
    "norm.GraphNorm": Case(lambda: gnn.GraphNorm(IN), batched),
    "norm.LayerNorm": Case(lambda: gnn.LayerNorm(IN), batched),
    # Message passing written by hand
    "torch.gather": Case(lambda: Lifted(by_gather), plain),
    "torch.index_add": Case(lambda: Lifted(by_index_add), plain),
    "torch.index_put": Case(lambda: Lifted(by_index_put), plain),
    "torch.scatter_reduce": Case(lambda: Lifted(by_scatter_reduce), plain),
}
