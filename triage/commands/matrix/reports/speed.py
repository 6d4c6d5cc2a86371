"""What the reports say about the cells of `matrix --run --slower`, each of which was timed."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from triage.commands.matrix.results import CellResult, Matrix
from triage.system.durations import duration

_WORDS = {"not-slower": "no clear change", "too-close": "too close to call"}


@dataclass(frozen=True)
class TimedCell:
    """A cell, and the `timing` that `triage check --json` would print for it."""

    result: CellResult
    timing: dict[str, Any]

    @property
    def has_changed(self) -> bool:
        return self.timing["verdict"] in ("slower", "faster")

    @property
    def verdict(self) -> str:
        if self.timing["same_code"]:
            return "same code"
        verdict: str = self.timing["verdict"]
        return _WORDS.get(verdict, verdict.replace("-", " "))

    @property
    def times(self) -> tuple[str, str, str]:
        """The good side's time, the cell's own, and their ratio."""
        good, own, ratio = (self.timing[key] for key in ("good_seconds", "seconds", "ratio"))
        return duration(good), duration(own), f"{ratio:.3g}"

    def culprit(self, quoted: Callable[[str], str]) -> str:
        """The dispatch that lost the time and its first source op, if they are known."""
        dispatch = self.timing["dispatch"]
        if dispatch is None:
            return ""
        words = [quoted(dispatch["name"])]
        for op in dispatch["source"][:1]:
            place = f" at line {op['line']}" if op["line"] else ""
            words.append(f"({quoted(op['name'] or op['op'])}{place})")
        return " ".join(words)


def timed_cells(matrix: Matrix) -> list[TimedCell]:
    """The cells that were timed: the most slowed first, then the most sped up, then the rest."""
    cells = [TimedCell(r, r.measurement.timing) for r in matrix.results if r.measurement.timing]

    def order(cell: TimedCell) -> tuple[int, float]:
        verdict, ratio = cell.timing["verdict"], cell.timing["ratio"]
        return (1, ratio) if verdict == "faster" else (0 if verdict == "slower" else 2, -ratio)

    return sorted(cells, key=order)


def speed_summary(matrix: Matrix) -> str | None:
    """The part of the headline that counts the changes, if anything was timed."""
    verdicts = Counter(cell.timing["verdict"] for cell in timed_cells(matrix))
    if not verdicts:
        return None
    return f"against the good side, {verdicts['slower']} slower and {verdicts['faster']} faster"
