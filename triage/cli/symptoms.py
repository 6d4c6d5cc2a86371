"""Turns the options that say what to look for into one symptom."""

import importlib.util
import math
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli import options
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.compiler.control import GoodSide
    from triage.compiler.flags import Flags
    from triage.compiler.toolchain import Toolchain
    from triage.symptoms.symptom import Symptom
    from triage.system.process import Limits

_TOLERANCE = click.FloatRange(min=0, max=math.inf, max_open=True)
_FOR_RUNS = (
    click.option("--run", "run", is_flag=True, help="Run the program too, and judge its results."),
    click.option(
        "--input",
        "inputs",
        multiple=True,
        metavar="VALUE",
        help="As @x.npy or 4xf32=1 [generated].",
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
    click.option(
        "--good-flags",
        metavar="FLAGS",
        help="Flags with which it passes: a reference or a control.",
    ),
    click.option(
        "--good-compiler", type=click.Path(), help="A build on which it passes, likewise."
    ),
)
_SLOWER = click.option(
    "--slower",
    metavar="RATIO",
    type=click.FloatRange(min=1, min_open=True, max=1e6),
    help="The failure is to take RATIO times the processor time of the good flags or compiler.",
)


@dataclass(frozen=True)
class SymptomOptions:
    """What says which symptom is looked for, as it was typed."""

    run: bool
    inputs: tuple[str, ...]
    expected: tuple[str, ...]
    function: str | None
    device: str | None
    parameters: tuple[str, ...]
    run_command: str | None
    runtime: str | None
    rtol: float | None
    atol: float | None
    good_flags: str | None
    good_compiler: str | None
    match: str | None = None
    slower: float | None = None

    def __post_init__(self) -> None:
        single = (self.function, self.device, self.runtime, self.rtol, self.atol)
        is_said = self.inputs or self.expected or self.parameters or set(single) != {None}
        if is_said and not self.runs:
            raise TriageError(
                "an option that you gave applies only when the program is run", "add --run"
            )

    @property
    def runs(self) -> bool:
        return self.run or self.run_command is not None

    @property
    def names_good(self) -> bool:
        return self.good_flags is not None or bool(self.good_compiler)

    @property
    def compares(self) -> bool:
        """Whether the good flags or build are the symptom's reference, and not just a control."""
        return self.runs or self.slower is not None

    def parsed_good_flags(self) -> "Flags | None":
        from triage.compiler.flags import Flags
        from triage.frontends.flag_files import expand_flag_files

        if self.good_flags is None:
            return None
        try:
            return Flags.parse(expand_flag_files(shlex.split(self.good_flags), Path.cwd()))
        except ValueError as error:
            raise TriageError(f"cannot read --good-flags: {error}", "close the quotes") from error

    def good_build(self, limits: "Limits | None" = None) -> "Toolchain | None":
        from triage.compiler.toolchain import find_toolchain

        return find_toolchain(self.good_compiler, limits) if self.good_compiler else None

    def good_side(self, limits: "Limits | None" = None) -> "GoodSide | None":
        from triage.compiler.control import GoodSide

        if not self.names_good:
            return None
        return GoodSide(self.parsed_good_flags(), self.good_build(limits))

    def refuse_idle_reference(self, hint: str = "add --run or --slower") -> None:
        is_named = self.good_flags is not None or self.good_compiler is not None
        if is_named and not self.compares:
            raise TriageError("there is nothing to compare with a reference", hint)

    def symptom(self, source: str | None, test: Path | None = None) -> "Symptom":
        from triage.compiler.control import GoodSide
        from triage.symptoms.fails import compile_symptom
        from triage.symptoms.script import Script
        from triage.symptoms.slower import Slower

        run = self.runs or None
        given = {"--test": test, "--match": self.match, "--run": run, "--slower": self.slower}
        if len(names := [name for name, value in given.items() if value is not None]) > 1:
            raise TriageError(
                f"{names[0]} and {names[1]} both say what to look for", "give one of them"
            )
        if self.runs:
            return self._runs(source)
        if self.slower is not None:
            if not self.names_good:
                raise TriageError(
                    "--slower needs a quicker compile to compare with",
                    "add --good-flags or --good-compiler",
                )
            return Slower(self.slower, GoodSide(self.parsed_good_flags(), self.good_build()))
        if test is None:
            return compile_symptom(self.match)
        if not os.access(test, os.X_OK):
            hint = f"run `chmod +x {shlex.quote(str(test))}`"
            raise TriageError(f"{test} is not executable", hint)
        return Script(test.absolute())

    def _runs(self, source: str | None) -> "Symptom":
        """If `source` is the model of an ONNX test, that test has the inputs and the outputs."""
        require_run_extra()
        from triage.compiler.flags import NO_FLAGS
        from triage.compiler.program_data import DataSet, ProgramData
        from triage.compiler.runtime import named_runtime
        from triage.frontends.run_command import RunCommand, absolute_file, read_run_command
        from triage.frontends.run_values import read_values, with_onnx_tests
        from triage.numerics.tolerance import Tolerance
        from triage.symptoms.running.runs import Runs
        from triage.symptoms.running.settings import RunSettings

        here = Path.cwd()
        pasted = RunCommand(NO_FLAGS, here)
        if self.run_command is not None:
            pasted = read_run_command(self.run_command)

        def values(own: tuple[str, ...], name: str) -> tuple[Any, ...]:
            return read_values(own, here) or read_values(pasted.values(name), pasted.folder)

        inputs, expected = values(self.inputs, "input"), values(self.expected, "expected_output")
        if any(value is None for value in inputs):
            raise TriageError("an input cannot be ignored", "give a value for each argument")
        data = ProgramData(
            function=self.function or pasted.flags.value("function"),
            data_sets=(DataSet(inputs, expected),) if inputs or expected else (),
            parameters=(*pasted.parameters(), *(absolute_file(p, here) for p in self.parameters)),
        )
        has_tolerance = self.rtol is not None or self.atol is not None
        settings = RunSettings(
            data=data,
            device=self.device or next(iter(pasted.values("device")), None),
            runtime=named_runtime(self.runtime) if self.runtime else None,
            runtime_flags=pasted.runtime_flags(),
            good=self.good_side(),
            tolerance=Tolerance(self.rtol or 0.0, self.atol or 0.0) if has_tolerance else None,
            thresholds=pasted.thresholds(),
        )
        return Runs(with_onnx_tests(settings, Path(source)) if source else settings)


run_options = options.gathered("wanted", SymptomOptions, *_FOR_RUNS)
all_options = options.gathered("wanted", SymptomOptions, options.match, *_FOR_RUNS, _SLOWER)


def require_run_extra() -> None:
    if not all(map(importlib.util.find_spec, ("numpy", "ml_dtypes"))):
        from triage.system.extras import install_hint

        raise TriageError("running programs needs the extra `[run]`", install_hint("run"))
