"""Tries a bundle again, and judges the result against the bundle's failure and its controls."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from triage.bundle.files import IR, MODEL, RUN_FLAGS
from triage.bundle.reading import Bundle
from triage.bundle.report import ControlRecord, Report
from triage.bundle.screening import screen_env, screen_files, screen_flags, screen_run_flags
from triage.classifiers.failure import RUN_KINDS
from triage.compiler.case import Case, Source
from triage.compiler.control import Control
from triage.compiler.flag_names import translate_flags
from triage.compiler.flags import Flags, flag_name, map_side_files, side_files
from triage.compiler.releases.cache import WheelCache
from triage.compiler.releases.versions import Version
from triage.compiler.toolchain import Toolchain
from triage.compiler.trial import Trial
from triage.errors import Inconclusive, TriageError
from triage.frontends.flag_files import expand_flag_files
from triage.frontends.invocation import find_side_files
from triage.frontends.ir_file import prepare
from triage.frontends.rejection import reject
from triage.symptoms.fails import Fails, Matches
from triage.symptoms.slower import Slower
from triage.symptoms.symptom import Symptom, Verdict
from triage.symptoms.wrappers import runs_to_see
from triage.system.events import Status, emit, note
from triage.system.process import Limits
from triage.system.scratch import new_scratch_dir

# A flaky failure is tried until the chance of having missed it is below this.
_MISS_CHANCE = 0.01
_MOST_ATTEMPTS = 100
_MOST_CONTROLS = 16
_MATCH_SECONDS = 10


@dataclass(frozen=True)
class Choices:
    """What the user says on top of the bundle. Unlike the bundle, it is trusted."""

    toolchain: Toolchain
    flags: Sequence[str] = ()
    timeout: float | None = None
    memory_limit: int | None = None
    match: str | None = None
    good_toolchain: Toolchain | None = None
    run: bool = False
    device: str | None = None
    runtime: Path | None = None


@dataclass(frozen=True)
class Staged:
    """A bundle that has passed the screen, as cases in a scratch folder.

    A control has no case if it needs a build that is not at hand.
    """

    bundle: Bundle
    case: Case
    controls: tuple[tuple[ControlRecord, Case | None], ...]


@dataclass(frozen=True)
class Replay:
    """`trial` decided the verdict. A control that was not tried has no verdict of its own."""

    verdict: Verdict
    trial: Trial
    attempts: int
    limits: Limits
    controls: tuple[tuple[ControlRecord, Verdict | None], ...] = ()


def _runs(staged: Staged, choices: Choices) -> Symptom | None:
    bundle = staged.bundle
    if bundle.report.run is None:
        if bundle.failure and bundle.failure.kind in RUN_KINDS:
            raise Inconclusive(
                f"{bundle.name} is unfinished, and lacks the {RUN_FLAGS} that would show its fault",
                "run the `triage reduce` command again, which resumes it",
            )
        return None
    if not choices.run:
        raise TriageError(
            f"the fault of {bundle.name} shows only when its code is run",
            "add --run to run its code in a sandbox",
        )
    from triage.symptoms.running.flag_file import RunsFlagFile  # which needs the extra `[run]`

    flags, folder = bundle.stage_run()
    flags = screen_run_flags(flags, f"{RUN_FLAGS} in {bundle.name}")
    if choices.device:
        flags = Flags([*flags.without("device"), f"--device={choices.device}"])
    return RunsFlagFile(flags, folder, staged.case, choices.runtime)


def _slower(staged: Staged, choices: Choices) -> Symptom | None:
    if (ratio := staged.bundle.report.slower) is None:
        return None
    record, control = next(iter(staged.controls), (None, None))
    if control is None:
        raise TriageError(
            f"{staged.bundle.name} needs a second build to compare with, and none was given",
            f"name it with --good-compiler{f': {record.compiler}' if record else ''}",
        )
    return Slower(ratio, Control(control.flags, control.toolchain))


def _matches(staged: Staged, choices: Choices) -> Symptom | None:
    pattern = staged.bundle.report.match if choices.match is None else choices.match
    return None if pattern is None else Matches(pattern)


def _fails(staged: Staged, choices: Choices) -> Symptom | None:
    return Fails() if staged.bundle.failure else None


# How a report becomes a property again. The first that knows the report decides.
SYMPTOMS: list[Callable[[Staged, Choices], Symptom | None]] = [
    _runs,
    _slower,
    _matches,
    _fails,
]


def replay(bundle: Bundle, choices: Choices) -> Replay:
    """Raises if the bundle is refused, or if the compiler rejects its IR or a flag."""
    report = bundle.report
    if report.compiler not in (None, choices.toolchain.version):
        note(f"the bundle was made with another version: {report.compiler}")
    staged = stage(bundle, choices)
    symptom = _symptom_of(staged, choices)
    limits = limits_for(report, choices.timeout, choices.memory_limit)
    result = _try(staged, symptom, limits)
    controls = []
    for record, case in staged.controls:
        verdict = None
        if case and result.verdict is Verdict.SAME:
            emit(Status("check the controls"))
            with suppress(TriageError):  # such as a release without its runtime
                verdict = _judge(symptom, symptom.observe(case, limits), bundle)
        controls.append((record, verdict))
    # The user's bug did not show there, so one that does may only be worded alike.
    is_contradicted = any(verdict is Verdict.SAME for _, verdict in controls)
    verdict = Verdict.OTHER if is_contradicted else result.verdict
    return replace(result, verdict=verdict, controls=tuple(controls))


def limits_for(report: Report, timeout: float | None, memory: int | None) -> Limits:
    """The user's limits, else the bundle's, which can lower the defaults but never raise them."""
    if memory is None and (report.memory_limit or math.inf) < psutil.virtual_memory().available:
        memory = report.memory_limit
    return Limits(timeout or min(report.timeout or math.inf, Limits.seconds), memory)


def stage(bundle: Bundle, choices: Choices) -> Staged:
    """What to compile, once it is seen to be safe."""
    report, name = bundle.report, str(Path(bundle.name) / IR)
    if report.tool == "iree-import-onnx":  # which takes no flags
        model = Source(bundle.copy_out(MODEL, new_scratch_dir()))
        name = str(Path(bundle.name) / MODEL)
        return Staged(bundle, Case(model, Flags(), choices.toolchain, name, report.tool), ())
    if len(report.controls) > _MOST_CONTROLS:
        raise TriageError(
            f"{bundle.name} has more than the limit of {_MOST_CONTROLS} controls",
            "delete some from its report.json",
        )
    env = tuple(report.env.items())
    screen_env((pair for pair in env if os.environ.get(pair[0]) != pair[1]), bundle.name)
    folder = bundle.stage([*report.flags, *(f for each in report.controls for f in each.flags)])
    if (cleaned := prepare(folder / IR, name)).path != folder / IR:
        screen_flags(cleaned.pipeline, f"the trailer of {name}")
        cleaned.path.replace(folder / IR)
    bare = Case(Source(folder / IR), Flags(), choices.toolchain, name, report.tool, folder, env)
    own = Flags.parse(expand_flag_files(choices.flags, Path.cwd()))
    bare = replace(bare, readable=(folder, *side_files(own, Path.cwd())))

    def case_with(recorded: Sequence[str], build: Toolchain) -> Case:
        # The user's flags leave alone those that make a control what it is.
        mine = own.without(*map(flag_name, set(recorded) ^ set(report.flags)))
        flags = Flags.parse(recorded).without("run-reproducer", *mine.names)
        screen_flags(flags, bundle.name)
        if report.tool == "iree-compile":  # even at one version: local builds all have the same
            flags = Flags(translate_flags(flags, build))
        if "--run-reproducer" in recorded:
            flags = flags.adding(*cleaned.pipeline)
        # The user's paths start from the working directory, not from the bundle.
        flags = _found_in(folder, flags).adding(*map_side_files(mine, Path.cwd(), str))
        return replace(bare, flags=flags, toolchain=build)

    case = case_with(report.flags, choices.toolchain)
    controls = []
    for record in report.controls:
        build = _build_for(record, report, choices)
        control = case_with(record.flags, build or choices.toolchain)
        controls.append((record, control if build else None))
    screen_files(case, bundle.name)
    return Staged(bundle, case, tuple(controls))


def _found_in(folder: Path, flags: Flags) -> Flags:
    try:
        return Flags(find_side_files(flags, folder, folder))
    except TriageError as error:
        raise TriageError(str(error), "replay the zip: a large side file is only there") from None


def _build_for(control: ControlRecord, report: Report, choices: Choices) -> Toolchain | None:
    """Other flags are tried on the build in use. Another release is never installed."""
    # Local builds all have one version, so only the flags tell that this is another build.
    if control.compiler == report.compiler:
        return choices.toolchain if control.flags != report.flags else choices.good_toolchain
    if choices.good_toolchain:
        return choices.good_toolchain
    if control.compiler == choices.toolchain.version:
        return choices.toolchain
    return _release_at_hand(control.compiler)


def _release_at_hand(version: str) -> Toolchain | None:
    """A release's compiler gives the version of the nightly that became it."""
    if (nightly := Version.parse(version.partition(" ")[0])) is None:
        return None
    builds = map(WheelCache().at_hand, (replace(nightly, final=True, nightly=0), nightly))
    return next((build for build in builds if build and build.version == version), None)


def _symptom_of(staged: Staged, choices: Choices) -> Symptom:
    for recognise in SYMPTOMS:
        if symptom := recognise(staged, choices):
            return symptom.aimed_at(staged.bundle.failure)
    raise TriageError(
        f"{staged.bundle.name} records no failure of the compiler: "
        "only a --test script can judge it",
        f"run that script on {staged.case.name} yourself",
    )


def _try(staged: Staged, symptom: Symptom, limits: Limits) -> Replay:
    """Stop at the first trial that shows the failure."""
    most = runs_to_see(staged.bundle.report.failure_rate or 1, _MISS_CHANCE, _MOST_ATTEMPTS)
    results = []
    for attempt in range(1, most + 1):
        if most > 1:
            emit(Status("try a flaky failure", done=attempt - 1, total=most))
        trial = symptom.investigate(staged.case, limits)
        reject(trial, staged.case)
        results.append(Replay(_judge(symptom, trial, staged.bundle), trial, attempt, limits))
        if results[-1].verdict is Verdict.SAME:
            return results[-1]
    # One trial that fails in another way leaves the answer open, however many others pass.
    telling = [result for result in results if result.verdict is Verdict.OTHER] or results
    return replace(telling[-1], attempts=most)


def _judge(symptom: Symptom, trial: Trial, bundle: Bundle) -> Verdict:
    with _deadline(bundle):
        return symptom.judge(trial)


@contextmanager
def _deadline(bundle: Bundle) -> Iterator[None]:
    """A regular expression can be written so that it never ends."""
    if bundle.report.match is None or threading.current_thread() is not threading.main_thread():
        yield
        return

    def give_up(*_: object) -> None:
        raise TriageError(
            f"the match pattern of {bundle.name} takes more than {_MATCH_SECONDS} s",
            "pass a simpler one with --match",
        )

    previous = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, _MATCH_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
