"""Gets the two sides of a timing ready: compiles both, finds inputs, and compares their results."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from triage.classifiers import Kind
from triage.compiler.benchmark import calls_for
from triage.compiler.case import Case
from triage.compiler.control import Control, GoodSide
from triage.compiler.program import Program
from triage.compiler.runtime import Executable
from triage.compiler.trial import Trial
from triage.errors import BadUsage, TriageError
from triage.numerics.comparison import differences
from triage.numerics.tensors import Tensor, is_inexact, widened
from triage.numerics.verdict import RunVerdict
from triage.references.build import Build
from triage.references.reference import RunScope, Unsupported
from triage.symptoms.running.call_under_test import BuiltProgram, CallUnderTest
from triage.symptoms.running.report import RunReport
from triage.symptoms.running.runs import high_precision_for
from triage.symptoms.running.settings import RunSettings
from triage.symptoms.running.user_inputs import fit_inputs
from triage.symptoms.timing.comparison import Comparison, compare
from triage.symptoms.timing.timed_build import TimedBuild, between_timings, inputs_to_time
from triage.system.pool import default_jobs, local_pool
from triage.system.timing_lock import timing_lock

Inputs = tuple[Tensor, ...]

# Floats that differ by less than this share of their mean size are taken to be the same results,
# without the float64 evaluation that measures rounding. That is about a thousand roundings of an
# f32, and a build that skipped any of the work would be far outside it.
_CLOSE_SHARE = 1e-4


@dataclass(frozen=True, eq=False)
class Compiled:
    """A build's compile of a program. `executable` is `None` if it failed."""

    build: Build
    trial: Trial
    executable: Executable | None

    def timed_on(self, call: CallUnderTest) -> TimedBuild:
        assert self.executable is not None
        return TimedBuild(self.build, call.built.program, self.executable, call.inputs)


def require_module(case: Case) -> None:
    if case.tool != "iree-compile" or case.flags.value("compile-to") not in (None, "end"):
        raise TriageError(
            "this command produces no module that can be timed",
            "use iree-compile, without flags that stop it early",
        )


def good_build(tested: Build, good: GoodSide | Control, case: Case) -> Build:
    control = good.applied_to(case)
    return tested.like(control.flags, control.toolchain, "the good side")


def compile_each(builds: Sequence[Build], program: Program, scope: RunScope) -> list[Compiled]:
    """Compile the program with each build, side by side."""

    def compile_with(build: Build) -> Compiled:
        with between_timings(build):
            return Compiled(build, *build.compile(program, scope))

    with local_pool(min(len(builds), default_jobs())) as pool:
        return list(pool.map(compile_with, builds))


def why_unusable(good: Compiled) -> str:
    """Say why the good side has no module. Raises if its flags are mistyped."""
    failure = good.trial.failure
    if failure and failure.kind is Kind.USAGE:
        raise BadUsage(
            f"the compiler rejects the flags of the good side: {failure.message}",
            "correct --good-flags; each is written in full, as in --iree-opt-level=O0",
        )
    return "the good side does not compile it" + (f": {failure.message}" if failure else "")


def input_choices(program: Program, settings: RunSettings) -> tuple[Iterable[Inputs], bool]:
    """The user's first set of inputs, or else generated sets; and whether they are generated."""
    given = next((each.inputs for each in settings.data.data_sets if each.inputs), None)
    if given is None:
        return inputs_to_time(program), True
    return [fit_inputs(program, given)], False


def first_call_that_returns(
    own: Compiled,
    program: Program,
    choices: tuple[Iterable[Inputs], bool],
    settings: RunSettings,
    scope: RunScope,
) -> CallUnderTest:
    """Run the program on each choice of inputs until it returns. If it never does, on the first."""
    assert own.executable is not None
    exact = high_precision_for(own.build, own.trial, scope.limits)
    built = BuiltProgram(program, own.build, own.executable, scope, exact)
    sets, are_generated = choices
    failed: list[CallUnderTest] = []
    for inputs in sets:
        call = CallUnderTest(built, inputs, are_generated, settings.tolerance, is_thorough=False)
        if not call.has_failed:
            return call
        failed = failed or [call]
        if call.executions[-1].outcome.exceeded:  # each further try would take as long
            break
    return failed[0]


def compare_results(call: CallUnderTest, good: Compiled) -> RunReport:
    """Compare the results of a call that has returned with those of the good side."""
    assert good.executable is not None
    # Running this very executable also teaches it the element types that its build takes.
    good.executable.run(call.inputs)
    ours, theirs = call.executions[-1].results or (), call.results_of(good.build)
    if not isinstance(theirs, Unsupported) and not call.tolerance and len(ours) == len(theirs):
        allowed = [_allowed_around(result) for result in theirs]
        if not differences(ours, theirs, allowed):
            return call.report(RunVerdict.AGREES, "")
    return call.compare(good.build, trusted=True)


def _allowed_around(result: Tensor) -> Tensor:
    if not is_inexact(result.dtype):
        return np.zeros(())
    sizes = np.abs(widened(result))
    finite = sizes[np.isfinite(sizes)]
    return np.asarray(_CLOSE_SHARE * finite.mean() if finite.size else 0.0)


def compare_times(own: TimedBuild, good: TimedBuild, threshold: float) -> Comparison:
    """Time the two sides in turn, while nothing else is being timed."""
    with own.timer() as own_timer, good.timer() as good_timer, timing_lock():
        began = time.monotonic()
        own_calls = calls_for(own_timer.least_seconds(1))
        if own.executable.is_same_as(good.executable):
            seconds = own_timer.least_seconds(own_calls)
            return Comparison(((seconds, seconds),), threshold, is_same_code=True)
        # The least of more calls is lower, which would favour the side that makes more of them.
        calls = min(own_calls, calls_for(good_timer.least_seconds(1)))
        return compare(
            lambda: own_timer.least_seconds(calls),
            lambda: good_timer.least_seconds(calls),
            threshold,
            lambda: time.monotonic() - began,
        )


def without_expected_outputs(settings: RunSettings) -> RunSettings:
    data_sets = tuple(replace(each, expected=()) for each in settings.data.data_sets)
    return replace(settings, data=replace(settings.data, data_sets=data_sets))
