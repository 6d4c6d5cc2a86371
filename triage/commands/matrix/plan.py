"""From files, folders and flag sets to the cells of a matrix."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from triage.commands.matrix.flag_sets import Expectation, FlagSets
from triage.compiler.case import Case, Source
from triage.compiler.flags import NO_FLAGS, Flags, map_side_files, side_files
from triage.compiler.launch import Trust
from triage.compiler.targets import retargeted
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.frontends import load_case
from triage.frontends.flag_files import expand_flag_files
from triage.frontends.input_files import is_bundle
from triage.frontends.models import format_of, is_model_name
from triage.frontends.paths import exists, is_ir_name
from triage.symptoms.fails import Fails
from triage.symptoms.symptom import Symptom
from triage.system.events import note
from triage.system.folders import files_below, is_visible


@dataclass(frozen=True)
class Cell:
    """One input under one flag set. `refusal` says why the input could not be loaded.

    The case of a model holds its file: it is imported, with `opset`, only if it must be compiled.
    """

    input: str
    flag_set: str
    case: Case
    refusal: str | None = None
    symptom: Symptom = field(default_factory=Fails)
    opset: int | None = None

    @property
    def place(self) -> tuple[str, str]:
        return self.input, self.flag_set

    @property
    def argument(self) -> str:
        """The input as a word that no program takes for a flag."""
        looks_like_flag = self.input != "-" and self.input.startswith(("-", "@"))
        return f"./{self.input}" if looks_like_flag else self.input

    @property
    def flags(self) -> tuple[str, ...]:
        """As they would be typed in the current folder."""
        return map_side_files(self.case.flags, self.case.folder, _from_here)

    @property
    def arguments(self) -> list[str]:
        """What gives this cell to `triage check` or `triage reduce`."""
        if self.case.tool == "iree-opt" or self.case.env:
            return ["--command", self.command]
        opset = [f"--opset-version={self.opset}" if self.opset else "--no-raise-opset"]
        chosen = opset if is_model_name(self.input) and self.opset is not None else []
        return [self.argument, *chosen, "--", *self.flags]

    @property
    def command(self) -> str:
        if self.symptom.traits.runs_program:
            return shlex.join(["triage", "check", "--run", *self.arguments])
        if is_model_name(self.input):
            return shlex.join(["triage", "check", *self.arguments])
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.case.env]
        words = [self.case.tool, self.argument, *self.flags, "-o", os.devnull]
        return " ".join([*settings, shlex.join(words)])


@dataclass(frozen=True)
class Plan:
    """`cells` go row by row."""

    cells: tuple[Cell, ...]
    flag_sets: FlagSets
    toolchain: Toolchain

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(cell.input for cell in self.cells))

    @property
    def runs_programs(self) -> bool:
        return any(cell.symptom.traits.runs_program for cell in self.cells[:1])

    def asking(self, symptom: Symptom, opset: int | None) -> "Plan":
        cells = tuple(replace(cell, symptom=symptom, opset=opset) for cell in self.cells)
        return replace(self, cells=cells)

    @property
    def files(self) -> set[Path]:
        """The inputs, and the side files that their flags name."""
        commands = {(cell.case.flags, cell.case.folder) for cell in self.cells}
        side = (path for flags, folder in commands for path in side_files(flags, folder))
        return {*map(Path, self.inputs), *side}

    @property
    def unused_expectations(self) -> list[Expectation]:
        sets = self.flag_sets
        used = {id(wanted) for cell in self.cells for wanted in sets.expectations_for(*cell.place)}
        return [wanted for wanted in sets.expectations if id(wanted) not in used]


@dataclass(frozen=True)
class _Column:
    """One flag set, with what all of them share."""

    name: str
    base: Flags
    typed: Flags
    added: Flags
    target: str | None
    toolchain: Toolchain

    def flags_after(self, earlier: Flags) -> Flags:
        if self.target:
            earlier = retargeted(earlier, self.target, self.toolchain).adding(*self.typed)
        return earlier.adding(*self.added)

    def unread(self, name: str) -> Case:
        """The case of a file, with nothing taken from its content."""
        flags = self.flags_after(self.base.adding(*self.typed))
        trust = Trust.STRANGER if is_bundle(Path(name).parent) else Trust.USER
        return Case(Source(Path(name)), flags, self.toolchain, name, trust=trust)


def make_plan(
    sources: Sequence[str | Path], flag_sets: FlagSets, flags: Sequence[str], toolchain: Toolchain
) -> Plan:
    """Each cell has the file's `base`, then `flags`, then its set. Later flags replace earlier."""
    base = Flags(flag_sets.base.located())
    typed = Flags.parse(expand_flag_files(flags, Path.cwd()))
    columns = [
        _Column(name, base, typed, Flags(added.located()), added.target, toolchain)
        for name, added in flag_sets.sets.items()
    ]
    every_flag = [flag for column in columns for flag in (*typed, *column.flags_after(base))]
    inputs = find_inputs(sources, leave_out=side_files(every_flag, Path.cwd()))
    named = {str(Path(source)) for source in sources}
    cells: list[Cell] = []
    refusals: list[TriageError] = []
    for name in inputs:
        try:
            cells += _row(name, columns)
        except TriageError as error:
            # One empty file in a folder must not stop the sweep of the rest.
            refusals.append(error)
            if name in named or len(refusals) == len(inputs):
                raise (error if name in named else refusals[0]) from None
            cells += [
                Cell(name, column.name, column.unread(name), str(error)) for column in columns
            ]
    return Plan(tuple(cells), flag_sets, toolchain)


def find_inputs(sources: Sequence[str | Path], leave_out: Iterable[Path] = ()) -> list[str]:
    """Each file once, in the order given. A tuning spec among the inputs is `leave_out`."""
    side = set(map(os.path.realpath, leave_out))
    found: dict[str, str] = {}
    for source in map(Path, sources):
        paths = [source]
        if source.is_dir():
            paths = [path for path in _walk(source) if os.path.realpath(path) not in side]
        if not paths:
            raise TriageError(
                f"there is no input under {source}", "give a folder of .mlir or .onnx files"
            )
        for path in paths:
            found.setdefault(str(path.absolute()), str(path))
    return list(found.values())


def _walk(folder: Path) -> Iterator[Path]:
    """Leaves out hidden files, and the bundles that `reduce` wrote among the inputs."""
    hint = "sweep its parts one at a time, or name the inputs"
    files = files_below(folder, hint, enters=lambda path: is_visible(path) and not is_bundle(path))
    for path in filter(is_visible, files):
        if os.path.isdir(path):  # noqa: PTH112 - never raises
            note(f"{path} is a link to a folder, and is left out unless you name it")
        elif is_ir_name(path.name) or is_model_name(path.name):
            # A link to nothing is an input that cannot be loaded. A pipe would never end.
            if os.path.isfile(path) or not exists(path):  # noqa: PTH113
                yield path
            else:
                note(f"{path} is not a regular file, and is left out")


def _row(name: str, columns: Sequence[_Column]) -> list[Cell]:
    common = columns[0].base.adding(*columns[0].typed)

    model_format = format_of(name)
    if model_format and model_format.library_version() and os.access(name, os.R_OK):
        return [Cell(name, column.name, column.unread(name)) for column in columns]

    def load(flags: Flags) -> Case:
        build = columns[0].toolchain
        return load_case(name, flags, compiler=build.compile, limits=build.limits)

    try:
        case = load(common)
    except TriageError:
        whole = {column.name: column.flags_after(common) for column in columns}
        if common or not all(whole.values()):
            raise
        # The file's own command is of no use, but each set may be a whole one.
        return [Cell(name, label, load(flags)) for label, flags in whole.items()]

    def under(column: _Column) -> Case:
        """A test of `iree-opt` is still a program, which a set for `iree-compile` can compile."""
        added = column.flags_after(NO_FLAGS)
        if case.tool == "iree-opt" and set(added.names) - case.toolchain.opt_flag_names():
            return load(column.flags_after(common))
        return replace(case, flags=column.flags_after(case.flags))

    return [Cell(name, column.name, under(column)) for column in columns]


def _from_here(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
