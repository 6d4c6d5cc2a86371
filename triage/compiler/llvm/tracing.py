"""Compiles with LLVM's passes logged, to see where inside LLVM the compile fails or is stuck.

This asks the compiler's own LLVM, so it needs none of LLVM's tools.
"""

from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers import Failure, Kind, classify
from triage.classifiers.ownership import PASS_THAT_RUNS_LLVM
from triage.compiler.case import Case, run_case
from triage.compiler.flags import flag_name
from triage.compiler.llvm.pass_log import PassLog, PassRun
from triage.compiler.trial import NO_THREADS
from triage.system.pool import local_pool
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir

BISECT_LIMIT = "opt-bisect-limit"
_LOGGING = ("--debug-pass=Executions", "--print-pass-numbers", f"--{BISECT_LIMIT}=-1")
_DUMP_FOLDER = "triage-llvm"
# The compiler writes each executable's module at these stages, in this order.
_STAGES = (".codegen", ".linked", ".optimized")
# A pass is stuck once it has run for this share of the time limit, or this long, as one of MLIR is.
_STUCK_SHARE = 1 / 3
_STUCK_SECONDS = 60.0
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Trace:
    """What LLVM was doing when a compile ended, or was found to be stuck.

    - `case` is the compile with the logging flags, and `log` what they printed.
    - `outcome` is `None` if we ended it because it was stuck.
    - `module` is the LLVM module that the compiler wrote last, and `is_optimized` says whether the
      optimizer had finished with it.
    - `running` is the pass that was at work. It is `None` if LLVM was not.
    - `is_stuck` says that this pass had been at work for `stuck_seconds`.
    """

    case: Case
    log: PassLog
    outcome: Outcome | None
    module: str | None
    is_optimized: bool
    running: PassRun | None
    is_stuck: bool

    @property
    def failure(self) -> Failure | None:
        ended = self.outcome
        return classify(ended.output, ended.status, ended.exceeded) if ended else None

    def shows(self, failure: Failure) -> bool:
        """Whether this compile, with its logging, went wrong in the way that the plain one did."""
        if self.outcome is None:
            return failure.kind is Kind.HANG
        seen = self.failure
        return seen is not None and seen.bug.is_signed_like(failure.bug)

    def pass_behind(self, failure: Failure) -> PassRun | None:
        """The pass in which that failure shows. A time-out in a pass that is not stuck has none."""
        if not self.shows(failure) or (failure.kind is Kind.HANG and not self.is_stuck):
            return None
        return self.running


def may_be_in_llvm(failure: Failure) -> bool:
    """Whether a trace is worth its compile. The same pass also links, and writes SPIR-V."""
    if failure.kind is Kind.LLVM_BACKEND:
        return True
    # A stack gives the pass by its class, and none at all if it has no names or is too deep.
    in_that_pass = "serialize" in (failure.pass_name or PASS_THAT_RUNS_LLVM).lower()
    if failure.kind in (Kind.CRASH, Kind.ASSERTION):
        return in_that_pass
    may_wait = (Kind.HANG, Kind.OUT_OF_MEMORY, Kind.RESOURCE_LIMIT)
    return failure.kind in may_wait and bool(failure.pass_name) and in_that_pass


def stuck_seconds(limits: Limits) -> float:
    return min(_STUCK_SHARE * limits.seconds, _STUCK_SECONDS)


def trace_llvm(case: Case, limits: Limits, *, until_stuck: bool = False) -> Trace:
    """Compile with the passes logged. With `until_stuck`, a hang need not cost the whole limit."""
    logged, log = _with_logging(case), PassLog()

    def has_run_for(seconds: float) -> bool:
        return log.running is not None and log.seconds_running > seconds

    def is_enough() -> bool:
        # Not after a share of a short limit: a slow pass may come before the stuck one.
        return until_stuck and has_run_for(_STUCK_SECONDS)

    with scratch_dir() as folder:
        dumps = f"--iree-hal-dump-executable-intermediates-to={_DUMP_FOLDER}"
        outcome = _follow(logged.adding(dumps), limits, folder, log, is_enough)
        last = _last_module(folder / _DUMP_FOLDER)
        module = last.read_text("utf-8", errors="replace") if last else None
    is_optimized = last is not None and last.stem.endswith(_STAGES[-1])
    running = log.running
    if running and running.in_optimizer and is_optimized:
        running = None  # the optimizer does not log the end of its last pass
    is_stuck = running is not None and has_run_for(stuck_seconds(limits))
    return Trace(logged, log, outcome, module, is_optimized, running, is_stuck)


def with_flag(run: PassRun, trace: Trace, limits: Limits) -> PassRun:
    """The run with the pass's command-line name, which can take another compile.

    The code generator's log has titles and a list of flags, but does not pair them. The header of a
    dump does, so the IR is printed before each pass until this one begins.
    """
    flags = dict.fromkeys(trace.log.code_generator_flags)
    if run.flag or run.in_optimizer or not flags:
        return run
    printing = [f"--print-before={','.join(flags)}"]
    if run.function:
        printing.append(f"--filter-print-funcs={run.function}")
    log = PassLog()

    def has_answered() -> bool:
        # An analysis gets no dump, and may be the pass that never ends.
        has_begun = log.running is not None and log.running.title == run.title
        return run.title in log.flags or (has_begun and log.seconds_running > 1)

    # Printing is slow, and a hang's time limit may be short. This compile ends with its answer.
    patient = replace(limits, seconds=max(limits.seconds, _STUCK_SECONDS))
    with scratch_dir() as folder:
        _follow(trace.case.adding(*printing), patient, folder, log, has_answered)
    return replace(run, flag=log.flags.get(run.title))


def _with_logging(case: Case) -> Case:
    """Add the flags that this build knows. With threads, the logs of two modules would mix."""
    known = case.toolchain.help_text()
    flags = [flag for flag in _LOGGING if f"--{flag_name(flag)}" in known]
    if case.flags.value(BISECT_LIMIT) is not None:  # the user's own limit logs as much
        flags = [flag for flag in flags if flag_name(flag) != BISECT_LIMIT]
    return case.adding(NO_THREADS, *flags)


def _follow(
    case: Case, limits: Limits, folder: Path, log: PassLog, is_enough: Callable[[], bool]
) -> Outcome | None:
    """Compile in `folder`, and feed the log. `None` if it was ended because the log `is_enough`."""
    with local_pool(1) as pool:
        compiling = pool.submit(run_case, case, limits, folder, log.feed)
        while not wait([compiling], timeout=_POLL_SECONDS).done:
            if is_enough():
                return None
        return compiling.result()


def _last_module(folder: Path) -> Path | None:
    """Without threads, the module that was written last is the one that LLVM was working on."""
    written = [
        (path.stat().st_mtime_ns, order, path)
        for order, stage in enumerate(_STAGES)
        for path in folder.glob(f"*{stage}.ll")
        if path.stat().st_size
    ]
    return max(written)[2] if written else None
