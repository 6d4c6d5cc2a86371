"""Traces the op that an error names back to the pass that made it, and tests that by skipping it.

This needs no good side. The op is followed through the dumps by its line, back to the pass that
last changed it and to the one that created it. Such a pass is blamed if the whole compile succeeds
without it, and fails in the same way with it.

That test is too weak for the code generator. Leaving out a pass such as the vectorizer avoids most
of its bugs, wherever they are, so there the pass is only a suspect.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from triage.classifiers import Kind
from triage.commands.explain.blame import AFTER_FILE, BEFORE_FILE, blaming
from triage.commands.explain.cause import Cause
from triage.commands.explain.continuation import Continuation, run_passes
from triage.commands.explain.history import NO_ALIASES, Stage
from triage.commands.explain.ir_text import is_configured, op_name, without_value_names
from triage.commands.explain.pass_options import with_true_options
from triage.commands.explain.pass_runs import PassRun
from triage.commands.explain.subject import Subject
from triage.compiler.printing import reprint
from triage.symptoms.symptom import Verdict

# An error of these kinds is about one op. The others are about a whole function, or name none.
_KINDS = (Kind.VERIFIER, Kind.LEGALIZATION, Kind.UNKNOWN)
_NAMED_OP = re.compile(r"'([\w.]+)' op |operation '([\w.]+)'")
_SYMBOL = re.compile(r"@[\w.$-]+")


def trace_named_op(subject: Subject, cause: Cause) -> Cause:
    if cause.made_by or subject.failure.kind not in _KINDS:
        return cause
    repro = subject.history.failing_pass.repro
    line = named_line(subject)
    if repro is None or line is None:
        return cause
    for stage, at in dict.fromkeys(_origins(subject, line)):
        if cause.phase not in (None, stage.phase):
            continue
        runs = subject.history.runs_in(stage)
        run = runs[at]
        others = [each for each in runs[at + 1 :] if each.name != run.name]
        rest = Continuation(subject, stage, others, stops_early=stage.result is None)
        if not rest.run(run.before).passes or rest.run(run.after or "").verdict is not Verdict.SAME:
            continue
        is_proof = not is_configured(repro.ir.text()) and not (stage.phase and rest.stops_early)
        before, after = (
            (BEFORE_FILE, AFTER_FILE)
            if is_proof
            else ("cause-skipped.mlir", "cause-not-skipped.mlir")
        )
        named = f"the {op_name(line)} that the error names"
        cause = cause.shown_by(
            rest.evidence(
                f"{run.name} makes {named}, and from there the compile fails in the same way.",
                after,
                run.after or "",
            ),
            rest.evidence(f"With {run.name} left out, it does not fail.", before, run.before),
        )
        if is_proof:
            return blaming(subject, cause, stage, with_true_options(subject, stage, run))
        return replace(cause, suspect=cause.suspect or run.name).limited_by(
            f"{run.name} makes {named}, but a later pass may be wrong not to handle it."
        )
    return cause


def named_line(subject: Subject, *printing: str) -> str | None:
    """The line of the op that the error names, in the IR that the failing pass was given.

    That is the op at the error's location, which the pass may have rewritten since. `printing` are
    flags that say how to print it.
    """
    repro = subject.history.failing_pass.repro
    ir = reprint(repro, NO_ALIASES, *printing) if repro else None
    if repro is None or ir is None:
        return None
    ending, _ = run_passes(subject, repro.with_ir(ir))
    failure = ending.failure
    if ending.verdict is not Verdict.SAME or failure is None or failure.location is None:
        return None
    named = _NAMED_OP.search(failure.message)
    line = "".join(ir.splitlines()[failure.location.line - 1 : failure.location.line])
    return line if named and op_name(line) == (named[1] or named[2]) else None


def _origins(subject: Subject, line: str) -> Iterator[tuple[Stage, int]]:
    """The pass that created the op, and then the one that last changed it."""

    def identity(text: str) -> object:
        return op_name(text), _SYMBOL.findall(text)

    for key in (identity, without_value_names):
        if found := _last_to_add(subject, line, key):
            yield found


def _last_to_add(
    subject: Subject, line: str, key: Callable[[str], object]
) -> tuple[Stage, int] | None:
    """The last run before which no line had the same `key` as this one."""
    name, wanted = op_name(line), key(line)

    def has_op(ir: str) -> bool:
        return any(name in each and key(each) == wanted for each in ir.splitlines())

    def adds_op(run: PassRun) -> bool:
        return (
            run.after is not None
            and run.changes_ir
            and has_op(run.after)
            and not has_op(run.before)
        )

    stages = subject.history.stages
    lacking = [at for at, stage in enumerate(stages) if stage.result and not has_op(stage.result)]
    stage = stages[min(max(lacking, default=-1) + 1, len(stages) - 1)]
    adding = [at for at, run in enumerate(subject.history.runs_in(stage)) if adds_op(run)]
    return (stage, adding[-1]) if adding else None
