"""Runs a bundle's module with its `run.flags`, as its `repro.sh` would, but confined."""

import re
from dataclasses import dataclass
from pathlib import Path

from triage.classifiers import Failure
from triage.classifiers.kinds.runtime_error import misuse_hint, run_failure
from triage.classifiers.kinds.wrong_result import wrong_result
from triage.compiler.case import OUTPUT_NAME, Case
from triage.compiler.flags import Flags, flag_name
from triage.compiler.launch import run_on_input
from triage.compiler.launch.needs import runtime_needs
from triage.compiler.runtime import MISMATCH, find_runtime
from triage.compiler.targets import implied_device
from triage.compiler.trial import Trial, run_trial
from triage.errors import TriageError
from triage.symptoms.fails import Fails
from triage.symptoms.symptom import Traits, Verdict
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir

_NAN = re.compile(r"\bnan\b", re.IGNORECASE)
_PRINT_ALL = "--output_max_element_count=1000000"


@dataclass(frozen=True)
class RunsFlagFile(Fails):
    """The symptom that `replay` uses for a run: `iree-run-module` itself compares the results.

    `flags` are those of `run.flags`, and name files in `folder`. They and the `runtime` belong to
    the case `made_for`. A case with another compiler is run with that compiler's runtime, and one
    with another target on that target's device.
    """

    flags: Flags
    folder: Path
    made_for: Case
    runtime: Path | None = None

    name = "failed-run"
    when_absent = "gives the right result"

    @property
    def traits(self) -> Traits:
        return Traits(runs_program=True, cacheable=False)

    def investigate(self, case: Case, limits: Limits) -> Trial:
        trial = self.observe(case, limits)
        if trial.failure and (hint := misuse_hint(trial.outcome.output)):
            raise TriageError(f"cannot run {case.name}: {trial.failure.message}", hint)
        return trial

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        with scratch_dir() as built:
            compiled = run_trial(case, limits, built)
            if compiled.failure:
                return compiled
            outcome = self._run(case, self.flags, built, limits)
            if not outcome.succeeded:
                return Trial(outcome, _failure_of(outcome))
            # Older runtimes take NaN for any number, so the results are looked at too.
            expected = [flag for flag in self.flags if flag_name(flag) == "expected_output"]
            may_expect_nan = any(_NAN.search(f) or "@" in f or "ignored" in f for f in expected)
            if expected and not may_expect_nan:
                bare = Flags([*(f for f in self.flags if f not in expected), _PRINT_ALL])
                printed = self._run(case, bare, built, limits)
                if _NAN.search(printed.output):
                    return Trial(printed, wrong_result("a result holds NaN", is_of_shape=False))
        return Trial(outcome, None)

    def judge(self, trial: Trial) -> Verdict:
        """Take any mismatch as the same wrong result, as the runtime tells no kinds apart."""
        seen, wanted = trial.failure, self.failure
        if seen and wanted and seen.kind is wanted.kind and MISMATCH in trial.outcome.output:
            return Verdict.SAME
        return super().judge(trial)

    def _run(self, case: Case, flags: Flags, built: Path, limits: Limits) -> Outcome:
        is_own = case.toolchain == self.made_for.toolchain
        runtime = (self.runtime if is_own else None) or find_runtime(case.toolchain)
        if (device := implied_device(case.flags)) != implied_device(self.made_for.flags):
            flags = Flags([*flags.without("device"), f"--device={device}"])
        needs = runtime_needs(runtime, flags).reading(self.folder, built)
        with scratch_dir() as folder:
            for file in self.folder.iterdir():
                (folder / file.name).symlink_to(file)
            (built / "flags").write_text("\n".join([*flags, ""]), "utf-8")
            argv = [
                str(runtime),
                f"--module={built / OUTPUT_NAME}",
                f"--flagfile={built / 'flags'}",
            ]
            return run_on_input(case.trust, argv, folder, limits, needs)


def _failure_of(outcome: Outcome) -> Failure:
    for line in outcome.output.splitlines():
        if line.startswith(MISMATCH):
            return wrong_result(line.removeprefix(MISMATCH).strip(), is_of_shape=False)
    return run_failure(outcome.output, outcome.status, outcome.exceeded)
