"""Tells the maintainer where the input and the reduction were both seen to compile."""

from triage.bundle.contents import Part
from triage.commands.reduce.controls import find_controls
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.shrinking import SMALL_PROGRAM_OPS
from triage.compiler.control import Control
from triage.system.escaping import code_span


def _automatic_controls(reduced: Reduced) -> list[Control]:
    """Controls that the user did not name. `replay` checks them, so the final repro passes each."""
    initial, best, oracle = reduced.initial, reduced.best, reduced.oracle
    if not oracle.traits.in_compiler or oracle.failure is None:
        return []
    if oracle.rate:  # one compile that passes proves nothing about a flaky failure
        return []
    if best.is_dump:  # the failing flags are built into IR that the compiler wrote
        return []
    if (
        oracle.traits.waits_out_limit
        or best.blobs
        or initial.module.count_ops() >= SMALL_PROGRAM_OPS
    ):
        return []  # the compiles would take too long
    return find_controls(initial.case, reduced.result.repro, best.phase, best.seconds, oracle)


def _describe(reduced: Reduced) -> Part | None:
    controls = (*reduced.shrinker.oracle.controls, *_automatic_controls(reduced))
    if not controls:
        return None
    repro = reduced.result.repro
    listed = [
        {
            "flags": list(reduced.result.pack(each.applied_to(repro)).flags_in("")),
            "compiler": each.toolchain.version,
            "label": each.label,
        }
        for each in controls
    ]
    rows = [f"- {code_span(each.label, 2000)}" for each in controls]
    return Part(
        fields={"controls": listed},
        steps=(
            "Both the reduced input and the original input compile:",
            "\n".join(rows),
        ),
        summary=tuple(("compiles", each.label) for each in controls),
    )


def _report_releases(reduced: Reduced) -> Part | None:
    found = reduced.initial.releases
    if found is None:
        return None
    held = " Every step of the reduction was checked to pass there too." if found.controls else ""
    return Part(
        fields={"releases": {"status": found.status, "release": found.release}},
        happened=(code_span(found.summary, 2000) + held,),
        summary=(("releases", found.summary),),
    )


RELEASES = Extra("describe other releases", _report_releases)
EXTRA = Extra("try the controls", _describe)
