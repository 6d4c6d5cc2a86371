import json

import pytest
from support import HIP, SAMPLES, triage

from triage.classifiers import Failure, Kind
from triage.commands.bisect.failing_parts import FailingParts
from triage.commands.bisect.screening import screen
from triage.commands.bisect.trials import TrialCache
from triage.commands.bisect.workarounds import Workaround, try_each
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.trial import Trial
from triage.symptoms.fails import Fails
from triage.symptoms.symptom import Verdict
from triage.system.pool import local_pool
from triage.system.process import Limits, Outcome


class ByFlag(Fails):
    """Gives the verdict that the last flag names, without a compile."""

    def observe(self, case, limits, workdir=None):
        return Trial(Outcome(1, case.flags[-1].partition("=")[2], 0.0), None)

    def judge(self, trial):
        return Verdict(trial.outcome.output)


def screened(toolchain, phase, *ranked):
    whole = Case(Source(""), Flags(HIP), toolchain)
    dispatch = whole.adding("--compile-from=executable-sources")
    with local_pool(1) as pool:
        parts = FailingParts(ByFlag(), Limits(), phase, (dispatch,))
        return screen(whole, ranked, parts, TrialCache(pool, ByFlag(), Limits()))


def test_only_the_same_failure_on_a_part_rules_a_flag_out(toolchain):
    ranked = [Workaround((f"--x={each.value}",), first_phase="hal") for each in Verdict]
    found = screened(toolchain, "hal", *ranked)
    assert [each.flags for each in found.left] == [("--x=passes",), ("--x=other",)]


def test_a_dumped_dispatch_cannot_rule_out_a_flag_of_an_earlier_or_unknown_phase(toolchain):
    ranked = (Workaround(("--x=same",), first_phase="flow"), Workaround(("--y=same",)))
    assert screened(toolchain, "hal", *ranked).left == ranked


def test_flags_of_later_phases_are_not_tried(toolchain):
    codegen = Workaround(("--x=passes",), first_phase="executable-targets")
    assert screened(toolchain, "flow", codegen).too_late == 1
    assert screened(toolchain, "executable-configurations", codegen).left == (codegen,)


@pytest.mark.parametrize(
    ("flags", "seconds", "expected"),
    [
        (["--hangs", "--passes"], 7.0, {"--passes": 600, "--hangs": 90}),
        (["--hangs"], 7.0, {"--hangs": 70}),
        (["--hangs"], 0.1, {"--hangs": 10}),
    ],
)
def test_a_flag_that_hangs_on_a_part_does_not_get_the_whole_limit(
    toolchain, flags, seconds, expected
):
    hang = Failure(Kind.HANG, "hang", "")
    seconds_given = {}

    class HangsOrPasses(Fails):
        def observe(self, case, limits, workdir=None):
            seconds_given[case.flags[-1]] = limits.seconds
            if case.flags[-1] == "--hangs":
                return Trial(Outcome(-9, "", limits.seconds, "time"), hang)
            return Trial(Outcome(0, "", 9.0), None)

    failed = Trial(Outcome(1, "", 30.0, processor_seconds=seconds), Failure(Kind.LINK, "link", ""))
    symptom = HangsOrPasses().pinned_to(failed)
    whole = Case(Source(""), Flags(HIP), toolchain)
    parts = FailingParts(symptom, Limits(5), None, (whole.with_ir("a slice"),))
    ranked = [Workaround((flag,)) for flag in flags]
    with local_pool(2) as pool:
        trials = TrialCache(pool, symptom, Limits(600), adapt=True)
        found = list(try_each(whole, screen(whole, ranked, parts, trials).left, trials, failed))
    assert (found, seconds_given) == (ranked[1:], expected)


def workarounds_among_innocents(sample, folder):
    innocent = "".join(
        f"func.func @exp{n}(%x: tensor<8xf32>) -> tensor<8xf32> {{\n"
        "  %y = math.exp %x : tensor<8xf32>\n  return %y : tensor<8xf32>\n}\n"
        for n in range(16)
    )
    (model := folder / "model.mlir").write_text((SAMPLES / sample).read_text() + innocent)
    return json.loads(triage("bisect", model, "--workarounds", "--json").stdout)


def test_an_early_failure_is_worked_around_without_the_flags_of_code_generation(tmp_path):
    found = workarounds_among_innocents("dominance.mlir", tmp_path)
    undone = "--iree-dispatch-creation-enable-fuse-horizontal-contractions=false"
    assert [undone] in found["workarounds"]
    assert found["workarounds_tried"]["too_late"] >= 10


def test_a_flag_that_cures_only_the_failing_dispatch_is_no_workaround(tmp_path):
    found = workarounds_among_innocents("two-bugs.mlir", tmp_path)
    assert found["workarounds"] == []
    assert 1 <= found["workarounds_tried"]["on_input"] <= 6
