"""Adds other cases that the search came across: the same bug at the other level, and other bugs."""

from triage.bundle.contents import BundleFile, Part
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.stand_ins import without_data
from triage.compiler.printing import as_posted
from triage.system.escaping import code_span

_MAX_OTHER_FAILURES = 3


def _confirm_levels(reduced: Reduced) -> Part:
    """Add `program.mlir` or `dispatch.mlir`, whichever is not the repro, if it still fails."""
    files = []
    for stage in ("program", "dispatch"):
        state = reduced.shrinker.states.get(stage)
        if state is None or state is reduced.best:
            continue
        case = as_posted(state.case.with_ir(state.best.text))
        if case and reduced.oracle.reproduces(case):
            files.append(BundleFile(f"{stage}.mlir", case))
    return Part(tuple(files))


LEVELS = Extra("confirm the other files", _confirm_levels)


def _confirm_failures(reduced: Reduced) -> Part:
    """Add `other-N.mlir` for each other failure that still shows without the user's data."""
    files: list[BundleFile] = []
    listed, summary = [], []
    for failure, seen in list(reduced.shrinker.other_failures.values())[:_MAX_OTHER_FAILURES]:
        oracle = reduced.oracle.for_another_bug(failure)
        case = as_posted(seen)
        case = case and without_data(case)
        if case is None or not oracle.reproduces(case):
            continue
        name = f"other-{len(files) + 1}.mlir"
        said = (
            "A variant of the input, made during the reduction. The original input was not seen "
            f"to have its failure: {code_span(failure.signature, 200)}"
        )
        files.append(BundleFile(name, case, said))
        listed.append({"file": name, "failure": failure.to_json()})
        summary.append(
            (
                "also saw",
                f"another failure, in {name} but not in your input: {failure.signature}",
            )
        )
    return Part(tuple(files), {"other_failures": listed}, summary=tuple(summary))


FAILURES = Extra("confirm the other failures", _confirm_failures)
