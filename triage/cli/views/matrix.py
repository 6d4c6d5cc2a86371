"""The matrix on a terminal."""

import shlex
from collections.abc import Iterator, Sequence

from rich.text import Text

from triage.classifiers import Kind
from triage.cli import terminal
from triage.commands.matrix.baseline import below_common_folder
from triage.commands.matrix.reports.report import DIRECTIONS, Report, counted, duration, tally
from triage.commands.matrix.results import CellResult, Group
from triage.system.inert import one_line

_ALL_ROWS_UP_TO = 50
_CELLS_OF_A_GROUP = 5
_STYLES = {
    "ok": "green",
    "unmet": "yellow",
    "warning": "bold yellow",
    "worse": "bold red",
    "better": "bold green",
}


def show(report: Report) -> None:
    matrix = report.matrix
    lines = [Text(report.headline, "bold green" if report.passed else "bold red"), Text()]
    lines += _table(report)
    for group in matrix.groups:
        lines += [Text(), *_group(group, report)]
    listed = [("unmet", r, "; ".join(r.unmet)) for r in matrix.unmet if not report.change(r)]
    for result in matrix.results:
        if printed := result.measurement.printed_error:
            listed.append(("warning", result, f"compiles, but prints: {one_line(printed)}"))
    for direction in DIRECTIONS:
        listed += [(direction, change.result, change.detail) for change in report.going(direction)]
    if listed:
        lines.append(Text())
    for label, result, detail in listed:
        text = f"{one_line(result.label)}: {detail}"
        lines.append(terminal.labelled(label, text, _STYLES.get(label, "bold")))
    if report.comparison and (missing := report.comparison.missing):
        text = f"the baseline has {counted(len(missing), 'cell')} that this matrix lacks"
        lines.append(terminal.labelled("missing", text))
    if raised := {r.cell.input: None for r in matrix.results if r.measurement.raised_to}:
        names = ", ".join(list(raised)[:_CELLS_OF_A_GROUP]) + ", …" * (
            len(raised) > _CELLS_OF_A_GROUP
        )
        text = f"the opset of {counted(len(raised), 'model')}: {one_line(names, 1000)}"
        lines.append(terminal.labelled("raised", text))
    terminal.out.print(Text("\n").join(lines))
    if matrix.interrupted:
        terminal.show_next("run the same command again to resume")
    elif matrix.groups and not report.bundles:
        terminal.show_next(_next_command(matrix.groups[0]).replace("\n", "\\n"))


def _next_command(group: Group) -> str:
    cell = group.smallest.cell
    verb = "check" if group.failure.kind is Kind.INVALID_INPUT else "reduce"
    return shlex.join(["triage", verb, *cell.arguments])


def _table(report: Report) -> list[Text]:
    matrix = report.matrix
    rows = matrix.rows
    if len(rows) > _ALL_ROWS_UP_TO:
        rows = {name: row for name, row in rows.items() if report.is_notable(row)}
    short = below_common_folder(matrix.rows)
    names = [Text("input", "bold"), *(Text(one_line(short[name])) for name in rows), Text("total")]
    columns = [_aligned(names)]
    for flag_set in matrix.plan.flag_sets.sets:
        cells = _column([row[flag_set] for row in rows.values()], matrix.column(flag_set))
        columns.append(_aligned([Text(one_line(flag_set), "bold"), *cells]))
    lines = [Text("   ").join(row) for row in zip(*columns, strict=True)]
    for line in lines:
        line.rstrip()
    legend = "each cell: outcome, dispatches, compile time"
    if left_out := len(matrix.rows) - len(rows):
        legend += f"; not shown: {counted(left_out, 'input')} with nothing to report"
    return [*lines, Text(legend, "dim")]


def _column(shown: Sequence[CellResult | None], whole: Sequence[CellResult]) -> list[Text]:
    """The cells, then their total, with the three parts of each lined up."""

    def numbers(results: Sequence[CellResult]) -> tuple[str, str]:
        counts = [r.measurement.dispatches for r in results if r.measurement.dispatches is not None]
        seconds = sum(result.measurement.seconds for result in results)
        return str(sum(counts)) if counts else "-", duration(seconds)

    parts = [(r.outcome, *numbers([r])) if r else ("not run", "", "") for r in shown]
    parts.append((tally(whole), *numbers(whole)))
    styles = [_STYLES.get(r.outcome, "red") if r else "dim" for r in shown] + [""]
    first, second, third = (max(map(len, texts)) for texts in zip(*parts, strict=True))
    return [
        Text.assemble(
            (word.ljust(first), style), f" {count:>{second}} ", (took.rjust(third), "dim")
        )
        for (word, count, took), style in zip(parts, styles, strict=True)
    ]


def _aligned(column: list[Text]) -> list[Text]:
    width = max(text.cell_len for text in column)
    return [Text.assemble(text, " " * (width - text.cell_len)) for text in column]


def _group(group: Group, report: Report) -> Iterator[Text]:
    failure, results = group.failure, group.results
    yield Text.assemble((f"{failure.kind.value}: ", "bold red"), one_line(failure.message))
    if failure.pass_name:
        yield terminal.labelled("pass", one_line(failure.pass_name))
    for index, result in enumerate(results[:_CELLS_OF_A_GROUP]):
        label = "" if index else counted(len(results), "cell")
        yield terminal.labelled(label, one_line(result.label))
    if len(results) > _CELLS_OF_A_GROUP:
        yield terminal.labelled("", f"and {len(results) - _CELLS_OF_A_GROUP} more")
    if bundled := report.bundles.get(failure.bug):
        yield terminal.labelled("bundle", one_line(str(bundled)))
