"""What a symptom adds to the reports of a sweep, in a form that each report can lay out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from triage.commands.matrix.baseline import Direction
from triage.commands.matrix.results import CellResult

# Makes text that comes from the user's input safe for one report format.
Quote = Callable[[str], str]


@dataclass(frozen=True)
class Row:
    """What was measured in one cell.

    A row that has a `direction` stands out in a table, and gets a line with its `remark` on the
    terminal.
    """

    result: CellResult
    figures: Sequence[str]
    verdict: str
    note: str = ""
    direction: Direction | None = None
    remark: str = ""


@dataclass(frozen=True)
class Section:
    """A table of the cells that the symptom measured. `summary` is a clause for the headline."""

    summary: str
    title: str
    explanation: str
    figure_titles: Sequence[str]
    note_title: str
    rows: Sequence[Row]
