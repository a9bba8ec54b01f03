"""Times workloads in edgefuse and in PyTorch Geometric, in turn, and prints a Markdown table.

    EDGEFUSE_DATA=DATA_DIR python side_by_side.py cora-gat pubmed-gat --device cuda

Run it with a Python that has PyG. It exits with 1 if any case failed.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from workloads import WORKLOADS

Row = dict[str, Any]

HERE = Path(__file__).resolve().parent
BEST_PYG_MODE = {"cuda": "captured", "cpu": "default"}
CORES = len(os.sched_getaffinity(0))


def case_flags(args: argparse.Namespace) -> list[str]:
    return ["--graphs", str(args.graphs), "--device", args.device]


def edgefuse_command(args: argparse.Namespace, workload: str) -> list[str]:
    flags = ["--only", workload, *case_flags(args), "--precision", args.precision, "--json"]
    return [str(args.edgefuse), "bench", *flags]


def pyg_command(args: argparse.Namespace, workload: str, *modes: str) -> list[str]:
    flags = [*case_flags(args), "--precisions", args.precision, "--modes", *modes]
    return [sys.executable, str(HERE / "pyg_epoch.py"), workload, *flags]


def write_graphs(args: argparse.Namespace) -> None:
    graphs = sorted({WORKLOADS[workload].graph for workload in args.workloads})
    command = [sys.executable, str(HERE / "workloads.py"), str(args.graphs), *graphs]
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode != 0:
        sys.exit("could not write the graphs: they need PyG, and EDGEFUSE_DATA with planetoid/")


def warm_pyg_cache(args: argparse.Namespace) -> None:
    """A case that fails here is compiled, or reported, by its timed run."""

    def warm(workload: str) -> None:
        command = [*pyg_command(args, workload, BEST_PYG_MODE[args.device]), "--seconds", "0"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)

    print("warming torch.compile's cache", file=sys.stderr)
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(warm, args.workloads))


def measure(contender: str, workload: str, command: list[str]) -> Iterator[Row]:
    """The lines that `command` prints, and one more if it fails."""
    print(shlex.join(command), file=sys.stderr)
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    case = {"contender": contender, "workload": workload}
    lines = [line for line in result.stdout.splitlines() if line.startswith("{")]
    for line in lines:
        yield case | json.loads(line)
    if result.returncode != 0:
        yield case | {"error": f"exit status {result.returncode}"}
    elif not lines:
        yield case | {"error": "no output"}


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table_cells(row: Row, rows: list[Row]) -> list[str]:
    mode = row.get("mode", "") + (", pruned" if row.get("pruned") else "")
    cells = [row["workload"], row["contender"], mode]
    if "error" in row:
        return [*cells, " ".join(row["error"].replace("|", "/").split()), *[""] * 5]
    pyg = {
        peer["mode"]: peer["epoch_ms"]
        for peer in rows
        if peer["contender"] == "PyG" and peer["workload"] == row["workload"] and "epoch_ms" in peer
    }
    # Eager can be PyG's best, but only once the compiled mode has had its try.
    best = min(pyg.values()) if pyg.keys() - {"eager"} else None
    cells.append(figure(row["epoch_ms"]))
    cells += [f"{figure(ms / row['epoch_ms'])}x" if ms else "" for ms in (pyg.get("eager"), best)]
    return cells + [figure(row.get(key)) for key in ("setup_s", "peak_mib", "kernels")]


def table(rows: list[Row]) -> str:
    names = ["workload", "contender", "mode"]
    figures = ["epoch ms", "vs PyG eager", "vs PyG best", "set-up s", "peak MiB", "kernels"]
    lines = [names + figures, ["---"] * len(names) + ["---:"] * len(figures)]
    lines += [table_cells(row, rows) for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def caption(args: argparse.Namespace, rows: list[Row]) -> str:
    pyg = next((row for row in rows if "peer" in row), {})
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    hardware = f"{CORES} cores of {model[1] if model else 'an unknown CPU'}"
    if args.device == "cuda":
        hardware = f"{pyg.get('hardware', 'An unknown GPU')} with {hardware}"
    warm = " PyG's set-up found its compile cache warm." if args.warm_cache else ""
    return f"{hardware}; {args.precision}; {pyg.get('peer', 'PyG did not run')}.{warm}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("workloads", nargs="+", choices=WORKLOADS, metavar="WORKLOAD", help=", ".join(WORKLOADS))
    add("--device", choices=BEST_PYG_MODE, required=True)
    add("--precision", choices=("fp32", "tf32", "bf16"), default="fp32")
    add("--edgefuse", type=Path, default=HERE.parent / "build/bin/edgefuse", help="the program")
    add("--graphs", type=Path, default=Path("graphs"), help="folder of .npz files")
    add("--out", type=Path, help="file for the raw lines (default: results.jsonl in --graphs)")
    add("--warm-cache", action="store_true", help="first compile all PyG cases, in parallel")
    args = parser.parse_args()
    args.edgefuse = args.edgefuse.absolute()
    if not (args.edgefuse.is_file() and os.access(args.edgefuse, os.X_OK)):
        parser.error(f"{args.edgefuse} is not a program: build it with ./run, or give --edgefuse")
    args.out = args.out or args.graphs / "results.jsonl"
    return args


def main() -> int:
    args = parse_arguments()
    write_graphs(args)
    if args.warm_cache:
        warm_pyg_cache(args)
    rows = []
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with args.out.open("w") as out:
        for workload in args.workloads:
            commands = {
                "PyG": pyg_command(args, workload, "eager", BEST_PYG_MODE[args.device]),
                "edgefuse": edgefuse_command(args, workload),
            }
            for contender, command in commands.items():
                for row in measure(contender, workload, command):
                    rows.append(row)
                    print(json.dumps(row), file=out, flush=True)
    print(f"{caption(args, rows)}\n\n{table(rows)}")
    return 1 if any("error" in row for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
