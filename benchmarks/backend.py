"""Times unmodified PyG models in eager mode, under Inductor and under our back end.

    python backend.py [WORKLOAD or JOB...]

A workload's figure is an epoch, and a job's a step. The layers add their own self loops.
"""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import edgefuse
import numpy as np
import torch
import torch.nn.functional as F
from contenders import script
from pyg_epoch import Model
from step_jobs import JOBS, batches_of
from torch import Tensor
from turns import Worker, pause
from workloads import WORKLOADS, graph_file

FORMS = "Eager", "Inductor", "Model only", "Whole step"
COMPILERS: dict[str, Callable[[Any], Any]] = {
    "Inductor": torch.compile,
    "Model only": edgefuse.compile,
}


def make_step(
    form: str, loss_fn: Callable[..., Tensor], optimizer: torch.optim.Adam
) -> Callable[..., Tensor]:
    def step(*args: object) -> Tensor:
        optimizer.zero_grad()
        loss = loss_fn(*args)
        loss.backward()
        optimizer.step()
        return loss

    made: Callable[..., Tensor] = (
        edgefuse.compile(loss_fn, optimizer) if form == "Whole step" else step
    )
    return made


def epochs(name: str, form: str, folder: Path, device: str) -> tuple[Callable[[], Tensor], int]:
    work = WORKLOADS[name]
    data = {
        k: torch.from_numpy(v).to(device)
        for k, v in np.load(graph_file(folder, work.graph)).items()
    }
    x, edge_index, y = data["x"], data["edge_index"], data["y"]
    train, val = (data[f"{part}_mask"].nonzero()[:, 0] for part in ("train", "val"))
    model = Model(work, x.size(1), int(y.max()) + 1, prepared=False).to(device)
    adam = torch.optim.Adam(model.parameters(), work.lr, weight_decay=work.weight_decay, fused=True)
    forward = COMPILERS[form](model) if form in COMPILERS else model
    step = make_step(form, lambda: F.cross_entropy(forward(x, edge_index)[train], y[train]), adam)

    def accuracy() -> Tensor:
        return (forward(x, edge_index)[val].argmax(1) == y[val]).float().mean()

    evaluate: Callable[[], Tensor] = (
        edgefuse.compile(accuracy) if form == "Whole step" else accuracy
    )

    def epoch() -> Tensor:
        model.train()
        step()
        model.eval()
        with torch.no_grad():
            return evaluate()

    return epoch, 1


def steps(name: str, form: str, folder: Path, device: str) -> tuple[Callable[[], Tensor], int]:
    batches, model = batches_of(name, folder, device), JOBS[name][2]().to(device)
    for batch in batches:
        if "pos" in batch:  # In torch 2.11, requires_grad_() inside the model breaks the graph.
            batch["pos"].requires_grad_()
    adam = torch.optim.Adam(model.parameters(), 1e-4, fused=True)
    step = make_step(form, COMPILERS[form](model) if form in COMPILERS else model, adam)
    return lambda: [step(batch) for batch in batches][-1], len(batches)


def measure(name: str, form: str, args: argparse.Namespace) -> None:
    """Prints the milliseconds on its turn, with the seconds that the first pass took."""
    torch.manual_seed(0)
    torch.set_float32_matmul_precision(args.matmul)
    one_pass, count = (steps if name in JOBS else epochs)(name, form, args.graphs, args.device)

    def timed() -> float:
        start = time.perf_counter()
        one_pass().item()
        return time.perf_counter() - start

    first, _, _ = timed(), timed(), timed()
    pause()
    times: list[float] = []
    while len(times) < 3 or sum(times) < args.seconds:
        times.append(timed())
    print(json.dumps({"ms": 1e3 * statistics.median(times) / count, "first_s": first}), flush=True)
    pause()


def compare(args: argparse.Namespace) -> None:
    """Each case has a process. All compile together, and are then timed one at a time."""
    for name in args.names:
        if name in JOBS:
            batches_of(name, args.graphs, "cpu")
    settings = [f"--{key}={vars(args)[key]}" for key in ("graphs", "device", "matmul", "seconds")]
    env = {"TORCHINDUCTOR_COMPILE_THREADS": "2", **os.environ}
    with ExitStack() as stack:
        workers = {
            (name, form): Worker(script("backend.py", name, "--worker", form, *settings), env)
            for name in args.names
            for form in args.forms
        }
        for worker in workers.values():
            stack.callback(worker.stop)
        for worker in workers.values():
            worker.wait()
        print(f"| | {' | '.join(args.forms)} |\n|---|{'---:|' * len(args.forms)}")
        for name in args.names:
            cells = []
            for form in args.forms:
                workers[name, form].take_turn()
                lines = workers[name, form].lines
                cells.append("{ms:.3g} ({first_s:.1f} s)".format(**lines[0]) if lines else "failed")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=["cora-gcn", "cora-gat", "pubmed-gat"])
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--graphs", type=Path, default=Path("graphs"))
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--matmul", choices=("highest", "high"), default="highest")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--worker", choices=FORMS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        measure(args.names[0], args.worker, args)
    else:
        compare(args)


if __name__ == "__main__":
    main()
