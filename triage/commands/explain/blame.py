"""Records a pass as the guilty one, with all that later steps need to know about it."""

from dataclasses import replace

from triage.commands.explain.cause import Cause, Retest
from triage.commands.explain.continuation import passes_case
from triage.commands.explain.history import Stage
from triage.commands.explain.pass_runs import PassRun
from triage.commands.explain.subject import Subject

BEFORE_FILE, AFTER_FILE = "cause-before.mlir", "cause-after.mlir"


def blaming(
    subject: Subject, cause: Cause, stage: Stage, run: PassRun, retest: Retest | None = None
) -> Cause:
    """The cause with `run` as its guilty pass. The run's options must be its true ones."""
    before = subject.history.with_resources(run.before)
    is_registered = run.name in stage.start.toolchain.pass_names()
    return replace(
        cause,
        made_by=run.name,
        phase=stage.phase,
        suspect=None,
        pass_class=run.cls,
        before_pass=passes_case(stage.start, [run], before) if is_registered else None,
        ir_before=run.before,
        ir_after=run.after,
        retest=retest,
    )
