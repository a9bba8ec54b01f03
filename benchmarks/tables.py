"""A comparison as a Markdown page."""

from __future__ import annotations

from results import Comparison, Result, figure
from turns import Line

TIMES = "\N{MULTIPLICATION SIGN}"
WORD_COLUMNS = {"Workload", "Precision", "Mode", "Met", "Rows pruned", "Sparse features"}


def yes_or_no(value: bool | None) -> str:
    return "" if value is None else "yes" if value else "no"


def time_or_error(line: Line) -> str:
    if "error" in line:
        return " ".join(line["error"].replace("|", "/").split())
    return figure(line.get("epoch_ms"))


def mebibytes(line: Line) -> str:
    return f"{line['peak_mib']:,.0f}" if "peak_mib" in line else ""


def cells_of(result: Result, with_mode: bool) -> dict[str, str]:
    ours, floor = result.ours, result.floor_ms
    target = f"{result.target:g}{TIMES}" if result.target else ""
    return {
        "Workload": result.row.workload,
        "Precision": result.row.precision,
        "Mode": ours["mode"] if with_mode else "",
        "PyG eager, ms": time_or_error(result.pyg_eager),
        "PyG best, ms": time_or_error(result.pyg) or "not run",
        "edgefuse, ms": time_or_error(ours),
        "Speed-up": figure(result.speed_up, TIMES),
        "Target": f"{result.limit_ms:g} ms" if result.limit_ms else target,
        "Met": yes_or_no(result.met),
        "Peak MiB": mebibytes(ours),
        "PyG's peak MiB": mebibytes(result.pyg),
        "Kernels": str(ours.get("kernels", "")),
        "Rows pruned": yes_or_no(ours.get("pruned") if ours["prune"] else None),
        "Sparse features": yes_or_no(ours.get("sparse_features")),
        "Floor, ms": figure(floor),
        "ms / floor": figure(result.ms / floor if result.ms and floor else None),
    }


def table(results: list[Result], with_mode: bool) -> str:
    """Columns with nothing in them are left out."""
    rows = [cells_of(result, with_mode) for result in results]
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    lines = [names, ["---" if name in WORD_COLUMNS else "---:" for name in names]]
    lines += [[row[name] for name in names] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def describe_floor(ceilings: Line) -> str:
    if "flops_per_s" not in ceilings:
        return "The ceilings could not be measured, so there is no floor."
    rates = [f"{rate / 1e9:,.0f} in {name}" for name, rate in ceilings["flops_per_s"].items()]
    launch = f"; {ceilings['launch_s'] * 1e6:.1f} µs a launch" if ceilings["launch_s"] else ""
    return (
        "The floor is a lower bound: the matmuls and bytes that an epoch needs, as\n"
        "`benchmarks/floor.py` counts them, at ceilings measured through torch:\n"
        f"{ceilings['bytes_per_s'] / 1e9:,.0f} GB/s in a copy; "
        f"GFLOP/s in a matmul, {', '.join(rates)}{launch}."
    )


def page(comparison: Comparison, names: list[str], chart_file: str) -> str:
    with_mode = len(comparison.modes) > 1
    best = {
        "cuda": (
            "`torch.compile` with the whole epoch in one CUDA graph or, for mid-gcn, "
            "a sparse matmul"
        ),
        "cpu": "`torch.compile` or, for GCN where that is faster, a sparse matmul",
    }[comparison.device]
    tuned = " --autotuned" if "autotuned" in comparison.modes else ""
    return f"""\
# Beside PyG on {comparison.hardware}

`python benchmarks/side_by_side.py --device {comparison.device}{tuned}` writes this page.
Times are medians for one epoch: a training step, an evaluation pass, and the accuracy read on the
host. edgefuse is in {" and ".join(comparison.modes)} mode.
The peer is {comparison.peer or "PyG"}, on the same graph files, and "PyG best" is
{best}.

![Speed-up over PyG best for each workload]({chart_file})

## All rows computed

Where "Sparse features" says yes, edgefuse skips the zeros of the input features; PyG does not.

{table(comparison.results(names, prune=False), with_mode)}

{describe_floor(comparison.ceilings)}

## With row pruning

edgefuse computes only the rows that the loss and the accuracy depend on. PyG still computes all.

{table(comparison.results(names, prune=True), with_mode)}
"""
