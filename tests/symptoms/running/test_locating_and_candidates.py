"""Finding the first wrong op, and judging other builds and candidates by a first report."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from toy_runs import (
    CPU,
    ToyFramework,
    adding_build,
    build,
    built_of,
    call_of,
    failing,
    floats,
    no_process,  # noqa: F401 - a fixture
    program_of,
    returning,
    square,
)

from triage.compiler.flags import Flags
from triage.numerics.verdict import RunVerdict
from triage.references.build import Build
from triage.references.other_builds import build_groups
from triage.references.recording import record
from triage.references.reference import RecentCompiles
from triage.symptoms.running.first_wrong_value import find_first_wrong_op
from triage.symptoms.running.recorded_runs import RecordedRuns
from triage.symptoms.running.reference_choice import choose_and_compare
from triage.symptoms.running.report import worst_of
from triage.symptoms.running.runs import StillRuns, failure_of
from triage.symptoms.running.settings import RunSettings
from triage.system.process import Limits


def chain(length):
    program = program_of("math.absf %a0", *(f"math.absf %{at}" for at in range(length - 1)))
    return program.function.body.ops[:-1]


def first_report(tested):
    return choose_and_compare(call_of(square(), tested), None, None)


@pytest.mark.parametrize("width", [1, 2, 5])
def test_the_first_wrong_op_is_found_wherever_it_is_in_few_compiles(width):
    """The fault needs `width` neighbouring ops to be fused."""
    ops = chain(64)
    for end in range(width, len(ops) + 1):
        needed, cuts = set(ops[end - width : end]), []

        def fault_of(cut, needed=needed, cuts=cuts):
            cuts.append(cut)
            return set(cut) if needed <= set(cut) else None

        assert find_first_wrong_op(ops, fault_of) == (ops[end - 1], needed)
        assert len(cuts) <= 6 + 4


def test_no_op_is_named_if_the_fault_goes_when_it_is_cut_out():
    assert find_first_wrong_op(chain(30), lambda cut: len(cut) > 20) is None


def test_recording_gives_every_value_or_else_only_the_inputs():
    program = program_of("arith.mulf %a0 %a0", "arith.addf %0 %a0")
    built, inputs = built_of(program), [floats(1, 2, 3, 4)]
    recording = record(program, inputs, built.high_precision, built.scope)
    assert [each[-1] for each in recording.values()] == [4, 16, 20]
    assert len(record(program, inputs, ToyFramework(failing()), built.scope)) == 1


def changing(*answers):
    stream = itertools.cycle(answers)
    return build(instead=lambda inputs: returning(floats(*next(stream)))(inputs))


@pytest.mark.parametrize(
    ("tested", "verdict"),
    [
        (adding_build(), "differs"),
        (build(), "agrees"),
        (build(instead=returning(floats(np.nan, 9, 25, 49))), "undefined"),
        (build(instead=failing()), "undefined"),
        (changing((0, 0, 0, 0), (1, 9, 25, 49)), "undefined"),
        (changing((0, 0, 0, 0), (5, 5, 5, 5)), "differs"),
    ],
)
def test_a_candidate_must_be_wrong_in_the_same_way_and_as_steadily(tested, verdict):
    first = first_report(adding_build())
    symptom = RecordedRuns(RunSettings(), first, {}, failure=failure_of(first))
    assert symptom.attempt(built_of(square(), tested), first.inputs).verdict == verdict


@pytest.mark.parametrize(
    ("tested", "verdict"),
    [
        (build(instead=failing()), "fails"),
        (build(), "agrees"),
        (build(instead=failing(exceeded="time")), "undefined"),
    ],
)
def test_a_candidate_must_crash_in_the_same_way(tested, verdict):
    first = first_report(build(instead=failing()))
    symptom = RecordedRuns(RunSettings(), first, {}, failure=failure_of(first))
    assert symptom.attempt(built_of(square(), tested), first.inputs).verdict == verdict


def test_a_reference_build_loses_the_flags_that_the_candidate_has_lost():
    first = first_report(adding_build(flags=CPU.adding("--shared", "--level=3")))
    first = replace(first, reference=build("good", CPU.adding("--shared", "--level=0")))
    reference = RecordedRuns(RunSettings(), first, {}).reference_for(build())
    assert reference.flags == CPU.adding("--level=0")


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        (adding_build(), "same"),
        (build(), "passes"),
        (build(instead=failing()), "other"),
        (build(compiles=False), "other"),
    ],
)
def test_another_build_is_held_to_the_first_report(other, verdict):
    first = first_report(adding_build())
    symptom = StillRuns(RunSettings(), replace(first, tested=other), failure=failure_of(first))
    assert symptom.judge(symptom.observe(first.program.case, Limits())).value == verdict


def test_the_worst_call_decides_and_one_with_no_result_does_not():
    right, wrong = first_report(build()), first_report(adding_build())
    empty = replace(right, verdict=RunVerdict.NO_REFERENCE, compared=0, total=0)
    assert worst_of([right, empty]).verdict == "agrees"
    worst = worst_of([right, wrong, empty])
    assert (worst.verdict, worst.compared, worst.calls) == ("differs", 8, 3)


def test_other_builds_keep_the_flags_that_say_what_the_program_means():
    meaning, tuning = "--iree-input-demote-f32-to-f16", "--iree-opt-level=O3"
    toy = build()
    tested = Build("", Flags((*CPU, meaning, tuning)), toy.toolchain, toy.runtime, toy.device)
    builds = [each for group in build_groups(tested, square()) for each in group]
    assert builds[0].label == "vmvx" and builds[1].flags == CPU.adding(meaning)
    assert all(meaning in each.flags and tuning not in each.flags for each in builds)


def test_only_the_latest_compiles_are_remembered():
    recent, made = RecentCompiles(), []
    for number in range(100):
        for key in ("often", number):
            recent.get(key, lambda key=key: made.append(key) or "module")
    recent.get(0, lambda: made.append(0) or "module")
    assert made.count("often") == 1 and made.count(0) == 2
