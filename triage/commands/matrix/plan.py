"""From files, folders and flag sets to the cells of a matrix."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from triage.commands.matrix.flag_sets import Expectation, FlagSets
from triage.compiler.case import Case
from triage.compiler.flags import Flags, flag_name, map_side_files, side_files
from triage.compiler.source import Source
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.formats.inputs import load_case
from triage.formats.inputs.flag_files import expand_flag_files
from triage.properties.fails import Fails
from triage.properties.property import Property

SUFFIXES = (".mlir", ".mlirbc", ".mlir.txt")


@dataclass(frozen=True)
class Cell:
    """One input under one flag set. `refusal` says why the input could not be loaded."""

    input: str
    flag_set: str
    case: Case
    refusal: str | None = None
    symptom: Property = field(default_factory=Fails)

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
    def command(self) -> str:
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
    def files(self) -> set[Path]:
        """The inputs, and the side files that their flags name."""
        commands = {(cell.case.flags, cell.case.folder) for cell in self.cells}
        side = (path for flags, folder in commands for path in side_files(flags, folder))
        return {*map(Path, self.inputs), *side}

    @property
    def unused_expectations(self) -> list[Expectation]:
        return [
            wanted
            for wanted in self.flag_sets.expectations
            if not any(wanted.covers(cell.input, cell.flag_set) for cell in self.cells)
        ]


def make_plan(
    sources: Sequence[str | Path],
    flag_sets: FlagSets,
    flags: Sequence[str] = (),
    compiler: str | Path | None = None,
) -> Plan:
    """Each cell has the file's `base`, then `flags`, then its set. Later flags replace earlier."""
    toolchain = find_toolchain(compiler)
    typed = Flags.parse(expand_flag_files(flags, Path.cwd()))
    common = Flags(flag_sets.base.located()).adding(*typed)
    sets = {name: added.located() for name, added in flag_sets.sets.items()}
    every_flag = [*common, *(flag for added in sets.values() for flag in added)]
    inputs = find_inputs(sources, leave_out=side_files(every_flag, Path.cwd()))
    named = {str(Path(source)) for source in sources}
    cells: list[Cell] = []
    refusals: list[TriageError] = []
    for name in inputs:
        try:
            cells += _row(name, common, sets, toolchain)
        except TriageError as error:
            # One empty file in a folder must not stop the sweep of the rest.
            refusals.append(error)
            if name in named or len(refusals) == len(inputs):
                raise (error if name in named else refusals[0]) from None
            case = Case(Source(Path(name)), Flags(common), toolchain, name)
            cells += [Cell(name, label, case.adding(*sets[label]), str(error)) for label in sets]
    return Plan(tuple(cells), flag_sets, toolchain)


def find_inputs(sources: Sequence[str | Path], leave_out: Iterable[Path] = ()) -> list[str]:
    """Each file once, in the order given. A tuning spec among the inputs is `leave_out`."""
    side = {path.resolve() for path in leave_out}
    found: dict[str, str] = {}
    for source in map(Path, sources):
        paths = [source]
        if source.is_dir():
            paths = [path for path in _walk(source) if path.resolve() not in side]
        if not paths:
            raise TriageError(
                f"there is no input under {source}", f"give a folder of {', '.join(SUFFIXES)} files"
            )
        for path in paths:
            found.setdefault(str(path.absolute()), str(path))
    return list(found.values())


def _walk(folder: Path) -> Iterator[Path]:
    """Leaves out hidden files, and the bundles that `reduce` wrote among the inputs."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_file() and path.name.endswith(SUFFIXES):
            yield path
        elif path.is_dir() and not path.is_symlink() and not _is_bundle(path):
            yield from _walk(path)


def _is_bundle(folder: Path) -> bool:
    return (folder / "repro.mlir").exists() and (folder / "report.json").exists()


def _row(
    name: str, common: tuple[str, ...], sets: dict[str, tuple[str, ...]], toolchain: Toolchain
) -> list[Cell]:
    def load(flags: tuple[str, ...]) -> Case:
        return load_case(name, flags, compiler=toolchain.compile)

    try:
        case = load(common)
    except TriageError:
        if common or not all(sets.values()):
            raise
        # The file's own command is of no use, but each set may be a whole one.
        return [Cell(name, label, load(added)) for label, added in sets.items()]

    def under(added: tuple[str, ...]) -> Case:
        """A test of `iree-opt` is still a program, which a set for `iree-compile` can compile."""
        if case.tool == "iree-opt" and set(map(flag_name, added)) - toolchain.opt_flag_names():
            return load(Flags(common).adding(*added))
        return case.adding(*added)

    return [Cell(name, label, under(added)) for label, added in sets.items()]


def _from_here(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
