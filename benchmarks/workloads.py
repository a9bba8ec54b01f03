"""The benchmark workloads, and the .npz files that give every contender the same graph.

    EDGEFUSE_DATA=DATA_DIR python workloads.py OUT_DIR [GRAPH ...]

It prints each graph's sizes as a JSON line.
"""

from __future__ import annotations

import argparse
import fcntl
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Workload:
    graph: str
    conv: str
    hidden: int  # channels per head
    heads: int
    out_heads: int  # averaged in the last layer
    layers: int
    dropout: float  # on each layer's input, and on attention coefficients
    lr: float
    weight_decay: float
    activate_output: bool


# A test holds edgefuse's own workloads to this file.
WORKLOADS = {
    name: Workload(**fields)
    for name, fields in json.loads(Path(__file__).with_suffix(".json").read_text()).items()
}


@dataclass(frozen=True)
class PowerLaw:
    nodes: int
    pairs: int  # each becomes an edge in both directions
    features: int
    classes: int
    skew: float
    train_share: float
    val_share: float


# Sizes, largest degrees and split shares follow ogbn-arxiv and Reddit.
POWER_LAW = {
    "mid": PowerLaw(169_343, 1_166_243, 128, 40, 2.32, 0.54, 0.18),
    "big": PowerLaw(232_965, 57_307_946, 602, 41, 1.44, 0.66, 0.10),
}


def power_law_graph(spec: PowerLaw) -> Arrays:
    """Random features and labels on a heavy-tailed graph: for timing, not accuracy."""
    rng = np.random.default_rng(0)
    ranks = (spec.nodes * rng.random((2, spec.pairs)) ** spec.skew).astype(np.int64)
    pairs = rng.permutation(spec.nodes)[ranks]
    pairs = pairs[:, pairs[0] != pairs[1]]
    draw = rng.random(spec.nodes)
    val_end = spec.train_share + spec.val_share
    return {
        "x": rng.standard_normal((spec.nodes, spec.features), dtype=np.float32),
        "edge_index": np.concatenate([pairs, pairs[::-1]], axis=1),
        "y": rng.integers(spec.classes, size=spec.nodes),
        "train_mask": draw < spec.train_share,
        "val_mask": (draw >= spec.train_share) & (draw < val_end),
        "test_mask": draw >= val_end,
    }


def planetoid_graph(name: str) -> Arrays:
    """PyG's reading of the Planetoid files, with each feature row scaled to sum to 1."""
    from torch_geometric.io import read_planetoid_data

    data = read_planetoid_data(str(Path(os.environ["EDGEFUSE_DATA"]) / "planetoid"), name)
    totals = data.x.sum(1, keepdim=True)
    data.x = data.x / totals.masked_fill(totals == 0, 1)
    return {key: value.numpy() for key, value in data.items()}


def graph_file(directory: Path, graph: str) -> Path:
    """The graph's .npz in `directory`, written on first use. It holds no self loops."""
    path = directory / f"{graph}.npz"
    if path.exists():
        return path
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / f"{graph}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Processes that start together write it once.
        if path.exists():
            return path
        arrays = power_law_graph(POWER_LAW[graph]) if graph in POWER_LAW else planetoid_graph(graph)
        partial = directory / f"{graph}.partial.npz"
        np.savez(partial, **arrays)  # type: ignore[arg-type]  # no key is "allow_pickle"
        partial.rename(path)
    return path


def graph_sizes(path: Path) -> dict[str, int]:
    with np.load(path) as arrays:
        x = arrays["x"]
        return {
            "nodes": x.shape[0],
            "edges": arrays["edge_index"].shape[1],
            "features": x.shape[1],
            "nonzeros": int(np.count_nonzero(x)),
            "classes": int(arrays["y"].max()) + 1,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("graphs", nargs="*", default=["cora", "pubmed_standin", "mid"])
    args = parser.parse_args()
    for name in args.graphs:
        print(json.dumps({"graph": name} | graph_sizes(graph_file(args.directory, name))))
