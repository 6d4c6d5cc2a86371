"""The same failure at the other level: a program beside a dispatch, or the reverse."""

from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.compiler.printing import as_posted
from triage.formats.bundle.contents import BundleFile, Part

_DESCRIPTIONS = {
    "program": "The same failure from a program, which other compiler versions can read",
    "dispatch": "The same failure from the dispatch alone",
}


def _confirm_others(reduced: Reduced) -> Part:
    files = []
    for stage, description in _DESCRIPTIONS.items():
        state = reduced.states.get(stage)
        if state is None or state is reduced.best:
            continue
        case = as_posted(state.case.with_ir(state.best.text))
        if case and reduced.oracle.reproduces(case):
            files.append(BundleFile(f"{stage}.mlir", case, description))
    return Part(tuple(files))


EXTRA = Extra("confirm the other files", _confirm_others)
