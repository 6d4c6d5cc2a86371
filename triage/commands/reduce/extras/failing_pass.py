"""`before-pass.mlir` and `repro-pass.sh`: the failure from `iree-opt` and one pass, or a few.

`explain/isolation.py` finds the command. Its IR, which the earlier passes have made large, is then
reduced again.
"""

import contextlib
import re
from dataclasses import replace

from triage.bundle.contents import BundleFile, Part, ReductionResult
from triage.bundle.files import GIST_FILE_BYTES
from triage.bundle.scripts import command_line, script
from triage.classifiers.failure import SIZE_KINDS
from triage.commands.explain.isolation import (
    DUMP_BYTES,
    DUMP_FLAGS,
    OUTSIDE_PASSES,
    FailingPass,
    isolate_pass,
)
from triage.commands.reduce.controls import passed
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.flakiness import is_steady
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.loading import load
from triage.compiler.pass_dumps import read_dumps
from triage.compiler.printing import reprint
from triage.compiler.trial import pass_of
from triage.reducers import STRUCTURAL_REDUCERS, store_directly
from triage.symptoms.symptom import Verdict
from triage.system.cancellation import OutOfTime
from triage.system.escaping import code_block

# Any IR that breaks the rule fails a pass that only checks, so reducing against it tells nothing.
_ONLY_CHECKS = re.compile("verify|check|validate|serialize")
_BEFORE_PASS = "before-pass.mlir"
# The IR before the pass is worth a search of its own once it is this many times the repro's size.
_MIN_GROWTH_FACTOR = 1.5
# That IR comes from the reduced input, so its search only clears away what the passes added.
_MAX_MISSES = 2
# In the middle of a pipeline, a store of our own making can fail the pass by itself.
_REDUCERS = [each for each in STRUCTURAL_REDUCERS if each is not store_directly.REDUCER]


def _report_part(reduced: Reduced) -> Part:
    result, case = reduced.result, reduced.quickest_case
    if not reduced.oracle.traits.in_compiler:
        return _as_part(FailingPass(reason="the symptom is not the failure of a pass"), result)
    if result.failure is None:
        return _as_part(FailingPass(reason="the compile does not fail"), result)
    suspect = pass_of(result.failure, case.toolchain)
    found = isolate_pass(case, reduced.oracle.trials, suspect)
    if suspect and found.reason == OUTSIDE_PASSES:
        found = replace(found, reason=f"the compiler prints no IR before {suspect} fails")
    found = replace(found, name=found.name or suspect)
    with contextlib.suppress(OutOfTime):
        found = replace(found, repro=_reduced_for_pass(found, reduced) or found.repro)
    if found.repro and found.ir_after:
        found = replace(found, ir_after=_ir_after(found.repro, reduced.oracle))
    return _as_part(found, result)


def _as_part(found: FailingPass, result: ReductionResult) -> Part:
    files, steps = [], []
    if found.repro:
        packed = result.pack(found.repro)
        files += [
            BundleFile(_BEFORE_PASS, found.repro),
            BundleFile("repro-pass.sh", script(packed, _BEFORE_PASS)),
        ]
        steps += [
            "`iree-opt` fails in the same way on the IR before the pass:",
            code_block(command_line(packed, _BEFORE_PASS)[:6000], "sh"),
        ]
    if found.ir_after and len(found.ir_after) < GIST_FILE_BYTES:
        source = f"`{_BEFORE_PASS}`" if found.repro else "the reduced input"
        said = f"The invalid IR that the pass makes of {source}"
        files.append(BundleFile("after-pass.mlir", found.ir_after, said))
    fields = {"no_pass_repro": found.reason}
    return Part(tuple(files), fields, steps=tuple(steps), pass_name=found.name)


def _reduced_for_pass(found: FailingPass, reduced: Reduced) -> Case | None:
    """Reduce the IR before the pass, which the earlier passes have made large again.

    It keeps the user's bug as `repro.mlir` does: ops are only removed, and the result must fail in
    the same pass on every run. A control's build that gets through the pass must still do so.
    """
    result, oracle, case = reduced.result, reduced.oracle, found.repro
    if case is None or result.repro.tool != "iree-compile":
        return None
    if oracle.kind in SIZE_KINDS or _ONLY_CHECKS.search(found.name or ""):
        return None
    module = load(case)
    if module is None or module.count_ops() <= _MIN_GROWTH_FACTOR * result.ops_after:
        return None
    state = probe(
        ReductionState("pass", "", case, Candidate(module)), oracle, try_without_shortcuts=False
    )
    if state is None:
        return None
    shrinker = reduced.shrinker
    builds = (each.toolchain for each in shrinker.oracle.controls)
    others = [Control(case.flags, each) for each in builds if each != case.toolchain and each.opt]
    in_same_pass = oracle.with_pass(state.pass_name).with_controls(passed(case, others, oracle))
    state = shrinker.search(
        state,
        in_same_pass,
        shrinker.choose(_REDUCERS),
        lambda _: None,
        rewrite=False,
        max_misses=_MAX_MISSES,
    )
    smaller = case.with_ir(reprint(case.with_ir(state.best.text)) or case.ir.text())
    return smaller if in_same_pass.reproduces(smaller) and is_steady(state, in_same_pass) else None


def _ir_after(repro: Case, oracle: Oracle) -> str | None:
    """What the failing pass leaves of that very IR, so that the two can be compared."""
    watching = oracle.trials.keeping_output(DUMP_BYTES)
    verdict, trial = watching.run(repro.adding(*DUMP_FLAGS))
    dumps = read_dumps(trial.outcome.output) if verdict is Verdict.SAME else []
    return next((dump.ir for dump in dumps if dump.failed), None)


EXTRA = Extra("isolate the pass", _report_part)
