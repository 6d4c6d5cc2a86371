"""How a program with too many dispatches is reduced.

Any few ops that cannot be fused make a few dispatches, so a count alone would let the search drop
the very ops that should have been fused. A good side prevents that: every step must have more
dispatches than it does. If the user names none, commands near theirs are tried for one that meets
the limit. The search then starts from a slice around a dispatch that the good side lacks.
"""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from triage.classifiers import Kind
from triage.commands.bisect.searched_flags import is_setup
from triage.commands.bisect.workarounds import candidates, load_catalogues
from triage.commands.reduce.flags import is_needed_by_ir
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.routes.located import failing_slice
from triage.commands.reduce.routes.route import Plan, Start
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.dispatch_list import list_dispatches
from triage.compiler.dispatch_pairs import added_and_removed
from triage.compiler.flags import Flags
from triage.errors import TriageError
from triage.ir.printer import print_module, traced_ids
from triage.symptoms.dispatch_count import TooManyDispatches, count_dispatches, dispatches
from triage.system.events import note
from triage.system.scratch import scratch_dir

# Leaving out one flag costs a compile of the whole input, so longer lists are left to `bisect`.
_MAX_FLAGS_TRIED_ALONE = 8
# A test with more dispatches than this is too long to read, so a lower limit is suggested.
_MAX_READABLE_DISPATCHES = 4


def plans(symptom: TooManyDispatches, start: Start) -> list[Plan]:
    if start.level == "dispatch":
        raise TriageError("a dispatch count is that of a whole program", "leave out --level")
    oracle = start.initial.oracle
    if probe(start.program, oracle) is None:  # it needs more of its weights
        return []
    if symptom.good is None:
        start.progress.begin("find flags that meet the limit")
        compared = replace(symptom, good=_good_side(start.initial.case, symptom, oracle))
        if compared.good and probe(start.program, oracle.with_symptom(compared)):
            symptom = compared
    if symptom.good and symptom.limit > _MAX_READABLE_DISPATCHES:
        note(
            f"the result must keep {dispatches(symptom.limit + 1)}; to keep only the difference, "
            "give --max-dispatches 1 with --good-flags or --good-compiler",
            "large",
        )
    return [Plan(start.program, partial(_follow, start.program, symptom))]


def _good_side(case: Case, symptom: TooManyDispatches, oracle: Oracle) -> Control | None:
    """The nearest command under which the input is within the limit, if there is one."""
    for control in _nearby(case, symptom):
        oracle.runner.count_compiles(1)
        count = count_dispatches(control.applied_to(case), oracle.runner.limits).count
        if count is not None and count <= symptom.limit:
            note(f"{dispatches(count)} {control.label}", "good side")
            return control
    return None


def _nearby(case: Case, symptom: TooManyDispatches) -> Iterator[Control]:
    """The user's command without one flag, without all of them, and with flags that fuse more."""
    text = case.ir.start().decode(errors="replace")
    tuning = [flag for flag in case.flags if not is_setup(flag) and not is_needed_by_ir(flag, text)]
    omissions = [[flag] for flag in tuning] if 1 < len(tuning) <= _MAX_FLAGS_TRIED_ALONE else []
    for omitted in filter(None, [*omissions, tuning]):
        flags = Flags(flag for flag in case.flags if flag not in omitted)
        yield Control(flags, case.toolchain, f"without {shlex.join(omitted)}")
    for each in candidates(case, symptom.failure, load_catalogues(case.toolchain), ()):
        if Kind.DISPATCH_COUNT.value in each.kinds:
            label = f"with {shlex.join(each.flags)}"
            yield Control(case.flags.adding(*each.flags), case.toolchain, label)


def _follow(program: ReductionState, symptom: TooManyDispatches, shrinker: Shrinker) -> None:
    oracle = shrinker.oracle = shrinker.oracle.with_symptom(symptom)
    shrinker.offer(shrinker.resumed(program, oracle))
    located = _root_of_an_added_dispatch(program, symptom, oracle)
    shrinker.shrink(failing_slice(program, located, oracle, or_whole=False) or program)


def _root_of_an_added_dispatch(
    program: ReductionState, symptom: TooManyDispatches, oracle: Oracle
) -> set[int]:
    """The id of an op that has a dispatch of its own only on the failing side, if one is known."""
    if symptom.good is None:
        return set()
    oracle.runner.count_compiles(2)
    with scratch_dir() as folder:
        traced = program.case_with(print_module(program.best.module, traced=True), folder)
        own = list_dispatches(traced, oracle.runner.limits)
        good = list_dispatches(symptom.good.applied_to(traced), oracle.runner.limits)
    if own is None or good is None:  # another release may not read the generic form
        return set()
    added, _ = added_and_removed(good, own)
    return set(traced_ids(added[0].root)) if added else set()
