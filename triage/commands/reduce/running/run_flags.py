"""Writes a bundle's `run.flags`, with which `iree-run-module` alone shows the fault.

Releases differ in how they read values and compare results. So several forms of the file are tried,
and the first is kept that passes on a right build and fails on the faulty one.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from triage.bundle.contents import BundleFile, Part, RealValues, RunData
from triage.bundle.files import RUN_FLAGS
from triage.bundle.run_flags import Call, write_call
from triage.classifiers.kinds.runtime_error import run_failure
from triage.commands.reduce.extras.extra import Reduced
from triage.commands.reduce.running.regression_test import with_regression_test
from triage.commands.reduce.running.report_text import report_part
from triage.commands.reduce.running.simplify_inputs import count_real_numbers
from triage.commands.reduce.running.thresholds import comparisons
from triage.compiler.flags import flag_name, flag_value
from triage.compiler.runtime import MISMATCH, Executable, comparison_defaults
from triage.numerics.comparison import differences
from triage.numerics.tensors import converted, spell_type
from triage.numerics.verdict import RunVerdict
from triage.references.build import Build
from triage.references.other_builds import build_groups
from triage.references.reference import RunScope, Unsupported
from triage.symptoms.running.recorded_runs import FLAKY_RUNS, RecordedRuns
from triage.symptoms.running.report import RunReport
from triage.symptoms.running.runs import report_of
from triage.symptoms.running.settings import RunSettings
from triage.symptoms.symptom import Verdict
from triage.system.escaping import code_block
from triage.system.process import Outcome
from triage.system.scratch import scratch_dir

_MAX_QUOTED_CHARACTERS = 3000

Files = Mapping[str, str | bytes | Path]
_RUNTIME_MISSES_FAULT = (
    "This release's `iree-run-module` takes the wrong result for the expected one, as the older "
    f"ones do with NaN. Delete the expected outputs from `{RUN_FLAGS}` to see the result."
)


def run_flags_part(reduced: Reduced) -> Part | None:
    """Return the bundle's part for a run: `run.flags`, the files that it names, and their text.

    Return `None` if the repro does not show the fault. The bundle's confirmation reports that.
    """
    symptom = reduced.oracle.symptom
    verdict, trial = reduced.oracle.run(reduced.result.repro)
    report = report_of(trial)
    if verdict is not Verdict.SAME or report is None or not isinstance(symptom, RecordedRuns):
        return None
    scope = symptom.scope_for(reduced.oracle.runner.limits)
    bad = report.tested.prepare(report.program, scope)
    assert not isinstance(bad, Unsupported)
    control, good = _right_build(report, bad, scope)
    reduced.shrinker.progress.count_compiles(scope.compiles)
    runs = 1 if symptom.first.is_steady else FLAKY_RUNS
    rate = None
    if runs > 1:
        rate = max(sum(report.shows_in(bad.run(report.inputs)) for _ in range(runs)), 1) / runs
    choices = list(_file_sets(report, symptom.settings, symptom.first.is_steady, bad, good))
    passing = [files for files in choices if good is None or _passes(good, files)]
    tries = 1 if runs == 1 else 4 * runs  # a flaky fault must not be missed by chance
    showing_fault = next((files for files in passing if _shows(report, bad, files, tries)), None)
    files = showing_fault or (passing or choices)[0]
    part = report_part(reduced, symptom.first, report, control, rate)
    steps = part.steps if showing_fault else (_RUNTIME_MISSES_FAULT, *part.steps)
    text = str(files[RUN_FLAGS])
    if len(text) <= _MAX_QUOTED_CHARACTERS:
        steps = (f"`{RUN_FLAGS}` is:", code_block(text, "text"), *steps)
    real = _real_values(report, symptom, reduced.result.has_data)
    shipped = tuple(
        BundleFile(name, as_run_data(name, content, real)) for name, content in files.items()
    )
    part = replace(part, steps=steps, files=shipped, runtime=report.tested.runtime)
    return with_regression_test(part, reduced, files, report, control, tries)


def flag_files(report: RunReport, settings: RunSettings, bad: Executable) -> Files:
    """Return the plainest form of `run.flags` that shows the fault, and the files it names."""
    choices = list(_file_sets(report, settings, report.is_steady, bad, None))
    return next((files for files in choices if _shows(report, bad, files, 1)), choices[0])


def _real_values(report: RunReport, symptom: RecordedRuns, has_weights: bool) -> RealValues:
    """Count the user's own numbers that `run.flags` would hold, and say if the fault needs them.

    Results that a reference computed are not counted, as they tell no more than their inputs do.
    """
    is_private = has_weights or not symptom.first.has_generated_inputs
    is_as_given = report.inputs is symptom.first.inputs
    if not is_private or (is_as_given and symptom.first.has_generated_inputs):
        return RealValues()
    if symptom.first.reference is None and symptom.first.verdict is RunVerdict.DIFFERS:
        # The user's expected outputs hold for these inputs alone.
        given = (*report.inputs, *report.expected)
        return RealValues(sum(map(count_real_numbers, given)), are_needed=True)
    synthetic = symptom.synthetic if report.inputs is symptom.inputs else None
    real = (tensor for at, tensor in enumerate(report.inputs) if at not in (synthetic or ()))
    return RealValues(sum(map(count_real_numbers, real)), are_needed=synthetic is not None)


def as_run_data(name: str, content: str | bytes | Path, real: RealValues) -> RunData:
    """Label a file for the privacy check. The call's values are counted once, for `run.flags`."""
    if name.startswith("parameters-"):
        return RunData(content, RealValues.many(are_needed=True))
    return RunData(content, real if name == RUN_FLAGS else RealValues())


def _right_build(
    report: RunReport, bad: Executable, scope: RunScope
) -> tuple[Build, Executable] | tuple[None, None]:
    """Find a build that gives the expected results: the reference, or else the first that does."""
    if report.reference is None:
        return None, None
    others = (group[0] for group in build_groups(report.tested, report.program) if group)
    for build in [report.reference] if isinstance(report.reference, Build) else others:
        good = build.prepare(report.program, scope)
        if isinstance(good, Unsupported) or good.is_same_as(bad):
            continue
        results = good.run(report.inputs).results
        if results is not None and not differences(results, report.expected, report.allowed):
            return build, good
    return None, None


def _file_sets(
    report: RunReport,
    settings: RunSettings,
    is_steady: bool,
    bad: Executable,
    good: Executable | None,
) -> Iterator[Files]:
    """Yield the forms of `run.flags`, each with the files that it names.

    Values are written as text first. Raw files follow, because some releases misread text, as they
    do the smallest f16 numbers.
    """
    program, returns = report.program, report.verdict is RunVerdict.DIFFERS
    lister = bad if returns else good
    types = lister.result_types(report.inputs) if lister else {}
    got = bad.run(report.inputs).results if returns else None
    # Only a build that returns says how the runtime names the types of the results.
    expected = bad.as_passed(report.expected) if lister else []
    if got:
        expected = [converted(right, own.dtype) for right, own in zip(expected, got, strict=True)]
    for at in {each.result for each in report.differences if each.is_of_shape} & set(types):
        shape, element = spell_type(expected[at]).rpartition("x")[0], types[at].rpartition("x")[2]
        types[at] = f"{shape}x{element}"
    runtime_flags = (*settings.runtime_flags, *settings.data.parameter_flags)
    flags, weights = with_side_files(runtime_flags, ".parameter.named" in program.text)
    inputs = bad.as_passed(report.inputs)
    call = Call(report.tested.device, program.name, program.arguments, inputs, more_flags=flags)
    call = replace(call, results=program.results, result_types=types)
    known = comparison_defaults(report.tested.runtime)
    compared = list(comparisons(report, expected, known, is_steady))
    for as_text in (True, False):
        for checked, thresholds in compared:
            written = replace(call, expected=checked, thresholds=thresholds)
            text, raw = write_call(written, as_text=as_text)
            yield {RUN_FLAGS: text, **raw, **weights}


def with_side_files(flags: Sequence[str], needs_weights: bool) -> tuple[list[str], Files]:
    """Point the runtime's other flags at copies in the bundle, and return those files too."""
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
    """Say whether these files show the report's fault on the faulty build, within so many runs."""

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
