"""What `triage matrix` prints: the table of cells, the groups of failures, and the changes."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from triage.classifiers import Kind
from triage.cli import terminal
from triage.cli.views.matrix_table import STYLES, table
from triage.commands.matrix.baseline import below_common_folder
from triage.commands.matrix.reports.report import DIRECTIONS, Report, describe_dispatches
from triage.commands.matrix.results import CellResult, Group
from triage.compiler.dispatch_changes import DispatchChange
from triage.frontends.models import is_model_name
from triage.system.escaping import one_line
from triage.system.plurals import counted

_MAX_LISTED_NAMES = 5
_MAX_SENTENCES = 3


def show(report: Report, next_command: str | None) -> None:
    matrix, cells = report.matrix, table(report)
    lines = [Text(report.headline, "bold green" if report.passed else "bold red"), Text()]
    lines += cells.lines
    marks = [f"#{n} " if cells.numbers_bugs else "" for n in range(1, len(matrix.groups) + 1)]
    if matrix.groups and any(map(is_model_name, matrix.rows)):
        lines += [Text(), *_ranking(report, marks)]
    else:
        for group, mark in zip(matrix.groups, marks, strict=True):
            lines += [Text(), *_group(group, mark, report)]
    lines += _remarks(report)
    terminal.out.print(Text("\n").join(lines))
    if matrix.interrupted and not matrix.plan.runs_programs:
        terminal.show_next("run the same command again to resume")
    elif next_command:
        terminal.show_next(next_command.replace("\n", "\\n"))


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
    section = report.section(one_line)
    for row in section.rows if section else ():
        if row.direction:
            text = f"{one_line(row.result.label)}: {row.remark}"
            lines.append(terminal.labelled(row.verdict, text, STYLES.get(row.direction, "bold")))
    gaps = report.gaps
    listed += [("unjudged", result, missing) for result, missing in gaps[:_MAX_LISTED_NAMES]]
    more_gaps = len(gaps) - _MAX_LISTED_NAMES
    for label, result, detail in listed:
        lines += _remark(label, result, detail)
    differences = report.column_differences
    for each in differences[:_MAX_LISTED_NAMES]:
        detail = f"against {one_line(each.against.cell.flag_set)}, {each.counts}"
        lines += _remark("count", each.result, detail, each.change)
    if (more := len(differences) - _MAX_LISTED_NAMES) > 0:
        text = f"{counted(more, 'more cell')}, which --markdown and --html list"
        lines.append(terminal.labelled("count", text))
    for direction in DIRECTIONS:
        for change in report.changes_in(direction):
            lines += _remark(direction, change.result, change.detail, change.count_change)
    if lines:
        lines.insert(0, Text())
    if more_gaps > 0:
        text = f"{counted(more_gaps, 'more cell')}, which --markdown and --html list"
        lines.append(terminal.labelled("unjudged", text))
    if report.comparison and (missing := report.comparison.missing):
        text = f"the baseline has {counted(len(missing), 'cell')} that this matrix lacks"
        lines.append(terminal.labelled("missing", text))
    if raised := {r.cell.input: None for r in matrix.results if r.measurement.raised_to}:
        text = f"raised for {counted(len(raised), 'model')}: {_first_names(list(raised))}"
        lines.append(terminal.labelled("opset", text))
    return lines


def _remark(
    label: str, result: CellResult, detail: str, change: DispatchChange | None = None
) -> Iterator[Text]:
    """A line about a cell, and below it the dispatches that changed."""
    yield terminal.labelled(label, f"{one_line(result.label)}: {detail}", STYLES.get(label, "bold"))
    for sentence in change.first_sentences(_MAX_SENTENCES) if change else ():
        yield terminal.labelled("", f"  {one_line(sentence)}")


def _ranking(report: Report, marks: Sequence[str]) -> Iterator[Text]:
    """For each blocker, how many models it stops, and of how many it is the only blocker."""
    short = below_common_folder(report.matrix.rows)
    yield Text("stops  alone  blocker", "bold")
    for group, mark in zip(report.matrix.groups, marks, strict=True):
        counts = f"{len(group.inputs):>5}  {len(group.only):>5}  "
        is_unusable = group.failure.kind is Kind.INVALID_INPUT and not group.ops
        yield Text(counts + mark + one_line(group.failure.message if is_unusable else group.title))
        indent = " " * len(counts)
        yield Text(indent + _first_names([short[name] for name in group.inputs]), "dim")
        if names := group.dispatches[group.results[0].place]:
            where = f"{group.results[0].label}, in {describe_dispatches(names)}"
            yield Text(indent + one_line(where, 1000), "dim")
        for bundle in report.known_bundles(group):
            yield Text(f"{indent}known: {one_line(bundle)}")
        if bundled := report.bundles.get(group.key):
            yield Text(f"{indent}bundle: {one_line(str(bundled))}")


def _first_names(names: Sequence[str]) -> str:
    more = len(names) - _MAX_LISTED_NAMES
    listed = one_line(", ".join(names[:_MAX_LISTED_NAMES]), 1000)
    return f"{listed} and {more} more" if more > 0 else listed


def _group(group: Group, mark: str, report: Report) -> Iterator[Text]:
    failure, results = group.failure, group.results
    yield Text.assemble((f"{mark}{failure.kind.value}: ", "bold red"), one_line(failure.message))
    if failure.pass_name:
        yield terminal.labelled("pass", one_line(failure.pass_name))
    if group.ops:
        yield terminal.labelled("op", one_line(", ".join(group.ops)))
    for index, result in enumerate(results[:_MAX_LISTED_NAMES]):
        label = "" if index else counted(len(results), "cell")
        yield terminal.labelled(label, one_line(result.label))
        if names := group.dispatches[result.place]:
            yield terminal.labelled("", one_line(f"  in {describe_dispatches(names)}", 1000))
    if len(results) > _MAX_LISTED_NAMES:
        yield terminal.labelled("", f"and {len(results) - _MAX_LISTED_NAMES} more")
    for bundle in report.known_bundles(group):
        yield terminal.labelled("known", one_line(bundle))
    if bundled := report.bundles.get(group.key):
        yield terminal.labelled("bundle", one_line(str(bundled)))
