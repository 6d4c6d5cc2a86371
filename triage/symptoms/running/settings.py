"""What the user says about running a program."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from triage.compiler.control import GoodSide
from triage.compiler.program_data import ProgramData
from triage.numerics.tolerance import Tolerance


@dataclass(frozen=True, eq=False)
class RunSettings:
    """The options of `--run`. A `None` leaves the choice to triage.

    `runtime_flags` are further flags of `iree-run-module`, such as `--executable_plugin`.
    `thresholds` are those of its flags that say how to compare results, by name, such as
    `expected_f32_threshold`. `tolerance` comes from `--rtol` and `--atol`, and overrides them.
    """

    data: ProgramData = field(default_factory=ProgramData)
    device: str | None = None
    runtime: Path | None = None
    runtime_flags: tuple[str, ...] = ()
    good: GoodSide | None = None
    tolerance: Tolerance | None = None
    thresholds: Mapping[str, str] = field(default_factory=dict)
