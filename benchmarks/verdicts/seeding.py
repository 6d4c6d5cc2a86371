"""Choose a subject's faults, so that their kinds, places and sizes vary.

Most random faults are either huge or without effect, and neither tests a judge. So each fault
first gets a wanted size. Candidates are then tried in float64, which is cheap, and the nearest is
kept. The size that is recorded is measured on the final numbers: the rounded expected outputs, or
what the compiled twin gives.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .faults import KINDS, Fault, draw_fault, log_uniform
from .iree_tools import ToolError
from .sizes import COUNTED_SIZE, Results, fault_size
from .subject import Subject, compile_and_run

_CANDIDATES = 24
_MAX_TWIN_TRIES = 3
# Anything smaller is not told apart from another honest rounding, so it is no fault.
_MIN_SIZE = 2.0
# The share of the faults whose wanted size is in each range.
_WANTED_SIZES = {(3, 10): 0.12, (10, 30): 0.43, (30, 1e3): 0.3, (1e3, 1e6): 0.15}


@dataclass(frozen=True)
class SeededFault:
    """A fault with its results. One in the compiled program has a `twin` and its `module`."""

    fault: Fault
    results: Results
    size: float
    twin: Path | None = None
    module: Path | None = None


def _candidates(subject: Subject, kind: str, rng: random.Random) -> list[SeededFault]:
    """Faults of one kind with their rounded float64 results, the nearest to a drawn size first."""
    (bounds,) = rng.choices(list(_WANTED_SIZES), list(_WANTED_SIZES.values()))
    wanted_size = log_uniform(rng, *bounds)
    drawn = [draw_fault(rng, kind, subject.sites, subject.element_type) for _ in range(_CANDIDATES)]
    candidates = []
    for fault in dict.fromkeys(fault for fault in drawn if fault):
        results = subject.rounded(subject.front_end.evaluate(subject.wide_instance, fault)[0])
        size = fault_size(results, subject.build.results, subject.truths)
        if size >= _MIN_SIZE:
            candidates.append(SeededFault(fault, results, size))

    def distance(candidate: SeededFault) -> tuple[bool, float]:
        is_other_row = (candidate.size >= COUNTED_SIZE) != (wanted_size >= COUNTED_SIZE)
        return is_other_row, abs(math.log(candidate.size / wanted_size))

    return sorted(candidates, key=distance)


def _compiled(
    subject: Subject, candidates: list[SeededFault], twin: Path, notes: list[str]
) -> SeededFault | None:
    """The first candidate whose twin, the program with the fault in it, compiles and is wrong."""
    for candidate in candidates[:_MAX_TWIN_TRIES]:
        try:
            subject.front_end.export(subject.instance, twin, candidate.fault)
            build = compile_and_run(twin, subject.build.name, subject.inputs, subject.build.results)
        except ToolError as error:
            notes.append(f"the twin for {candidate.fault} fails: {error}")
            continue
        size = fault_size(build.results, subject.build.results, subject.truths)
        if size >= _MIN_SIZE:
            return SeededFault(candidate.fault, build.results, size, twin, build.module)
    return None


def seed_faults(subject: Subject, count: int, seed: int, notes: list[str]) -> Iterator[SeededFault]:
    """Up to `count` faults of different kinds, by turns in the expected outputs and the build."""
    rng = random.Random(f"{seed} {subject.folder.name} faults")
    is_compiled = rng.random() < 0.5
    for kind in rng.sample(KINDS, len(KINDS)):
        if count == 0:
            return
        candidates = _candidates(subject, kind, rng)
        if is_compiled:
            seeded = _compiled(subject, candidates, subject.folder / f"twin-{kind}.mlir", notes)
        else:
            seeded = next(iter(candidates), None)
        if seeded:
            yield seeded
            count, is_compiled = count - 1, not is_compiled
