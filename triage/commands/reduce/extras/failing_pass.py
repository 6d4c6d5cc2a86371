"""`before-pass.mlir` and `repro-pass.sh`: the failure from `iree-opt` and one pass, or a few.

The reduced case is compiled with the IR printed before each pass, and the last dump before the
failure names the pass at fault. `iree-opt` is then run on that dump with that pass alone. A pass
may rely on something that an earlier one left outside the IR, so if that does not fail, longer
pipelines are tried from earlier dumps, and at last each pass that ran the failing one inside it.
The first command that shows the same bug is kept, and its IR is reduced again.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from triage.bundle.contents import BundleFile, Part, ReductionResult
from triage.bundle.files import GIST_FILE_BYTES
from triage.bundle.scripts import command_line, script
from triage.classifiers import Kind
from triage.classifiers.failure import SIZE_KINDS
from triage.commands.reduce.controls import passed
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.flakiness import is_steady
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.flags import Flags, flag_name
from triage.compiler.loading import load
from triage.compiler.pass_dumps import PassDump, read_dumps
from triage.compiler.printing import reprint
from triage.compiler.trial import NO_THREADS, pass_of
from triage.ir.model import Module
from triage.ir.structure import symbol_name
from triage.reducers import STRUCTURAL_REDUCERS, store_directly
from triage.symptoms.symptom import Verdict
from triage.system.cancellation import OutOfTime
from triage.system.escaping import code_block

# Any IR that breaks the rule fails a pass that only checks, so reducing against it tells nothing.
_ONLY_CHECKS = re.compile("verify|check|validate|serialize")
_BEFORE_PASS = "before-pass.mlir"
_OUTSIDE_PASSES = "the failure is not inside a pass"
_DUMP_FLAGS = (
    NO_THREADS,
    "--mlir-print-ir-after-failure",
    "--mlir-print-ir-module-scope",
)
_DUMP_BYTES = 24 << 20
# The IR before the pass is worth a search of its own once it is this many times the repro's size.
_MIN_GROWTH_FACTOR = 1.5
# How many passes, ending with the failing one, are tried in turn. Doubling keeps the tries few.
_PIPELINE_LENGTHS = (1, 2, 4, 8)
# In the middle of a pipeline, a store of our own making can fail the pass by itself.
_REDUCERS = [each for each in STRUCTURAL_REDUCERS if each is not store_directly.REDUCER]
# Printed in a pass's options, but not something that `iree-opt` can read back.
_UNREADABLE_OPTION = re.compile(r" ?\btarget-registry=\S*?(?=[ }])")
_NOT_FOR_OPT = re.compile(r"compile-(from|to)|pass-pipeline|mlir-print|.*dump")
_CHOOSES_FRONT_END = "iree-auto-input-conversion"
# In `iree-opt`, that pass knows no front end. These are what it runs in the compiler.
_FRONT_ENDS = {
    "tosa.": "iree-tosa-input-transformation-pipeline",
    "stablehlo.": "iree-stablehlo-input-transformation-pipeline",
    "torch.": "torch-to-iree",
}


@dataclass(frozen=True)
class FailingPass:
    """What was learned of the failing pass.

    `repro` is an `iree-opt` case that was seen to fail the same way. If there is none, `reason`
    says why. `ir_after` is the invalid IR that the pass made, if that is how it fails.
    """

    name: str | None = None
    repro: Case | None = None
    reason: str | None = None
    ir_after: str | None = None


def _report_part(reduced: Reduced) -> Part:
    result, case = reduced.result, reduced.quickest_case
    if not reduced.oracle.traits.in_compiler:
        return _as_part(FailingPass(reason="the symptom is not the failure of a pass"), result)
    if result.failure is None:
        return _as_part(FailingPass(reason="the compile does not fail"), result)
    suspect = pass_of(result.failure, case.toolchain)
    found = isolate_pass(case, reduced.oracle, suspect)
    if suspect and found.reason == _OUTSIDE_PASSES:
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
        state, in_same_pass, shrinker.choose(_REDUCERS), lambda _: None, rewrite=False
    )
    smaller = case.with_ir(reprint(case.with_ir(state.best.text)) or case.ir.text())
    return smaller if in_same_pass.reproduces(smaller) and is_steady(state, in_same_pass) else None


def _ir_after(repro: Case, oracle: Oracle) -> str | None:
    """What the failing pass leaves of that very IR, so that the two can be compared."""
    watching = oracle.with_limits(replace(oracle.runner.limits, output=_DUMP_BYTES))
    verdict, trial = watching.run(repro.adding(*_DUMP_FLAGS))
    dumps = read_dumps(trial.outcome.output) if verdict is Verdict.SAME else []
    return next((dump.ir for dump in dumps if dump.failed), None)


def isolate_pass(case: Case, oracle: Oracle, suspect: str | None) -> FailingPass:
    """Find the failing pass, and an `iree-opt` command that fails in it.

    If there is a `suspect`, the IR is first printed before that pass alone. Otherwise it is printed
    before every pass, so `case` should be small by now.
    """
    if suspect and suspect.islower():  # a name on the command line, not that of a class
        found = _isolate(case, oracle, f"--mlir-print-ir-before={suspect}", _PIPELINE_LENGTHS[:1])
        if found.repro:
            return found
    return _isolate(case, oracle, "--mlir-print-ir-before-all", _PIPELINE_LENGTHS)


def _isolate(case: Case, oracle: Oracle, printing: str, lengths: Sequence[int]) -> FailingPass:
    """Compile with the flag `printing`, and try pipelines of those `lengths` on the dumps."""
    watching = oracle.with_limits(replace(oracle.runner.limits, output=_DUMP_BYTES))
    quiet = case.flags.without("mlir-print-ir-after-all", "mlir-print-ir-tree-dir")
    verdict, trial = watching.run(replace(case, flags=quiet).adding(printing, *_DUMP_FLAGS))
    if verdict is Verdict.PASSES:
        return FailingPass(reason="the failure goes away when IR is printed without threads")
    if verdict is Verdict.OTHER:
        seen = f": {trial.failure.signature}" if trial.failure else ""
        return FailingPass(
            reason=f"it fails in another way when IR is printed without threads{seen}"
        )
    dumps = read_dumps(trial.outcome.output)
    first_failed = next((at for at, dump in enumerate(dumps) if dump.failed), len(dumps))
    before, failed = dumps[:first_failed], [dump for dump in dumps if dump.failed]
    if not before or (trial.outcome.status == 1 and not failed and not _is_fatal(oracle)):
        return FailingPass(reason=_OUTSIDE_PASSES)
    from_stack = trial.failure.pass_name if trial.failure else None
    culprit = _last_run_of(before, failed[0].cls if failed else from_stack)
    name = before[culprit].name
    is_invalid_after = bool(failed) and oracle.kind in (Kind.VERIFIER, Kind.DOMINANCE)
    found = FailingPass(name, ir_after=failed[0].ir if is_invalid_after else None)
    if case.toolchain.opt is None:
        return replace(found, reason="there is no iree-opt beside the compiler")
    enclosing = [_last_run_of(before, dump.cls) for dump in failed[1:]]
    known = set(case.toolchain.pass_names())
    for passes in _pipelines(before, culprit, enclosing, lengths):
        if all(dump.name in known for dump in passes):
            for repro in _commands(case, passes):
                if oracle.reproduces(repro):
                    return replace(found, repro=repro)
    return replace(found, reason=_why_no_repro(case, before[culprit], known, lengths[-1]))


def _why_no_repro(case: Case, culprit: PassDump, known: set[str], longest: int) -> str:
    """The reason that the bundle gives when no `iree-opt` command failed."""
    name = culprit.name
    if name is None:
        return f"the pass {culprit.cls} has no name on the command line"
    if name not in known:
        return f"iree-opt does not register the pass {name}"
    if not culprit.ir or load(_case_before(case, culprit)) is None:
        return f"iree-opt cannot read the IR as it was printed before {name}"
    return (
        f"iree-opt does not fail that way on the IR before {name}, "
        f"with that pass alone or with up to {longest - 1} before it"
    )


def _is_fatal(oracle: Oracle) -> bool:
    """Whether the failure can end the process with status 1 and no dump, as `LLVM ERROR` does."""
    return oracle.kind in (Kind.LLVM_BACKEND, Kind.ASSERTION, Kind.RESOURCE_LIMIT)


def _last_run_of(dumps: list[PassDump], cls: str | None) -> int:
    """The position of the latest dump before the pass of that class, or else of the last dump.

    The two differ where the pass runs others inside it.
    """
    fitting = (at for at, dump in enumerate(dumps) if cls and dump.cls.endswith(cls))
    return max(fitting, default=len(dumps) - 1)


def _pipelines(
    dumps: list[PassDump], culprit: int, enclosing: list[int], lengths: Sequence[int]
) -> Iterator[Sequence[PassDump]]:
    """The lists of passes to try: the culprit, it with those before it, then each that runs it."""
    usable = [d for d in dumps[: culprit + 1] if d.name and "adaptor" not in d.name]
    for length in dict.fromkeys(min(length, len(usable)) for length in lengths if usable):
        yield usable[-length:]
    for dump in (dumps[at] for at in enclosing if at != culprit and dumps[at] in usable):
        if dump.name != _CHOOSES_FRONT_END:
            yield [dump]
        elif front_end := next((name for op, name in _FRONT_ENDS.items() if op in dump.ir), None):
            yield [replace(dump, name=front_end, options="")]


def _case_before(case: Case, dump: PassDump) -> Case:
    return replace(case.with_ir(dump.ir), tool="iree-opt", name="before-pass.mlir")


def _commands(case: Case, passes: Sequence[PassDump]) -> Iterator[Case]:
    """The `iree-opt` cases that run those passes, first without the compile's own flags."""
    repro = _case_before(case, passes[0])
    module = load(repro) if passes[0].ir else None
    if module is None:
        return
    # Only the top-level module and the one in an executable share a name.
    for nested in dict.fromkeys(
        _nested_pipeline(module, passes, innermost) for innermost in (True, False)
    ):
        repro = replace(repro, flags=Flags([f"--pass-pipeline=builtin.module({nested})"]))
        yield repro
        if carried := _flags_for_opt(case):
            yield repro.adding(*carried)


def _flags_for_opt(case: Case) -> list[str]:
    """The compile's flags that `iree-opt` knows too, as passes read some of them."""
    known = case.toolchain.opt_flag_names()
    names = {flag: flag_name(flag) for flag in case.flags}
    return [flag for flag, name in names.items() if name in known and not _NOT_FOR_OPT.match(name)]


def _nested_pipeline(module: Module, passes: Sequence[PassDump], innermost: bool) -> str:
    """The passes as `--pass-pipeline` wants them, each inside the names of the ops around its own.

    Where the op that a pass runs on is found at several depths, `innermost` says which to take.
    """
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


EXTRA = Extra("isolate the pass", _report_part)
