"""The options that say how to run a program, and the settings that they stand for."""

import importlib.util
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.commands.symptom_table.request import Option, SymptomOptions
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.symptoms.running.settings import RunSettings

_TOLERANCE = click.FloatRange(min=0, max=math.inf, max_open=True)

RUN = Option("--run", is_flag=True, help="Run the program too, and judge its results.")
INPUT = Option(
    "--input",
    multiple=True,
    metavar="VALUE",
    help="An input, such as @x.npy or 4xf32=1. Give one for each argument [generated].",
)
EXPECTED_OUTPUT = Option(
    "--expected-output",
    multiple=True,
    metavar="VALUE",
    help="A right result, written like an input. Give one for each result.",
)
FUNCTION = Option("--function", metavar="NAME", help="The function to run [every public function].")
DEVICE = Option(
    "--device", metavar="URI", help="The device to run on [the one that the target implies]."
)
PARAMETERS = Option(
    "--parameters",
    is_local=True,
    multiple=True,
    metavar="[SCOPE=]FILE",
    help="A parameter file with the weights, such as an .irpa file.",
)
RUN_COMMAND = Option(
    "--run-command",
    is_local=True,
    metavar="TEXT",
    help="Take the inputs from this pasted iree-run-module command. @FILE reads it.",
)
RUNTIME = Option(
    "--runtime",
    is_local=True,
    type=click.Path(),
    help="The iree-run-module to use [the one beside the compiler].",
)
RTOL = Option(
    "--rtol",
    type=_TOLERANCE,
    metavar="X",
    help="A fixed relative tolerance [rounding is measured for each element].",
)
ATOL = Option(
    "--atol",
    type=_TOLERANCE,
    metavar="X",
    help="A fixed absolute tolerance [rounding is measured for each element].",
)

HOW_TO_RUN = (
    INPUT,
    EXPECTED_OUTPUT,
    FUNCTION,
    DEVICE,
    PARAMETERS,
    RUN_COMMAND,
    RUNTIME,
    RTOL,
    ATOL,
)


def require_run_extra() -> None:
    if not all(map(importlib.util.find_spec, ("numpy", "ml_dtypes"))):
        from triage.system.install_hints import install_hint

        raise TriageError("running programs needs the extra `[run]`", install_hint("run"))


def run_settings(given: SymptomOptions) -> "RunSettings":
    """Read the options and the files that they name. An option wins over a pasted command."""
    require_run_extra()
    from triage.compiler.flags import NO_FLAGS
    from triage.compiler.program_data import DataSet, ProgramData
    from triage.compiler.runtime import named_runtime
    from triage.frontends.run_command import RunCommand, absolute_file, read_run_command
    from triage.frontends.run_values import read_values
    from triage.numerics.tolerance import Tolerance
    from triage.symptoms.running.settings import RunSettings

    here = Path.cwd()
    pasted = RunCommand(NO_FLAGS, here)
    if given[RUN_COMMAND] is not None:
        pasted = read_run_command(given[RUN_COMMAND])

    def values(own: tuple[str, ...], name: str) -> tuple[Any, ...]:
        return read_values(own, here) or read_values(pasted.values(name), pasted.folder)

    inputs, expected = (
        values(given[INPUT], "input"),
        values(given[EXPECTED_OUTPUT], "expected_output"),
    )
    if any(value is None for value in inputs):
        raise TriageError("an input cannot be ignored", "give a value for each argument")
    data = ProgramData(
        function=given[FUNCTION] or pasted.flags.value("function"),
        data_sets=(DataSet(inputs, expected),) if inputs or expected else (),
        parameters=(*pasted.parameters(), *(absolute_file(p, here) for p in given[PARAMETERS])),
    )
    has_tolerance = given[RTOL] is not None or given[ATOL] is not None
    return RunSettings(
        data=data,
        device=given[DEVICE] or next(iter(pasted.values("device")), None),
        runtime=named_runtime(given[RUNTIME]) if given[RUNTIME] else None,
        runtime_flags=pasted.runtime_flags(),
        good=given.good_side(),
        tolerance=Tolerance(given[RTOL] or 0.0, given[ATOL] or 0.0) if has_tolerance else None,
        thresholds=pasted.thresholds(),
    )
