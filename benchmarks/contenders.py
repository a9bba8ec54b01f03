"""Runs PyG, the ceilings and edgefuse, with set-up in parallel and timing strictly in turn."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from rows import Row, best_pyg_modes
from turns import Line, Worker
from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
CORES = len(os.sched_getaffinity(0))
START = time.monotonic()


@dataclass(frozen=True)
class Settings:
    device: str
    graphs: Path
    edgefuse: Path
    seconds: float
    modes: tuple[str, ...]  # of edgefuse
    pyg: bool
    pyg_eager: bool
    pyg_big: bool
    jobs: int


@dataclass(frozen=True)
class Job:
    """A process that takes a turn, and the fields that its line gets even if it fails."""

    fields: Line
    command: list[str]

    def __str__(self) -> str:
        return " ".join(self.fields.values())


def say(message: str) -> None:
    print(f"[{time.monotonic() - START:4.0f} s] {message}", file=sys.stderr, flush=True)


def script(name: str, *arguments: object) -> list[str]:
    return [sys.executable, str(HERE / name), *map(str, arguments)]


def case_flags(settings: Settings) -> list[str]:
    flags = {"device": settings.device, "graphs": settings.graphs, "seconds": settings.seconds}
    return [word for name, value in flags.items() for word in (f"--{name}", str(value))]


def pyg_jobs(rows: list[Row], settings: Settings) -> list[Job]:
    rows = [row for row in rows if settings.pyg and (row.limit_ms is None or settings.pyg_big)]
    cases = [(row, mode) for row in rows for mode in best_pyg_modes(settings.device, row.workload)]
    cases += [(row, "eager") for row in rows if settings.pyg_eager]
    jobs = []
    for row, mode in cases:
        fields = {"kind": "pyg", "workload": row.workload, "precision": row.precision, "mode": mode}
        flags = ["--precisions", row.precision, "--modes", mode, *case_flags(settings)]
        jobs.append(Job(fields, script("pyg_epoch.py", row.workload, *flags)))
    return jobs


def start(jobs: list[Job], stack: ExitStack) -> list[Worker]:
    # By default each torch.compile would start a helper for every core.
    threads = max(1, min(CORES, 3 * CORES // len(jobs)))
    env = {"TORCHINDUCTOR_COMPILE_THREADS": str(threads), **os.environ}
    workers = [Worker([*job.command, "--take-turns"], env) for job in jobs]
    for worker in workers:
        stack.callback(worker.stop)
    return workers


def take_turns(jobs: list[Job], workers: list[Worker]) -> Iterator[Line]:
    """A line for each job. One that fails among others gets a second try, alone."""
    for worker in workers:
        worker.wait()
    failed = []
    for job, worker in zip(jobs, workers, strict=True):
        say(f"timing {job}")
        worker.take_turn()
        line = job.fields | (worker.lines[0] if worker.lines else {"error": "it failed"})
        if "error" in line and len(jobs) > 1:
            failed.append(job)
        else:
            yield line
    for worker in workers:
        worker.dismiss()
    for worker in workers:
        worker.exit_status()
    for job in failed:
        say(f"trying {job} again, alone")
        with ExitStack() as stack:
            yield from take_turns([job], start([job], stack))


def run_peer(rows: list[Row], settings: Settings) -> Iterator[Line]:
    """Writes the graphs while PyG compiles, then times the ceilings and PyG."""
    jobs = [Job({"kind": "ceilings"}, script("ceilings.py", "--device", settings.device))]
    jobs += pyg_jobs(rows, settings)
    graphs = dict.fromkeys(WORKLOADS[row.workload].graph for row in rows)
    with ExitStack() as stack:
        writers = {name: Worker(script("workloads.py", settings.graphs, name)) for name in graphs}
        for writer in writers.values():
            stack.callback(writer.stop)
        for first in range(0, len(jobs), settings.jobs):
            batch = jobs[first : first + settings.jobs]
            say(f"preparing {', '.join(map(str, batch))}")
            workers = start(batch, stack)
            for name, writer in writers.items() if first == 0 else ():
                if writer.exit_status() != 0:
                    sys.exit(f"could not write the graph {name} in {settings.graphs}")
                yield {"kind": "graph"} | writer.lines[0]
            yield from take_turns(batch, workers)


def run_edgefuse(rows: list[Row], settings: Settings) -> Iterator[Line]:
    """One process for each precision. If it dies, another takes the workloads that are left."""
    cases = [(mode, prune) for mode in settings.modes for prune in (False, True)]
    for precision in dict.fromkeys(row.precision for row in rows):
        pending = [row.workload for row in rows if row.precision == precision]
        while pending:
            say(f"timing edgefuse {precision}: {', '.join(pending)}")
            flags = ["--only", *pending, "--precision", precision, "--mode", *settings.modes]
            flags += ["--prune", "off", "on", *case_flags(settings), "--json"]
            worker = Worker([str(settings.edgefuse), "bench", *flags])
            status = worker.exit_status()
            yield from ({"kind": "edgefuse"} | line for line in worker.lines)
            whole, partial = divmod(len(worker.lines), len(cases))
            for workload in pending[whole : whole + 1]:
                fields = {"kind": "edgefuse", "workload": workload, "precision": precision}
                for mode, prune in cases[partial:]:
                    yield fields | {"mode": mode, "prune": prune, "error": f"exit status {status}"}
            pending = pending[whole + 1 :]
