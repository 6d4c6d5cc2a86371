"""What `check`, `matrix` and `reduce` say about a program that was timed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from triage.commands.symptom_table.entry import Findings
from triage.commands.symptom_table.run_findings import describe_inputs, run_findings
from triage.compiler.codegen_choices import Choices
from triage.compiler.trial import Trial
from triage.frontends.provenance import Provenance
from triage.symptoms.timing.comparison import Speed
from triage.symptoms.timing.report import Timing, clock_name, timing_of
from triage.symptoms.timing.timed_build import TimedBuild
from triage.system.durations import duration

Line = tuple[str, str]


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


def culprit_lines(timing: Timing) -> Iterator[Line]:
    if loss := timing.culprit:
        others = f" and {len(loss.own) - 1} more" if len(loss.own) > 1 else ""
        good = duration(loss.good_seconds) if loss.good else "no such dispatch"
        yield "dispatch", f"{loss.name}{others}: {duration(loss.seconds)}, against {good}"


def choice_lines(own: Sequence[Choices], good: Sequence[Choices]) -> Iterator[Line]:
    """What each side chose for its slowest dispatch, the good side's under the other's."""
    cells = [choice_cells(side[:1]) for side in (own, good)]
    for label in cells[0]:
        # Of the tile sizes, the longest are those of the op that the others follow.
        ours, theirs = (max(side[label], key=len, default="none") for side in cells)
        yield label, ours
        yield "", f"good: {'the same' if ours == theirs else theirs}"


def choice_cells(choices: Sequence[Choices]) -> dict[str, list[str]]:
    """The texts that compare two builds, by the label of their row."""
    return {
        "pipeline": [each.pipeline for each in choices if each.pipeline],
        "tile sizes": [sizes for each in choices for sizes in each.tile_sizes],
        "fused": [" + ".join(each.fused) for each in choices if each.fused],
    }
