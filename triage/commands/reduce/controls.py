"""Finds controls: commands close to the user's, under which the input compiles.

A control that the user names must pass at every step of the search. Those found here by trying
nearby commands do not steer it. They tell a maintainer what the bug depends on.
"""

import shlex
from collections.abc import Iterator, Sequence

from triage.classifiers import Failure
from triage.commands.bisect.searched_flags import is_setup
from triage.commands.reduce.flags import is_needed_by_ir
from triage.commands.reduce.oracle import Oracle
from triage.compiler.case import Case
from triage.compiler.control import Control, GoodSide
from triage.compiler.flags import Flags, flag_name
from triage.compiler.phases import PHASES, last_phase, reaches_codegen_from_a_program
from triage.compiler.targets import other_targets
from triage.compiler.trial import run_trial
from triage.errors import TriageError
from triage.frontends.assembly import ZERO_FILL
from triage.system.process import Limits

# A compile that passes runs to the end and is slow, so few commands are tried, two at a time, and
# the first pair that holds a control ends the search.
_CONTROLS_AT_ONCE = 2
_MAX_CONTROLS_TRIED = 4
_MAX_WORKAROUNDS_TRIED = 2
# A command that takes this many times as long as the failing one is too slow to be a control.
_TIMEOUT_FACTOR = 5
_MIN_TIMEOUT_SECONDS = 1.5


def given_control(case: Case, good: GoodSide, limits: Limits) -> Control:
    """The control that the user named. Raises unless the input compiles with it."""
    control = good.control_for(case.flags, case.toolchain)
    if control.passes(case, limits):
        return control
    trial = run_trial(control.applied_to(case), limits)
    cause = trial.failure.message if trial.failure else trial.printed_error
    raise TriageError(
        f"{case.name} does not compile with the good flags or the good compiler either"
        + (f": {cause}" if cause else ""),
        "use `triage check` to find flags or a compiler with which it compiles",
    )


def find_controls(
    case: Case, repro: Case, phase: str | None, failing_seconds: float, oracle: Oracle
) -> list[Control]:
    """Of the few commands nearest to the user's, those that compile both `case` and `repro`.

    `case` is the input, which fails in `phase`, and `repro` is its reduction. The reduction is
    tried first, as it is the quicker to compile.
    """
    oracle = oracle.within(max(_MIN_TIMEOUT_SECONDS, _TIMEOUT_FACTOR * failing_seconds))
    untried = list(nearby(case, phase, oracle.failure))[:_MAX_CONTROLS_TRIED]
    for at in range(0, len(untried), _CONTROLS_AT_ONCE):
        pass_on_repro = passed(repro, untried[at : at + _CONTROLS_AT_ONCE], oracle)
        if pass_on_both := passed(case, pass_on_repro, oracle):
            return pass_on_both
    return []


def passed(case: Case, controls: Sequence[Control], oracle: Oracle) -> list[Control]:
    """Those of the controls under which the case compiles."""
    oracle.runner.count_compiles(len(controls))
    answers = oracle.runner.map(
        lambda control: control.passes(case, oracle.runner.limits), controls
    )
    return [control for control, passes in zip(controls, answers, strict=True) if passes]


def nearby(case: Case, phase: str | None, failure: Failure | None) -> Iterator[Control]:
    """Commands that differ from the case's in one respect, the likeliest to pass first."""
    from triage.commands.bisect.workarounds import candidates, load_catalogues  # slow to import

    if case.tool != "iree-compile" or last_phase(case.flags) < PHASES.index("vm"):
        return
    flags = case.flags

    def control(changed: Flags, label: str) -> Control:
        return Control(changed, case.toolchain, label)

    text = case.ir.start().decode(errors="replace")
    users = flags.without(flag_name(ZERO_FILL))  # which may be ours, and tunes nothing
    tuning = [flag for flag in users if not is_setup(flag) and not is_needed_by_ir(flag, text)]
    if tuning:
        plain = Flags(flag for flag in flags if flag not in tuning)
        yield control(plain, f"without {shlex.join(tuning)}")
    if phase == "input":  # no flag and no target changes what a front end does
        return
    is_program = reaches_codegen_from_a_program(flags) and "hal.executable" not in text
    if is_program and (phase is None or PHASES.index(phase) > PHASES.index("stream")):
        for changed, name in other_targets(flags):
            yield control(changed, f"for {name}")
    found = candidates(case, failure, load_catalogues(case.toolchain), ())
    kind = failure.kind.value if failure else None
    fitting = [each for each in found if kind in each.kinds and not each.disables_check]
    for workaround in fitting[:_MAX_WORKAROUNDS_TRIED]:
        yield control(flags.adding(*workaround.flags), f"with {shlex.join(workaround.flags)}")
