"""Names the LLVM pass after which a program computes something else.

`--opt-bisect-limit=N` lets LLVM run only the first N of its optional passes, so a bisection finds
the one that turns the result wrong. That pass may be innocent. IREE makes promises to LLVM, such
as that a sum cannot overflow, and a correct pass turns a false promise into a wrong result. So a
pass is named only if the result stays wrong once those promises are taken out of the IR, or if a
good build is already known to get the right result from the same IR.
"""

import functools
import itertools
import re
from collections.abc import Callable
from dataclasses import replace

from triage.classifiers.failure import RUN_KINDS
from triage.commands.explain.cause import Cause
from triage.commands.explain.llvm_experiments import (
    PHASE_THAT_RUNS_LLVM,
    blaming,
    evidence_of,
    limited_to,
)
from triage.commands.explain.subject import Subject
from triage.compiler.case import OUTPUT_NAME, Case
from triage.compiler.llvm.pass_log import PassRun
from triage.compiler.llvm.tracing import trace_llvm, with_flag
from triage.compiler.phases import PHASES, first_phase
from triage.symptoms.symptom import Verdict
from triage.system.scratch import scratch_dir

_BEFORE_LLVM = "executable-targets"
# Skipping passes can break the compile. The search gives up after this many such limits, a
# judgement that keeps it within about twice the cost of a clean bisection.
_MAX_UNTESTABLE_LIMITS = 8
_PLAIN_FILE = "cause-llvm-no-promises.mlir"
_DUMP_BYTES = 24 << 20
_DUMP = re.compile(
    r"\*\*\* IR Dump (?P<when>Before|After) [^\n]*\n(?P<ir>.*?)(?=^BISECT|^[#;] \*\*\* IR Dump|\Z)",
    re.MULTILINE | re.DOTALL,
)
# The promises in MLIR's LLVM dialect that a program may break, and what to write instead.
_PROMISES = (
    (r"^\s*llvm\.intr\.assume .*\n", ""),
    (r" overflow<[\w, ]+>| fastmath<[\w, ]+>| range <i\d+, -?\d+, -?\d+>", ""),
    (r"(?<=llvm\.getelementptr) (?:\|?(?:inbounds|nusw|nuw))+", ""),
    (r"(\bllvm\.\w+) (?:nneg|exact|disjoint)\b", r"\1"),
    (r"(?<=#llvm\.fastmath<)[\w, ]+", "none"),
    (r"(?<=\balignment = )\d+(?=.*\bllvm\.ptr.*->|.*, !llvm\.ptr)", "1"),
    (r"\bllvm\.(?:noalias|nonnull|noundef|readonly|align = \d+ : i\d+)(?:, |(?=\}))", ""),
    (r"\bllvm\.(?:range = #[\w.]+<[^>]*>|dereferenceable = \d+ : i\d+)(?:, |(?=\}))", ""),
    (r", \}", "}"),
)


def find_llvm_miscompile(subject: Subject, cause: Cause) -> Cause:
    case, trials = subject.case, subject.trials
    if subject.failure.kind not in RUN_KINDS:
        return cause
    if cause.made_by or cause.phase not in (None, PHASE_THAT_RUNS_LLVM):
        return cause

    @functools.cache
    def verdict_with(passes: int) -> Verdict:
        return trials.run(limited_to(case, passes))[0]

    if verdict_with(0) is Verdict.SAME:  # which it also is for a target that does not use LLVM
        return cause
    trials.count_compiles(1)
    trace = trace_llvm(case, trials.limits)
    runs = {run.number: run for run in trace.log.skippable if run.number}
    if not runs:
        return cause
    number = first_wrong_limit(verdict_with, max(runs))
    if number not in runs or not _is_steady(subject, number):
        return cause.limited_by(
            "The result depends on which of LLVM's passes run, but not steadily on one of them."
        )
    run = with_flag(runs[number], trace, trials.limits)
    right, wrong = limited_to(case, number - 1), limited_to(case, number)
    cause = cause.shown_by(
        evidence_of(subject, f"The result is right if LLVM stops optimizing before {run}.", right),
        evidence_of(subject, "It is wrong if LLVM stops just after that pass.", wrong),
    )
    if cause.phase is None or not subject.has_good_build:
        plain = _without_promises(subject)
        verdict = trials.run(plain)[0] if plain else Verdict.OTHER
        if plain is None or verdict is Verdict.OTHER:
            return _suspecting(cause, run)
        claim = "Without the promises that IREE makes to LLVM, such as no overflow, the result is"
        if verdict is Verdict.PASSES:
            cause = cause.shown_by(evidence_of(subject, f"{claim} right.", plain, _PLAIN_FILE))
            return _suspecting(cause, run)
        cause = cause.shown_by(evidence_of(subject, f"{claim} still wrong.", plain, _PLAIN_FILE))
    before, after = _ir_around(subject, run, wrong)
    return replace(blaming(cause, run, trace), ir_before=before, ir_after=after)


def _suspecting(cause: Cause, run: PassRun) -> Cause:
    return replace(cause, suspect=cause.suspect or run.name).limited_by(
        f"LLVM's {run.name} changes the result, but it may only act on a promise that is false."
    )


def first_wrong_limit(verdict_with: Callable[[int], Verdict], passes: int) -> int | None:
    """A limit that gives the wrong result, where the one below it gives the right one.

    A limit that gives neither is set aside, and the widest stretch that is left is halved instead.
    """
    low, high = -1, passes + 1  # just outside the range, so that both ends have to be seen
    untestable: list[int] = []
    limit = 0
    while len(untestable) <= _MAX_UNTESTABLE_LIMITS:
        verdict = verdict_with(limit)
        if verdict is Verdict.OTHER:
            untestable.append(limit)
        elif verdict is Verdict.SAME:
            high = limit
        else:
            low = limit
        marks = [low, *sorted(each for each in untestable if low < each < high), high]
        start, end = max(itertools.pairwise(marks), key=lambda pair: pair[1] - pair[0])
        if end - start == 1:
            break
        limit = (start + end) // 2
    return high if low >= 0 and high == low + 1 and high <= passes else None


def _is_steady(subject: Subject, number: int) -> bool:
    """Whether both verdicts come again. A result that reads stale memory can change by itself."""
    verdicts = [subject.trials.run(limited_to(subject.case, n))[0] for n in (number - 1, number)]
    return verdicts == [Verdict.PASSES, Verdict.SAME]


def _without_promises(subject: Subject) -> Case | None:
    """The program as LLVM is about to get it, less what it promises. `None` if there is no dump."""
    case = subject.case
    if first_phase(case.flags) >= PHASES.index(_BEFORE_LLVM):
        text = case.ir.text()
    else:
        with scratch_dir() as folder:
            dumping = case.adding(f"--compile-to={_BEFORE_LLVM}")
            if not subject.trials.compile(dumping, folder).succeeded:
                return None
            text = (folder / OUTPUT_NAME).read_text("utf-8", errors="surrogateescape")
    for promise, instead in _PROMISES:
        text = re.sub(promise, instead, text, flags=re.MULTILINE)
    return case.with_ir(text).adding(f"--compile-from={_BEFORE_LLVM}")


def _ir_around(subject: Subject, run: PassRun, case: Case) -> tuple[str | None, str | None]:
    """The IR on either side of the pass, which must be the last that `case` lets LLVM run."""
    if run.flag is None:
        return None, None
    printing = [f"--print-before={run.flag}", f"--print-after={run.flag}"]
    if run.function:
        printing.append(f"--filter-print-funcs={run.function}")
    output = subject.trials.keeping_output(_DUMP_BYTES).compile(case.adding(*printing)).output
    start = output.find(f"BISECT: running pass ({run.number})")
    dumps = list(_DUMP.finditer(output))
    for before, after in itertools.pairwise(dumps):
        if 0 <= start < after.start() and (before["when"], after["when"]) == ("Before", "After"):
            return before["ir"], after["ir"]
    return None, None
