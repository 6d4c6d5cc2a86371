"""Puts stand-ins in the place of each of the user's numbers that the failure does not need.

All are replaced at once, which nearly always works. Otherwise the numbers are taken as one row,
and each half, quarter and so on is tried in turn, until the needed ones are found or are plainly
too many for a bundle.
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
_MOST_STRETCHES = 16
# Weights that were set aside are brought back into the text only up to this size.
_MOST_BLOB_BYTES = 16 << 20


def real_values_in(candidate: Candidate) -> RealValues:
    """Those that are there, with no word on whether they are needed."""
    if points_to_blobs(candidate.text):
        return RealValues.many()
    return RealValues(sum(len(each.elements) for each in data_in(candidate.module, candidate.text)))


def with_stand_ins(
    text: str, literals: Sequence[Literal], stretches: Sequence[range] | None = None
) -> str:
    """`stretches` are positions in the row of all their elements. By default all are replaced."""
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
    """The text with the fewest real values found for which the failure still `shows`.

    The search ends at its first miss once it `is_hurried`.
    """
    left = sum(len(each.elements) for each in literals)
    best, pending = text, [range(left)] if left else []
    gone: list[range] = []
    while pending and (len(pending) <= _MOST_STRETCHES or left <= MOST_REAL_VALUES):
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
    """The case itself if it has no data, or else an untried one with stand-ins for all of it."""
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
    """Clear each stage's IR, from which all else in a bundle is made, and say what the best has."""
    best = shrinker.best
    left = {}
    for stage, state in list(shrinker.states.items()):
        left[stage] = real_values_in(state.best)
        if left[stage].count and may_compile:
            shrinker.progress.begin("replace the weights")
            shrinker.states[stage], left[stage] = _cleared(state, shrinker, state is best)
    for stage, real in left.items():
        if real.count > left[best.stage].count:
            del shrinker.states[stage]
    return left[best.stage]


def _cleared(
    state: ReductionState, shrinker: Shrinker, is_best: bool
) -> tuple[ReductionState, RealValues]:
    oracle, start = shrinker.oracle.with_pass(state.pass_name), state.best
    with scratch_dir() as folder:
        whole = Source(with_blobs(start.text, state.blobs, folder))
        if whole.path and whole.size > _MOST_BLOB_BYTES:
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
    for op, twin in zip(module.walk(), start.module.walk(), strict=True):
        op.id = twin.id  # so that it traces to the same source
    return state.advanced_to(Candidate(module)), real
