"""What a sweep found, and its JSON form."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from triage.classifiers import Failure
from triage.classifiers.failure import group_by_bug
from triage.commands.matrix.flag_sets import Expectation
from triage.commands.matrix.measure import Measurement
from triage.commands.matrix.plan import Cell, Plan


@dataclass(frozen=True)
class CellResult:
    cell: Cell
    measurement: Measurement
    cached: bool
    expectations: tuple[Expectation, ...]

    @property
    def place(self) -> tuple[str, str]:
        return self.cell.place

    @property
    def label(self) -> str:
        return f"{self.cell.input} [{self.cell.flag_set}]"

    @property
    def failure(self) -> Failure | None:
        return self.measurement.failure

    @property
    def outcome(self) -> str:
        """`ok`, `unmet`, or the kind of failure."""
        return self.failure.kind.value if self.failure else "unmet" if self.unmet else "ok"

    @cached_property
    def unmet(self) -> tuple[str, ...]:
        """A cell that fails is reported for its failure alone."""
        problems = (wanted.unmet_by(self.measurement.dispatches) for wanted in self.expectations)
        return () if self.failure else tuple(dict.fromkeys(filter(None, problems)))

    def to_json(self) -> dict[str, Any]:
        return {
            "input": self.cell.input,
            "flag_set": self.cell.flag_set,
            "failure": self.failure and self.failure.to_json(),
            "dispatches": self.measurement.dispatches,
            "seconds": round(self.measurement.seconds, 3),
            "cached": self.cached,
            "unmet": list(self.unmet),
            "flags": list(self.cell.flags),
            "raised_to": self.measurement.raised_to,
            "printed_error": self.measurement.printed_error,
        }


@dataclass(frozen=True)
class Group:
    """The cells that one bug stops."""

    failure: Failure
    results: tuple[CellResult, ...]

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(result.cell.input for result in self.results))

    @property
    def smallest(self) -> CellResult:
        """The shortest input, under the fewest flags."""

        def size(result: CellResult) -> tuple[float, int]:
            path = Path(result.cell.case.ir.content)
            return path.stat().st_size if path.exists() else math.inf, len(result.cell.case.flags)

        return min(self.results, key=size)

    def to_json(self) -> dict[str, Any]:
        places = [result.place for result in self.results]
        return {
            "signature": self.failure.signature,
            "failure": self.failure.to_json(),
            "paths": self.inputs,
            "cells": [{"input": name, "flag_set": flag_set} for name, flag_set in places],
        }


def group_results(results: Iterable[CellResult]) -> list[Group]:
    """Those that stop the most inputs first."""
    failing = [(result.failure, result) for result in results if result.failure]
    groups = []
    for members in group_by_bug(failing, lambda member: member[0].bug):
        named = next((failure for failure, _ in members if failure.pass_name), members[0][0])
        groups.append(Group(named, tuple(result for _, result in members)))
    return sorted(groups, key=lambda group: (-len(group.inputs), -len(group.results)))


@dataclass(frozen=True)
class BundleResult:
    """A group's bundle, or the `problem` that left it without one."""

    path: Path | None = None
    problem: str | None = None
    confirmed: bool = False
    interrupted: bool = False

    def __str__(self) -> str:
        if self.path is None:
            return f"none: {self.problem}"
        return f"{self.path}{'' if self.confirmed else ' (not confirmed)'}"

    def to_json(self) -> dict[str, Any]:
        path = self.path and str(self.path)
        return {"bundle": path, "confirmed": self.confirmed, "no_bundle": self.problem}


@dataclass(frozen=True)
class Matrix:
    """`results` are in the plan's order. An interrupted sweep lacks some."""

    plan: Plan
    results: tuple[CellResult, ...]
    seconds: float
    interrupted: bool = False

    @cached_property
    def groups(self) -> list[Group]:
        return group_results(self.results)

    @cached_property
    def rows(self) -> dict[str, dict[str, CellResult | None]]:
        """Input, then flag set. `None` is a cell that was not compiled."""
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
            "interrupted": self.interrupted,
            "seconds": round(self.seconds, 3),
            "cells": [result.to_json() for result in self.results],
        }
