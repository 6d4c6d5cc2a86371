"""`before-pass.mlir` and `repro-pass.sh`: the failure from `iree-opt` and one pass, or a few."""

import contextlib
import re
from dataclasses import replace

from triage.classifiers import TRACKERS, component
from triage.classifiers.failure import SIZE_KINDS
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.isolation import FailingPass, isolate_pass
from triage.commands.reduce.progress import OutOfTime
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import search
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.case import Case
from triage.compiler.loading import load
from triage.compiler.printing import reprint
from triage.formats.bundle.contents import BundleFile, Part, ReductionResult
from triage.formats.bundle.limits import GIST_FILE_BYTES
from triage.formats.bundle.scripts import command_line, script
from triage.properties.trial import pass_of
from triage.reducers import STRUCTURAL_REDUCERS
from triage.system.inert import code_block

# Any IR that breaks the rule fails a pass that only checks, so reducing against it tells nothing.
_ONLY_CHECKS = re.compile("verify|check|validate|serialize")
_BEFORE = "before-pass.mlir"


def _find(reduced: Reduced) -> Part:
    result, case = reduced.result, reduced.quickest
    if not reduced.oracle.traits.in_compiler:
        return _part(FailingPass(reason="the symptom is not the failure of a pass"), result)
    if result.failure is None:
        return _part(FailingPass(reason="the compile does not fail"), result)
    suspect = pass_of(result.failure, case.toolchain)
    found = isolate_pass(case, reduced.oracle, suspect)
    found = replace(found, name=found.name or suspect)
    with contextlib.suppress(OutOfTime):
        found = replace(found, repro=_reduced_for_pass(found, reduced) or found.repro)
    project = component(replace(result.failure, pass_name=found.name))[0]
    owner = (("owner", f"probably {project}: {TRACKERS[project]}"),)
    return replace(_part(found, result), summary=() if project in ("IREE", "LLVM") else owner)


def _part(found: FailingPass, result: ReductionResult) -> Part:
    files, steps = [], []
    if found.repro:
        packed = result.pack(found.repro)
        files += [
            BundleFile(_BEFORE, found.repro),
            BundleFile("repro-pass.sh", script(packed, _BEFORE)),
        ]
        steps += [
            "`iree-opt` fails in the same way on the IR before the pass:",
            code_block(command_line(packed, _BEFORE)[:6000], "sh"),
        ]
    if found.ir_after and len(found.ir_after) < GIST_FILE_BYTES:
        files.append(BundleFile("after-pass.mlir", found.ir_after))
    fields = {"no_pass_repro": found.reason}
    return Part(tuple(files), fields, steps=tuple(steps), pass_name=found.name)


def _reduced_for_pass(found: FailingPass, reduced: Reduced) -> Case | None:
    """Earlier passes have grown the IR again, and a trial of one pass is cheap."""
    result, oracle, case = reduced.result, reduced.oracle, found.repro
    if case is None or result.repro.tool != "iree-compile":
        return None
    if oracle.kind in SIZE_KINDS or _ONLY_CHECKS.search(found.name or ""):
        return None
    module = load(case)
    if module is None or module.count_ops() <= 1.5 * result.ops_after:
        return None
    state = probe(ReductionState("pass", "", case, Candidate(module)), oracle, insist=False)
    if state is None:
        return None
    asked = (oracle, reduced.settings.jobs, reduced.progress, STRUCTURAL_REDUCERS)
    best = search(state, *asked, lambda version: None).best
    smaller = case.with_ir(reprint(case.with_ir(best.text)) or case.ir.text())
    return smaller if oracle.reproduces(smaller) else None


EXTRA = Extra("isolate the pass", _find)
