"""What the rest of the program needs from a format of models, such as ONNX."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from triage.compiler.case import Case
from triage.system.process import Limits

if TYPE_CHECKING:  # numpy is optional
    from triage.compiler.program_data import DataSet

# The value of `opset` that keeps a model in its own opset. `None` raises it if that helps.
OWN_OPSET = 0


@dataclass(frozen=True)
class ModelFormat:
    """A kind of file that has to be imported into IR before it can be compiled."""

    # The endings of its files' names, in lower case.
    suffixes: tuple[str, ...]
    # The name of the tool that imports it.
    tool: str
    # The version of the optional library that reads it, or `None` if that is not installed.
    library_version: Callable[[], str | None]
    # Imports the file that a case holds, in the given opset.
    load: Callable[[Case, int | None, Limits], Case]
    # Imports a case's model again, after the case was given another build.
    reload: Callable[[Case, Limits], Case]
    # The files that hold a model's weights, by the names that the model gives them.
    data_files: Callable[[Path], dict[str, Path]]
    # The files beside a model that hold its test inputs and outputs, by their relative names.
    test_files: Callable[[Path], dict[str, Path]]
    # Reads those files.
    read_test_data: Callable[[Path], "list[DataSet]"]
