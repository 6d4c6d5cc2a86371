"""`--slower`: the control that the result is slower than, both times, and the slowest pass."""

import shlex

from triage.bundle.contents import Part
from triage.bundle.files import IR
from triage.bundle.scripts import command_line
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.compiler.case import run_case
from triage.compiler.timeline import Timeline
from triage.compiler.trial import NO_THREADS
from triage.symptoms.slower import Slower
from triage.system.inert import code_block, code_span


def _report_part(reduced: Reduced) -> Part | None:
    result = reduced.result
    if not isinstance(result.symptom, Slower):
        return None
    control = result.symptom.good.applied_to(result.repro)
    packed, version = result.pack(control), control.toolchain.version
    flags = list(packed.flags_in(""))
    label = " ".join(f for f in map(shlex.quote, flags) if f not in result.repro.flags)
    label = f"with {label or 'fewer flags'}" if control.flags != result.repro.flags else ""
    label += f" on version {version}" * (control.toolchain != result.repro.toolchain)
    lines = [("quicker", label.strip())]
    happened = []
    if not result.stopped and (slowest := _slowest_pass(reduced)):
        lines.append(("slowest", slowest))
        happened.append(f"The slowest pass is {code_span(slowest)}.")
    return Part(
        fields={"controls": [{"flags": flags, "compiler": version, "label": label.strip()}]},
        happened=tuple(happened),
        steps=(
            f"Compare its processor time with that of this control, on {code_span(version)}:",
            code_block(command_line(packed, IR)[:6000], "sh"),
        ),
        summary=tuple(lines),
    )


def _slowest_pass(reduced: Reduced) -> str | None:
    timeline, case = Timeline(), Timeline.of(reduced.result.repro).adding(NO_THREADS)
    reduced.shrinker.progress.count_compiles()
    run_case(case, reduced.oracle.runner.limits, watch=timeline.feed)
    timeline.charge()
    if not timeline.passes:
        return None
    name, seconds = max(timeline.passes.items(), key=lambda item: item[1])
    return f"{name}, with {seconds / sum(timeline.passes.values()):.0%} of the time in passes"


EXTRA = Extra("time the passes", _report_part, always=True)
