"""What one timing of two sides showed, in words and as JSON."""

import math
from dataclasses import dataclass
from typing import Any

from triage.compiler.benchmark import PROCESSOR_CLOCK
from triage.compiler.trial import Trial
from triage.numerics.tensors import spell_type
from triage.symptoms.timing.comparison import Comparison, Speed
from triage.symptoms.timing.losses import Loss
from triage.symptoms.timing.timed_build import TimedBuild
from triage.system.durations import duration


@dataclass(frozen=True, eq=False)
class Timing:
    """The comparison of two sides on one call.

    `caveat` says why their results could not be compared in full, if they could not. `culprit` is
    the job that lost the time; `unlocated` says why there is none, if it was looked for.
    """

    own: TimedBuild
    good: TimedBuild
    has_generated_inputs: bool
    comparison: Comparison
    caveat: str = ""
    culprit: Loss | None = None
    unlocated: str = ""

    def describe(self) -> str:
        times = self.comparison
        if times.is_same_code:
            return f"a call takes {duration(times.seconds)}, and both sides make the very same code"
        return (
            f"a call takes {duration(times.seconds)}, {times.ratio:.3g} times "
            f"the good side's {duration(times.good_seconds)}"
        )

    def doubt(self) -> tuple[str, str] | None:
        """Why the times decide nothing, and what would help."""
        times = self.comparison
        if times.speed is Speed.TOO_SHORT:
            reason = f"{self.describe()}, which is too short to tell code from overhead"
            return reason, "give larger inputs with --input, or a program that does more work"
        if times.speed is not Speed.TOO_CLOSE:
            return None
        low, high = times.bounds
        reason = (
            f"after {len(times.rounds)} rounds the ratio is between {low:.3g} and {high:.3g}, "
            f"which is too close to {times.threshold:g} to call"
        )
        return reason, "give --slower a ratio outside that range, or use a quieter machine"

    def to_json(self) -> dict[str, Any]:
        times = self.comparison
        return {
            "verdict": times.speed.value,
            "seconds": round(times.seconds, 9),
            "good_seconds": round(times.good_seconds, 9),
            "ratio": float(f"{times.ratio:.4g}"),
            "bounds": [round(each, 3) for each in times.bounds if math.isfinite(sum(times.bounds))],
            "threshold": times.threshold,
            "rounds": len(times.rounds),
            "same_code": times.is_same_code,
            **call_json(self.own, self.has_generated_inputs),
            "caveat": self.caveat or None,
            "dispatch": self.culprit and self.culprit.to_json(),
        }


@dataclass(frozen=True)
class TimingTrial(Trial):
    """A trial that got as far as timing both sides."""

    timing: Timing | None = None


def timing_of(trial: Trial) -> Timing | None:
    return trial.timing if isinstance(trial, TimingTrial) else None


def clock_name(side: TimedBuild) -> str:
    return "processor" if side.clock == PROCESSOR_CLOCK else "wall"


def call_json(side: TimedBuild, has_generated_inputs: bool) -> dict[str, Any]:
    return {
        "function": side.program.name,
        "device": side.build.device,
        "clock": clock_name(side),
        "inputs": [spell_type(tensor) for tensor in side.inputs],
        "made_up": has_generated_inputs,
    }
