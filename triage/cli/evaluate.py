"""`python -m triage.cli.evaluate`, which repeats an evaluation that `triage explain` made."""

from pathlib import Path
from typing import TextIO

import click
import numpy as np

from triage.cli import options, terminal
from triage.commands.explain.evaluation import evaluate
from triage.compiler.case import Case, Source
from triage.compiler.flags import NO_FLAGS
from triage.compiler.program import load_programs
from triage.compiler.toolchain import find_toolchain
from triage.errors import TriageError
from triage.frontends.run_command import read_run_command
from triage.frontends.run_values import read_values
from triage.numerics.comparison import differences
from triage.numerics.tensors import is_inexact, widened
from triage.symptoms.running.user_inputs import fit_expected, fit_inputs

# The default of `iree-run-module`, and room for rounding to a 16-bit float.
_ABSOLUTE, _RELATIVE = 1e-4, 1e-2
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("dump", type=click.File(errors="surrogateescape"))
@click.argument("flag_file", type=_FILE)
@options.compiler
def command(dump: TextIO, flag_file: Path, compiler: str | None) -> None:
    """Evaluate DUMP in float64 on the inputs in FLAG_FILE. Exit 1 unless it gives the outputs.

    DUMP may be `-`, for a pipe.
    """
    try:
        case = Case(Source(dump.read()), NO_FLAGS, find_toolchain(compiler), Path(dump.name).name)
        is_right = _show(case, flag_file)
    except TriageError as error:
        terminal.show_error(str(error), error.hint)
        raise SystemExit(error.status) from None
    raise SystemExit(0 if is_right else 1)


def _show(case: Case, flag_file: Path) -> bool:
    call = read_run_command(f"@{flag_file}")
    programs = load_programs(case, call.flags.value("function"), needs_one=True)
    if programs is None:
        raise TriageError(f"{case.name} does not parse", "pass --compiler the build that wrote it")
    program = programs[0]
    values = read_values(call.values("input"), call.folder)
    inputs = fit_inputs(program, [each for each in values if each is not None])
    results = evaluate(case, program.name, inputs, call.flags)
    if results is None:
        raise TriageError(
            f"cannot evaluate {case.name}", "give a dump from before the phase stream"
        )
    given = read_values(call.values("expected_output"), call.folder)
    threshold = max(
        [_ABSOLUTE, *(float(v) for k, v in call.thresholds().items() if "threshold" in k)]
    )
    is_right = True
    for at, expected in enumerate(fit_expected(program.name, program.results, given)):
        if expected is not None:
            allowed = np.zeros(())
            if is_inexact(expected.dtype):
                allowed = threshold + _RELATIVE * np.abs(widened(expected))
            wrong = differences([results[at]], [expected], [allowed])
            terminal.line(f"result {at}", wrong[0].describe() if wrong else "as expected")
            is_right = is_right and not wrong
    return is_right


if __name__ == "__main__":
    command()
