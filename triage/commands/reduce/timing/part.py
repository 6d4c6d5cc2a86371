"""What the bundle of a slow program holds: a script that times both sides, and their choices."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from triage.bundle.contents import BundleFile, Part, RealValues, RunData
from triage.bundle.files import RUN_FLAGS, SCRIPT
from triage.bundle.privacy import without_run_values
from triage.bundle.run_flags import Call, write_call
from triage.bundle.timing_script import GOOD_COMPILER, ScriptSide, TimingScript
from triage.commands.reduce.extras.extra import Reduced
from triage.commands.reduce.running.run_flags import as_run_data, with_side_files
from triage.commands.reduce.timing.plain_inputs import WithFinalInputs
from triage.compiler.benchmark import benchmark_tool, calls_for
from triage.compiler.codegen_choices import Choices, choices_in
from triage.references.reference import RunScope
from triage.symptoms.timing.losses import configure_side
from triage.symptoms.timing.report import Timing, clock_name, timing_of
from triage.symptoms.timing.slow_run import SlowRun
from triage.symptoms.timing.timed_build import TimedBuild
from triage.symptoms.timing.wording import (
    choice_cells,
    choice_lines,
    culprit_lines,
)
from triage.system.durations import duration
from triage.system.escaping import code_block, code_span

_MAX_QUOTED_CHARACTERS = 3000
_MAX_CELL_CHARACTERS = 600
_MAX_DISPATCHES_SHOWN = 4


def timing_part(symptom: SlowRun, reduced: Reduced) -> Part:
    """Time the repro once more, and describe it. The bundle's confirmation says if it is slow."""
    first = timing_of(reduced.initial.first)
    last = timing_of(reduced.oracle.run(reduced.result.repro)[1])
    if first is None or last is None:
        return Part()
    # Why results could not be compared may quote them.
    first, last = (replace(t, caveat=without_run_values(t.caveat)) for t in (first, last))
    scope = symptom.scope_for(reduced.oracle.runner.limits)
    own, good = _choices_of(last.own, scope), _choices_of(last.good, scope)
    reduced.shrinker.progress.count_compiles(scope.compiles)
    script = _script(symptom.ratio, last, reduced)
    label = _label(script)
    run_flags, *data = _run_files(symptom, last, reduced)
    repro = {
        **last.to_json(),
        "choices": [each.to_json() for each in own],
        "good_choices": [each.to_json() for each in good],
    }
    control = {"flags": list(script.good.packed.flags_in("")), "compiler": script.good.version}
    happened = [f"The good side is the same input {code_span(label, 2000)}."]
    if 0 < max(len(own), len(good)) <= _MAX_DISPATCHES_SHOWN:
        happened += ["For the reduced input, the two sides chose:", _table(own, good)]
    summary = [("quicker", label), *culprit_lines(first)]
    if first.culprit:
        summary += choice_lines(first.culprit.choices, first.culprit.good_choices)
    return Part(
        files=(BundleFile(SCRIPT, script.text(), script.description), run_flags, *data),
        fields={
            "timing": {**first.to_json(), "repro": repro},
            "controls": [{**control, "label": label}],
        },
        happened=tuple(happened),
        steps=_steps(script, run_flags, last),
        context=_about_the_original(first),
        summary=tuple(summary),
        runtime=last.own.build.runtime,
        commands=script.commands(),
        tools=script.tools,
    )


def _choices_of(side: TimedBuild, scope: RunScope) -> list[Choices]:
    configured = configure_side(side, scope)
    return list(choices_in(configured).values()) if configured else []


def _script(ratio: float, timing: Timing, reduced: Reduced) -> TimingScript:
    def side(timed: TimedBuild) -> ScriptSide:
        build = timed.build
        packed = reduced.result.pack(replace(reduced.result.repro, flags=build.flags))
        tools = build.toolchain.compile, benchmark_tool(build.runtime)
        return ScriptSide(packed, build.toolchain.version, *tools, build.device, timed.clock)

    calls = calls_for(timing.comparison.seconds)
    return TimingScript(side(timing.own), side(timing.good), ratio, calls)


def _label(script: TimingScript) -> str:
    """Say how the good side differs, in words that finish "It is quicker …"."""
    own, good = (side.packed.flags_in("") for side in (script.own, script.good))
    added, dropped = [f for f in good if f not in own], [f for f in own if f not in good]
    words = []
    if added or dropped:
        words.append(f"with {shlex.join(added)}" if added else f"without {shlex.join(dropped)}")
    if script.has_two_builds:
        words.append(f"on version {script.good.version}")
    return " ".join(words)


def _run_files(symptom: SlowRun, timing: Timing, reduced: Reduced) -> list[BundleFile]:
    """`run.flags`, and then the files that it names."""
    side, settings = timing.own, symptom.settings
    runtime_flags = (*settings.runtime_flags, *settings.data.parameter_flags)
    flags, weights = with_side_files(runtime_flags, ".parameter.named" in side.program.text)
    inputs = side.executable.as_passed(side.inputs)
    call = Call(side.build.device, side.program.name, side.program.arguments, inputs)
    text, raw = write_call(replace(call, more_flags=flags), as_text=True)
    real = symptom.real if isinstance(symptom, WithFinalInputs) else RealValues.many()
    files = {RUN_FLAGS: text, **raw, **weights}
    about = {RUN_FLAGS: "The device, function and inputs, as flags of `iree-benchmark-module`"}
    return [
        BundleFile(name, as_run_data(name, content, real), about.get(name, ""))
        for name, content in files.items()
    ]


def _steps(script: TimingScript, run_flags: BundleFile, timing: Timing) -> tuple[str, ...]:
    steps = [
        f"Compare the least `{timing.own.clock}` of the two, which is their "
        f"{clock_name(timing.own)} time. `{SCRIPT}` does all of this, and prints both times."
    ]
    if script.has_two_builds:
        steps.append(
            f"The last two commands need version {code_span(script.good.version)}. For "
            f"`{SCRIPT}`, set `{GOOD_COMPILER}` to the `iree-compile` of that build."
        )
    data = run_flags.content
    assert isinstance(data, RunData)
    text = str(data.content)
    # Inputs that hold the user's numbers may be withheld, and must then not be quoted here.
    if len(text) <= _MAX_QUOTED_CHARACTERS and not data.real.count:
        steps += [f"`{RUN_FLAGS}` is:", code_block(text, "text")]
    return tuple(steps)


def _about_the_original(first: Timing) -> tuple[str, ...]:
    said = [f"In the original input, {first.describe()}."]
    if loss := first.culprit:
        said.append(
            f"Its largest loss is in {code_span(loss.name)}, which takes {duration(loss.seconds)} "
            f"against {duration(loss.good_seconds)}. For those ops, the two sides chose:"
        )
        said.append(_table(loss.choices, loss.good_choices))
    return tuple(said)


def _table(own: Sequence[Choices], good: Sequence[Choices]) -> str:
    """The choices of the two sides next to each other, in Markdown."""
    columns = [
        {"dispatches": [each.name for each in side], **choice_cells(side)}
        for side in (own[:_MAX_DISPATCHES_SHOWN], good[:_MAX_DISPATCHES_SHOWN])
    ]
    rows = ["| | Slow side | Good side |", "|---|---|---|"]
    for label in columns[0]:
        cells = ("<br>".join(map(_in_cell, column[label])) or "none" for column in columns)
        rows.append(f"| {label.capitalize()} | {' | '.join(cells)} |")
    return "\n".join(rows)


def _in_cell(text: str) -> str:
    return code_span(text.replace("|", "\N{BROKEN BAR}"), _MAX_CELL_CHARACTERS)
