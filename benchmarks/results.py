"""Joins the raw lines of a comparison into one result for each row, mode and pruning setting."""

from __future__ import annotations

from dataclasses import dataclass

from floor import floor_ms
from rows import Row, best_pyg_modes, select_rows
from turns import Line
from workloads import WORKLOADS


@dataclass(frozen=True)
class Result:
    row: Row
    ours: Line
    pyg: Line  # PyG best; empty if PyG was not run
    pyg_eager: Line
    floor_ms: float | None  # only with all rows computed

    @property
    def ms(self) -> float | None:
        return self.ours.get("epoch_ms")

    @property
    def speed_up(self) -> float | None:
        return self.pyg["epoch_ms"] / self.ms if self.ms and "epoch_ms" in self.pyg else None

    @property
    def target(self) -> float | None:
        return self.row.pruned_target if self.ours["prune"] else self.row.target

    @property
    def limit_ms(self) -> float | None:
        return None if self.ours["prune"] else self.row.limit_ms

    @property
    def met(self) -> bool | None:
        """None if there is no target, or no figure to hold against it."""
        if self.limit_ms and self.ms:
            return self.ms <= self.limit_ms
        return self.speed_up >= self.target if self.speed_up and self.target else None


def subject_of(line: Line) -> tuple[object, ...]:
    name = line.get("workload") or line.get("graph")
    return line["kind"], name, line.get("precision"), line.get("mode"), line.get("prune")


class Comparison:
    """Where lines measure the same thing, the last counts, so that runs can be joined."""

    def __init__(self, lines: list[Line]) -> None:
        devices = {line["device"] for line in lines}
        if len(devices) != 1:
            raise ValueError(f"the lines must be of one device, not {len(devices)}")
        self.device: str = devices.pop()
        self._lines = list({subject_of(line): line for line in lines}.values())
        self.ceilings = self._one(kind="ceilings")
        self.hardware: str = self.ceilings.get("hardware", self.device)
        self.peer: str | None = next((line["peer"] for line in lines if "peer" in line), None)
        self.modes = list(dict.fromkeys(line["mode"] for line in self._all(kind="edgefuse")))

    def results(self, names: list[str], prune: bool) -> list[Result]:
        """Those of the rows named, or of all that were measured."""
        measured = [
            f"{line['workload']}:{line['precision']}" for line in self._all(kind="edgefuse")
        ]
        order = list(WORKLOADS)
        rows = select_rows(self.device, names or measured)
        rows.sort(
            key=lambda row: (order.index(row.workload), row.precision == "bf16", row.precision)
        )
        results = []
        for row in rows:
            case = {"workload": row.workload, "precision": row.precision}
            eager = self._one(kind="pyg", mode="eager", **case)
            floor = None if prune else self._floor_ms(row)
            for ours in self._all(kind="edgefuse", prune=prune, **case):
                results.append(Result(row, ours, self._best_pyg(row), eager, floor))
        return results

    def _best_pyg(self, row: Row) -> Line:
        """The fastest, but only if every mode that might be has a time: else ratios flatter us."""
        lines = self._all(kind="pyg", workload=row.workload, precision=row.precision)
        by_mode = {line["mode"]: line for line in lines}
        for mode in best_pyg_modes(self.device, row.workload):
            if "epoch_ms" not in by_mode.get(mode, {}):
                return by_mode.get(mode, {})
        return min(
            (line for line in lines if "epoch_ms" in line), key=lambda line: line["epoch_ms"]
        )

    def _floor_ms(self, row: Row) -> float | None:
        work = WORKLOADS[row.workload]
        graph = self._one(kind="graph", graph=work.graph)
        if not graph or "flops_per_s" not in self.ceilings:
            return None
        return floor_ms(work, graph, row.precision, self.ceilings)

    def _all(self, **fields: object) -> list[Line]:
        return [line for line in self._lines if fields.items() <= line.items()]

    def _one(self, **fields: object) -> Line:
        return next(iter(self._all(**fields)), {})


def figure(value: float | None, unit: str = "") -> str:
    """Three significant digits, or all whole ones."""
    if value is None:
        return ""
    return (f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}") + unit
