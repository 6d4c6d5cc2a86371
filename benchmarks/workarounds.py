"""What `bisect --workarounds` saves by trying flags on the failing part first, and what it misses.

    python benchmarks/workarounds.py [FOLDER...] [--timeout 20]

Each folder has an `input.mlir`, and a `case.json` with its flags. Its workarounds are searched for
twice: as `triage` does, and by compiling the whole input with every candidate. Times are processor
times. Exits 1 if the first search misses a workaround that the second finds.
"""

import argparse
import json
import resource
import sys
from pathlib import Path

from triage.commands.bisect.failing_parts import find_failing_parts
from triage.commands.bisect.screening import screen
from triage.commands.bisect.trials import TrialCache
from triage.commands.bisect.workarounds import candidates, load_catalogues, try_each
from triage.compiler.trial import diagnose
from triage.frontends import load_case
from triage.symptoms.fails import Fails
from triage.system.pool import local_pool
from triage.system.process import Limits
from triage.system.scratch import scratch_scope

SHARED = Path(__file__).resolve().parents[2] / "shared"
FOLDERS = [
    "sweeps/decoder-layer-f16",
    "cases/cpu-gather-dominance",
    "cases/gpu-horizontal-fusion-dominance",
    "cases/gpu-multi-use-encoding-two-flags",
    "cases/model-encoder-two-bugs",
]


def processor_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def compare(folder: Path, limits: Limits) -> bool:
    """Print both searches of one input, and return whether they agree."""
    case = load_case(folder / "input.mlir", json.loads((folder / "case.json").read_text())["flags"])
    first = diagnose(case, limits)
    symptom = Fails(failure=first.failure)
    ranked = candidates(case, first.failure, load_catalogues(case.toolchain), case.flags)
    with local_pool(1) as pool:
        began, trials = processor_seconds(), TrialCache(pool, symptom, limits, quiet=True)
        output = first.outcome.output
        parts = find_failing_parts(case, output, symptom, limits, trials.count_compiles)
        left = screen(case, ranked, parts, trials).left
        found = {each.flags for each in try_each(case, left, trials)}
        between, trials = processor_seconds(), TrialCache(pool, symptom, limits, quiet=True)
        every = {each.flags for each in try_each(case, ranked, trials)}
    screened, plain = between - began, processor_seconds() - between
    print(
        f"{folder.name}: {len(left)} of {len(ranked)} flags on the whole input, {screened:.1f} s "
        f"against {plain:.1f} s, ratio {screened / plain:.2f}; "
        f"{len(found & every)} of {len(every)} workarounds found",
        flush=True,
    )
    for flags in every - found:
        print("  missed:", *flags)
    return every <= found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folders", nargs="*", type=Path, default=[SHARED / f for f in FOLDERS])
    parser.add_argument("--timeout", type=float, default=20, help="seconds for one compile")
    arguments = parser.parse_args()
    if absent := [folder for folder in arguments.folders if not folder.is_dir()]:
        sys.exit(f"{absent[0]} is absent; name folders that have input.mlir and case.json")
    with scratch_scope():
        agreed = [compare(folder, Limits(arguments.timeout)) for folder in arguments.folders]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
