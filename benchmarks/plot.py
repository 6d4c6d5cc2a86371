"""Size against time, with one panel for each case."""

from collections.abc import Sequence
from pathlib import Path

from comparison import Row
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

_COLUMNS = 4
_FIRST_SECOND = 0.1


def draw(rows: Sequence[Row], tools: Sequence[str], path: Path) -> None:
    columns = min(_COLUMNS, len(rows))
    lines = -(-len(rows) // columns)
    figure = Figure(figsize=(max(3.6 * columns, 6), 2.7 * lines + 0.8), layout="constrained")
    longest = max(run.seconds for row in rows for run in row.runs.values())
    legend = {}
    for number, row in enumerate(rows, 1):
        axes = figure.add_subplot(lines, columns, number, xscale="log", yscale="log")
        for tool, run in row.runs.items():
            if run.size is None:
                continue
            points = [(0.0, row.input.ops), *run.history, (run.seconds, run.size.ops)]
            (legend[tool],) = axes.step(
                [max(at, _FIRST_SECOND) for at, _ in points],
                [ops for _, ops in points],
                where="post",
                color=f"C{tools.index(tool)}",
                marker="o",
                markevery=[-1],
            )
        if row.reference:
            legend["reference"] = axes.axhline(row.reference.ops, color="grey", linestyle=":")
        axes.set_title(row.name, fontsize=10)
        axes.set_xlim(_FIRST_SECOND, max(longest, 1) * 1.3)
        axes.set_ylim(4, row.input.ops * 1.5)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    figure.supxlabel("seconds")
    figure.supylabel("ops")
    figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=len(tools) + 1)
    figure.savefig(path, dpi=110)
