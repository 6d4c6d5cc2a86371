"""`--slower`: the control that the result is slower than, both times, and the slowest pass."""

import shlex

from triage.bundle.contents import Part
from triage.bundle.files import IR
from triage.bundle.scripts import command_line
from triage.commands.reduce.extras.extra import Reduced
from triage.compiler.case import run_case
from triage.compiler.timeline import Timeline
from triage.compiler.trial import NO_THREADS
from triage.symptoms.slower import Slower
from triage.system.escaping import code_block, code_span


def timing_part(symptom: Slower, reduced: Reduced) -> Part:
    result = reduced.result
    control = symptom.good.applied_to(result.repro)
    packed, version = result.pack(control), control.toolchain.version
    flags = list(packed.flags_in(""))
    words = []
    if control.flags != result.repro.flags:
        added = [flag for flag in flags if flag not in result.repro.flags]
        words.append(f"with {shlex.join(added) or 'fewer flags'}")
    if control.toolchain != result.repro.toolchain:
        words.append(f"on version {version}")
    label = " ".join(words)
    lines = [("quicker", label)]
    happened = []
    if not result.stopped and (slowest := _slowest_pass(reduced)):
        lines.append(("slowest", slowest))
        happened.append(f"The slowest pass is {code_span(slowest)}.")
    return Part(
        fields={"controls": [{"flags": flags, "compiler": version, "label": label}]},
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
