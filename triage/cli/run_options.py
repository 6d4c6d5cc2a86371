"""The options of `--run`, which several commands share."""

import functools
import importlib.util
import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli import options
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.properties.running.runs import Runs

_TOLERANCE = click.FloatRange(min=0, max=math.inf, max_open=True)
_OPTIONS = (
    click.option("--run", "run", is_flag=True, help="Run the program too, and judge its results."),
    click.option(
        "--input", "inputs", multiple=True, metavar="VALUE", help="As @x.npy or 4xf32=1 [made up]."
    ),
    click.option(
        "--expected-output", "expected", multiple=True, metavar="VALUE", help="One for each result."
    ),
    click.option("--function", metavar="NAME", help="What to run [the only public function]."),
    click.option("--device", metavar="URI", help="Where to run [what the target implies]."),
    click.option(
        "--parameters",
        multiple=True,
        metavar="[SCOPE=]FILE",
        help="Weights, such as an .irpa file.",
    ),
    click.option(
        "--run-command",
        metavar="TEXT",
        help="A pasted iree-run-module command, in place of those. @FILE reads it.",
    ),
    click.option("--runtime", type=click.Path(), help="An iree-run-module [the compiler's own]."),
    click.option("--rtol", type=_TOLERANCE, metavar="X", help="Relative tolerance [measured]."),
    click.option("--atol", type=_TOLERANCE, metavar="X", help="Absolute tolerance [measured]."),
)


@dataclass(frozen=True)
class RunOptions:
    """As they were typed."""

    inputs: tuple[str, ...]
    expected: tuple[str, ...]
    function: str | None
    device: str | None
    parameters: tuple[str, ...]
    run_command: str | None
    runtime: str | None
    rtol: float | None
    atol: float | None

    def symptom(
        self, source: str | Path | None, good_flags: str | None, good_compiler: str | None
    ) -> "Runs":
        """If `source` is the model of an ONNX test, that test has the inputs and the outputs."""
        require_run_extra()
        from triage.compiler.flags import NO_FLAGS
        from triage.compiler.runtime import named_runtime
        from triage.compiler.toolchain import find_toolchain
        from triage.formats.inputs.data import read_onnx_test, read_values
        from triage.formats.inputs.run_command import RunCommand, absolute_file, read_run_command
        from triage.properties.running.runs import Runs, RunSettings

        here = Path.cwd()
        pasted = RunCommand(NO_FLAGS, here)
        if self.run_command is not None:
            pasted = read_run_command(self.run_command)

        def values(own: tuple[str, ...], name: str) -> tuple[Any, ...]:
            return read_values(own, here) or read_values(pasted.values(name), pasted.folder)

        inputs, expected = values(self.inputs, "input"), values(self.expected, "expected_output")
        if any(value is None for value in inputs):
            raise TriageError("an input cannot be ignored", "give a value for each argument")
        if source and not inputs and (test := read_onnx_test(Path(source))):
            inputs, expected = test[0], expected or test[1]
        weights = [f"--parameters={absolute_file(each, here)}" for each in self.parameters]
        has_tolerance = self.rtol is not None or self.atol is not None
        settings = RunSettings(
            inputs=inputs or None,
            expected=expected or None,
            function=self.function or pasted.flags.value("function"),
            device=self.device or pasted.flags.value("device"),
            runtime=named_runtime(self.runtime) if self.runtime else None,
            runtime_flags=(*pasted.runtime_flags(), *weights),
            good_flags=options.typed_flags(good_flags, "--good-flags"),
            good_compiler=find_toolchain(good_compiler) if good_compiler else None,
            tolerance=(self.rtol or 0.0, self.atol or 0.0) if has_tolerance else None,
        )
        return Runs(settings)


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options. The command gets them as one `run`, which is `None` without `--run`."""

    @functools.wraps(command)
    def gathered(run: bool, **others: Any) -> None:
        given = {field.name: others.pop(field.name) for field in fields(RunOptions)}
        is_wanted = run or given["run_command"] is not None
        if not is_wanted and any(value not in (None, ()) for value in given.values()):
            raise TriageError("that option is for running the program", "add --run")
        command(run=RunOptions(**given) if is_wanted else None, **others)

    for option in reversed(_OPTIONS):
        gathered = option(gathered)
    return gathered


def require_run_extra() -> None:
    if not all(map(importlib.util.find_spec, ("numpy", "ml_dtypes"))):
        raise TriageError(
            "running programs needs the extra `[run]`", "run `pip install 'iree-triage[run]'`"
        )
