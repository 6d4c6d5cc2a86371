"""Finds the pass in which a compile fails, and an `iree-opt` command that fails in it.

The case is compiled with the IR printed before each pass, and the last dump before the failure
names the pass. `iree-opt` is then run on that dump with that pass alone. A pass may rely on
something that an earlier one left outside the IR, so if that does not fail, longer pipelines are
tried from earlier dumps, and at last each pass that ran the failing one inside it. The first
command that shows the same bug is kept.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from triage.classifiers import Kind
from triage.commands.explain.trials import Trials
from triage.compiler.case import Case
from triage.compiler.flags import Flags, flag_name
from triage.compiler.loading import load
from triage.compiler.pass_dumps import PassDump, read_dumps
from triage.compiler.trial import NO_THREADS
from triage.ir.model import Module
from triage.ir.structure import symbol_name
from triage.symptoms.symptom import Verdict

OUTSIDE_PASSES = "the failure is not inside a pass"
DUMP_FLAGS = (
    NO_THREADS,
    "--mlir-print-ir-after-failure",
    "--mlir-print-ir-module-scope",
)
DUMP_BYTES = 24 << 20
# How many passes, ending with the failing one, are tried in turn. Doubling keeps the tries few.
_PIPELINE_LENGTHS = (1, 2, 4, 8)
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
    says why. `ir_after` is the invalid IR that the pass made, if that is how it fails. `cls`
    is the pass's C++ class. The pass `is_alone` if the repro runs no other.
    """

    name: str | None = None
    repro: Case | None = None
    reason: str | None = None
    ir_after: str | None = None
    cls: str | None = None
    is_alone: bool = False


def isolate_pass(case: Case, trials: Trials, suspect: str | None) -> FailingPass:
    """Find the failing pass, and an `iree-opt` command that fails in it.

    If there is a `suspect`, the IR is first printed before that pass alone. Otherwise it is printed
    before every pass, so `case` should be small by now.
    """
    if suspect and suspect.islower():  # a name on the command line, not that of a class
        found = _isolate(case, trials, f"--mlir-print-ir-before={suspect}", _PIPELINE_LENGTHS[:1])
        if found.repro:
            return found
    return _isolate(case, trials, "--mlir-print-ir-before-all", _PIPELINE_LENGTHS)


def _isolate(case: Case, trials: Trials, printing: str, lengths: Sequence[int]) -> FailingPass:
    """Compile with the flag `printing`, and try pipelines of those `lengths` on the dumps."""
    watching = trials.keeping_output(DUMP_BYTES)
    quiet = case.flags.without("mlir-print-ir-after-all", "mlir-print-ir-tree-dir")
    verdict, trial = watching.run(replace(case, flags=quiet).adding(printing, *DUMP_FLAGS))
    if verdict is Verdict.PASSES:
        return FailingPass(reason="the failure goes away when IR is printed without threads")
    if verdict is Verdict.OTHER:
        seen = f": {trial.failure.signature}" if trial.failure else ""
        return FailingPass(
            reason=f"it fails in another way when IR is printed without threads{seen}"
        )
    dumps = with_typed_options(read_dumps(trial.outcome.output), case.flags)
    first_failed = next((at for at, dump in enumerate(dumps) if dump.failed), len(dumps))
    before, failed = dumps[:first_failed], [dump for dump in dumps if dump.failed]
    if not before or (trial.outcome.status == 1 and not failed and not _is_fatal(trials)):
        return FailingPass(reason=OUTSIDE_PASSES)
    from_stack = trial.failure.pass_name if trial.failure else None
    culprit = _last_run_of(before, failed[0].cls if failed else from_stack)
    name = before[culprit].name
    is_invalid_after = bool(failed) and trials.kind in (Kind.VERIFIER, Kind.DOMINANCE)
    found = FailingPass(
        name, ir_after=failed[0].ir if is_invalid_after else None, cls=before[culprit].cls
    )
    if case.toolchain.opt is None:
        return replace(found, reason="there is no iree-opt beside the compiler")
    enclosing = [_last_run_of(before, dump.cls) for dump in failed[1:]]
    known = set(case.toolchain.pass_names())
    for passes in _pipelines(before, culprit, enclosing, lengths):
        if all(dump.name in known for dump in passes):
            for repro in _commands(case, passes):
                if trials.reproduces(repro):
                    return replace(found, repro=repro, is_alone=list(passes) == [before[culprit]])
    return replace(found, reason=_why_no_repro(case, before[culprit], known, lengths[-1]))


def with_typed_options(dumps: Sequence[PassDump], flags: Flags) -> list[PassDump]:
    """The dumps, with the options that the flags give to their passes.

    Releases before 3.12 print none. A pass that the flags run in two ways is left as it is.
    """
    pipelines = " ".join(flag for flag in flags if flag_name(flag).endswith("pass-pipeline"))

    def typed(name: str) -> str:
        found = re.findall(rf"(?<![\w-]){re.escape(name)}(?![\w-])(\{{[^{{}}]*\}})?", pipelines)
        found += [f"{{{flag.partition('=')[2]}}}" for flag in flags if flag_name(flag) == name]
        return found[0] if len(set(found)) == 1 and found[0] != "{}" else ""

    options = {dump.name: typed(dump.name) for dump in dumps if dump.name}
    return [replace(d, options=d.options or options.get(d.name or "", "")) for d in dumps]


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


def _is_fatal(trials: Trials) -> bool:
    """Whether the failure can end the process with status 1 and no dump, as `LLVM ERROR` does."""
    return trials.kind in (Kind.LLVM_BACKEND, Kind.ASSERTION, Kind.RESOURCE_LIMIT)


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
        if carried := flags_for_opt(case):
            yield repro.adding(*carried)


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


def flags_for_opt(case: Case) -> list[str]:
    """The compile's flags that `iree-opt` knows too, as passes read some of them."""
    known = case.toolchain.opt_flag_names()
    names = {flag: flag_name(flag) for flag in case.flags}
    return [flag for flag, name in names.items() if name in known and not _NOT_FOR_OPT.match(name)]
