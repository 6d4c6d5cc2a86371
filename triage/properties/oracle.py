"""Decides whether a smaller case may stand for the original."""

import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from triage.classifiers import Failure, Kind
from triage.compiler.case import INPUT_NAME, Case
from triage.compiler.printing import reprint, verify
from triage.compiler.toolchain import Toolchain
from triage.properties.target import Target, Verdict
from triage.properties.trial import Trial, run_trial
from triage.system.process import Limits, run_process
from triage.system.scratch import scratch_dir

# A flaky failure is given enough runs that this share of its misses are wrong.
_MISSED = 0.02
_MOST_REPEATS = 60
# A candidate counts as hanging when it takes this many times as long as those that pass.
_PATIENCE = 5
_LEAST_PATIENCE = 2.0
_NOT_WORTH_KEEPING = (Kind.USAGE, Kind.INVALID_INPUT, Kind.HANG, Kind.OUT_OF_MEMORY)


@dataclass(frozen=True)
class Control:
    """What a regression's reduced input must still compile with."""

    flags: tuple[str, ...] | None = None
    toolchain: Toolchain | None = None

    def applied_to(self, case: Case) -> Case:
        flags = case.flags if self.flags is None else self.flags
        return replace(case, flags=flags, toolchain=self.toolchain or case.toolchain)


class Sightings:
    """What trials showed on the way: other failures, and how long passing takes."""

    def __init__(self) -> None:
        self.others: dict[str, tuple[Failure, Case]] = {}
        self.passing_seconds: deque[float] = deque(maxlen=8)
        self._lock = threading.Lock()

    def keep_if_smallest(self, failure: Failure, case: Case) -> None:
        if failure.kind in _NOT_WORTH_KEEPING or not isinstance(case.ir, str):
            return
        with self._lock:
            known = self.others.get(failure.signature)
            if known is None or len(case.ir) < len(str(known[1].ir)):
                self.others[failure.signature] = (failure, case)


@dataclass(frozen=True)
class Oracle:
    """`rate` is how often a flaky failure shows. With `test`, that script judges instead.

    A candidate must show the failure `confirmations` more times in a row.
    """

    target: Target
    limits: Limits
    count_compile: Callable[[], None] = lambda: None
    rate: float | None = None
    confirmations: int = 0
    needs_one_thread: bool = False
    test: Path | None = None
    control: Control | None = None
    sightings: Sightings = field(default_factory=Sightings)

    @property
    def kind(self) -> Kind | None:
        return self.target.failure.kind if self.target.failure else None

    @property
    def repeats(self) -> int:
        if self.rate is None or self.rate >= 1:
            return 1
        # The measured rate may be well above the true one.
        return min(math.ceil(math.log(_MISSED) / math.log(1 - self.rate * 0.7)), _MOST_REPEATS)

    def holding_to(self, pass_name: str | None) -> "Oracle":
        failure = self.target.failure
        if failure is None or pass_name is None:
            return self
        return replace(
            self, target=Target(replace(failure, pass_name=pass_name), self.target.match)
        )

    def run(self, case: Case, workdir: Path | None = None) -> tuple[Verdict, Trial]:
        """Compile, and again while a flaky failure may only be hiding."""
        for _ in range(self.repeats):
            self.count_compile()
            trial = run_trial(case, self.limits, workdir)
            verdict = self.target.judge(trial)
            if verdict is Verdict.SAME:
                break
        return verdict, trial

    def reproduces(self, case: Case) -> bool:
        if self.test is not None:
            return self._passes_test(case)
        return self.run(case)[0] is Verdict.SAME

    def accepts(self, case: Case, shortcuts: tuple[str, ...] = ()) -> bool:
        """Valid, failing the same way, and passing the control. `shortcuts` only save time."""
        if self.test is not None:
            return self._passes_test(case) and self.passes_control(case)
        verdict, trial = self._impatient().run(case.adding(*shortcuts))
        if verdict is Verdict.PASSES:
            self.sightings.passing_seconds.append(trial.outcome.seconds)
        elif verdict is Verdict.OTHER and trial.failure:
            self.sightings.keep_if_smallest(trial.failure, case)
        if verdict is not Verdict.SAME:
            return False
        # The compiler verifies its input before it runs any pass.
        a_pass_ran = trial.failure is not None and trial.failure.pass_name is not None
        if self.confirmations:
            text = case.ir if isinstance(case.ir, Path) else reprint(case)
            posted = replace(case, ir=text or case.ir)
            if not all(self.reproduces(posted) for _ in range(self.confirmations)):
                return False
        return (a_pass_ran or verify(case).succeeded) and self.passes_control(case)

    def passes_control(self, case: Case) -> bool:
        if self.control is None:
            return True
        # The usual form is what another release is most likely to read, and what gets posted.
        text = case.ir if isinstance(case.ir, Path) else reprint(case)
        if text is None:
            return False
        self.count_compile()
        control = self.control.applied_to(replace(case, ir=text))
        return run_trial(control, self.limits).outcome.succeeded

    def _impatient(self) -> "Oracle":
        passing = list(self.sightings.passing_seconds)
        if self.kind is not Kind.HANG or not passing:
            return self
        seconds = min(max(_PATIENCE * max(passing), _LEAST_PATIENCE), self.limits.seconds)
        return replace(self, limits=replace(self.limits, seconds=seconds))

    def _passes_test(self, case: Case) -> bool:
        with scratch_dir() as folder:
            if isinstance(case.ir, Path):
                candidate = case.ir.absolute()
            elif (text := reprint(case)) is None:
                return False
            else:
                candidate = folder / INPUT_NAME
                candidate.write_bytes(text.encode(errors="surrogateescape"))
            self.count_compile()
            return run_process([str(self.test), str(candidate)], folder, self.limits).succeeded
