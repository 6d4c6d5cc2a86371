"""What the user says about a run."""

from dataclasses import dataclass
from pathlib import Path

from triage.compiler.flags import Flags
from triage.compiler.tensors import Tensor
from triage.compiler.toolchain import Toolchain


@dataclass(frozen=True, eq=False)
class RunSettings:
    """`None` leaves the choice to triage. Among `expected` it marks a result to be ignored.

    `runtime_flags` are further flags of `iree-run-module`, such as `--parameters`.
    `tolerance` is relative, then absolute.
    """

    inputs: tuple[Tensor, ...] | None = None
    expected: tuple[Tensor | None, ...] | None = None
    function: str | None = None
    device: str | None = None
    runtime: Path | None = None
    runtime_flags: tuple[str, ...] = ()
    good_flags: Flags | None = None
    good_compiler: Toolchain | None = None
    tolerance: tuple[float, float] | None = None
