"""Checks that a reduced failure comes every time.

A read out of bounds finds other memory once the IR around it is gone, so a crash that was steady
can shrink into one that comes by the luck of address randomization.
"""

from dataclasses import replace

from triage.classifiers import Kind
from triage.classifiers.failure import STOPPED_KINDS
from triage.commands.reduce.flakiness import count_failures
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.subject import Subject
from triage.compiler.case import Case
from triage.compiler.printing import reprint
from triage.ir.parser import parse

_RUNS = 2
_RUNS_FOR_A_CRASH = 12
_MOST_CONFIRMATIONS = 48


def is_steady(subject: Subject, oracle: Oracle, jobs: int) -> bool:
    """Also true where repeats would tell nothing new, or would each wait out a limit."""
    is_exempt = oracle.kind in (None, *STOPPED_KINDS) or oracle.rate is not None
    if is_exempt or subject.blobs:
        return True
    runs = max(_RUNS_FOR_A_CRASH if oracle.kind is Kind.CRASH else _RUNS, oracle.confirmations)
    return _always_fails(as_posted(subject, subject.best.text), oracle, runs, jobs)


def with_more_care(subject: Subject, oracle: Oracle, jobs: int) -> tuple[Subject, Oracle] | None:
    """The latest version that is steady and a stricter oracle, or `None` if it was always flaky."""
    careful = replace(oracle, confirmations=max(_RUNS_FOR_A_CRASH, 2 * oracle.confirmations))
    for text in subject.earlier_texts() if careful.confirmations <= _MOST_CONFIRMATIONS else ():
        if _always_fails(as_posted(subject, text), oracle, 2 * careful.confirmations, jobs):
            return subject.rewound_to(Candidate(parse(text))), careful
    return None


def as_posted(subject: Subject, text: str) -> Case:
    """In the usual form, with threads and no added flags."""
    return subject.case.with_ir(reprint(subject.case.with_ir(text)) or text)


def _always_fails(case: Case, oracle: Oracle, runs: int, jobs: int) -> bool:
    rounds = (min(jobs, runs - done) for done in range(0, runs, jobs))
    return all(count_failures(case, oracle, count, jobs) == count for count in rounds)
