"""Times one epoch of a workload in PyTorch Geometric; prints a JSON line for each case.

    python pyg_epoch.py cora-gat --modes eager captured --precisions fp32 tf32

An epoch is one training step with Adam, one evaluation pass, and the validation accuracy
read on the host. PyG gets every help that an expert would give it: self loops and GCN
weights prepared once, edges sorted by target, fused Adam.

Modes: eager; sparse (eager on a CSR matrix, GCN only); torch.compile's default,
reduce-overhead and max-autotune; captured (default, with the whole epoch in one CUDA graph).
"""

from __future__ import annotations

import argparse
import gc
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
import torch_geometric
from torch import Tensor
from torch_geometric import nn as gnn
from torch_geometric import utils
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from turns import pause
from workloads import WORKLOADS, Workload, graph_file

COMPILE_MODES = ("default", "reduce-overhead", "max-autotune")
WARM_UP_EPOCHS = 4


def make_conv(
    work: Workload, inputs: int, outputs: int, last: bool, prepared: bool
) -> torch.nn.Module:
    if work.conv == "gcn":
        return gnn.GCNConv(inputs, outputs, normalize=not prepared)
    heads = work.out_heads if last else work.heads
    options = {"heads": heads, "concat": not last, "dropout": work.dropout}
    if work.conv == "transformer":
        return gnn.TransformerConv(inputs, outputs, **options)
    conv = {"gat": gnn.GATConv, "gatv2": gnn.GATv2Conv}[work.conv]
    return conv(inputs, outputs, add_self_loops=not prepared, **options)


class Model(torch.nn.Module):
    """Unless the edges are `prepared`, its layers add self loops and normalise, as by default."""

    def __init__(self, work: Workload, features: int, classes: int, prepared: bool = True) -> None:
        super().__init__()
        self.work = work
        self.activation = F.relu if work.conv == "gcn" else F.elu
        inputs = [features] + [work.hidden * work.heads] * (work.layers - 1)
        self.convs = torch.nn.ModuleList(
            [make_conv(work, size, work.hidden, False, prepared) for size in inputs[:-1]]
            + [make_conv(work, inputs[-1], classes, True, prepared)]
        )

    def forward(self, x: Tensor, *edges: Tensor) -> Tensor:
        for depth, conv in enumerate(self.convs, start=1):
            x = conv(F.dropout(x, self.work.dropout, self.training), *edges)
            if depth < len(self.convs) or self.work.activate_output:
                x = self.activation(x)
        return x


def prepare_edges(work: Workload, data: dict[str, Tensor], mode: str) -> tuple[Tensor, ...]:
    nodes, edge_index = len(data["x"]), data["edge_index"]
    if work.conv != "transformer":
        edge_index, _ = utils.add_self_loops(edge_index, num_nodes=nodes)
    edge_index = utils.sort_edge_index(edge_index, num_nodes=nodes, sort_by_row=False)
    if work.conv != "gcn":
        return (edge_index,)
    edge_index, weight = gcn_norm(edge_index, num_nodes=nodes, add_self_loops=False)
    if mode == "sparse":
        return (utils.to_torch_csr_tensor(edge_index.flip(0), weight, size=nodes),)
    return edge_index, weight


def make_epoch(
    work: Workload, data: dict[str, Tensor], mode: str, precision: str
) -> Callable[[], Tensor]:
    x, y, edges = data["x"], data["y"], prepare_edges(work, data, mode)
    train, val = data["train_mask"].nonzero()[:, 0], data["val_mask"].nonzero()[:, 0]
    model = Model(work, x.size(1), int(y.max()) + 1).to(x.device)
    optimizer = torch.optim.Adam(
        model.parameters(),
        work.lr,
        weight_decay=work.weight_decay,
        fused=True,
        capturable=mode == "captured",
    )

    def autocast() -> torch.autocast:
        return torch.autocast(x.device.type, torch.bfloat16, precision == "bf16", False)

    def loss() -> Tensor:
        return F.cross_entropy(model(x, *edges)[train], y[train])

    def accuracy() -> Tensor:
        return (model(x, *edges)[val].argmax(1) == y[val]).float().mean()

    if mode in (*COMPILE_MODES, "captured"):
        options = {"mode": "default" if mode == "captured" else mode, "dynamic": False}
        loss, accuracy = torch.compile(loss, **options), torch.compile(accuracy, **options)

    def epoch() -> Tensor:
        model.train()
        optimizer.zero_grad()
        with autocast():
            value = loss()
        value.backward()
        optimizer.step()
        model.eval()
        with torch.no_grad(), autocast():
            return accuracy()

    return epoch


def run_on(stream: torch.cuda.Stream, epoch: Callable[[], Tensor], epochs: int) -> None:
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(epochs):
            epoch()
    torch.cuda.synchronize()


def capture(stream: torch.cuda.Stream, epoch: Callable[[], Tensor]) -> Callable[[], Tensor]:
    run_on(stream, epoch, WARM_UP_EPOCHS)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        result = epoch()

    def replay() -> Tensor:
        graph.replay()
        return result

    replay.epoch = epoch  # type: ignore[attr-defined]  # keeps the captured tensors alive
    return replay


def release_memory() -> None:
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()


def measure(
    work: Workload, data: dict[str, Tensor], mode: str, precision: str, args: argparse.Namespace
) -> dict[str, float]:
    on_gpu = data["x"].is_cuda
    torch.compiler.reset()
    release_memory()
    torch.set_float32_matmul_precision("highest" if precision == "fp32" else "high")
    start = time.perf_counter()
    epoch = make_epoch(work, data, mode, precision)
    # The first epoch compiles. A capture keeps to one stream, since each has its own workspace.
    if mode == "captured":
        stream = torch.cuda.Stream()
        run_on(stream, epoch, 1)
    elif mode in COMPILE_MODES:
        epoch().item()
    release_memory()
    compile_seconds = time.perf_counter() - start
    if args.take_turns:
        pause()

    start = time.perf_counter()
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    if mode == "captured":
        epoch = capture(stream, epoch)
    for _ in range(WARM_UP_EPOCHS):
        epoch().item()
    result = {"setup_s": round(compile_seconds + time.perf_counter() - start, 2)}
    times: list[float] = []
    deadline = time.perf_counter() + args.seconds
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        epoch().item()
        times.append(time.perf_counter() - start)
    result["epoch_ms"] = round(statistics.median(times) * 1e3, 4)
    if on_gpu:
        result["peak_mib"] = round(torch.cuda.max_memory_allocated() / 2**20)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    modes = ("eager", "sparse", *COMPILE_MODES, "captured")
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--modes", nargs="+", choices=modes, default=["eager"])
    parser.add_argument(
        "--precisions", nargs="+", choices=("fp32", "tf32", "bf16"), default=["fp32"]
    )
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--graphs", type=Path, default=Path("graphs"), help="folder of .npz files")
    parser.add_argument("--seconds", type=float, default=1.0, help="time spent on each case")
    parser.add_argument("--take-turns", action="store_true", help="see turns.py")
    args = parser.parse_args()
    hardware = torch.cuda.get_device_name() if args.device == "cuda" else "cpu"
    peer = f"PyG {torch_geometric.__version__}, torch {torch.__version__}"

    for name in args.workloads:
        work = WORKLOADS[name]
        with np.load(graph_file(args.graphs, work.graph)) as arrays:
            data = {key: torch.from_numpy(arrays[key]).to(args.device) for key in arrays}
        for precision in args.precisions:
            for mode in args.modes:
                if mode == "sparse" and work.conv != "gcn":
                    continue
                row: dict[str, object] = {"workload": name, "mode": mode, "precision": precision}
                try:
                    row |= measure(work, data, mode, precision, args)
                except torch.OutOfMemoryError:
                    row["error"] = "out of memory"
                print(json.dumps(row | {"hardware": hardware, "peer": peer}), flush=True)
    if args.take_turns:
        torch.compiler.reset()
        release_memory()
        pause()


if __name__ == "__main__":
    main()
