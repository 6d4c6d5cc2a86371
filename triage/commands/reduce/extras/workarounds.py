"""`--workarounds`: flags that get the original input through."""

import shlex

from triage.bundle.contents import Part
from triage.commands.bisect.workarounds import find_workarounds
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.system.escaping import code_span

_MAX_WORKAROUNDS_LISTED = 10


def _try_workarounds(reduced: Reduced) -> Part:
    initial = reduced.initial
    found = find_workarounds(
        initial.case, initial.oracle.symptom, initial.limits, initial.oracle.runner.jobs
    )
    usable = [list(each.flags) for each in found if not each.disables_check]
    rows = [
        f"- {code_span(shlex.join(each.flags))}"
        + (" (this only turns a check off)" if each.disables_check else "")
        for each in found[:_MAX_WORKAROUNDS_LISTED]
    ]
    context = []
    if not found:
        context.append("No flag in the catalogue of workarounds gets the original input through.")
    if rows:
        context += ["The original input compiles with any one of these:", "\n".join(rows)]
    lines = [shlex.join(flags) for flags in usable] or ["none found"]
    summary = tuple(("workaround", line) for line in lines)
    return Part(fields={"workarounds": usable}, context=tuple(context), summary=summary)


EXTRA = Extra("try workarounds", _try_workarounds, alone=True, option="workarounds")
