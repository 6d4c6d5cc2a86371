"""The lines that name the dispatch which lost the time, and what each side chose for it."""

from collections.abc import Iterator, Sequence

from triage.compiler.codegen_choices import Choices
from triage.symptoms.timing.report import Timing
from triage.system.durations import duration

# A label, and the text beside it.
Line = tuple[str, str]


def culprit_lines(timing: Timing) -> Iterator[Line]:
    if loss := timing.culprit:
        others = f" and {len(loss.own) - 1} more" if len(loss.own) > 1 else ""
        good = duration(loss.good_seconds) if loss.good else "no such dispatch"
        yield "dispatch", f"{loss.name}{others}: {duration(loss.seconds)}, against {good}"


def choice_lines(own: Sequence[Choices], good: Sequence[Choices]) -> Iterator[Line]:
    """What each side chose for its slowest dispatch, the good side's under the other's."""
    cells = [choice_cells(side[:1]) for side in (own, good)]
    for label in cells[0]:
        # Of the tile sizes, the longest are those of the op that the others follow.
        ours, theirs = (max(side[label], key=len, default="none") for side in cells)
        yield label, ours
        yield "", f"good: {'the same' if ours == theirs else theirs}"


def choice_cells(choices: Sequence[Choices]) -> dict[str, list[str]]:
    """The texts that compare two builds, by the label of their row."""
    return {
        "pipeline": [each.pipeline for each in choices if each.pipeline],
        "tile sizes": [sizes for each in choices for sizes in each.tile_sizes],
        "fused": [" + ".join(each.fused) for each in choices if each.fused],
    }
