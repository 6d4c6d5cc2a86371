"""What `check` and `matrix` say about a program that was timed."""

from dataclasses import replace

from triage.commands.symptom_table.entry import Findings
from triage.commands.symptom_table.run_findings import describe_inputs, run_findings
from triage.compiler.trial import Trial
from triage.frontends.provenance import Provenance
from triage.symptoms.timing.comparison import Speed
from triage.symptoms.timing.report import clock_name, timing_of
from triage.symptoms.timing.timed_build import TimedBuild
from triage.symptoms.timing.wording import Line, choice_lines, culprit_lines


def timing_findings(trial: Trial) -> Findings:
    timing = timing_of(trial)
    if timing is None:  # it failed to compile, or its run has a fault
        found = run_findings(trial)
        found = replace(found, fields={**found.fields, "timing": None})
        if found.verdict and trial.failure:
            remedy = "leave out --slower to work on that fault, which comes before any timing"
            return replace(found, is_reducible=False, remedy=remedy)
        if trial.doubt:
            return _inconclusive(found, str(trial.doubt), trial.doubt.hint)
        return found
    lines = [timed_line(timing.own, timing.has_generated_inputs), results_line(timing.caveat)]
    if timing.culprit:
        lines += [*culprit_lines(timing), *Provenance(None, timing.culprit.source).lines()]
        lines += choice_lines(timing.culprit.choices, timing.culprit.good_choices)
    elif timing.unlocated:
        lines.append(("dispatch", f"cannot tell: {timing.unlocated}"))
    found = Findings(
        is_reducible=trial.failure is not None,
        fields={"timing": timing.to_json()},
        lines=lines,
        source=timing.culprit.source if timing.culprit else [],
        verdict=timing.comparison.speed.value,
        reason=timing.describe(),
    )
    if doubt := timing.doubt():
        return _inconclusive(found, *doubt)
    if timing.comparison.speed is Speed.NOT_SLOWER and not timing.comparison.is_same_code:
        below = f"the ratio is below {timing.comparison.threshold:g}"
        return replace(found, reason=f"{found.reason}; {below}")
    return found


def _inconclusive(found: Findings, reason: str, remedy: str) -> Findings:
    return replace(found, verdict="inconclusive", reason=reason, is_sound=False, remedy=remedy)


def timed_line(side: TimedBuild, has_generated_inputs: bool) -> Line:
    inputs = describe_inputs(side.inputs, has_generated_inputs)
    where = f"{side.program.name} on {side.build.device}"
    return "timed", f"{where}, by {clock_name(side)} time, with {inputs}"


def results_line(caveat: str) -> Line:
    return "results", f"not fully compared: {caveat}" if caveat else "the same on both sides"
