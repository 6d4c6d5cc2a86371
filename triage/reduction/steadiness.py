"""Keeps a crash that came every time from shrinking into one that comes now and then.

A read out of bounds finds other memory once the IR around it is gone, so a small version can
crash or not by the luck of address randomization.
"""

from dataclasses import replace

from triage.classifiers import Kind
from triage.compiler.printing import reprint
from triage.ir.parser import parse
from triage.reduction.subject import Subject
from triage.search.candidate import Candidate
from triage.trials.flakiness import count_failures
from triage.trials.oracle import Oracle

_RUNS = 12
_MOST_CONFIRMATIONS = 48


def with_more_care(subject: Subject, oracle: Oracle, jobs: int) -> tuple[Subject, Oracle] | None:
    """If the result is not steady: the latest version that is, and a stricter oracle."""
    is_exposed = oracle.kind is Kind.CRASH and oracle.rate is None and not subject.blobs
    if not is_exposed or oracle.confirmations > _MOST_CONFIRMATIONS:
        return None
    runs = max(_RUNS, 2 * oracle.confirmations)
    if _is_steady(subject, subject.best.text, oracle, runs, jobs):
        return None
    careful = replace(oracle, confirmations=max(_RUNS, 2 * oracle.confirmations))
    for text in subject.earlier_texts():
        if _is_steady(subject, text, oracle, 2 * runs, jobs):
            return subject.rewound_to(Candidate(parse(text))), careful
    return None


def _is_steady(subject: Subject, text: str, oracle: Oracle, runs: int, jobs: int) -> bool:
    """Tried as it will be posted: in the usual form, with threads and no added flags."""
    posted = replace(subject.case, ir=reprint(replace(subject.case, ir=text)) or text)
    rounds = (min(jobs, runs - done) for done in range(0, runs, jobs))
    return all(count_failures(posted, oracle, count, jobs) == count for count in rounds)
