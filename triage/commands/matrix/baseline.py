"""Compares a sweep with a baseline, which is the output of an earlier `triage matrix --json`.

In a sweep of several compilers, the cells of the first can be the baseline of the others.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, Literal

import msgspec

from triage.bundle.known import KnownBugs
from triage.bundle.report import FailureRecord
from triage.classifiers import Failure
from triage.commands.matrix.blockers import Blocker
from triage.commands.matrix.bug_changes import BugChange, compare_bugs
from triage.commands.matrix.plan import Plan
from triage.commands.matrix.results import INCONCLUSIVE, CellResult, Matrix
from triage.compiler.dispatch_changes import DispatchChange
from triage.compiler.dispatch_list import Dispatch
from triage.errors import TriageError
from triage.system.text import read_text

SCHEMA = 1
_MAX_FILE_BYTES = 1 << 30
_WRITE_ONE_HINT = "write one with `triage matrix … --json > baseline.json`"
_OLD_BASELINE = "the baseline lists only its first failure; write it again to compare the others"

NO_KNOWN_BUGS = KnownBugs(())

Direction = Literal["worse", "better", "different"]
Place = tuple[str, str]  # a cell's input and flag set


@dataclass(frozen=True)
class BaselineCell:
    """A cell of the baseline.

    A baseline from before dispatches were judged one by one does not say that it `lists_all_bugs`.
    """

    failure: Failure | None
    dispatches: int | None
    is_inconclusive: bool = False
    listed_bugs: tuple[Blocker, ...] = ()
    lists_all_bugs: bool = False
    dispatch_list: tuple[Dispatch, ...] | None = None
    input_digest: str | None = None
    is_complete: bool = False

    @staticmethod
    def of(result: CellResult) -> "BaselineCell":
        """A cell of this sweep, as a baseline would have it."""
        return msgspec.convert(result.to_json(), _StoredCell).to_cell()

    @property
    def bugs(self) -> tuple[Blocker, ...]:
        return self.listed_bugs or ((Blocker(self.failure),) if self.failure else ())

    def to_json(self) -> dict[str, Any]:
        return {
            "failure": self.failure and self.failure.to_json(),
            "failures": [bug.as_bug_json() for bug in self.bugs],
            "dispatches": self.dispatches,
        }


class _StoredBug(msgspec.Struct):
    failure: FailureRecord
    dispatches: tuple[str, ...] = ()


class _StoredCell(msgspec.Struct):
    input: str
    flag_set: str
    failure: FailureRecord | None
    dispatches: int | None
    inconclusive: str | None = None
    failures: list[_StoredBug] | None = None
    blockers: list[_StoredBug] = []
    dispatch_list: tuple[Dispatch, ...] | None = None
    input_digest: str | None = None
    complete: bool = False

    def to_cell(self) -> BaselineCell:
        stored = self.blockers if self.failures is None else self.failures
        return BaselineCell(
            self.failure.to_failure() if self.failure else None,
            self.dispatches,
            bool(self.inconclusive),
            tuple(Blocker(bug.failure.to_failure(), dispatches=bug.dispatches) for bug in stored),
            self.failures is not None,
            self.dispatch_list,
            self.input_digest,
            self.complete,
        )


class _Header(msgspec.Struct):
    schema: int = SCHEMA
    interrupted: bool = False


class _Document(msgspec.Struct):
    cells: list[_StoredCell]


@dataclass(frozen=True)
class CellChange:
    """How a cell differs from the baseline. `reason` is a word for scripts, `detail` for people.

    `bug` is the one to look at first, if a bug made the cell worse. `count_change` explains a
    changed number of dispatches, once `count_changes.py` has filled it in.
    """

    direction: Direction
    reason: str
    detail: str
    result: CellResult
    before: BaselineCell | None
    bug: Blocker | None = None
    count_change: DispatchChange | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            **self.result.to_json(),
            "reason": self.reason,
            "detail": self.detail,
            "before": self.before and self.before.to_json(),
            **(self.count_change.to_json() if self.count_change else {}),
        }


@dataclass(frozen=True)
class Comparison:
    """All changes against a baseline, or against the first of several compilers.

    `missing` are its cells that this matrix does not have. The `uncompared` cells could
    not be compared in full, and each comes with the reason.
    """

    changes: dict[Place, CellChange]
    missing: tuple[Place, ...]
    uncompared: tuple[tuple[CellResult, str], ...] = ()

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


def compare(
    matrix: Matrix, baseline: dict[Place, BaselineCell], known: KnownBugs = NO_KNOWN_BUGS
) -> Comparison:
    """Compare each cell with the baseline's. A bug that is `known` makes no cell worse."""
    changes = (_change(result, baseline.get(result.place), known) for result in matrix.results)
    planned = {(cell.input, cell.flag_set) for cell in matrix.plan.cells}
    changed = {change.result.place: change for change in changes if change}
    uncompared = []
    for result in matrix.results:
        before = baseline.get(result.place)
        if before and result.place not in changed and (why := _why_uncompared(result, before)):
            uncompared.append((result, why))
    missing = tuple(place for place in baseline if place not in planned)
    return Comparison(changed, missing, tuple(uncompared))


def compare_compilers(matrix: Matrix, known: KnownBugs) -> Comparison:
    """Compare the cells of each later compiler with those of the first."""
    first = next(iter(matrix.plan.compilers))
    of_first = {
        result.place: BaselineCell.of(result)
        for result in matrix.results
        if result.cell.compiler == first
    }
    later, baseline = [], {}
    for result in matrix.results:
        before = of_first.get(result.cell.place_under(first))
        if before and result.cell.compiler != first:
            later.append(result)
            baseline[result.place] = before
    return compare(replace(matrix, results=tuple(later)), baseline, known)


def _why_uncompared(result: CellResult, before: BaselineCell) -> str | None:
    """Say what could have got worse unseen, in a cell that shows no change."""
    if before.failure and not before.lists_all_bugs and any(bug.dispatches for bug in result.bugs):
        return _OLD_BASELINE
    if before.dispatches is not None and result.measurement.dispatches is None:
        return f"it has no count of dispatches, to compare with the earlier {before.dispatches}"
    return None


def _change(result: CellResult, before: BaselineCell | None, known: KnownBugs) -> CellChange | None:
    """Compare a cell with the baseline's, which is `None` if the cell is new."""
    if result.outcome == INCONCLUSIVE and not (before and before.is_inconclusive):
        # A higher dispatch count is a regression even if the results cannot be judged.
        count = result.measurement.dispatches
        if not (before and not before.failure and _more_dispatches(before, count)):
            detail = f"cannot be judged: {result.doubt}"
            return CellChange("different", INCONCLUSIVE, detail, result, before)
    of_bugs = _change_of_bugs(result, before, known)
    if of_bugs and (of_bugs.direction == "worse" or not result.failure):
        return of_bugs
    # A bug in one dispatch must not hide that there are now more of them.
    of_count = _change_of_count(result, before)
    return of_count if of_bugs is None or (of_count and of_count.direction == "worse") else of_bugs


def _change_of_bugs(
    result: CellResult, before: BaselineCell | None, known: KnownBugs
) -> CellChange | None:
    def change(direction: Direction, reason: str, said: str, bugs: list[BugChange]) -> CellChange:
        bug = bugs[0].bug if direction == "worse" else None
        return CellChange(direction, reason, f"{said}{_listed(bugs)}", result, before, bug)

    had = before.bugs if before else ()
    if result.failure is None:
        if before is None or before.failure is None:
            return None
        detail = f"failed ({before.failure.kind.value}), and now compiles"
        return CellChange("better", "fixed", detail, result, before)
    bugs = compare_bugs(had, result.bugs, is_complete=result.measurement.complete)
    gained, is_replaced = bugs.gained, bool(bugs.gained and bugs.lost)
    if before and had and not before.lists_all_bugs:
        # Only the first failure can be compared, since any other may have been hidden then.
        is_replaced = any(each.bug is result.bugs[0] for each in gained)
        gained = gained if is_replaced else []
    grown = bugs.spread if is_replaced else [*gained, *bugs.spread]
    if unknown := [each for each in grown if not known.bundles_of(each.bug.failure)]:
        return change("worse", "new-failure", _how_it_worsened(before), unknown)
    if is_replaced:
        went = _listed(bugs.lost) or had[0].failure.kind.value
        unknown = [each for each in gained if not known.bundles_of(each.bug.failure)]
        # A bug that went must not excuse others that break dispatches which used to compile.
        if before and before.is_complete and _reach(unknown) > _reach(bugs.lost) > 0:
            said = f"other failures, in more dispatches: {went} -> "
            return change("worse", "other-failure", said, unknown)
        return change("different", "other-failure", f"another failure: {went} -> ", gained)
    if grown:
        return change("different", "known-failure", "a known bug: ", grown)
    if bugs.lost:
        return change("better", "fewer-failures", "still fails, but no longer with ", bugs.lost)
    if bugs.narrowed:
        return change("better", "fewer-failures", "still fails, but less: ", bugs.narrowed)
    return None


def _reach(bugs: list[BugChange]) -> int:
    """The number of dispatches that show these bugs."""
    return sum(len(each.bug.dispatches) for each in bugs)


def _listed(bugs: list[BugChange]) -> str:
    return "; ".join(map(str, bugs))


def _how_it_worsened(before: BaselineCell | None) -> str:
    if before is None:
        return "new cell, which fails: "
    if before.failure:
        return "failed before too, and now has "
    said = "could not be judged" if before.is_inconclusive else "compiled"
    return f"{said}, and now fails: "


def _change_of_count(result: CellResult, before: BaselineCell | None) -> CellChange | None:
    def change(direction: Direction, reason: str, detail: str) -> CellChange:
        return CellChange(direction, reason, detail, result, before)

    count = result.measurement.dispatches
    if before is None:
        return change("worse", "unmet", f"new cell: {result.unmet[0]}") if result.unmet else None
    counted = f"{before.dispatches} -> {count} dispatches"
    if _more_dispatches(before, count):
        return change("worse", "more-dispatches", counted)
    for expectation in () if result.failure else result.expectations:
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
        stored = msgspec.convert(document, _Document).cells
        return {(cell.input, cell.flag_set): cell.to_cell() for cell in stored}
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
