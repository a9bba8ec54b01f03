"""Checks and times three training jobs beside PyTorch's best mode, and prints a Markdown table.

    python benchmarks/steps.py [JOB[:PRECISION] ...]

It exits with 1 if a loss or a gradient differs from PyTorch's, or if a case could not run.
"""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import torch
from contenders import HERE, say, script
from step_jobs import save_reference
from turns import Line, Worker

GPU_ROWS = ["molecules", "forces", "mesh", "mesh:bf16"]
CPU_ROWS = ["molecules:fp32", "forces:fp32", "small_mesh:fp32"]
HEADER = """\
| Job | Precision | Step, ms | Constant batch | PyTorch's best | Speed-up | MiB | PyTorch, MiB |
|---|---|---:|---:|---:|---:|---:|---:|"""


def line_of(worker: Worker, case: object) -> Line:
    if worker.exit_status() != 0 or not worker.lines:
        sys.exit(f"{case} failed: {worker.lines}")
    return worker.lines[0]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    on_gpu = torch.cuda.is_available()
    parser.add_argument("rows", nargs="*", default=GPU_ROWS if on_gpu else CPU_ROWS)
    parser.add_argument("--batches", type=Path, default=Path("graphs"))
    parser.add_argument("--program", default=str(HERE.parent / "build/bin/steps"))
    args = parser.parse_args()
    rows = [(row.partition(":")[0], row.partition(":")[2] or "tf32") for row in args.rows]
    jobs = list(dict.fromkeys(job for job, _ in rows))
    for job in jobs:
        save_reference(job, args.batches, "cuda" if on_gpu else "cpu")
    torch.cuda.empty_cache()

    def ours(job: str, *words: str) -> Line:
        command = [args.program, job, str(args.batches), *words]
        return line_of(Worker(command), command)

    env = {"TORCHINDUCTOR_COMPILE_THREADS": "3", **os.environ}
    best = "captured" if on_gpu else "eager"
    with ExitStack() as stack:
        peers = [Worker(script("pyg_steps.py", j, args.batches, best, p), env) for j, p in rows]
        for peer in peers:
            stack.callback(peer.stop)
        for job in jobs:
            say(f"{job} agrees with PyTorch: {ours(job, 'check')}")
        for peer in peers:
            peer.wait()
        print(HEADER)
        for (job, precision), peer in zip(rows, peers, strict=True):
            step, constant = (ours(job, mode, precision) for mode in ("captured", "constant"))
            peer.take_turn()
            theirs = line_of(peer, f"{job} in PyTorch")
            figures = [line["step_ms"] for line in (step, constant, theirs)]
            cells = [job, precision, *(f"{x:.3g}" for x in [*figures, figures[2] / figures[0]])]
            cells += [str(step["peak_mib"]), str(theirs["peak_mib"])]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
