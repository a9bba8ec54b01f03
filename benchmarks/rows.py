"""The rows of the comparison with PyG, and the target that each must reach."""

from __future__ import annotations

from dataclasses import dataclass

from workloads import WORKLOADS

PRECISIONS = {"cuda": ("fp32", "tf32", "bf16"), "cpu": ("fp32",)}


@dataclass(frozen=True)
class Row:
    workload: str
    precision: str
    target: float | None = None  # the speed-up over PyG best, with all rows computed
    pruned_target: float | None = None
    limit_ms: float | None = None  # stands for a target where PyG runs out of memory


ROWS = {
    "cuda": (
        Row("cora-gcn", "fp32", 5),
        Row("cora-gat", "fp32", 8),
        Row("pubmed-gat", "fp32", 5),
        Row("pubmed-gat-wide", "fp32", 2.1, pruned_target=9.6),
        Row("pubmed-gat-wide", "tf32", 3.3, pruned_target=17),
        Row("pubmed-gat-wide", "bf16", 6),
        Row("mid-gcn", "tf32", 4),
        Row("mid-gat", "tf32", 4),
        Row("mid-gatv2", "tf32", 6),
        Row("mid-transformer", "tf32", 3.5),
        Row("big-gat", "tf32", limit_ms=34),
    ),
    "cpu": (
        Row("cora-gcn", "fp32", 15),
        Row("cora-gat", "fp32", 15),
        Row("pubmed-gat", "fp32", 10),
        Row("mid-gcn", "fp32", 4),
        Row("mid-gat", "fp32", 6),
    ),
}


def select_rows(device: str, names: list[str]) -> list[Row]:
    """The rows that `names` (WORKLOAD or WORKLOAD:PRECISION) stand for, or all without names.

    A case that the device's table lacks becomes a row with no target.
    """
    rows: list[Row] = []
    for name in names:
        workload, _, precision = name.partition(":")
        if workload not in WORKLOADS:
            raise ValueError(f"no workload '{workload}': choose from {', '.join(WORKLOADS)}")
        if precision and precision not in PRECISIONS[device]:
            choices = ", ".join(PRECISIONS[device])
            raise ValueError(f"no precision '{precision}' on {device}: choose from {choices}")
        known = [
            r for r in ROWS[device] if r.workload == workload and precision in ("", r.precision)
        ]
        rows += known or [Row(workload, precision or "fp32")]
    return list(dict.fromkeys(rows or ROWS[device]))


def best_pyg_modes(device: str, workload: str) -> tuple[str, ...]:
    """The modes of pyg_epoch.py among which PyG's best lies."""
    work = WORKLOADS[workload]
    if device == "cuda":
        # On a small graph, an eager sparse matmul is bound by its launches.
        is_large_gcn = work.conv == "gcn" and work.graph == "mid"
        return ("captured", "sparse") if is_large_gcn else ("captured",)
    if work.conv != "gcn":
        return ("default",)
    # On a large graph the compiled scatter is far behind a sparse matmul, and slow to time.
    return ("sparse",) if work.graph == "mid" else ("default", "sparse")
