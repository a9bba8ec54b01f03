"""Times CPU epochs on an idle machine, and with another process spinning on every core.

Run it on a quiet machine. Several programs, such as two builds, take turns, so that drift affects
them alike. It exits with 1 if busy cores slow the last one more than 4 times, or if that one's
idle epoch is more than a tenth slower than the first one's.
"""

from __future__ import annotations

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

MOST_SLOWDOWN = 4.0
MOST_IDLE_RATIO = 1.1
SPINNER = "print(flush=True)\nwhile True: pass"


@contextmanager
def spinners(cores: set[int]) -> Iterator[None]:
    with ExitStack() as stack:
        for core in cores:
            command = [sys.executable, "-c", SPINNER]
            spinner = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(spinner.kill)
            os.sched_setaffinity(spinner.pid, {core})
            assert spinner.stdout
            spinner.stdout.readline()
        yield


def mean_epoch_ms(program: Path, workload: str, mode: str, seconds: float) -> float:
    """The mean, since the median that `bench` prints hides the epochs that lost their core."""
    with tempfile.NamedTemporaryFile("r", suffix=".csv") as times:
        command = [str(program), "bench", "--device", "cpu", "--only", workload, "--mode", mode]
        command += ["--prune", "on", "--compare", "off", "--seconds", str(seconds)]
        run = subprocess.run([*command, "--step-times", times.name], capture_output=True, text=True)
        if run.returncode != 0:
            sys.exit(f"{program} failed:\n{run.stderr}")
        rows = csv.DictReader(Path(times.name).read_text().splitlines())
        return statistics.mean(float(row["milliseconds"]) for row in rows)


def compare(workload: str, mode: str, options: argparse.Namespace) -> bool:
    """Prints a row for each program, and tells whether the last meets both targets."""
    programs: list[Path] = options.programs
    times: dict[tuple[int, bool], list[float]] = defaultdict(list)
    for _ in range(options.rounds):
        for is_busy in (False, True):
            with spinners(os.sched_getaffinity(0) if is_busy else set()):
                for number, program in enumerate(programs):
                    epoch = mean_epoch_ms(program.resolve(), workload, mode, options.seconds)
                    times[number, is_busy].append(epoch)
    idle = [statistics.median(times[number, False]) for number in range(len(programs))]
    busy = [statistics.median(times[number, True]) for number in range(len(programs))]
    for program, alone, crowded in zip(programs, idle, busy, strict=True):
        figures = f"{alone:.3f} | {crowded:.3f} | {crowded / alone:.1f}"
        print(f"| {workload} | {mode} | {program} | {figures} |", flush=True)
    return busy[-1] <= MOST_SLOWDOWN * idle[-1] and idle[-1] <= MOST_IDLE_RATIO * idle[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, nargs="+", metavar="EDGEFUSE")
    parser.add_argument("--only", nargs="+", default=["cora-gat", "cora-gcn", "pubmed-gat"])
    parser.add_argument("--mode", nargs="+", default=["fused", "eager"])
    parser.add_argument("--rounds", type=int, default=5, help="of which the median counts")
    parser.add_argument("--seconds", type=float, default=1.0, help="of each timing")
    options = parser.parse_args()

    print("| Workload | Mode | Program | Idle, ms | Busy, ms | Slowdown |")
    print("|---|---|---|---:|---:|---:|")
    met = [compare(workload, mode, options) for workload in options.only for mode in options.mode]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
