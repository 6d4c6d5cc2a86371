"""What the reports say about the cells of `matrix --run --slower`, each of which was timed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from triage.commands.matrix.baseline import Direction
from triage.commands.matrix.reports.section import Quote, Row, Section
from triage.commands.matrix.results import CellResult
from triage.system.durations import duration

_WORDS = {"not-slower": "no clear change", "too-close": "too close to call"}
_DIRECTIONS: dict[str, Direction] = {"slower": "worse", "faster": "better"}


def timing_section(results: Sequence[CellResult], ratio: float, quoted: Quote) -> Section | None:
    """The cells that were timed: the most slowed first, then the most sped up, then the rest."""
    timed = sorted(filter(_timing, results), key=_order)
    if not timed:
        return None
    verdicts = Counter(_timing(result)["verdict"] for result in timed)
    return Section(
        f"against the good side, {verdicts['slower']} slower and {verdicts['faster']} faster",
        "Time of a call",
        f"A cell is slower or faster if one side clearly takes {ratio:g} times "
        "as long as the other.",
        ("Good side", "Now", "Ratio"),
        "Time lost in",
        [_row(result, quoted) for result in timed],
    )


def _timing(result: CellResult) -> dict[str, Any]:
    """The `timing` that `triage check --json` would print for the cell. It may be empty."""
    return result.measurement.fields.get("timing") or {}


def _order(result: CellResult) -> tuple[int, float]:
    verdict, ratio = _timing(result)["verdict"], _timing(result)["ratio"]
    return (1, ratio) if verdict == "faster" else (0 if verdict == "slower" else 2, -ratio)


def _row(result: CellResult, quoted: Quote) -> Row:
    timing = _timing(result)
    good, own = duration(timing["good_seconds"]), duration(timing["seconds"])
    ratio, verdict = f"{timing['ratio']:.3g}", timing["verdict"]
    words = "same code" if timing["same_code"] else _WORDS.get(verdict, verdict.replace("-", " "))
    culprit = _culprit(timing["dispatch"], quoted) if timing["dispatch"] else ""
    remark = f"{good} -> {own}, ratio {ratio}" + (f", in {culprit}" if culprit else "")
    return Row(result, (good, own, ratio), words, culprit, _DIRECTIONS.get(verdict), remark)


def _culprit(dispatch: dict[str, Any], quoted: Quote) -> str:
    """The dispatch that lost the time, and its first source op if that is known."""
    words = [quoted(dispatch["name"])]
    for op in dispatch["source"][:1]:
        place = f" at line {op['line']}" if op["line"] else ""
        words.append(f"({quoted(op['name'] or op['op'])}{place})")
    return " ".join(words)
