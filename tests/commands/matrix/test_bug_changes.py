"""What a baseline makes of a cell that failed then and fails now."""

import json
from pathlib import Path

import pytest

from triage.bundle.known import KnownBug, KnownBugs
from triage.classifiers import Failure, Kind
from triage.commands.matrix.baseline import compare, load_baseline
from triage.commands.matrix.blockers import Blocker
from triage.commands.matrix.flag_sets import FlagSets
from triage.commands.matrix.measure import Measurement
from triage.commands.matrix.plan import Cell, Plan
from triage.commands.matrix.results import CellResult, Matrix
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags


def failure(name):
    return Failure(Kind.VERIFIER, f"verifier: {name}", name)


@pytest.fixture
def compared(toolchain, tmp_path):
    """Compares two sweeps, each written as `A2 B1`: bug A in two dispatches, and B in one."""
    cell = Cell("a.mlir", "default", Case(Source(Path("a.mlir")), Flags(), toolchain))
    plan = Plan((cell,), FlagSets(), toolchain)

    def swept(text, count=9):
        blockers = tuple(
            Blocker(failure(name), dispatches=tuple(f"d{n}" for n in range(int(dispatches))))
            for name, dispatches in text.split()
        )
        first = blockers[0].failure if blockers else None
        measured = Measurement(first, count, blockers=blockers, complete="0" not in text)
        return Matrix(plan, (CellResult(cell, measured, False, ()),), 0.0)

    def run(before, now, *, is_old=False, known="", count=9):
        document = swept(before).to_json()
        for field in ("failures", "complete", "blockers") if is_old else ():
            del document["cells"][0][field]
        (tmp_path / "before.json").write_text(json.dumps(document))
        bundles = KnownBugs(KnownBug(Path(name), failure(name)) for name in known)
        return compare(swept(now, count), load_baseline(tmp_path / "before.json", plan), bundles)

    return run


def reasons(comparison):
    return [f"{change.direction} {change.reason}" for change in comparison.changes.values()]


@pytest.mark.parametrize(
    ("before", "now", "known", "expected"),
    [
        ("A1 B2", "B2 A1", "", None),
        ("A1", "A1 B1", "", "worse new-failure"),
        ("A1", "A2", "", "worse new-failure"),
        ("A1 B1", "A2 C1", "", "worse new-failure"),
        ("A1", "B0", "", "worse new-failure"),  # A is only hidden
        ("A1", "B1", "", "different other-failure"),
        ("A2", "B1 C1", "", "different other-failure"),
        ("A1", "B1 C1", "", "worse other-failure"),  # a dispatch that compiled now fails
        ("A1 D1", "B9 D1", "", "worse other-failure"),
        ("A1", "B1 C5", "C", "different other-failure"),
        ("A0", "B1 C1", "", "different other-failure"),
        ("A1 B1", "A1", "", "better fewer-failures"),
        ("A2", "A1", "", "better fewer-failures"),
        ("A1", "", "", "better fixed"),
        ("A1", "A2 B1", "AB", "different known-failure"),
        ("", "A1", "A", "different known-failure"),
        ("A1", "A1 B1 C1", "B", "worse new-failure"),
    ],
)
def test_a_change_of_bugs(compared, before, now, known, expected):
    assert reasons(compared(before, now, known=known)) == ([expected] if expected else [])


def test_a_failing_cell_can_still_gain_dispatches(compared):
    assert reasons(compared("A1", "A1", count=10)) == ["worse more-dispatches"]


def test_a_count_that_is_lost_is_said_to_be_uncompared(compared):
    [(_, why)] = compared("", "", count=None).uncompared
    assert "no count of dispatches" in why
    assert not compared("", "").uncompared


def test_an_old_baseline_is_compared_by_its_first_failure(compared):
    same = compared("A1 B1", "A1 B1", is_old=True)
    assert (reasons(same), len(same.uncompared)) == ([], 1)
    assert reasons(compared("A1", "B1", is_old=True)) == ["different other-failure"]
    assert reasons(compared("", "B1", is_old=True)) == ["worse new-failure"]
