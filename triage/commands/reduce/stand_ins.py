"""Replaces the user's weights by made-up numbers, called stand-ins, where the failure allows it.

All are replaced at once, which nearly always works. Otherwise the elements of all literals are
taken as one row, and each half, quarter and so on of that row (a stretch) is tried in turn. That
goes on until the needed numbers are found, or are plainly too many for a bundle.
"""

import itertools
from collections.abc import Callable, Sequence

from triage.bundle.contents import MOST_REAL_VALUES, RealValues
from triage.bundle.privacy import without_weights
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import SMALL_PROGRAM_OPS, Shrinker
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Case, Source
from triage.compiler.loading import load, points_to_blobs, with_blobs, with_splats
from triage.compiler.printing import as_posted
from triage.dialects.data import data_in
from triage.ir.literals import Literal, replaced
from triage.ir.parser import parse
from triage.ir.printer import print_module
from triage.system.scratch import scratch_dir

# With more stretches than this still to try, a failure is taken to need many numbers.
_MAX_PENDING_STRETCHES = 16
# Weights that were set aside are brought back into the text only up to this size, since each trial
# copies and parses that text.
_MAX_BLOB_BYTES = 16 << 20


def real_values_in(candidate: Candidate) -> RealValues:
    """How many of the user's numbers the candidate holds, whether it needs them or not."""
    if points_to_blobs(candidate.text):
        return RealValues.many()
    return RealValues(sum(len(each.elements) for each in data_in(candidate.module, candidate.text)))


def with_stand_ins(
    text: str, literals: Sequence[Literal], stretches: Sequence[range] | None = None
) -> str:
    """The text with stand-ins for the literals' elements: all of them, or those in `stretches`.

    A stretch is a range of positions in the row of all the literals' elements.
    """
    ends = list(itertools.accumulate(len(each.elements) for each in literals))
    spans = []
    for literal, end in zip(literals, ends, strict=True):
        count = len(literal.elements)
        start = end - count
        own = [
            range(max(each.start - start, 0), min(each.stop - start, count))
            for each in ([range(end)] if stretches is None else stretches)
        ]
        spans.append((literal.start, literal.end, literal.with_stand_ins(filter(None, own))))
    return replaced(text, spans)


def keep_needed(
    text: str,
    literals: Sequence[Literal],
    shows: Callable[[str], bool],
    is_hurried: Callable[[], bool],
) -> tuple[str, RealValues]:
    """The text with as few real values as were found to keep the failure, and their count.

    `shows` says whether a text still fails. Once `is_hurried`, the search ends at its next miss.
    """
    left = sum(len(each.elements) for each in literals)
    best, pending = text, [range(left)] if left else []
    gone: list[range] = []
    while pending and (len(pending) <= _MAX_PENDING_STRETCHES or left <= MOST_REAL_VALUES):
        stretch = pending.pop(0)
        changed = with_stand_ins(text, literals, [*gone, stretch])
        if changed == best or shows(changed):
            best, left = changed, left - len(stretch)
            gone.append(stretch)
        elif is_hurried():
            return best, RealValues(left)
        elif len(stretch) > 1:
            pending += [stretch[: len(stretch) // 2], stretch[len(stretch) // 2 :]]
    return best, RealValues(left, are_needed=True)


def without_data(case: Case) -> Case | None:
    """The case with stand-ins for all its data, not yet checked to fail.

    A case with no data is returned as it is. `None` if the compiler cannot print it.
    """
    text = case.ir.text()
    if without_weights(text) == text:
        return case
    if (module := load(case)) is None:
        return None
    printed = print_module(with_splats(module))
    literals = data_in(module, printed)
    # What the compiler does not print again, such as an unused resource, may be data too.
    is_whole = without_weights(text, printed) == text
    if not literals and is_whole:
        return case
    return as_posted(case.with_ir(with_stand_ins(printed, literals)))


def replace_data(shrinker: Shrinker, *, may_compile: bool) -> RealValues:
    """Put stand-ins into each stage's IR, and return the real values that the best still has.

    All else in a bundle is made from these stages. One that needs more real values than the best is
    dropped.
    """
    best = shrinker.best
    left = {}
    for stage, state in list(shrinker.states.items()):
        left[stage] = real_values_in(state.best)
        if left[stage].count and may_compile:
            shrinker.progress.begin("replace the weights")
            shrinker.states[stage], left[stage] = _replace_data_of(state, shrinker, state is best)
    for stage, real in left.items():
        if real.count > left[best.stage].count:
            del shrinker.states[stage]
    return left[best.stage]


def _replace_data_of(
    state: ReductionState, shrinker: Shrinker, is_best: bool
) -> tuple[ReductionState, RealValues]:
    oracle, start = shrinker.oracle.with_pass(state.pass_name), state.best
    with scratch_dir() as folder:
        whole = Source(with_blobs(start.text, state.blobs, folder))
        if whole.path and whole.size > _MAX_BLOB_BYTES:
            return state, RealValues.many(are_needed=not state.may_have_unrelated_ops)
        text = whole.text()
    cleared, real = keep_needed(
        text,
        data_in(start.module, text),
        lambda changed: state.is_accepted(changed, oracle),
        lambda: start.ops >= SMALL_PROGRAM_OPS or not is_best or shrinker.progress.is_late(),
    )
    if cleared == text:
        return state, real
    module = parse(cleared)
    for op, original in zip(module.walk(), start.module.walk(), strict=True):
        op.id = original.id  # so that it traces to the same source
    return state.advanced_to(Candidate(module)), real
