"""The table of cells that `triage matrix` prints, laid out to fit the terminal.

A table that is too wide first loses its times. If that is not enough, its columns get letters in
place of their names and its failures get numbers. Any columns that still do not fit go below.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from rich.text import Text

from triage.commands.matrix.baseline import below_common_folder
from triage.commands.matrix.reports.report import Report, duration, outcome_word, tally
from triage.commands.matrix.results import CellResult
from triage.system.escaping import one_line
from triage.system.plurals import counted

# A longer table would not fit a screen, so it shows only the rows with something to report.
_MAX_FULL_TABLE_ROWS = 50
# The width of a file or a CI log.
_DEFAULT_COLUMNS = 100
_MIN_INPUT_COLUMNS = 16
_MAX_BUG_NUMBERS = 3
_SHORT_WORDS = {"inconclusive": "?", "no-reference": "ran", "undefined": "undef"}
STYLES = {
    "undefined": "yellow",
    "no-reference": "yellow",
    "inconclusive": "yellow",
    "unmet": "yellow",
    "warning": "bold yellow",
    "worse": "bold red",
    "better": "bold green",
}


@dataclass(frozen=True)
class Table:
    """The lines of a table. If it `numbers_bugs`, it calls each group by its place in the list."""

    lines: list[Text]
    numbers_bugs: bool = False


def _style(result: CellResult) -> str:
    return STYLES.get(result.word, "green" if result.outcome == "ok" else "red")


def table(report: Report) -> Table:
    matrix, width = report.matrix, shutil.get_terminal_size((_DEFAULT_COLUMNS, 0)).columns
    rows = matrix.rows
    if len(rows) > _MAX_FULL_TABLE_ROWS:
        rows = {name: row for name, row in rows.items() if report.is_notable(row)}
    short = below_common_folder(matrix.rows)
    inputs = [one_line(short[name]) for name in rows]
    hidden = len(matrix.rows) - len(rows)
    left_out = f"; not shown: {counted(hidden, 'input')} with nothing to report" if hidden else ""
    sets = list(matrix.plan.flag_sets.sets)
    shown = {flag_set: [row[flag_set] for row in rows.values()] for flag_set in sets}

    for has_times in (True, False):
        columns = [_input_column(inputs)]
        for name in sets:
            cells = _cells(shown[name], matrix.column(name), outcome_word, has_times=has_times)
            columns.append(_column(one_line(name), cells))
        if _width(columns, gap=3) <= width or len(sets) == 1:
            legend = "each cell: outcome, dispatches" + (", compile time" if has_times else "")
            return Table([*_lines(columns, gap=3), Text(legend + left_out, "dim")])

    word = _short_word_of(report)
    letters = [_letters(number) for number in range(len(sets))]
    columns = []
    for letter, name in zip(letters, sets, strict=True):
        cells = _cells(shown[name], [], word, has_times=False)
        cells[-1] = Text(tally(matrix.column(name)).removesuffix(" ok"))
        columns.append(_column(letter, cells))
    room = max(width - _width(columns, gap=2) - 2, _MIN_INPUT_COLUMNS)
    first = _input_column([_cut_to(name, room) for name in inputs])
    lines = [line for part in _parts(first, columns, width) for line in _lines(part, gap=2)]
    key = [f"{letter} = {one_line(name)}" for letter, name in zip(letters, sets, strict=True)]
    legend = "each cell: outcome or the #numbers of its bugs, dispatches"
    notes = [*_wrapped(key, width), *filter(None, [legend, left_out.removeprefix("; ")])]
    return Table([*lines, *(Text(note, "dim") for note in notes)], numbers_bugs=True)


def _short_word_of(report: Report) -> Callable[[CellResult], str]:
    numbers: dict[tuple[str, str], list[str]] = {}
    for number, group in enumerate(report.matrix.groups, 1):
        for result in group.results:
            numbers.setdefault(result.place, []).append(str(number))

    def word(result: CellResult) -> str:
        if bugs := numbers.get(result.place):
            more = "…" if len(bugs) > _MAX_BUG_NUMBERS else ""
            return f"#{','.join(bugs[:_MAX_BUG_NUMBERS])}{more}"
        return _SHORT_WORDS.get(result.word, "ok" if result.outcome == "ok" else result.word)

    return word


def _cells(
    shown: Sequence[CellResult | None],
    whole: Sequence[CellResult],
    word: Callable[[CellResult], str],
    *,
    has_times: bool,
) -> list[Text]:
    """The cells of a column, then the total of the `whole` column, with their parts lined up."""

    def numbers(results: Sequence[CellResult]) -> tuple[str, str]:
        counts = [r.measurement.dispatches for r in results if r.measurement.dispatches is not None]
        seconds = sum(result.measurement.seconds for result in results)
        return str(sum(counts)) if counts else "-", f" {duration(seconds)}" if has_times else ""

    parts = [(word(r), *numbers([r])) if r else ("not run", "", "") for r in shown]
    parts.append((tally(whole), *numbers(whole)) if whole else ("", "", ""))
    styles = [_style(r) if r else "dim" for r in shown] + [""]
    first, second, third = (max(map(len, texts)) for texts in zip(*parts, strict=True))
    return [
        Text.assemble((said.ljust(first), style), f" {count:>{second}}", (took.rjust(third), "dim"))
        for (said, count, took), style in zip(parts, styles, strict=True)
    ]


def _input_column(inputs: Sequence[str]) -> list[Text]:
    return _column("input", [*map(Text, inputs), Text("total")])


def _column(title: str, cells: Sequence[Text]) -> list[Text]:
    texts = [Text(title, "bold"), *cells]
    width = max(text.cell_len for text in texts)
    return [Text.assemble(text, " " * (width - text.cell_len)) for text in texts]


def _width(columns: Sequence[list[Text]], gap: int) -> int:
    return sum(column[0].cell_len + gap for column in columns) - gap


def _lines(columns: Sequence[list[Text]], gap: int) -> list[Text]:
    lines = [Text(" " * gap).join(row) for row in zip(*columns, strict=True)]
    for line in lines:
        line.rstrip()
    return lines


def _parts(
    first: list[Text], columns: Sequence[list[Text]], width: int
) -> Iterator[list[list[Text]]]:
    """Divide the columns among tables that each start with `first`, and fit the width."""
    part = [first]
    for column in columns:
        if len(part) > 1 and _width([*part, column], gap=2) > width:
            yield part
            part = [first]
        part.append(column)
    yield part


def _letters(number: int) -> str:
    """Name a column as a spreadsheet does: A to Z, and then AA."""
    higher, last = divmod(number, len(ascii_uppercase))
    return (_letters(higher - 1) if higher else "") + ascii_uppercase[last]


def _cut_to(name: str, width: int) -> str:
    """Shorten a name in its middle, since inputs tend to differ at their start or their end."""
    if len(name) <= width:
        return name
    return f"{name[: (width - 1) // 2]}…{name[-(width // 2) :]}"


def _wrapped(items: Sequence[str], width: int) -> list[str]:
    lines = [items[0]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) + 3 <= width:
            lines[-1] += f"   {item}"
        else:
            lines.append(item)
    return lines
