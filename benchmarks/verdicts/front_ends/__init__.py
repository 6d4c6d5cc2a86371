"""The ways from a program to numbers and to IR: `torch`, `jax` and `onnx`, a module for each."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from ..faults import Fault, Site
from ..programs.definition import Instance


class FrontEnd(Protocol):
    """What each front end's module provides. Each function works in the instance's own types."""

    def evaluate(
        self, instance: Instance, fault: Fault | None = None
    ) -> tuple[list[np.ndarray], list[Site]]:
        """Run the program op by op, and give its results and the sites for faults."""

    def own_results(self, instance: Instance, mlir: Path) -> list[np.ndarray] | None:
        """What a user of the framework gets, if anything. `mlir` is where it was exported."""

    def export(self, instance: Instance, mlir: Path, fault: Fault | None = None) -> None:
        """Write the program as MLIR whose entry is `main`. An ONNX model is written beside it."""


def load_front_end(name: str) -> FrontEnd:
    """Import a front end, and with it its framework."""
    return cast(FrontEnd, import_module(f".from_{name}", __name__))
