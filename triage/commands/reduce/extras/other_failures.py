"""Other failures of the user's program, which showed once ops were cut away."""

from dataclasses import replace

from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.compiler.printing import as_posted
from triage.formats.bundle.contents import BundleFile, Part
from triage.properties.fails import Fails
from triage.system.inert import code_span

_MOST = 3


def _confirm_others(reduced: Reduced) -> Part:
    files: list[BundleFile] = []
    listed, summary = [], []
    for failure, seen in reduced.other_failures[:_MOST]:
        oracle = replace(reduced.oracle, symptom=Fails(failure=failure), rate=None)
        case = as_posted(seen)
        if case is None or not oracle.reproduces(case):
            continue
        name = f"other-{len(files) + 1}.mlir"
        said = f"A part of the input that fails otherwise: {code_span(failure.signature, 200)}"
        files.append(BundleFile(name, case, said))
        listed.append({"file": name, "failure": failure.to_json()})
        summary.append(("also saw", f"{failure.signature} ({name})"))
    return Part(tuple(files), {"other_failures": listed}, summary=tuple(summary))


EXTRA = Extra("confirm the other failures", _confirm_others)
