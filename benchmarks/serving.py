"""Times examples/serve_model.cpp beside PyG on the same weights and the same kind of requests.

    python benchmarks/serving.py build/bin/serve_model --device cuda

A request goes from NumPy arrays on the host to logits on the host. Each is a new graph, with 8
random edges a node. The sizes from 20 to 2,000 nodes are spread evenly on a log scale.
"""

from __future__ import annotations

import argparse
import copy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import edgefuse
import numpy as np
import torch
from torch import Tensor

sys.path.append(str(Path(__file__).parent.parent / "examples"))
from export_pyg_model import Model, metadata_of, save

FEATURES, CLASSES, EDGES_A_NODE = 32, 7, 8
SIZES = {"20-2000": (20, 2000), "20": (20, 20), "200": (200, 200), "2000": (2000, 2000)}

Forward = Callable[[Tensor, Tensor], Tensor]
Latencies = dict[str, tuple[float, float]]


def send(forward: Forward, device: str, x: Tensor, edge_index: Tensor) -> Tensor:
    return forward(x.to(device, non_blocking=True), edge_index.to(device, non_blocking=True)).cpu()


def with_loops(x: Tensor, edge_index: Tensor, pad: bool) -> tuple[Tensor, Tensor]:
    """What GATConv would do to the edges. Padding is loops on spare nodes, up to a few sizes."""
    edges, nodes = edge_index.numpy(), len(x)
    edges = edges.compress(edges[0] != edges[1], axis=1)
    loops = np.arange(nodes)
    if pad:
        room = 1 << nodes.bit_length()
        spare = np.arange((EDGES_A_NODE + 1) * room - edges.shape[1] - nodes)
        loops = np.concatenate([loops, nodes + spare % (room - nodes)])
        x = torch.nn.functional.pad(x, (0, 0, 0, room - nodes))
    return x, torch.from_numpy(np.concatenate([edges, [loops, loops]], axis=1))


def as_it_is(model: Model, device: str, mode: str) -> Forward:
    forward = model if mode == "eager" else torch.compile(model, dynamic=True, mode=mode)
    return partial(send, forward, device)


def rewritten(model: Model, device: str, pad: bool) -> Forward:
    """Self loops break the compiler's graph, and sizes that vary defeat CUDA graphs."""
    model = copy.deepcopy(model)
    model.conv1.add_self_loops = model.conv2.add_self_loops = False
    forward = torch.compile(model, dynamic=True, mode="reduce-overhead" if pad else "default")
    return lambda x, edges: send(forward, device, *with_loops(x, edges, pad))[: len(x)]


def time_pyg(forward: Forward, requests: int) -> Latencies:
    random = np.random.default_rng(0)
    latencies = {}
    for name, (least, most) in SIZES.items():
        times = []
        for _ in range(requests + requests // 10):
            nodes = round(least * (most / least) ** random.random())
            x = random.uniform(-1, 1, (nodes, FEATURES)).astype(np.float32)
            edge_index = random.integers(0, nodes, (2, EDGES_A_NODE * nodes))
            start = time.perf_counter()
            forward(torch.from_numpy(x), torch.from_numpy(edge_index))
            times.append(1e6 * (time.perf_counter() - start))
        p50, p99 = np.percentile(times[requests // 10 :], [50, 99])
        latencies[name] = (float(p50), float(p99))
    return latencies


def time_ours(options: argparse.Namespace, write: Callable[[str], None]) -> tuple[str, Latencies]:
    """Also gives the device's name."""
    with tempfile.TemporaryDirectory() as folder:
        write(f"{folder}/model.safetensors")
        words = f"{folder}/model.safetensors", options.device, options.threads, options.requests
        lines = subprocess.check_output([options.program, *map(str, words)], text=True).splitlines()
    return lines[0], {
        name: (float(p50), float(p99)) for name, p50, p99 in map(str.split, lines[2:])
    }


def print_row(name: str, cells: list[str]) -> None:
    print("| " + " | ".join([name, *cells]) + " |", flush=True)


def print_latencies(name: str, latencies: Latencies) -> None:
    print_row(name, [f"{p50:.1f} / {p99:.1f}" for p50, p99 in latencies.values()])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--requests", type=int, default=1000)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    model = Model(FEATURES, CLASSES).to(options.device).eval()

    example = torch.randn(9, FEATURES), torch.randint(9, (2, 20))
    device, ours = time_ours(
        options, partial(save, model.state_dict(), metadata=metadata_of(model, "elu"))
    )
    exported = time_ours(options, partial(edgefuse.export, model, example))[1]
    print(f"{device}, {options.threads} threads; p50 / p99 in microseconds\n")
    print_row("Nodes", list(SIZES))
    print_row("---", ["---:"] * len(SIZES))
    print_latencies("edgefuse", ours)
    print_latencies("edgefuse, the model exported", exported)
    modes = ["eager", "default"] + ["reduce-overhead"] * (options.device == "cuda")
    peers = {f"PyG {mode}": partial(as_it_is, mode=mode) for mode in modes}
    tuned = {"PyG rewritten: loops added on the host": partial(rewritten, pad=False)}
    if options.device == "cuda":
        tuned["PyG rewritten: also padded for CUDA graphs"] = partial(rewritten, pad=True)
    timed = []
    for title, group in (("PyG's best mode", peers), ("the best of all", tuned)):
        for name, build in group.items():
            torch.compiler.reset()
            with torch.no_grad():
                timed.append(time_pyg(build(model, options.device), options.requests))
            print_latencies(name, timed[-1])
        best = {size: np.min([peer[size] for peer in timed], axis=0) for size in SIZES}
        print_latencies(
            f"Speed-up over {title}", {size: tuple(best[size] / ours[size]) for size in SIZES}
        )


if __name__ == "__main__":
    main()
