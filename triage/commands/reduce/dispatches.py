"""From a program to its failing dispatches, grouped by bug."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from triage.classifiers import Failure, Kind
from triage.commands.reduce.oracle import Oracle
from triage.compiler.case import Case
from triage.compiler.phases import BEFORE_CODEGEN
from triage.compiler.source import Source
from triage.ir.model import Module
from triage.ir.printer import print_module
from triage.properties.property import Verdict
from triage.properties.trial import NO_THREADS
from triage.system.pool import local_pool
from triage.system.scratch import scratch_dir

_FOLDER = "triage-sources"
DUMP_SOURCES = (
    f"--compile-to={BEFORE_CODEGEN}",
    f"--iree-hal-dump-executable-sources-to={_FOLDER}",
)
# With fewer dispatches, compiling them all costs no more than picking one out.
_WORTH_A_PREFILTER = 3


@dataclass(frozen=True)
class Group:
    """Dispatches that fail the same way, smallest first. `is_target`: as the whole does."""

    failure: Failure | None
    dispatches: tuple[Case, ...]
    is_target: bool

    @property
    def names(self) -> list[str]:
        return [dispatch.name for dispatch in self.dispatches]


def traced_up_to_codegen(case: Case, module: Module) -> Case:
    """A compile that dumps the module's dispatches, with locations that lead back to its ops."""
    traced = case.with_ir(print_module(module, traced=True))
    return traced.adding(*DUMP_SOURCES, "--mlir-print-debuginfo")


def dumped_dispatches(program: Case, workdir: Path) -> list[Case]:
    """A case for each executable that a run with `DUMP_SOURCES` wrote, smallest first."""
    files = (workdir / _FOLDER).glob("*.mlir")
    flags = program.flags.adding(f"--compile-from={BEFORE_CODEGEN}")
    return [
        replace(program, ir=Source(file), flags=flags, name=file.stem.removeprefix("module_"))
        for file in sorted(files, key=lambda file: (file.stat().st_size, file.name))
    ]


def failing_groups(
    dispatches: list[Case], oracle: Oracle, jobs: int, is_late: Callable[[], bool], last_phase: str
) -> list[Group]:
    """Compile each alone, up to `last_phase`. The group that fails like the whole comes first."""
    quick = [each.adding(NO_THREADS, f"--compile-to={last_phase}") for each in dispatches]
    if oracle.rate is not None:  # threads may be what it takes
        quick = dispatches
    groups: dict[str | None, Group] = {}
    with local_pool(jobs) as pool:
        for dispatch, (verdict, trial) in zip(dispatches, pool.map(oracle.run, quick), strict=True):
            if None in groups and is_late():
                break
            failure, is_target = trial.failure, verdict is Verdict.SAME
            if is_target or (failure and failure.kind not in (Kind.USAGE, Kind.INVALID_INPUT)):
                key = None if is_target or failure is None else failure.signature
                group = groups.get(key, Group(failure, (), is_target))
                groups[key] = replace(group, dispatches=(*group.dispatches, dispatch))
    return sorted(groups.values(), key=lambda group: not group.is_target)


@dataclass(frozen=True)
class DispatchPrefilter:
    """Rejects a program early, by compiling only the dispatch most like the one that failed.

    A passing program would otherwise pay for code generation of all the others.
    """

    op_names: frozenset[str]
    answers: dict[str, bool] = field(default_factory=dict, compare=False)

    def may_fail(self, program: Case, shortcuts: tuple[str, ...], oracle: Oracle) -> bool:
        texts = _dispatch_texts(program, oracle)
        if len(texts) < 2:
            return bool(texts)
        dispatch = max(texts, key=self._likeness)
        text = dispatch.ir.text()
        if text not in self.answers:
            self.answers[text] = oracle.reproduces(dispatch.adding(*shortcuts))
        return self.answers[text]

    def _likeness(self, dispatch: Case) -> float:
        names = _op_names(dispatch.ir.text())
        return len(names & self.op_names) / len(names | self.op_names)


def prefilter(program: Case, group: Group, oracle: Oracle) -> DispatchPrefilter | None:
    """A prefilter for the group's failure in `program`, if one would save time."""
    dispatches = _dispatch_texts(program, oracle)
    if len(dispatches) < _WORTH_A_PREFILTER:
        return None
    failed = group.dispatches[0].ir.text()
    found = DispatchPrefilter(_op_names(failed))
    return found if found.may_fail(program, (), oracle) else None


def _dispatch_texts(program: Case, oracle: Oracle) -> list[Case]:
    with scratch_dir() as folder:
        if oracle.run(program.adding(*DUMP_SOURCES, NO_THREADS), folder)[0] is not Verdict.PASSES:
            return []
        dumped = dumped_dispatches(program, folder)
        return [d.with_ir(d.ir.text()) for d in dumped]


def _op_names(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"(?:= |^ +)([a-z_]+\.[\w.]+)", text, re.MULTILINE))
