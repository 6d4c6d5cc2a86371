"""Compiles a bundle's IR, and judges the result against the bundle's failure."""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from triage.compiler.case import Case
from triage.compiler.flag_names import translate_flags
from triage.compiler.flags import Flags, flag_name, map_side_files
from triage.compiler.source import Source
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.formats.bundle.reading import IR, Bundle, stage
from triage.formats.bundle.screening import screen_env, screen_files, screen_flags
from triage.formats.inputs.flag_files import expand_flag_files
from triage.formats.inputs.invocation import find_side_files
from triage.formats.inputs.ir_file import prepare
from triage.formats.inputs.rejection import reject
from triage.properties.fails import compile_property
from triage.properties.property import Verdict
from triage.properties.trial import Trial
from triage.system.process import Limits

# A flaky failure is tried until the chance of having missed it is below this.
MISS_CHANCE = 0.01
MOST_ATTEMPTS = 100
_MATCH_SECONDS = 10


@dataclass(frozen=True)
class Replay:
    """`trial` is the compile that decided the verdict."""

    verdict: Verdict
    trial: Trial
    attempts: int
    limits: Limits


def case_of(bundle: Bundle, toolchain: Toolchain, own_flags: Sequence[str] = ()) -> Case:
    """What to compile, once it is seen to be safe. `own_flags` are the user's, and are trusted."""
    own = Flags.parse(expand_flag_files(own_flags, Path.cwd()))
    flags = Flags(bundle.flags).without("run-reproducer", *map(flag_name, own))
    screen_flags(flags, bundle.name)
    screen_env((pair for pair in bundle.env if os.environ.get(pair[0]) != pair[1]), bundle.name)
    if bundle.tool == "iree-compile" and not same_version(bundle, toolchain):
        flags = translate_flags(flags, toolchain)

    folder = stage(bundle)
    name = str(Path(bundle.name) / IR)
    if (cleaned := prepare(folder / IR, name)).path != folder / IR:
        screen_flags(cleaned.pipeline, f"the trailer of {name}")
        cleaned.path.replace(folder / IR)
    if cleaned.pipeline and "--run-reproducer" in bundle.flags:
        flags = Flags(flags).adding(*cleaned.pipeline)
    case = Case(Source(folder / IR), Flags(flags), toolchain, name, bundle.tool, folder, bundle.env)
    screen_files(case, bundle.name)
    try:
        flags = Flags(find_side_files(flags, folder, folder))
    except TriageError as error:
        raise TriageError(str(error), "replay the zip: a large side file is only there") from None
    return replace(case, flags=Flags(flags).adding(*_from_here(own)))


def replay(
    bundle: Bundle,
    case: Case,
    *,
    timeout: float | None = None,
    memory_limit: int | None = None,
    match: str | None = None,
    on_attempt: Callable[[int, int], None] = lambda attempt, most: None,
) -> Replay:
    """Stop at the first compile that shows the failure. Raises if the input is rejected."""
    pattern = bundle.match if match is None else match
    target = compile_property(pattern).aimed_at(bundle.failure)
    if bundle.failure is None and pattern is None:
        raise TriageError(
            f"{bundle.name} records no failure of the compiler: only a --test script can judge it",
            f"run that script on {case.name} yourself",
        )
    limits, most = limits_for(bundle, timeout, memory_limit), attempts_for(bundle.failure_rate)
    result: Replay | None = None
    for attempt in range(1, most + 1):
        on_attempt(attempt, most)
        trial = target.diagnose(case, limits)
        reject(trial, case)
        with _deadline(bundle):
            verdict = target.judge(trial)
        # One compile that fails in another way leaves the answer open, however many others pass.
        if result is None or verdict is not Verdict.PASSES:
            result = Replay(verdict, trial, attempt, limits)
        if verdict is Verdict.SAME:
            return result
    assert result is not None
    return replace(result, attempts=most)


def same_version(bundle: Bundle, toolchain: Toolchain) -> bool:
    """Also true where the bundle does not say."""
    return bundle.compiler in (None, toolchain.version)


def attempts_for(rate: float | None) -> int:
    if rate is None or rate >= 1:
        return 1
    return math.ceil(min(math.log(MISS_CHANCE) / math.log1p(-rate), MOST_ATTEMPTS))


def limits_for(bundle: Bundle, timeout: float | None, memory: int | None) -> Limits:
    """The user's limits, else the bundle's, which can lower the defaults but never raise them."""
    if memory is None and (bundle.memory_limit or math.inf) < psutil.virtual_memory().available:
        memory = bundle.memory_limit
    return Limits(timeout or min(bundle.timeout or math.inf, Limits.seconds), memory)


def _from_here(flags: Sequence[str]) -> tuple[str, ...]:
    """The user's paths start from the working directory, not from the bundle."""
    return map_side_files(flags, Path.cwd(), str)


@contextmanager
def _deadline(bundle: Bundle) -> Iterator[None]:
    """A regular expression can be written so that it never ends."""
    if bundle.match is None or threading.current_thread() is not threading.main_thread():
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
