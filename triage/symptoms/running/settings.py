"""What the user says about running a program."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from triage.compiler.control import GoodSide
from triage.numerics.tensors import Tensor
from triage.numerics.tolerance import Tolerance


@dataclass(frozen=True, eq=False)
class DataSet:
    """The values of one call. Among `expected`, `None` marks a result that is to be ignored.

    `name` is that of the folder of an ONNX test.
    """

    inputs: tuple[Tensor, ...] = ()
    expected: tuple[Tensor | None, ...] = ()
    name: str = ""


@dataclass(frozen=True, eq=False)
class RunSettings:
    """`None`, or no `data`, leaves the choice to triage.

    `runtime_flags` are further flags of `iree-run-module`, such as `--parameters`. `thresholds` are
    those of its flags that say how to compare, such as `expected_f32_threshold`, by name.
    """

    data: tuple[DataSet, ...] = ()
    function: str | None = None
    device: str | None = None
    runtime: Path | None = None
    runtime_flags: tuple[str, ...] = ()
    good: GoodSide | None = None
    tolerance: Tolerance | None = None
    thresholds: Mapping[str, str] = field(default_factory=dict)
