"""Makes the bundle's part for a run, and tries its `run.flags` on both sides."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from triage.classifiers.kinds.runtime_error import run_failure
from triage.commands.reduce.extras.extra import Reduced
from triage.compiler.flags import flag_name, flag_value
from triage.compiler.runtime import MISMATCH, Executable
from triage.formats.bundle.contents import BundleFile, Part
from triage.formats.bundle.files import RUN_FLAGS
from triage.formats.bundle.run_flags import Call, write_call
from triage.numerics.comparison import distance
from triage.numerics.tensors import Tensor, converted, is_inexact, spell_number, spell_type
from triage.properties.property import Verdict
from triage.properties.running.builds import Build
from triage.properties.running.recorded import FLAKY_RUNS, Recorded
from triage.properties.running.report import RunReport, RunVerdict
from triage.properties.running.runs import report_of
from triage.properties.running.simplifying import count_real_numbers
from triage.system.inert import code_block, code_span
from triage.system.process import Outcome
from triage.system.scratch import scratch_dir

# The runtime's own. Only the later releases have one for bf16, and the earlier compare exactly.
_THRESHOLDS = {"f16": 1e-3, "f32": 1e-4, "f64": 1e-4, "bf16": 1e-2}
_QUOTED_CHARACTERS = 3000

Files = Mapping[str, str | bytes | Path]
_SHOWN_NUMBERS, _SHOWN_INPUTS = 12, 4
_BLIND = (
    "This release's `iree-run-module` takes the wrong result for the expected one, as the older "
    f"ones do with NaN. Delete the expected outputs from `{RUN_FLAGS}` to see the result."
)


def ship(reduced: Reduced) -> Part | None:
    """`None` if the repro does not show the fault, which its confirmation will say."""
    symptom = reduced.oracle.symptom
    verdict, trial = reduced.oracle.run(reduced.result.repro)
    report = report_of(trial)
    if verdict is not Verdict.SAME or report is None or not isinstance(symptom, Recorded):
        return None
    scope = symptom.scope_for(reduced.oracle.limits)
    bad = report.tested.prepare(report.program, scope)
    reference = report.reference
    good = reference.prepare(report.program, scope) if isinstance(reference, Build) else None
    reduced.shrinker.progress.count_compiles(scope.compiles)
    assert bad is not None
    runs = 1 if symptom.first.is_steady else FLAKY_RUNS
    rate = None
    if runs > 1:
        rate = max(sum(report.shows_in(bad.run(report.inputs)) for _ in range(runs)), 1) / runs
    choices = list(_choices(report, symptom.settings.runtime_flags, bad, good))
    passing = [files for files in choices if good is None or _passes(good, files)]
    telling = next((files for files in passing if _shows(report, bad, files, 4 * runs - 3)), None)
    files = telling or (passing or choices)[0]
    part = tell(reduced, symptom.first, report, rate, is_telling=telling is not None)
    shipped = tuple(BundleFile(name, content) for name, content in files.items())
    if len(text := str(files[RUN_FLAGS])) <= _QUOTED_CHARACTERS:
        part = replace(part, steps=(f"`{RUN_FLAGS}` is:", code_block(text, "text"), *part.steps))
    return replace(part, files=shipped, runtime=report.tested.runtime)


def _choices(
    report: RunReport, runtime_flags: Sequence[str], bad: Executable, good: Executable | None
) -> Iterator[Files]:
    """Text first, which some releases misread, as they do the smallest f16 numbers."""
    program, runs = report.program, report.verdict is RunVerdict.DIFFERS
    lister = bad if runs else good
    types = lister.result_types(report.inputs) if lister else {}
    got = bad.run(report.inputs).results if runs else None
    expected = bad.as_passed(report.expected)
    if got:
        expected = [converted(right, own.dtype) for right, own in zip(expected, got, strict=True)]
    for at in {each.result for each in report.differences if each.is_of_shape} & set(types):
        types[at] = spell_type(expected[at]).rpartition("x")[0] + "x" + types[at].rpartition("x")[2]
    wrong = {each.result for each in report.differences}
    checked = [
        tensor if at in wrong or _is_exact_enough(tensor, report.allowed[at]) else None
        for at, tensor in enumerate(expected)
    ]
    flags, weights = _with_side_files(runtime_flags, ".parameter.named" in program.text)
    thresholds = _thresholds(report, checked)
    inputs = bad.as_passed(report.inputs)
    call = Call(report.tested.device, program.name, program.arguments, inputs, more_flags=flags)
    call = replace(call, results=program.results, expected=checked, result_types=types)
    older = {name: limit for name, limit in thresholds.items() if name != "bf16"}
    for as_text in (True, False):
        for limits in [thresholds] if older == thresholds else [thresholds, older]:
            text, raw = write_call(replace(call, thresholds=limits), as_text=as_text)
            yield {RUN_FLAGS: text, **raw, **weights}


def _is_exact_enough(tensor: Tensor, allowed: Tensor) -> bool:
    """No threshold covers an undefined element, or a tie between integers."""
    return bool(np.isfinite(allowed).all() if is_inexact(tensor.dtype) else not np.any(allowed))


def _thresholds(report: RunReport, expected: Sequence[Tensor | None]) -> dict[str, float]:
    """As much as rounding needs, but at most half of the fault's largest error."""
    needed: dict[str, float] = {}
    errors: dict[str, float] = {}
    for at, tensor in enumerate(expected):
        name = "" if tensor is None else spell_type(tensor).rpartition("x")[2]
        if name in _THRESHOLDS:
            allowed = np.asarray(report.allowed[at])
            most = float(allowed[np.isfinite(allowed)].max(initial=0))
            needed[name] = max(needed.get(name, _THRESHOLDS[name]), most)
        for each in report.differences:
            if each.result == at and not each.is_of_shape:
                error = float(distance(each.got, each.expected)[each.worst])
                errors[name] = max(errors.get(name, 0), error)
    return {name: min(limit, errors.get(name, np.inf) / 2) for name, limit in needed.items()}


def _with_side_files(flags: Sequence[str], needs_weights: bool) -> tuple[list[str], Files]:
    """The runtime's other flags, with the files that they name as the bundle has them."""
    kept = []
    files: dict[str, Path] = {}
    for flag in flags:
        name = flag_name(flag)
        if name.startswith("parameter") and not needs_weights:
            continue
        if name in ("parameters", "executable_plugin"):
            scope, equals, path = flag_value(flag).partition("=")
            if not equals or Path(flag_value(flag)).is_file():
                scope, equals, path = "", "", flag_value(flag)
            file = f"{name}-{len(files)}{Path(path).suffix}"
            files[file], flag = Path(path), f"--{name}={scope}{equals}{file}"
        kept.append(flag)
    return kept, files


def _passes(good: Executable, files: Files) -> bool:
    return _run(good, files).succeeded


def _shows(report: RunReport, bad: Executable, files: Files, runs: int) -> bool:
    def cause(outcome: Outcome) -> str:
        return run_failure(outcome.output, outcome.status, outcome.exceeded).signature

    for _ in range(runs):
        outcome = _run(bad, files)
        if not outcome.succeeded:
            is_wrong = report.verdict is RunVerdict.DIFFERS
            return (
                MISMATCH in outcome.output if is_wrong else cause(outcome) == cause(report.outcome)
            )
    return False


def _run(executable: Executable, files: Files) -> Outcome:
    with scratch_dir() as folder:
        for name, content in files.items():
            if isinstance(content, Path):
                (folder / name).symlink_to(content)
            else:
                (folder / name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
        return executable.run_flag_file(folder / RUN_FLAGS)


def tell(
    reduced: Reduced, first: RunReport, last: RunReport, rate: float | None, *, is_telling: bool
) -> Part:
    """`first` is the report on the input, and `last` that on the repro."""
    lines = list(_values(last))
    happened = [code_block("\n".join(f"{label:9}{text}" for label, text in lines), "text")]
    run = {**first.to_json(), "repro": last.to_json()}
    fields: dict[str, Any] = {"run": run, "failure_rate": rate}
    context, steps = [], [] if is_telling else [_BLIND]
    if reference := last.reference:
        right = reference.label
        if isinstance(reference, Build):
            right = _describe(reference, last.tested)
            packed = reduced.result.pack(replace(reduced.result.repro, flags=reference.flags))
            flags = list(packed.flags_in(""))
            control = {"flags": flags, "compiler": reference.toolchain.version, "label": right}
            fields["controls"] = [control]
        steps.append(f"The expected outputs are from {code_span(right, 2000)}.")
        lines.append(("right", right))
    if first.opinions:
        rows = [f"- {code_span(opinion.describe(), 400)}" for opinion in first.opinions]
        context += ["The original input was compared with:", "\n".join(rows)]
    if first.first_wrong and first.first_wrong.dispatch:
        dispatch = first.first_wrong.dispatch
        context.append(f"There the first wrong value is made in {code_span(dispatch)}.")
        lines.append(("dispatch", dispatch))
    if rate is not None:
        happened.append(f"The fault is flaky: it showed in {rate:.0%} of the runs.")
        lines.append(("flaky", f"it shows in {rate:.0%} of the runs"))
    if count := count_real_numbers(last.inputs):
        said = f"{count} input number{'s' * (count > 1)} in {RUN_FLAGS} came from the model's own"
        context.append(f"{said} inputs and weights.")
        lines.append(("warning", f"{said} inputs and weights: post only what may be public"))
        fields["real_values"] = [RUN_FLAGS]
    return Part(
        fields=fields,
        happened=tuple(happened if last.inputs or last.differences else happened[1:]),
        steps=tuple(steps),
        context=tuple(context),
        summary=tuple(lines),
    )


def _values(report: RunReport) -> Iterator[tuple[str, str]]:
    for at, tensor in enumerate(report.inputs[:_SHOWN_INPUTS]):
        yield f"input {at}", _spell(tensor)
    for difference in report.differences[:1]:
        yield "expected", _spell(difference.expected)
        yield "got", _spell(difference.got)


def _spell(tensor: Tensor) -> str:
    numbers = [spell_number(number) for number in tensor.reshape(-1)[:_SHOWN_NUMBERS]]
    return f"{spell_type(tensor)}={','.join(numbers)}{',…' * (tensor.size > _SHOWN_NUMBERS)}"


def _describe(reference: Build, tested: Build) -> str:
    flags = shlex.join(reference.flags) if reference.flags != tested.flags else ""
    is_other = reference.toolchain != tested.toolchain
    version = f"version {reference.toolchain.version}" if is_other else ""
    return " with ".join(filter(None, (version, flags)))
