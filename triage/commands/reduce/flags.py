"""Drops the flags and environment variables that a failure does not need."""

import re
from dataclasses import replace

from triage.commands.bisect.subsets import Ask, Subset, smallest_subset
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.state import ReductionState
from triage.compiler.flags import Flags, flag_name, writes_files
from triage.compiler.phases import BEFORE_CODEGEN, PHASES, first_phase
from triage.compiler.trial import NO_THREADS
from triage.frontends.assembly import ZERO_FILL
from triage.symptoms.symptom import Verdict
from triage.system.speculation import speculate

# These choose the chip. Without them the command could not succeed once the bug is fixed.
_TARGET = re.compile(r"-target(-device|-backends|-cpu|-chip|-triple|-abi|-features)*$")
# These get IR past a later step than the one that fails. The failure is the same without them, but
# the IR would then not compile once the bug is fixed.
_LETS_IR_THROUGH = re.compile(r"limit|max|fail-on|emulat|link-embedded|iree-input-type")
_CONVERTS = re.compile(r"(?:demote|promote)-(\w+)-to-")
# These say what the IR is and what to run on it.
_KEPT = ("compile-from", "pass-pipeline")


def drop_flags(state: ReductionState, oracle: Oracle) -> ReductionState:
    """The state with only those flags and environment variables that its failure needs.

    Call this after the IR is reduced, so that the result also fails with all the user's flags.
    Flags and variables are searched as one list, by position: first the flags, then the variables.
    """
    flags, optional = state.case.flags, _optional(state, oracle)

    def verdict_with(kept: Subset) -> Verdict:
        dropped = frozenset(optional) - kept
        names = {flag_name(flag) for at, flag in enumerate(flags) if at in dropped}
        # A short cut must not put back the very flag that is being tried without.
        shortcuts = tuple(flag for flag in state.shortcuts if flag_name(flag) not in names)
        # Another build must pass with the flags that are left, or its owner will see a failure.
        controls = []
        for control in oracle.controls:
            if control.toolchain != state.case.toolchain:
                control = replace(control, flags=control.flags.without(*names))
            controls.append(control)
        fewer = replace(_without(state, dropped), shortcuts=shortcuts)
        return fewer.examine(state.best.text, oracle.with_controls(controls))[0]

    def search(ask: Ask) -> Subset:
        likely = _likely_needed(state, optional)
        is_enough = likely != optional and ask(frozenset(likely)) is Verdict.SAME
        left = likely if is_enough else optional
        return smallest_subset([frozenset([at]) for at in left], ask, Verdict.SAME)

    # Most flags are not needed, so an answer is likely to be "it still fails".
    needed = speculate(search, verdict_with, (Verdict.SAME, Verdict.PASSES))
    return _without(state, frozenset(optional) - needed)


def guess_flags(state: ReductionState, oracle: Oracle) -> ReductionState:
    """What `drop_flags` is likely to return. This runs no compile."""
    optional = _optional(state, oracle)
    return _without(state, frozenset(optional).difference(_likely_needed(state, optional)))


def _likely_needed(state: ReductionState, optional: list[int]) -> list[int]:
    """All but those that choose a target, which are optional only where the IR names its own."""
    flags = state.case.flags
    return [at for at in optional if at >= len(flags) or not _TARGET.search(flag_name(flags[at]))]


def _optional(state: ReductionState, oracle: Oracle) -> list[int]:
    if not oracle.traits.uses_flags:
        return []
    flags, env = state.case.flags, state.case.env
    optional = [at for at, flag in enumerate(flags) if _is_optional(flag, state)]
    return [*optional, *range(len(flags), len(flags) + len(env))]


def _without(state: ReductionState, dropped: Subset) -> ReductionState:
    flags, env = state.case.flags, state.case.env
    kept_flags = Flags(flag for at, flag in enumerate(flags) if at not in dropped)
    kept_env = tuple(pair for at, pair in enumerate(env, len(flags)) if at not in dropped)
    return replace(state, case=replace(state.case, flags=kept_flags, env=kept_env))


def _is_optional(flag: str, state: ReductionState) -> bool:
    """Whether the reduction may try to do without the flag."""
    name = flag_name(flag)
    if _TARGET.search(name):  # an executable names its own target
        is_late = first_phase(state.case.flags) >= PHASES.index(BEFORE_CODEGEN)
        return is_late and state.stage == "dispatch"
    return name not in _KEPT and flag != NO_THREADS and not is_needed_by_ir(flag, state.best.text)


def is_needed_by_ir(flag: str, ir: str) -> bool:
    """Whether the IR may need the flag to compile, once the bug is fixed."""
    name = flag_name(flag)
    if converted := _CONVERTS.search(name):
        return converted[1] in ir
    if name == flag_name(ZERO_FILL):
        return "dense_resource<" in ir
    if "parameter" in name and not writes_files(flag):
        return ".parameter.named" in ir
    return bool(_LETS_IR_THROUGH.search(name))
