"""From a program to its failing dispatches, grouped by bug."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers import Failure, Kind
from triage.compiler.case import Case
from triage.compiler.flags import with_flags
from triage.isolate.phases import BEFORE_CODEGEN
from triage.trials.flakiness import NO_THREADS
from triage.trials.oracle import Oracle
from triage.trials.pool import local_pool
from triage.trials.target import Verdict

DUMP_SOURCES = "--iree-hal-dump-executable-sources-to=triage-sources"


@dataclass(frozen=True)
class Group:
    """Dispatches that fail the same way, smallest first. `is_target`: as the whole does."""

    failure: Failure | None
    dispatches: tuple[Case, ...]
    is_target: bool

    @property
    def names(self) -> list[str]:
        return [dispatch.name for dispatch in self.dispatches]


def dumped_dispatches(program: Case, workdir: Path) -> list[Case]:
    """A case for each executable that a run with `DUMP_SOURCES` wrote, smallest first."""
    files = (workdir / DUMP_SOURCES.partition("=")[2]).glob("*.mlir")
    flags = with_flags(program.flags, f"--compile-from={BEFORE_CODEGEN}")
    return [
        replace(program, ir=file, flags=flags, name=file.stem.removeprefix("module_"))
        for file in sorted(files, key=lambda file: (file.stat().st_size, file.name))
    ]


def failing_groups(
    dispatches: list[Case], oracle: Oracle, jobs: int, check_in: Callable[[], None]
) -> list[Group]:
    """Compile each dispatch alone. The group that fails like the whole comes first."""
    # Stopping at the end of code generation skips the VM, which a lone dispatch has no use for.
    quick = [each.adding(NO_THREADS, "--compile-to=hal") for each in dispatches]
    if oracle.rate is not None:  # threads may be what it takes
        quick = dispatches
    groups: dict[str | None, Group] = {}
    with local_pool(jobs) as pool:
        for dispatch, (verdict, trial) in zip(dispatches, pool.map(oracle.run, quick), strict=True):
            check_in()
            failure, is_target = trial.failure, verdict is Verdict.SAME
            if is_target or (failure and failure.kind not in (Kind.USAGE, Kind.INVALID_INPUT)):
                key = None if is_target or failure is None else failure.signature
                group = groups.get(key, Group(failure, (), is_target))
                groups[key] = replace(group, dispatches=(*group.dispatches, dispatch))
    return sorted(groups.values(), key=lambda group: not group.is_target)
