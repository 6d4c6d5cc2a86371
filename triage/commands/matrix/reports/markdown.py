"""Writes a matrix as Markdown, for a comment on a pull request."""

import shlex
from collections.abc import Iterator, Sequence

from triage.commands.matrix.baseline import below_common_folder
from triage.commands.matrix.count_changes import ColumnDifference
from triage.commands.matrix.reports.report import (
    DIRECTIONS,
    Report,
    describe_dispatches,
    describe_impact,
    figures,
    outcome_word,
    tally,
)
from triage.commands.matrix.results import CellResult, Group
from triage.compiler.dispatch_changes import DispatchChange
from triage.system.escaping import code_block, code_span
from triage.system.plurals import counted

GITHUB_COMMENT_CHARACTERS = 65_536
_MAX_SENTENCES = 5


def render(report: Report) -> str:
    """Write the report. Lists are shortened, and say so, until it fits in a GitHub comment."""
    max_items = max(2 * len(report.matrix.plan.cells), len(report.matrix.groups))
    while True:
        text = "\n\n".join(_blocks(report, max_items)) + "\n"
        if len(text) <= GITHUB_COMMENT_CHARACTERS or max_items == 0:
            return text
        max_items = max_items * 2 // 3


def _blocks(report: Report, max_items: int) -> Iterator[str]:
    matrix = report.matrix
    yield f"### Compile matrix: {report.headline_with(code_span)}"
    yield f"Compiler: {code_span(matrix.plan.versions)}"
    for direction, title in DIRECTIONS.items():
        if changes := report.changes_in(direction):
            yield f"#### {title} than {report.against_with(code_span)}"
            yield _list(
                [f"{_name(c.result)}: {c.detail}{_why(c.count_change)}" for c in changes], max_items
            )
    if report.comparison and (missing := report.comparison.missing):
        yield f"The baseline has {counted(len(missing), 'cell')} that this matrix lacks."
    yield from _section(report, max_items)
    yield from _table(report, max_items)
    if matrix.unmet:
        yield "#### Missed expectations"
        yield _list([f"{_name(r)}: {'; '.join(r.unmet)}" for r in matrix.unmet], max_items)
    if differences := report.column_differences:
        yield "#### Dispatches that differ between columns"
        yield _list(list(map(_difference, differences)), max_items)
    if gaps := report.gaps:
        yield "#### Not judged"
        yield _list([f"{_name(result)}: {missing}" for result, missing in gaps], max_items)
    for number, group in enumerate(matrix.groups[:max_items], 1):
        yield from _group(number, group, report, max_items)
    if len(matrix.groups) > max_items:
        yield f"Not shown: {counted(len(matrix.groups) - max_items, 'more group')} of failures."


def _table(report: Report, max_items: int) -> Iterator[str]:
    matrix, sets = report.matrix, report.matrix.plan.flag_sets.sets
    names = list(matrix.rows)
    if len(names) > max_items:
        names = sorted(names, key=lambda name: not report.is_notable(matrix.rows[name]))[:max_items]
    short = below_common_folder(matrix.rows)
    table = [["Input", *map(_in_table, sets)], ["---"] * (len(sets) + 1)]
    table += [[_in_table(short[name]), *map(_cell, matrix.rows[name].values())] for name in names]
    table.append(["Total", *(f"{tally(c)}, {figures(*c)}" for c in map(matrix.column, sets))])
    yield "\n".join(f"| {' | '.join(row)} |" for row in table)
    if left_out := len(matrix.rows) - len(names):
        yield f"Not shown: {counted(left_out, 'more input')}."


def _section(report: Report, max_items: int) -> Iterator[str]:
    """The symptom's own table, and then a heading for the usual one."""
    section, short = report.section(_in_table), below_common_folder(report.matrix.rows)
    if section is None:
        return
    table = [["Input", "Flag set", *section.figure_titles, "Verdict", section.note_title]]
    table.append(["---", "---", *["---:"] * len(section.figure_titles), "---", "---"])
    for row in section.rows[:max_items]:
        name, flag_set = row.result.place
        verdict = f"**{row.verdict}**" if row.direction else row.verdict
        table.append([_in_table(short[name]), _in_table(flag_set), *row.figures, verdict, row.note])
    yield f"#### {section.title}"
    yield section.explanation
    yield "\n".join(f"| {' | '.join(row)} |" for row in table)
    if len(section.rows) > max_items:
        yield f"Not shown: {counted(len(section.rows) - max_items, 'more cell')}."
    yield "#### Dispatches and compile times"


def _cell(result: CellResult | None) -> str:
    if result is None:
        return "not run"
    word = result.word if result.outcome == "ok" else f"**{outcome_word(result)}**"
    return f"{word}, {figures(result)}"


def _in_table(text: str) -> str:
    """Format code for a table cell.

    A table is split at `|` before code spans are read, and parsers disagree on how to escape it. So
    that character is replaced by one that looks like it.
    """
    return code_span(text.replace("|", "\N{BROKEN BAR}"))


def _group(number: int, group: Group, report: Report, max_items: int) -> Iterator[str]:
    failure, first = group.failure, (group.unmasked or group.results)[0]
    in_pass = f" in {code_span(failure.pass_name)}" if failure.pass_name else ""
    yield f"#### Failure {number}: {failure.kind.value}{in_pass}"
    if group.ops:
        yield describe_impact(group, code_span)
    yield code_block(failure.message[:1000], "text")
    if known := report.known_bundles(group):
        yield f"This bug is known: {', '.join(map(code_span, known))}."
    cells = []
    for result in group.results:
        names = group.dispatches[result.place]
        shown_in = f", in {describe_dispatches(names, code_span)}" if names else ""
        cells.append(_name(result) + shown_in)
    yield _list(cells, max_items)
    if group.unmasked:
        yield "To repeat the first:"
        yield code_block(first.cell.command, "sh")
    else:
        yield "Another failure hides this one. To get a reproducer of each:"
        yield code_block(shlex.join(["triage", "reduce", "--all", *first.cell.arguments]), "sh")


def _difference(difference: ColumnDifference) -> str:
    against = f"against {code_span(difference.against.cell.flag_set)}"
    return f"{_name(difference.result)}, {against}: {difference.counts}{_why(difference.change)}"


def _why(change: DispatchChange | None) -> str:
    """A nested list of the dispatches that changed, to follow an item of a list."""
    sentences = change.first_sentences(_MAX_SENTENCES) if change else ()
    return "".join(f"\n  - {code_span(sentence)}" for sentence in sentences)


def _name(result: CellResult) -> str:
    return f"{code_span(result.cell.input)} under {code_span(result.cell.flag_set)}"


def _list(items: Sequence[str], max_items: int) -> str:
    rest = [f"and {len(items) - max_items} more"] if len(items) > max_items else []
    return "\n".join(f"- {item}" for item in [*items[:max_items], *rest])
