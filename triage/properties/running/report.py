"""What came of running a program."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from triage.compiler.blame import SourceOp
from triage.compiler.program import Program
from triage.compiler.runtime import Execution
from triage.compiler.trial import Trial
from triage.numerics.comparison import Difference, differences
from triage.numerics.tensors import Tensor, spell_type
from triage.properties.running.builds import Build, Side
from triage.properties.running.recording import Recording
from triage.system.process import Outcome


class RunVerdict(str, Enum):
    AGREES = "agrees"
    ROUNDING = "rounding"
    UNDEFINED = "undefined"
    NO_REFERENCE = "no-reference"
    DIFFERS = "differs"
    FAILS = "fails"

    @property
    def is_fault(self) -> bool:
        return self in (RunVerdict.DIFFERS, RunVerdict.FAILS)

    @property
    def is_sound(self) -> bool:
        return self in (RunVerdict.AGREES, RunVerdict.ROUNDING)


@dataclass(frozen=True)
class Opinion:
    """How one reference compares with the build under test. Expected outputs have no `side`."""

    label: str
    verdict: RunVerdict
    remark: str = ""
    side: Side | None = None

    def to_json(self) -> dict[str, Any]:
        build = self.side if isinstance(self.side, Build) else None
        return {
            "name": self.label,
            "verdict": self.verdict.value,
            "remark": self.remark or None,
            "flags": list(build.flags) if build else None,
        }

    def describe(self) -> str:
        verbs = {"rounding": "agrees but for rounding", "undefined": "cannot tell"}
        is_absent = self.verdict is RunVerdict.NO_REFERENCE
        verb = "" if is_absent else verbs.get(self.verdict.value, self.verdict.value)
        return f"{self.label}: {', '.join(filter(None, (verb, self.remark)))}"


@dataclass(frozen=True, eq=False)
class WrongValue:
    """The first op whose result is wrong although what goes into `cut` is right.

    `cut` is that op with as few before it as the fault needs, and `difference` is its own.
    """

    op_id: int
    source: SourceOp
    inside: tuple[str, ...]  # the ops in the body of one that is only a loop
    dispatch: str | None
    cut: Program
    difference: Difference

    def to_json(self) -> dict[str, Any]:
        return {
            **self.source.to_json(),
            "inside": list(self.inside),
            "dispatch": self.dispatch,
            "difference": self.difference.to_json(),
        }


@dataclass(frozen=True, eq=False)
class RunReport:
    """`reference` can be run, and gives what is `expected`, within what is `allowed`.

    `recorded` has the reference's values, where they were needed.
    """

    verdict: RunVerdict
    reason: str
    program: Program
    tested: Build
    inputs: tuple[Tensor, ...]
    has_generated_inputs: bool
    outcome: Outcome
    is_steady: bool = True
    opinions: tuple[Opinion, ...] = ()
    reference: Side | None = None
    expected: tuple[Tensor, ...] = ()
    allowed: tuple[Tensor, ...] = ()
    differences: tuple[Difference, ...] = ()
    recorded: Recording | None = None
    first_wrong: WrongValue | None = None

    def shows_in(self, execution: Execution) -> bool:
        """Whether another run on the same inputs has the fault too."""
        if execution.results is None or self.verdict is RunVerdict.FAILS:
            return execution.results is None and self.verdict is RunVerdict.FAILS
        return bool(differences(execution.results, self.expected, self.allowed))

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.value,
            "reason": self.reason,
            "function": self.program.name,
            "device": self.tested.device,
            "inputs": [spell_type(tensor) for tensor in self.inputs],
            "made_up": self.has_generated_inputs,
            "steady": self.is_steady,
            "references": [opinion.to_json() for opinion in self.opinions],
            "differences": [difference.to_json() for difference in self.differences],
            "first_wrong": self.first_wrong and self.first_wrong.to_json(),
        }


@dataclass(frozen=True)
class RunTrial(Trial):
    """`run` is `None` if the program did not compile."""

    run: RunReport | None = None
