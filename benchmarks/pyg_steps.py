"""Times one job's training step in PyTorch, in turn with other processes; prints a JSON line.

    python pyg_steps.py JOB DIR MODE PRECISION

A step is forward, backward and Adam on one batch. The batches lie on the device beforehand as plain
tensors, with edges in no order: whatever a contender derives from a new edge_index is part of its
step. The mesh has one batch, which never changes.

Modes: eager; captured, which is all the help that an expert would give. There, batches are padded
to one size, forces are traced with make_fx so that torch.compile takes the second derivative, and
the whole step is one CUDA graph. The mesh's edge MLP projects the nodes before it gathers them.
"""

from __future__ import annotations

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from pyg_epoch import capture
from step_jobs import JOBS, Batch, batches_of
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx
from turns import pause

SPARE_NODES = 64


def padded(b: Batch, nodes: int, edges: int) -> Batch:
    """The spare nodes form one more graph, which the loss ignores."""

    def grown(name: str, rows: int, value: int = 0) -> Tensor:
        return torch.cat(
            [b[name], b[name].new_full([rows - len(b[name]), *b[name].shape[1:]], value)]
        )

    ring = torch.arange(edges - b["edge_index"].size(1), device=b["atom"].device)
    spare = nodes - 1 - torch.stack([ring, ring + 1]) % SPARE_NODES
    out: Batch = {name: grown(name, nodes) for name in ("atom", "pos", "force") if name in b}
    if "pos" in b:
        out["pos"][len(b["pos"]) :].normal_()
    if "bond" in b:
        out["bond"] = grown("bond", edges)
    ends = torch.cat([b["edge_index"], spare], 1)
    return out | {"edge_index": ends, "batch": grown("batch", nodes, len(b["y"])), "y": b["y"]}


def make_pass(model: nn.Module, batches: list[Batch], mode: str, bf16: bool) -> Callable[[], None]:
    """One step on each batch."""
    device = batches[0]["edge_index"].device.type
    adam = torch.optim.Adam(model.parameters(), 1e-4, fused=True, capturable=mode == "captured")
    loss: Callable[[Batch], Tensor] = model

    def step(batch: Batch) -> Tensor:
        adam.zero_grad()
        with torch.autocast(device, torch.bfloat16, bf16, False):
            value = loss(batch)
        value.backward()
        adam.step()
        return value.detach()

    def eagerly() -> None:
        [step(batch) for batch in batches][-1].item()

    if mode == "eager":
        return eagerly
    if len(batches) > 1:
        nodes = max(len(b["atom"]) for b in batches) + SPARE_NODES
        edges = max(b["edge_index"].size(1) for b in batches)
        batches = [padded(b, nodes, edges) for b in batches]
    slot = {name: value.clone() for name, value in batches[0].items()}
    if "force" in slot:
        state = dict(model.named_parameters()) | dict(model.named_buffers())
        traced = make_fx(lambda s, b: torch.func.functional_call(model, s, (b,)))(state, slot)
        for node in traced.graph.nodes:  # make_fx detaches what backward saved, which would cut it
            if node.target is torch.ops.aten.detach.default:
                node.replace_all_uses_with(node.args[0])
        traced.graph.eliminate_dead_code()
        traced.recompile()
        compiled = torch.compile(traced, dynamic=False)
        loss = lambda batch: compiled(state, batch)  # noqa: E731
    else:
        loss = torch.compile(model, dynamic=False)
    replay = capture(torch.cuda.Stream(), lambda: step(slot))

    def replayed() -> None:
        for batch in batches:
            if len(batches) > 1:
                torch._foreach_copy_([slot[name] for name in batch], list(batch.values()))
            value = replay()
        value.item()

    return replayed


def main(job: str, folder: str, mode: str, precision: str) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    batches = batches_of(job, Path(folder), device)
    torch.set_float32_matmul_precision("highest" if precision == "fp32" else "high")
    one_pass = make_pass(JOBS[job][2]().to(device), batches, mode, precision == "bf16")
    one_pass()
    pause()
    times = []
    for _ in range(7):
        start = time.perf_counter()
        one_pass()
        times.append((time.perf_counter() - start) / len(batches))
    peak = torch.cuda.max_memory_allocated() >> 20 if device == "cuda" else 0
    print(json.dumps({"step_ms": 1e3 * statistics.median(times), "peak_mib": peak}), flush=True)
    pause()


if __name__ == "__main__":
    main(*sys.argv[1:])
