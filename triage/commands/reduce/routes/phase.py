"""The route for a large input that fails before code generation.

The IR after the last phase that finished is quicker to compile than the input, so ops are first cut
from that. The locations of the ops that are left say where to slice the user's program. If no slice
fails, the later phase is itself reduced.
"""

from functools import partial
from pathlib import Path

from triage.commands.reduce.routes.located import failing_slice
from triage.commands.reduce.routes.route import Plan, Start
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.shrinking import SMALL_PROGRAM_OPS, Shrinker
from triage.commands.reduce.state import ReductionState, probe
from triage.compiler.loading import load_traced
from triage.compiler.phases import finished_phases
from triage.symptoms.symptom import Verdict

# These only rename the input's ops. Starting after them saves nothing.
_TRIVIAL_PHASES = ("input", "abi")


def plans(start: Start) -> list[Plan]:
    if start.level != "auto" or start.program.best.ops < SMALL_PROGRAM_OPS:
        return []
    verdict, folder = start.before_codegen
    if verdict is not Verdict.SAME:
        return []
    done = [item for item in finished_phases(folder).items() if item[0] not in _TRIVIAL_PHASES]
    return [Plan(start.program, partial(_follow, start.program, *done[-1]))] if done else []


def _follow(program: ReductionState, phase: str, dump: Path, shrinker: Shrinker) -> None:
    oracle = shrinker.oracle
    case = program.case.with_ir(dump).adding(f"--compile-from={phase}")
    located: set[int] = set()
    later = None
    if loaded := load_traced(case):
        origin = f"Reduced from the input as it is after the {phase} phase."
        dumped = ReductionState("later phase", origin, case, Candidate(loaded[0]), is_dump=True)
        later = probe(dumped, oracle)
    if loaded and later:
        oracle = oracle.with_pass(later.pass_name)
        later = shrinker.narrow(later)
        located = {id for op in later.best.module.walk() for id in loaded[1].get(op.id, ())}
    if sliced := failing_slice(program, located, oracle, or_whole=later is None):
        shrinker.shrink(sliced)
    elif later:
        shrinker.shrink(later)
