"""Times edgefuse and PyTorch Geometric on the same graphs, and writes a table and a chart.

    EDGEFUSE_DATA=DATA_DIR python side_by_side.py                  every row for this machine
    EDGEFUSE_DATA=DATA_DIR python side_by_side.py cora-gat pubmed-gat-wide:tf32 --out DIR
    python side_by_side.py --render graphs/speed_cuda.jsonl        from saved lines alone

Run it with a Python that has PyG and matplotlib. It exits with 1 if any case failed to run.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import sys
from pathlib import Path

from chart import draw_chart
from contenders import CORES, Settings, run_edgefuse, run_peer, say
from results import Comparison
from rows import ROWS, select_rows
from tables import page
from turns import Line
from workloads import POWER_LAW, WORKLOADS

ROOT = Path(__file__).resolve().parent.parent


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="WORKLOAD[:PRECISION]", help=", ".join(WORKLOADS))
    add("--device", choices=ROWS, default="cuda" if Path("/dev/nvidiactl").exists() else "cpu")
    add("--edgefuse", type=Path, default=ROOT / "build/bin/edgefuse", help="the program")
    add("--graphs", type=Path, default=ROOT / "graphs", help="folder of .npz files")
    add("--out", type=Path, default=ROOT / "docs", help="folder for the table and the chart")
    add("--raw", type=Path, help="file for the raw lines (default: speed_DEVICE.jsonl in --graphs)")
    add("--render", type=Path, nargs="+", metavar="RAW", help="time nothing; later files prevail")
    add("--autotuned", action="store_true", help="also time edgefuse in autotuned mode")
    add("--pyg-eager", action="store_true", help="also time PyG in eager mode")
    add("--pyg-big", action="store_true", help="try PyG where it is known to run out of memory")
    add("--no-pyg", action="store_true", help="time edgefuse alone")
    add("--seconds", type=float, default=1.0, help="time spent on each case (default: 1)")
    add("--jobs", type=int, default=CORES, help="PyG cases that compile at once (default: cores)")
    return parser


def settings_of(args: argparse.Namespace) -> Settings:
    if not (args.edgefuse.is_file() and os.access(args.edgefuse, os.X_OK)):
        raise ValueError(f"{args.edgefuse} is no program: build it with ./run, or give --edgefuse")
    if args.jobs < 1 or not args.seconds >= 0:
        raise ValueError("--jobs must be at least 1, and --seconds at least 0")
    return Settings(
        device=args.device,
        graphs=args.graphs.absolute(),
        edgefuse=args.edgefuse.absolute(),
        seconds=args.seconds,
        modes=("captured", "autotuned") if args.autotuned else ("captured",),
        pyg=not args.no_pyg,
        pyg_eager=args.pyg_eager,
        pyg_big=args.pyg_big,
        jobs=args.jobs,
    )


def measure(args: argparse.Namespace) -> list[Line]:
    """Saves each line as it comes, so that an interrupted run keeps what it measured."""
    rows, settings = select_rows(args.device, args.rows), settings_of(args)
    for graph in {WORKLOADS[row.workload].graph for row in rows} - POWER_LAW.keys():
        if "EDGEFUSE_DATA" not in os.environ and not (args.graphs / f"{graph}.npz").exists():
            raise ValueError(f"set EDGEFUSE_DATA to a folder with planetoid/ind.{graph}.*")
    raw = args.raw or args.graphs / f"speed_{args.device}.jsonl"
    raw.parent.mkdir(parents=True, exist_ok=True)
    with raw.open("w") as file:
        for line in itertools.chain(run_peer(rows, settings), run_edgefuse(rows, settings)):
            print(json.dumps(line | {"device": args.device}), file=file, flush=True)
    say(f"the raw lines are in {raw}")
    return read_lines([raw])


def read_lines(files: list[Path]) -> list[Line]:
    return [json.loads(text) for file in files for text in file.read_text().splitlines()]


def render(lines: list[Line], names: list[str], out: Path) -> None:
    comparison = Comparison(lines)
    if not all(comparison.results(names, prune) for prune in (False, True)):
        raise ValueError("the lines hold no times of edgefuse for these rows")
    chart = out / f"speed_{comparison.device}.svg"
    text = page(comparison, names, chart.name)
    print(text, end="", flush=True)
    out.mkdir(parents=True, exist_ok=True)
    chart.with_suffix(".md").write_text(text, encoding="utf-8")
    draw_chart(comparison, names, chart)


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    try:
        lines = read_lines(args.render) if args.render else measure(args)
        render(lines, args.rows, args.out)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    return 1 if not args.render and any("error" in line for line in lines) else 0


if __name__ == "__main__":
    sys.exit(main())
