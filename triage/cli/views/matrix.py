"""What `triage matrix` prints: the table of cells, the groups of failures, and the changes."""

import shlex
from collections.abc import Iterator, Sequence

from rich.text import Text

from triage.classifiers import Kind
from triage.cli import terminal
from triage.commands.matrix.baseline import below_common_folder
from triage.commands.matrix.reports.report import DIRECTIONS, Report, duration, tally
from triage.commands.matrix.results import CellResult, Group
from triage.frontends.models import is_model_name
from triage.system.escaping import one_line
from triage.system.plurals import counted

# A longer table would not fit a screen, so it shows only the rows with something to report.
_MAX_FULL_TABLE_ROWS = 50
_MAX_LISTED_NAMES = 5
_COMPILE_OPTIONS = ("--compiler=", "--timeout=", "--memory-limit=")
_STYLES = {
    "ok": "green",
    "agrees": "green",
    "rounding": "green",
    "undefined": "yellow",
    "no-reference": "yellow",
    "inconclusive": "yellow",
    "unmet": "yellow",
    "warning": "bold yellow",
    "worse": "bold red",
    "better": "bold green",
}


def show(report: Report, options: Sequence[str] = ()) -> None:
    """Show the report. `options` are those of this run that the next command needs as well."""
    matrix = report.matrix
    lines = [Text(report.headline, "bold green" if report.passed else "bold red"), Text()]
    lines += _table(report)
    if matrix.groups and any(map(is_model_name, matrix.rows)):
        lines += [Text(), *_ranking(report)]
    else:
        for group in matrix.groups:
            lines += [Text(), *_group(group, report)]
    lines += _remarks(report)
    terminal.out.print(Text("\n").join(lines))
    if matrix.interrupted and not matrix.plan.runs_programs:
        terminal.show_next("run the same command again to resume")
    elif matrix.groups and not report.bundles:
        terminal.show_next(_next_command(matrix.groups, options).replace("\n", "\\n"))


def _remarks(report: Report) -> list[Text]:
    """The lines below the failures: unmet expectations, doubts, and changes from the baseline."""
    matrix = report.matrix
    lines: list[Text] = []
    listed = [("unmet", r, "; ".join(r.unmet)) for r in matrix.unmet if not report.change(r)]
    for result in matrix.results:
        if result.doubt and not report.change(result):
            listed.append(("unsure", result, one_line(result.doubt)))
        if printed := result.measurement.printed_error:
            listed.append(("warning", result, f"compiles, but prints: {one_line(printed)}"))
    for direction in DIRECTIONS:
        listed += [
            (direction, change.result, change.detail) for change in report.changes_in(direction)
        ]
    if listed:
        lines.append(Text())
    for label, result, detail in listed:
        text = f"{one_line(result.label)}: {detail}"
        lines.append(terminal.labelled(label, text, _STYLES.get(label, "bold")))
    if report.comparison and (missing := report.comparison.missing):
        text = f"the baseline has {counted(len(missing), 'cell')} that this matrix lacks"
        lines.append(terminal.labelled("missing", text))
    if raised := {r.cell.input: None for r in matrix.results if r.measurement.raised_to}:
        text = f"raised for {counted(len(raised), 'model')}: {_first_names(list(raised))}"
        lines.append(terminal.labelled("opset", text))
    return lines


def _next_command(groups: Sequence[Group], options: Sequence[str]) -> str:
    """The command that reduces the first bug, or if there is none, checks an invalid input."""
    bugs = [group for group in groups if group.failure.kind is not Kind.INVALID_INPUT]
    result = (bugs or groups)[0].smallest
    words = ["reduce"] if bugs else ["check"]
    if bugs and len(result.blockers) > 1:
        words.append("--all")
    if bugs and result.measurement.run is None:  # it never ran
        options = [word for word in options if word.startswith(_COMPILE_OPTIONS)]
    return shlex.join(["triage", *words, *options, *result.cell.arguments])


def _table(report: Report) -> list[Text]:
    matrix = report.matrix
    rows = matrix.rows
    if len(rows) > _MAX_FULL_TABLE_ROWS:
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

    parts = [(r.word, *numbers([r])) if r else ("not run", "", "") for r in shown]
    parts.append((tally(whole), *numbers(whole)))
    styles = [_STYLES.get(r.word, "red") if r else "dim" for r in shown] + [""]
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


def _ranking(report: Report) -> Iterator[Text]:
    """For each blocker, how many models it stops, and of how many it is the only blocker."""
    short = below_common_folder(report.matrix.rows)
    yield Text("stops  alone  blocker", "bold")
    for group in report.matrix.groups:
        counts = f"{len(group.inputs):>5}  {len(group.only):>5}  "
        is_unusable = group.failure.kind is Kind.INVALID_INPUT and not group.ops
        yield Text(counts + one_line(group.failure.message if is_unusable else group.title))
        indent = " " * len(counts)
        yield Text(indent + _first_names([short[name] for name in group.inputs]), "dim")
        if bundled := report.bundles.get(group.key):
            yield Text(f"{indent}bundle: {one_line(str(bundled))}")


def _first_names(names: Sequence[str]) -> str:
    more = len(names) - _MAX_LISTED_NAMES
    listed = one_line(", ".join(names[:_MAX_LISTED_NAMES]), 1000)
    return f"{listed} and {more} more" if more > 0 else listed


def _group(group: Group, report: Report) -> Iterator[Text]:
    failure, results = group.failure, group.results
    yield Text.assemble((f"{failure.kind.value}: ", "bold red"), one_line(failure.message))
    if failure.pass_name:
        yield terminal.labelled("pass", one_line(failure.pass_name))
    if group.ops:
        yield terminal.labelled("op", one_line(", ".join(group.ops)))
    for index, result in enumerate(results[:_MAX_LISTED_NAMES]):
        label = "" if index else counted(len(results), "cell")
        yield terminal.labelled(label, one_line(result.label))
    if len(results) > _MAX_LISTED_NAMES:
        yield terminal.labelled("", f"and {len(results) - _MAX_LISTED_NAMES} more")
    if bundled := report.bundles.get(group.key):
        yield terminal.labelled("bundle", one_line(str(bundled)))
