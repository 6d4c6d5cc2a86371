"""The Python interface. Its names are imported from `triage` itself.

The caller's process may live long, so each call removes its temporary files when it returns.
"""

from collections.abc import Sequence
from pathlib import Path

from triage.classifiers import Failure
from triage.commands.reduce import Reduction, Settings, reduce_case
from triage.frontends import load_case
from triage.frontends.rejection import reject
from triage.symptoms.fails import Fails, compile_symptom
from triage.system.pool import default_jobs
from triage.system.process import Limits
from triage.system.scratch import scratch_scope


@scratch_scope()
def check(
    source: str | Path,
    flags: Sequence[str] = (),
    *,
    target: str | None = None,
    compiler: str | Path | None = None,
    timeout: float = Limits.seconds,
    memory_limit: int | None = None,
) -> Failure | None:
    """Compile once, as `triage check` does. `None` means that it compiles.

    Raises `TriageError` for input that does not verify and for a rejected flag, and for a test
    whose `RUN` lines cannot all be run.
    """
    limits = Limits(timeout, memory_limit)
    case = load_case(source, flags, compiler=compiler, target=target, limits=limits)
    trial = Fails().investigate(case, limits)
    reject(trial, case)
    if trial.doubt:
        raise trial.doubt
    return trial.failure


@scratch_scope()
def reduce(
    source: str | Path,
    flags: Sequence[str] = (),
    *,
    output: str | Path | None = None,
    target: str | None = None,
    compiler: str | Path | None = None,
    match: str | None = None,
    jobs: int | None = None,
    timeout: float = Limits.seconds,
    memory_limit: int | None = None,
    time_limit: float | None = None,
    force: bool = False,
    include_data: bool = False,
) -> Reduction:
    """Reduce and write a bundle, as `triage reduce` does.

    Raises `NothingToDo` if the input compiles, and `TriageError` for bad input.
    """
    settings = Settings(
        output=None if output is None else Path(output),
        jobs=jobs or default_jobs(),
        limits=Limits(timeout, memory_limit),
        time_limit=time_limit,
        force=force,
        include_data=include_data,
        symptom=compile_symptom(match),
        protected=(Path(source),),
    )
    case = load_case(source, flags, compiler=compiler, target=target, limits=settings.limits)
    return reduce_case(case, settings)[0]
