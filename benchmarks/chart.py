"""A comparison as a chart: a bar for each speed-up, and a mark at its target."""

from __future__ import annotations

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from results import Comparison, Result, figure
from rows import Row
from tables import TIMES

INK = "#1f2328"
COLOURS = ("#4c9be8", "#f0a848")  # for each mode
TARGET_MARK = {"marker": "|", "markersize": 17, "markeredgewidth": 2, "color": INK, "ls": ""}
TICKS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
STYLE = {
    "font.size": 10,
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "edgefuse",  # The same figures give the same file.
}


def label_of(result: Result) -> str:
    if result.speed_up:
        return figure(result.speed_up, TIMES)
    if result.ms is None:
        return "failed"
    target = f"; target {result.limit_ms:g} ms" if result.limit_ms else ""
    return f"{figure(result.ms)} ms, no PyG time{target}"


def draw_panel(axes: Axes, results: list[Result], rows: list[Row], modes: list[str]) -> None:
    height = 0.72 / len(modes)
    for result in results:
        middle, place = rows.index(result.row), modes.index(result.ours["mode"])
        y = middle + (place - (len(modes) - 1) / 2) * height
        if result.speed_up:
            # On a logarithmic axis a bar starts where the two are equally fast.
            axes.barh(y, result.speed_up - 1, height, left=1, color=COLOURS[place])
            if result.target:
                axes.plot(result.target, middle, **TARGET_MARK)
        # In a column of their own, the figures cannot be taken for the targets'.
        edge = axes.get_yaxis_transform()
        axes.text(0.98, y, label_of(result), transform=edge, ha="right", va="center", size=9)


def style_panel(axes: Axes, title: str, ratios: list[float]) -> None:
    low, high = min(ratios), 2 * max(ratios) ** 1.1
    ticks = [tick for tick in TICKS if low <= tick <= max(ratios)]
    axes.set_title(title, loc="left")
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:g}{TIMES}" for tick in ticks])
    axes.set_xlim(low, high)
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.grid(axis="x", color="#e3e6ea")
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)


def draw_chart(comparison: Comparison, names: list[str], path: Path) -> None:
    panels = {
        "All rows computed": comparison.results(names, prune=False),
        "With row pruning": comparison.results(names, prune=True),
    }
    results = [result for panel in panels.values() for result in panel]
    rows = list(dict.fromkeys(result.row for result in results))
    ratios = [1, *(ratio for r in results for ratio in (r.speed_up, r.target) if ratio)]
    modes = comparison.modes
    with matplotlib.rc_context(STYLE):
        height = 1.3 + len(rows) * (0.22 + 0.11 * len(modes))
        # Its own white ground keeps it legible on a dark page.
        chart = Figure((9.5, height), layout="constrained", facecolor="white")
        all_axes = chart.subplots(1, len(panels), sharey=True)
        for axes, (title, panel) in zip(all_axes, panels.items(), strict=True):
            draw_panel(axes, panel, rows, modes)
            style_panel(axes, title, ratios)
        all_axes[0].set_yticks(range(len(rows)), [f"{r.workload}, {r.precision}" for r in rows])
        all_axes[0].set_ylim(len(rows) - 0.5, -0.5)
        chart.suptitle(f"Speed-up over PyG best on {comparison.hardware}", weight="bold")
        bars = [Patch(color=COLOURS[i], label=f"edgefuse, {mode}") for i, mode in enumerate(modes)]
        legend = [*bars, Line2D([], [], label="target", **TARGET_MARK)]
        chart.legend(handles=legend, loc="outside lower center", ncols=len(legend), frameon=False)
        chart.savefig(path, metadata={"Date": None, "Creator": None})
