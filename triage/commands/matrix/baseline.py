"""Compares a sweep with a baseline, which is the output of an earlier `triage matrix --json`."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, Literal

import msgspec

from triage.bundle.report import FailureRecord
from triage.classifiers import Failure
from triage.commands.matrix.plan import Plan
from triage.commands.matrix.results import INCONCLUSIVE, CellResult, Matrix
from triage.errors import TriageError
from triage.system.text import read_text

SCHEMA = 1
_MAX_FILE_BYTES = 1 << 30
_WRITE_ONE_HINT = "write one with `triage matrix … --json > baseline.json`"

Direction = Literal["worse", "better", "different"]
Place = tuple[str, str]  # a cell's input and flag set


@dataclass(frozen=True)
class BaselineCell:
    """A cell of the baseline."""

    failure: Failure | None
    dispatches: int | None
    is_inconclusive: bool = False

    def to_json(self) -> dict[str, Any]:
        return {"failure": self.failure and self.failure.to_json(), "dispatches": self.dispatches}


class _StoredCell(msgspec.Struct):
    input: str
    flag_set: str
    failure: FailureRecord | None
    dispatches: int | None
    inconclusive: str | None = None


class _Header(msgspec.Struct):
    schema: int = SCHEMA
    interrupted: bool = False


class _Document(msgspec.Struct):
    cells: list[_StoredCell]


@dataclass(frozen=True)
class CellChange:
    """How a cell differs from the baseline. `reason` is a word for scripts, `detail` for people."""

    direction: Direction
    reason: str
    detail: str
    result: CellResult
    before: BaselineCell | None

    def to_json(self) -> dict[str, Any]:
        return {
            **self.result.to_json(),
            "reason": self.reason,
            "detail": self.detail,
            "before": self.before and self.before.to_json(),
        }


@dataclass(frozen=True)
class Comparison:
    """All changes against a baseline. `missing` are its cells that this matrix does not have."""

    changes: dict[Place, CellChange]
    missing: tuple[Place, ...]

    def changes_in(self, direction: Direction) -> list[CellChange]:
        """List the changes in one direction, such as all that got worse."""
        return [change for change in self.changes.values() if change.direction == direction]

    def to_json(self) -> dict[str, Any]:
        return {
            "regressions": [change.to_json() for change in self.changes_in("worse")],
            "improvements": [change.to_json() for change in self.changes_in("better")],
            "changes": [change.to_json() for change in self.changes_in("different")],
            "missing": [{"input": name, "flag_set": flag_set} for name, flag_set in self.missing],
        }


def load_baseline(path: str | Path, plan: Plan) -> dict[Place, BaselineCell]:
    """Read a baseline's cells, under the names that their inputs have in `plan`."""
    cells = _read_cells(path)
    names = _match_inputs({name for name, _ in cells}, plan.inputs)
    cells = {(names.get(name, name), flag_set): cell for (name, flag_set), cell in cells.items()}
    if not any((cell.input, cell.flag_set) in cells for cell in plan.cells):
        raise TriageError(
            f"{path} has no cell in common with this matrix",
            "give the same inputs, and keep the names of the flag sets",
        )
    return cells


def compare(matrix: Matrix, baseline: dict[Place, BaselineCell]) -> Comparison:
    changes = (_change(result, baseline.get(result.place)) for result in matrix.results)
    planned = {(cell.input, cell.flag_set) for cell in matrix.plan.cells}
    return Comparison(
        {change.result.place: change for change in changes if change},
        tuple(place for place in baseline if place not in planned),
    )


def _change(result: CellResult, before: BaselineCell | None) -> CellChange | None:
    """Compare a cell with the baseline's, which is `None` if the cell is new."""

    def change(direction: Direction, reason: str, detail: str) -> CellChange:
        return CellChange(direction, reason, detail, result, before)

    failure, count = result.failure, result.measurement.dispatches
    if result.outcome == INCONCLUSIVE and not (before and before.is_inconclusive):
        # A higher dispatch count is a regression even if the results cannot be judged.
        is_worse = before and not before.failure and _more_dispatches(before, count)
        if not is_worse:
            return change("different", INCONCLUSIVE, f"cannot be judged: {result.doubt}")
    if before is None:
        if failure:
            return change("worse", "new-failure", f"new cell, which fails: {failure.kind.value}")
        return change("worse", "unmet", f"new cell: {result.unmet[0]}") if result.unmet else None
    if failure and before.failure:
        if failure.bug.matches(before.failure.bug):
            return None
        detail = f"another failure: {before.failure.kind.value} -> {failure.kind.value}"
        return change("different", "other-failure", detail)
    if failure:
        return change("worse", "new-failure", f"compiled, and now fails: {failure.kind.value}")
    if before.failure:
        return change("better", "fixed", f"failed ({before.failure.kind.value}), and now compiles")
    counted = f"{before.dispatches} -> {count} dispatches"
    if _more_dispatches(before, count):
        return change("worse", "more-dispatches", counted)
    for expectation in result.expectations:
        if (problem := expectation.unmet_by(count)) and not expectation.unmet_by(before.dispatches):
            return change("worse", "unmet", problem)
    if count is not None and before.dispatches is not None and count < before.dispatches:
        return change("better", "fewer-dispatches", counted)
    return None


def _more_dispatches(before: BaselineCell, count: int | None) -> bool:
    return count is not None and before.dispatches is not None and count > before.dispatches


def _read_cells(path: str | Path) -> dict[Place, BaselineCell]:
    text = read_text(path, _MAX_FILE_BYTES)
    if not text.strip():
        raise TriageError(
            f"{path} is empty", f"{_WRITE_ONE_HINT}, and send new results to another file"
        )
    try:
        document = json.loads(text)  # msgspec's reader refuses file names that are not UTF-8
        header = msgspec.convert(document, _Header)
        if header.schema > SCHEMA:
            raise TriageError(f"{path} was written by a newer triage", "upgrade triage")
        if header.interrupted:
            raise TriageError(f"{path} is from an interrupted sweep", "run that sweep to its end")
        cells = {}
        for cell in msgspec.convert(document, _Document).cells:
            failure = cell.failure.to_failure() if cell.failure else None
            cells[cell.input, cell.flag_set] = BaselineCell(
                failure, cell.dispatches, bool(cell.inconclusive)
            )
        return cells
    except json.JSONDecodeError as error:
        raise TriageError(
            f"{path}:{error.lineno}: not valid JSON: {error.msg}", _WRITE_ONE_HINT
        ) from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise TriageError(
            f"{path} is not the result of a matrix: {error}", _WRITE_ONE_HINT
        ) from None


def _match_inputs(earlier: set[str], present: list[str]) -> dict[str, str]:
    """Map the baseline's input names to the present ones.

    Inputs match by absolute path. If none does, the baseline is taken to come from another
    checkout, and the paths are compared below the folder that each side's inputs share.
    """
    by_path = {os.path.abspath(name): name for name in present}  # noqa: PTH100 - folds `..`
    same = {old: by_path.get(os.path.abspath(old)) for old in earlier}  # noqa: PTH100
    if not any(same.values()):
        by_tail = {tail: name for name, tail in below_common_folder(present).items()}
        same = {old: by_tail.get(tail) for old, tail in below_common_folder(earlier).items()}
    return {old: new for old, new in same.items() if new}


def below_common_folder(names: Iterable[str]) -> dict[str, str]:
    """Map each path to what is left of it without the folders that all the paths share."""
    parts = {name: PurePath(name).parts for name in names}
    shared = 0
    for folders in zip(*(each[:-1] for each in parts.values()), strict=False):
        if len(set(folders)) > 1:
            break
        shared += 1
    return {name: str(PurePath(*each[shared:])) for name, each in parts.items()}
