"""The results of a sweep: each cell's, and the failures grouped by bug."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from triage.bundle.files import PRIVATE_SUFFIX
from triage.classifiers import Failure
from triage.classifiers.failure import REJECTED_KINDS, BugId, group_by_bug
from triage.commands.matrix.blockers import Blocker
from triage.commands.matrix.flag_sets import Expectation
from triage.commands.matrix.measure import Measurement
from triage.commands.matrix.plan import Cell, Plan
from triage.commands.symptom_table import cell_fields
from triage.compiler.dispatches import generates_code

INCONCLUSIVE = "inconclusive"
_MAX_OPS_IN_TITLE = 3


@dataclass(frozen=True)
class CellResult:
    """A cell, what its trial showed, and the expectations that apply to it.

    `input_digest` tells a later sweep whether the lines in the list of dispatches still hold.
    """

    cell: Cell
    measurement: Measurement
    cached: bool
    expectations: tuple[Expectation, ...]
    input_digest: str | None = None

    @property
    def place(self) -> tuple[str, str]:
        return self.cell.place

    @property
    def label(self) -> str:
        return self.cell.label

    @property
    def failure(self) -> Failure | None:
        return self.measurement.failure

    @property
    def doubt(self) -> str | None:
        """Why the cell could not be judged, as after an inconclusive run."""
        return self.measurement.doubt

    @property
    def outcome(self) -> str:
        """`ok`, `inconclusive`, `unmet`, or the kind of failure."""
        if self.failure:
            return self.failure.kind.value
        if self.unmet:
            return "unmet"
        return INCONCLUSIVE if self.doubt else "ok"

    @property
    def word(self) -> str:
        """The outcome as a table shows it: for a program that ran without fault, the verdict."""
        return (self.outcome == "ok" and self.measurement.verdict) or self.outcome

    @property
    def blockers(self) -> tuple[Blocker, ...]:
        """Every failure that is known to stop this cell, starting with the compiler's first."""
        if self.measurement.blockers:
            return self.measurement.blockers
        return (Blocker(self.failure),) if self.failure else ()

    @cached_property
    def bugs(self) -> tuple[Blocker, ...]:
        """One blocker for each bug, since several ops of a model can share one."""
        groups = group_by_bug(self.blockers, lambda blocker: blocker.failure.bug)
        return tuple(
            replace(group[0], dispatches=tuple(name for each in group for name in each.dispatches))
            for group in groups
        )

    @property
    def not_judged(self) -> str | None:
        """Say what the cell's failure may be hiding, if it hides anything."""
        failure = self.failure
        if failure is None or self.measurement.complete or failure.kind in REJECTED_KINDS:
            return None
        if any(blocker.dispatches for blocker in self.blockers):
            return "some of its dispatches were not judged"
        if generates_code(self.cell.case):
            return "the rest was not judged, so this failure may hide others"
        return None

    @cached_property
    def unmet(self) -> tuple[str, ...]:
        """A sentence for each expectation that the cell misses. A cell that fails has none."""
        problems = (
            expectation.unmet_by(self.measurement.dispatches) for expectation in self.expectations
        )
        return () if self.failure else tuple(dict.fromkeys(filter(None, problems)))

    def to_json(self) -> dict[str, Any]:
        return {
            "input": self.cell.input,
            "flag_set": self.cell.flag_set,
            "failure": self.failure and self.failure.to_json(),
            "failures": [bug.as_bug_json() for bug in self.bugs],
            "complete": self.measurement.complete,
            "dispatches": self.measurement.dispatches,
            "seconds": round(self.measurement.seconds, 3),
            "cached": self.cached,
            "unmet": list(self.unmet),
            "flags": list(self.cell.flags),
            "raised_to": self.measurement.raised_to,
            "printed_error": self.measurement.printed_error,
            "blockers": [blocker.to_json() for blocker in self.blockers],
            **dict.fromkeys(cell_fields()),
            **self.measurement.fields,
            "inconclusive": self.doubt,
            "dispatch_list": msgspec.to_builtins(self.measurement.dispatch_list),
            "input_digest": self.input_digest,
        }


@dataclass(frozen=True)
class Group:
    """The cells that one bug stops. Each member is a cell, with the bug as that cell shows it."""

    members: tuple[tuple[Blocker, CellResult], ...]

    @cached_property
    def failure(self) -> Failure:
        """The failure that stands for the group: one that names its pass, if any does."""
        failures = [blocker.failure for blocker, _ in self.members]
        return next((failure for failure in failures if failure.pass_name), failures[0])

    @cached_property
    def results(self) -> list[CellResult]:
        return list({result.place: result for _, result in self.members}.values())

    @cached_property
    def dispatches(self) -> dict[tuple[str, str], list[str]]:
        """The names of the dispatches that show the bug, by the place of their cell."""
        names: dict[tuple[str, str], list[str]] = {}
        for blocker, result in self.members:
            names.setdefault(result.place, []).extend(blocker.dispatches)
        return names

    @property
    def ops(self) -> list[str]:
        return list(dict.fromkeys(blocker.op for blocker, _ in self.members if blocker.op))

    @property
    def key(self) -> tuple[BugId, str | None]:
        return self.failure.bug, self.members[0][0].distinguishing_op

    @property
    def title(self) -> str:
        """The signature, after the ops at fault unless it names them."""
        unnamed = [op for op in self.ops if op not in self.failure.signature]
        listed = ", ".join(unnamed[:_MAX_OPS_IN_TITLE])
        if len(unnamed) > _MAX_OPS_IN_TITLE:
            listed += ", …"
        return f"{listed}: {self.failure.signature}" if unnamed else self.failure.signature

    @property
    def only(self) -> list[str]:
        """The inputs that, under some flag set, no other bug is known to stop."""
        counts = Counter(result.place for _, result in self.members)
        alone = (r for r in self.results if len(r.blockers) == counts[r.place])
        return list(dict.fromkeys(result.cell.input for result in alone))

    @property
    def unmasked(self) -> list[CellResult]:
        """The cells in which no other failure comes first."""
        return [result for blocker, result in self.members if blocker == result.blockers[0]]

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(result.cell.input for result in self.results))

    @property
    def smallest(self) -> CellResult:
        """The best cell to reduce: the shortest input, under the fewest flags."""

        def size(result: CellResult) -> tuple[float, int]:
            path = Path(result.cell.case.ir.content)
            return path.stat().st_size if path.exists() else math.inf, len(result.cell.case.flags)

        return min(self.unmasked or self.results, key=size)

    def to_json(self) -> dict[str, Any]:
        places = [result.place for result in self.results]
        return {
            "signature": self.failure.signature,
            "failure": self.failure.to_json(),
            "ops": self.ops,
            "paths": self.inputs,
            "only": self.only,
            "cells": [{"input": name, "flag_set": flag_set} for name, flag_set in places],
        }


def group_results(results: Iterable[CellResult]) -> list[Group]:
    """Group the failures by bug. The groups that stop the most inputs come first."""
    blocked = [(blocker, result) for result in results for blocker in result.blockers]
    groups: list[Group] = []
    for members in group_by_bug(blocked, lambda member: member[0].failure.bug):
        by_op: dict[str | None, list[tuple[Blocker, CellResult]]] = {}
        for blocker, result in members:
            by_op.setdefault(blocker.distinguishing_op, []).append((blocker, result))
        groups += [Group(tuple(same)) for same in by_op.values()]
    return sorted(groups, key=lambda g: (-len(g.inputs), -len(g.only), -len(g.results)))


@dataclass(frozen=True)
class BundleResult:
    """A group's bundle, or the `problem` that left it without one."""

    path: Path | None = None
    problem: str | None = None
    confirmed: bool = False
    interrupted: bool = False
    failure_rate: float | None = None
    has_private_files: bool = False

    def __str__(self) -> str:
        if self.path is None:
            return f"none: {self.problem}"
        remarks = [] if self.confirmed else ["not confirmed"]
        if self.failure_rate:
            remarks.append(f"fails in {self.failure_rate:.0%} of runs")
        if self.has_private_files:
            remarks.append(f"needs {self.path.name}{PRIVATE_SUFFIX}")
        return f"{self.path} ({'; '.join(remarks)})" if remarks else str(self.path)

    def to_json(self) -> dict[str, Any]:
        path = self.path and str(self.path)
        return {"bundle": path, "confirmed": self.confirmed, "no_bundle": self.problem}


@dataclass(frozen=True)
class Matrix:
    """The results of a sweep, in the plan's order. An interrupted sweep lacks some."""

    plan: Plan
    results: tuple[CellResult, ...]
    seconds: float
    interrupted: bool = False

    @cached_property
    def groups(self) -> list[Group]:
        return group_results(self.results)

    @cached_property
    def rows(self) -> dict[str, dict[str, CellResult | None]]:
        """The results by input and then by flag set. `None` is a cell that was not compiled."""
        rows = {name: dict.fromkeys(self.plan.flag_sets.sets) for name in self.plan.inputs}
        for result in self.results:
            rows[result.cell.input][result.cell.flag_set] = result
        return rows

    def column(self, flag_set: str) -> list[CellResult]:
        return [result for row in self.rows.values() if (result := row[flag_set])]

    @property
    def unmet(self) -> list[CellResult]:
        return [result for result in self.results if result.unmet]

    def to_json(self) -> dict[str, Any]:
        return {
            "compiler": self.plan.toolchain.version,
            "compilers": {name: build.version for name, build in self.plan.compilers.items()},
            "interrupted": self.interrupted,
            "seconds": round(self.seconds, 3),
            "cells": [result.to_json() for result in self.results],
        }
