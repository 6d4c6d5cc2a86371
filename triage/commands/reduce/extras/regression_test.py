"""Adds the regression test of a failed compile. That of a run comes with its `run.flags`."""

from triage.bundle.contents import Part
from triage.commands.reduce.controls import passed
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.regression_test import other_build, regression_part
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.toolchain import Toolchain


def _whole_compile(reduced: Reduced) -> Part | None:
    """The command is that of `repro.sh`, so confirming the bundle shows that the test fails."""
    repro = reduced.result.repro
    if not reduced.oracle.traits.in_compiler or reduced.initial.first.outcome.succeeded:
        return None
    good = other_build(repro, reduced.shrinker.oracle.controls)
    return regression_part(repro, good=good, passes=_passes_on(good, repro, reduced))


def from_pass(reduced: Reduced, name: str, before_pass: Case) -> Part | None:
    """A test that starts at the pass which made the IR wrong, to replace the whole compile.

    There is none unless it fails in the same way, and passes on the good build if there is one.
    """
    good = other_build(before_pass, reduced.shrinker.oracle.controls)
    if not reduced.oracle.traits.in_compiler or not reduced.oracle.reproduces(before_pass):
        return None
    if good and not (good.opt and _passes_on(good, before_pass, reduced)):
        return None
    return regression_part(before_pass, starts_at=name, good=good)


def _passes_on(good: Toolchain | None, case: Case, reduced: Reduced) -> bool:
    """Whether that build passes the test as it is written, with no flag renamed."""
    oracle = reduced.oracle.with_limits(reduced.result.limits)
    return good is not None and bool(passed(case, [Control(case.flags, good)], oracle))


EXTRA = Extra("write the regression test", _whole_compile, always=True)
