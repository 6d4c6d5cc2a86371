"""Spares a passing candidate the code generation of its innocent dispatches."""

import re
from dataclasses import dataclass, field, replace

from triage.commands.reduce.oracle import Oracle
from triage.compiler.case import Case
from triage.compiler.flags import NO_FLAGS
from triage.compiler.phases import DUMP_SOURCES, dumped_dispatches
from triage.compiler.trial import NO_THREADS
from triage.symptoms.symptom import Verdict
from triage.system.scratch import scratch_dir

# With fewer dispatches, compiling them all costs no more than running the early phases twice.
_WORTH_A_PREFILTER = 4


@dataclass(frozen=True)
class DispatchPrefilter:
    """Rejects a program early, by compiling only the dispatch most like the one that failed.

    A program of under `least_size` bytes is taken to have too few dispatches for that to pay.
    """

    op_names: frozenset[str]
    least_size: float
    answers: dict[str, bool] = field(default_factory=dict, compare=False)

    def __call__(self, program: Case, oracle: Oracle) -> bool:
        """Whether the program may fail."""
        if program.ir.size < self.least_size:
            return True
        return self.has_failing(_dispatches(program, oracle), oracle)

    def has_failing(self, dispatches: list[Case], oracle: Oracle) -> bool:
        if len(dispatches) < 2:
            return bool(dispatches)
        dispatch = max(dispatches, key=self._likeness)
        text = dispatch.ir.text()
        if text not in self.answers:
            self.answers[text] = oracle.reproduces(dispatch)
        return self.answers[text]

    def _likeness(self, dispatch: Case) -> float:
        names = _op_names(dispatch.ir.text())
        return len(names & self.op_names) / len(names | self.op_names)


def prefilter(program: Case, failed: Case, oracle: Oracle) -> DispatchPrefilter | None:
    """A prefilter for the failure of that dispatch in `program`, if one would save time."""
    dispatches = _dispatches(program, oracle)
    if len(dispatches) < _WORTH_A_PREFILTER:
        return None
    least_size = program.ir.size * _WORTH_A_PREFILTER / len(dispatches)
    found = DispatchPrefilter(_op_names(failed.ir.text()), least_size)
    return found if found.has_failing(dispatches, oracle) else None


def _dispatches(program: Case, oracle: Oracle) -> list[Case]:
    dumping = replace(program, shortcuts=NO_FLAGS).adding(*DUMP_SOURCES, NO_THREADS)
    with scratch_dir() as folder:
        if oracle.run(dumping, folder)[0] is not Verdict.PASSES:
            return []
        return [each.with_ir(each.ir.text()) for each in dumped_dispatches(program, folder)]


def _op_names(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"(?:= |^ +)([a-z_]+\.[\w.]+)", text, re.MULTILINE))
