"""Plans a sweep: finds the inputs, and makes a cell for each input and flag set."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from triage.commands.matrix.flag_sets import Expectation, FlagSets
from triage.compiler.case import Case, Source
from triage.compiler.flag_names import translate_flags
from triage.compiler.flags import NO_FLAGS, Flags, map_side_files, side_files
from triage.compiler.launch import Trust
from triage.compiler.lit.programs import KNOWN_PROGRAMS, find_program
from triage.compiler.lit.script import THIS_FILE
from triage.compiler.targets import contradicting_flag, names_target, retargeted
from triage.compiler.toolchain import Toolchain
from triage.errors import BadUsage, TriageError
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
    """One input under one flag set. If the input could not be loaded, `refusal` says why.

    For a model, the case holds the model's file. It is imported, in `opset`, only if the cell is
    not in the cache. `compiler` names the build, in a sweep that has several. A copy that
    `is_dispatch` has the case of one or more of the cell's dispatches, which `may_hang` if the
    cell's own compile timed out.
    """

    input: str
    flag_set: str
    case: Case
    refusal: str | None = None
    symptom: Symptom = field(default_factory=Fails)
    opset: int | None = None
    compiler: str | None = None
    is_dispatch: bool = False
    may_hang: bool = False
    symptom_options: tuple[str, ...] = ("--run",)  # as they are typed, for a cell that is run

    @property
    def place(self) -> tuple[str, str]:
        return self.input, self.flag_set

    @property
    def label(self) -> str:
        return f"{self.input} [{self.flag_set}]"

    def place_under(self, compiler: str) -> tuple[str, str]:
        """The place of the cell that has this input and these flags, but that compiler."""
        return self.input, f"{compiler}/{self.flag_set.removeprefix(f'{self.compiler}/')}"

    @property
    def argument(self) -> str:
        """The input as a word that no program takes for a flag."""
        looks_like_flag = self.input != "-" and self.input.startswith(("-", "@"))
        return f"./{self.input}" if looks_like_flag else self.input

    @property
    def flags(self) -> tuple[str, ...]:
        """The flags as they would be typed in the current folder."""
        return map_side_files(self.case.flags, self.case.folder, _from_here)

    @property
    def arguments(self) -> list[str]:
        """The arguments that give this cell to `triage check` or `triage reduce`."""
        options = [f"--compiler={_from_here(self.case.toolchain.compile)}"] if self.compiler else []
        if self._is_test_as_written:
            return [self.argument, *options]
        if self.case.tool == "iree-opt" or self.case.env:
            return ["--command", self._compile_command]
        if is_model_name(self.input) and self.opset is not None:
            options.append(f"--opset-version={self.opset}" if self.opset else "--no-raise-opset")
        return [self.argument, *options, "--", *self.flags]

    @property
    def command(self) -> str:
        """A shell command that repeats this cell."""
        if self.symptom.traits.runs_program:
            return shlex.join(["triage", "check", *self.symptom_options, *self.arguments])
        if is_model_name(self.input) or self._is_test_as_written:
            return shlex.join(["triage", "check", *self.arguments])
        test = self.case.test
        if test is None or any(each.program not in KNOWN_PROGRAMS for each in test.commands()):
            return self._compile_command

        def quoted(word: str) -> str:
            return shlex.quote(self.argument if word == THIS_FILE else word)

        def program(name: str) -> str:
            found = find_program(name, self.case.toolchain) if self.compiler else None
            return shlex.quote(str(found or name))

        test = test.under(self.case.flags).with_paths(self.case.folder, _from_here)
        return " && ".join(line.chain.spelled(quoted, program) for line in test.lines)

    @property
    def _is_test_as_written(self) -> bool:
        test = self.case.test
        return test is not None and test.under(self.case.flags) == test

    @property
    def _compile_command(self) -> str:
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.case.env]
        program = str(self.case.program) if self.compiler else self.case.tool
        words = [program, self.argument, *self.flags, "-o", os.devnull]
        return " ".join([*settings, shlex.join(words)])


@dataclass(frozen=True)
class Plan:
    """All the cells of a sweep, row by row. A row is an input, and a column is a flag set.

    `compilers` has the builds by their names if there are several, and `toolchain` is the first.
    """

    cells: tuple[Cell, ...]
    flag_sets: FlagSets
    toolchain: Toolchain
    compilers: Mapping[str, Toolchain] = field(default_factory=dict)

    @cached_property
    def _by_place(self) -> dict[tuple[str, str], Cell]:
        return {cell.place: cell for cell in self.cells}

    def under_other_compilers(self, cell: Cell) -> list[Cell]:
        """The cells that differ from this one only in their compiler."""
        others = [name for name in self.compilers if name != cell.compiler]
        return [self._by_place[cell.place_under(name)] for name in others]

    @property
    def versions(self) -> str:
        """The compiler's version, or the name and version of each of several."""
        listed = [f"{name}: {build.version}" for name, build in self.compilers.items()]
        return "; ".join(listed) or self.toolchain.version

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(cell.input for cell in self.cells))

    @property
    def runs_programs(self) -> bool:
        return any(cell.symptom.traits.runs_program for cell in self.cells[:1])

    def with_symptom(
        self, symptom: Symptom, opset: int | None, options: Sequence[str] = ("--run",)
    ) -> "Plan":
        """Return the plan with every cell set to look for `symptom`, which `options` ask for."""
        cells = tuple(
            replace(cell, symptom=symptom, opset=opset, symptom_options=tuple(options))
            for cell in self.cells
        )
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
        used = {
            id(expectation)
            for cell in self.cells
            for expectation in sets.expectations_for(*cell.place)
        }
        return [expectation for expectation in sets.expectations if id(expectation) not in used]


@dataclass(frozen=True)
class _Column:
    """One flag set, together with the flags that all sets share."""

    name: str
    base: Flags  # the file's `base`
    typed: Flags  # from the command line
    added: Flags  # the set's own
    target: str | None
    toolchain: Toolchain
    compiler: str | None

    def flags_after(self, earlier: Flags) -> Flags:
        """Add this column's target and flags to `earlier`. Later flags replace earlier ones."""
        if self.target:
            earlier = retargeted(earlier, self.target, self.toolchain).adding(*self.typed)
        flags = earlier.adding(*self.added)
        # Flags are renamed from release to release, and one list has to serve them all.
        return translate_flags(flags, self.toolchain) if self.compiler else flags

    def cell(self, name: str, case: Case, refusal: str | None = None) -> Cell:
        return Cell(name, self.name, case, refusal, compiler=self.compiler)

    def unloaded_case(self, name: str) -> Case:
        """Make the case of a file without reading it, so that no flags come from its RUN line."""
        flags = self.flags_after(self.base.adding(*self.typed))
        trust = Trust.STRANGER if is_bundle(Path(name).parent) else Trust.USER
        return Case(Source(Path(name)), flags, self.toolchain, name, trust=trust)


def make_plan(
    sources: Sequence[str | Path],
    flag_sets: FlagSets,
    flags: Sequence[str],
    toolchain: Toolchain,
    compilers: Mapping[str, Toolchain] | None = None,
) -> Plan:
    """Make the cells for these files and folders.

    A cell's flags are the file's `base`, then `flags`, then those of its set. A later flag replaces
    an earlier one of the same name. With several `compilers`, each of them gets every set.
    """
    compilers = compilers if compilers and len(compilers) > 1 else {}
    flag_sets = flag_sets.for_compilers(list(compilers))
    base = Flags(flag_sets.base.resolved())
    typed = Flags.parse(expand_flag_files(flags, Path.cwd()))
    columns = []
    for name, added in flag_sets.sets.items():
        build = compilers[added.compiler] if added.compiler else toolchain
        own = Flags(added.resolved())
        given = typed.adding(*own)
        if added.target and (flag := contradicting_flag(given, added.target, build)):
            raise BadUsage(
                f"{flag} would make the column {name} compile for another target",
                "leave out that flag, or else --target",
            )
        columns.append(_Column(name, base, typed, own, added.target, build, added.compiler))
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
            if name in named:
                raise
            if len(refusals) == len(inputs):
                raise refusals[0] from None
            cells += [each.cell(name, each.unloaded_case(name), str(error)) for each in columns]
    return Plan(tuple(cells), flag_sets, toolchain, compilers)


def find_inputs(sources: Sequence[str | Path], leave_out: Iterable[Path] = ()) -> list[str]:
    """List each input once, in the order given.

    Files in `leave_out`, such as a tuning spec, are skipped when a folder is searched.
    """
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
    """Yield a folder's inputs, without hidden files or the bundles that `reduce` wrote there."""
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
    """Make the cells of one input. The file is loaded once, unless a set needs it loaded anew."""
    common = columns[0].base.adding(*columns[0].typed)

    model_format = format_of(name)
    if model_format and model_format.library_version() and os.access(name, os.R_OK):
        return [column.cell(name, column.unloaded_case(name)) for column in columns]

    def load(flags: Flags, build: Toolchain) -> Case:
        return load_case(name, flags, compiler=build.compile, limits=build.limits)

    try:
        case = load(common, columns[0].toolchain)
    except TriageError:
        if common or not all(column.flags_after(common) for column in columns):
            raise
        # The file's own command is of no use, but each set may be a whole one.
        return [each.cell(name, load(each.flags_after(common), each.toolchain)) for each in columns]

    def case_for(column: _Column) -> Case:
        # A test for `iree-opt` is still a program. If the set has flags that only `iree-compile`
        # knows, the file is loaded again as an input for that.
        added = column.flags_after(NO_FLAGS)
        if case.tool == "iree-opt" and not _are_for_opt(added, column.toolchain):
            return load(column.flags_after(common), column.toolchain)
        build = column.toolchain if column.compiler else case.toolchain
        # RUN lines hold for their own target, and some have no compile to take a set's flags.
        is_retargeted = names_target(added) and case.tool == "iree-compile"
        test = None if is_retargeted or (added and case.test and not case.test.main) else case.test
        return replace(case, flags=column.flags_after(case.flags), toolchain=build, test=test)

    return [column.cell(name, case_for(column)) for column in columns]


def _are_for_opt(flags: Flags, toolchain: Toolchain) -> bool:
    others = set(flags.names) - toolchain.opt_flag_names()
    return not others or others <= set(toolchain.pass_names())


def _from_here(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
