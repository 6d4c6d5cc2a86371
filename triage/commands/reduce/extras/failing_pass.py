"""Finds the failing pass, and the shortest `iree-opt` pipeline that fails as the compile does."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from triage.classifiers import Kind
from triage.classifiers.failure import SIZE_KINDS
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.progress import OutOfTime
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import search
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.case import Case
from triage.compiler.flags import Flags, flag_name
from triage.compiler.loading import load
from triage.compiler.pass_dumps import PassDump, read_dumps
from triage.compiler.printing import reprint
from triage.compiler.source import Source
from triage.formats.bundle.contents import BundleFile, Part
from triage.formats.bundle.limits import GIST_FILE_BYTES
from triage.formats.bundle.scripts import case_script, command_line
from triage.ir.model import Module
from triage.ir.structure import symbol_name
from triage.properties.property import Verdict
from triage.properties.trial import NO_THREADS, pass_of
from triage.reducers import STRUCTURAL_REDUCERS
from triage.system.inert import code_block, code_span

_DUMP_FLAGS = (
    NO_THREADS,
    "--mlir-print-ir-after-failure",
    "--mlir-print-ir-module-scope",
)
_DUMP_BYTES = 24 << 20
_LONGEST_PIPELINE = 8
# Printed in a pass's options, but not something that `iree-opt` can read back.
_UNREADABLE_OPTION = re.compile(r" ?\btarget-registry=\S*?(?=[ }])")
_NOT_FOR_OPT = re.compile(r"compile-(from|to)|pass-pipeline|mlir-print|.*dump")
# Any IR that breaks the rule fails a pass that only checks, so reducing against it tells nothing.
_ONLY_CHECKS = re.compile("verify|check|validate|serialize")
_BEFORE = "before-pass.mlir"


@dataclass(frozen=True)
class FailingPass:
    """`repro` has been seen to fail the same way; without one, `reason` says why."""

    name: str | None = None
    repro: Case | None = None
    reason: str | None = None
    ir_after: str | None = None


def _find(reduced: Reduced) -> Part:
    failure, case = reduced.result.failure, reduced.quickest
    if failure is None:
        return _part(FailingPass(reason="the compile does not fail"))
    suspect = pass_of(failure, case.toolchain)
    found = isolate_pass(case, reduced.oracle, suspect)
    return _part(replace(found, name=found.name or suspect))


def _part(found: FailingPass) -> Part:
    part = Part(fields={"no_pass_repro": found.reason}, pass_name=found.name)
    if found.ir_after and len(found.ir_after) < GIST_FILE_BYTES:
        after = BundleFile("after-pass.mlir", found.ir_after, "The invalid IR after the pass")
        part = replace(part, files=(after,))
    if found.repro is None:
        reason = code_span(found.reason or "")
        return replace(part, context=(f"There is no `repro-pass.sh`: {reason}.",))
    files = (
        BundleFile(_BEFORE, found.repro, "The IR before the failing pass, with a `RUN` line"),
        BundleFile("repro-pass.sh", case_script(found.repro, _BEFORE), "Runs `iree-opt` on that"),
    )
    steps = (
        "`iree-opt` fails in the same way on the IR before the pass:",
        code_block(command_line(found.repro, _BEFORE)[:6000], "sh"),
    )
    return replace(part, files=files + part.files, steps=steps)


def _reduce_for_pass(reduced: Reduced) -> Part | None:
    """Earlier passes have grown the IR again, and a trial of one pass is cheap."""
    result, oracle = reduced.result, reduced.oracle
    before, failure = result.files.get(_BEFORE), result.failure
    if before is None or failure is None or result.repro.tool != "iree-compile":
        return None
    if failure.kind in SIZE_KINDS or _ONLY_CHECKS.search(failure.pass_name or ""):
        return None
    case = before.content
    assert isinstance(case, Case)
    module = load(case)
    if module is None or module.count_ops() <= 1.5 * result.ops_after:
        return None
    state = probe(ReductionState("pass", "", case, Candidate(module)), oracle, insist=False)
    if state is None:
        return None
    versions, jobs = [state], reduced.settings.jobs
    with contextlib.suppress(OutOfTime):
        search(state, oracle, jobs, reduced.progress, STRUCTURAL_REDUCERS, versions.append)
    smaller = case.with_ir(reprint(case.with_ir(versions[-1].best.text)) or case.ir.text())
    return Part(files=(replace(before, content=smaller),)) if oracle.reproduces(smaller) else None


EXTRA = Extra("isolate the pass", _find)
SMALLER = Extra("reduce for the pass", _reduce_for_pass, alone=True)


def isolate_pass(case: Case, oracle: Oracle, suspect: str | None) -> FailingPass:
    """`case` should be small by now, as its module may be printed before every pass."""
    if suspect and suspect.islower():
        found = _isolate(case, oracle, f"--mlir-print-ir-before={suspect}", longest=1)
        if found.repro:
            return found
    return _isolate(case, oracle, "--mlir-print-ir-before-all", _LONGEST_PIPELINE)


def _isolate(case: Case, oracle: Oracle, printing: str, longest: int) -> FailingPass:
    watching = replace(oracle, limits=replace(oracle.limits, output=_DUMP_BYTES))
    quiet = case.flags.without("mlir-print-ir-after-all", "mlir-print-ir-tree-dir")
    verdict, trial = watching.run(replace(case, flags=quiet).adding(printing, *_DUMP_FLAGS))
    if verdict is not Verdict.SAME:
        return FailingPass(reason="the failure goes away when IR is printed without threads")
    dumps = read_dumps(trial.outcome.output)
    first_failed = next((at for at, dump in enumerate(dumps) if dump.failed), len(dumps))
    before, failed = dumps[:first_failed], [dump for dump in dumps if dump.failed]
    if not before or (trial.outcome.status == 1 and not failed and not _is_fatal(oracle)):
        return FailingPass(reason="the failure is not inside a pass")
    from_stack = trial.failure.pass_name if trial.failure else None
    culprit = _last_of(before, failed[0].cls if failed else from_stack)
    name = before[culprit].name
    is_invalid_after = bool(failed) and oracle.kind in (Kind.VERIFIER, Kind.DOMINANCE)
    found = FailingPass(name, ir_after=failed[0].ir if is_invalid_after else None)
    if case.toolchain.opt is None:
        return replace(found, reason="there is no iree-opt beside the compiler")
    enclosing = [_last_of(before, dump.cls) for dump in failed[1:]]
    for passes in _pipelines(before, culprit, enclosing, longest):
        for repro in _commands(case, passes):
            if oracle.reproduces(repro):
                return replace(found, repro=repro)
    return replace(
        found,
        reason=f"iree-opt does not fail that way on the IR before {name}, "
        f"with that pass alone or with up to {longest - 1} before it",
    )


def _is_fatal(oracle: Oracle) -> bool:
    """`LLVM ERROR` can exit 1 at once, with no word from the pass manager."""
    return oracle.kind in (Kind.LLVM_BACKEND, Kind.ASSERTION, Kind.RESOURCE_LIMIT)


def _last_of(dumps: list[PassDump], cls: str | None) -> int:
    """The latest run of that pass, which may have run others inside it; else the latest of all."""
    fitting = (at for at, dump in enumerate(dumps) if cls and dump.cls.endswith(cls))
    return max(fitting, default=len(dumps) - 1)


def _pipelines(
    dumps: list[PassDump], culprit: int, enclosing: list[int], longest: int
) -> Iterator[Sequence[PassDump]]:
    """Shortest first: the pass, then with those before it, then each pass that runs it."""
    usable = [d for d in dumps[: culprit + 1] if d.name and "adaptor" not in d.name]
    for length in range(1, min(longest, len(usable)) + 1):
        yield usable[-length:]
    yield from ([dumps[at]] for at in enclosing if at != culprit and dumps[at] in usable)


def _commands(case: Case, passes: Sequence[PassDump]) -> Iterator[Case]:
    repro = replace(case, ir=Source(passes[0].ir), tool="iree-opt", name="before-pass.mlir")
    module = load(repro) if passes[0].ir else None
    if module is None:
        return
    # Only the top-level module and the one in an executable share a name.
    for nested in dict.fromkeys(_nests(module, passes, innermost) for innermost in (True, False)):
        repro = replace(repro, flags=Flags([f"--pass-pipeline=builtin.module({nested})"]))
        yield repro
        if carried := _flags_for_opt(case):
            yield repro.adding(*carried)


def _flags_for_opt(case: Case) -> list[str]:
    """The compile's flags that `iree-opt` knows too, as passes read some of them."""
    known = case.toolchain.opt_flag_names()
    names = {flag: flag_name(flag) for flag in case.flags}
    return [flag for flag, name in names.items() if name in known and not _NOT_FOR_OPT.match(name)]


def _nests(module: Module, passes: Sequence[PassDump], innermost: bool) -> str:
    """Each pass, wrapped in the names of the ops that lead to the one that it runs on."""
    nested = []
    for dump in passes:
        anchors = [op for op in module.walk() if op.name == dump.anchor]
        named = [op for op in anchors if symbol_name(op) == (dump.symbol or "").strip('"')]
        paths = [[outer.name for outer in op.ancestors()][:-1] for op in named or anchors]
        path = (max if innermost else min)(paths, key=len, default=[dump.anchor])
        text = f"{dump.name}{_UNREADABLE_OPTION.sub('', dump.options)}".removesuffix("{}")
        for name in path:
            text = f"{name}({text})"
        nested.append(text)
    return ",".join(nested)
