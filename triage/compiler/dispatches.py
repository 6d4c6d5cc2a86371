"""Splits a program into its dispatches: cases that each compile as they do in the program.

A dispatch is a `hal.executable`, taken as code generation starts. By then it names its own target,
so all else that it needs is the program's flags, the files that those name, such as a tuning spec,
and the data of any resource that was inlined into it. Its case is called by the executable's name.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from triage.compiler.case import OUTPUT_NAME, SPLIT, Case, Source, run_case
from triage.compiler.phases import (
    BEFORE_CODEGEN,
    DUMP_SOURCES,
    PHASES,
    SOURCES_FOLDER,
    finished_phases,
    first_phase,
    has_dispatches,
    last_phase,
)
from triage.compiler.printing import print_to
from triage.compiler.trial import NO_THREADS
from triage.ir.aliases import attribute_expander
from triage.ir.printer import resources_used
from triage.ir.syntax import unquote, without_locations
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

_LAST_PHASE_OF_CODEGEN = "hal"
_LOCAL_SCOPE = "--mlir-print-local-scope"
# These flags change the executables after the compiler has dumped them.
_REWRITES_SOURCES = ("iree-hal-substitute-executable-source", "iree-hal-preprocess-executables")
# These would leave something out of the IR that is printed for us, or print it in another form.
_CHANGES_PRINTING = ("mlir-elide-", "mlir-print-")
_NAME = r'@(?P<name>"(?:[^"\\]|\\.)*"|[\w$.-]+)'
_FIRST_LINE = re.compile(rf"(?P<indent> *)hal\.executable(?:\.source)? (?:\w+ )?{_NAME}")
# The definition of an alias for an attribute or a type, but not for a location.
_ALIAS = re.compile(r"([#!][\w$.-]+) = (?!loc\()(.*)")
_ELIDED = "__elided"
_PIECE_CHARACTERS = 1 << 20
_TRAILER_START = "\n{-#"
_TRAILER = "\n{-#\n  dialect_resources: {\n    builtin: {\n%s\n    }\n  }\n#-}\n"


def split_into_dispatches(program: Case, limits: Limits) -> list[Case] | None:
    """Compile up to code generation, and return a case for each dispatch, smallest first.

    Returns `None` if the program does not get that far, or its command generates no code.
    """
    if not generates_code(program):
        return None
    printing = [name for name in program.flags.names if name.startswith(_CHANGES_PRINTING)]
    plain = replace(program, flags=program.flags.without(*printing))
    rewrites_sources = any(name.startswith(_REWRITES_SOURCES) for name in program.flags.names)
    with scratch_dir() as folder:
        if _starts_at_codegen(program):
            # With a local scope, `iree-opt` would leave the resources out.
            compiler = replace(plain, toolchain=replace(plain.toolchain, opt=None))
            outcome = print_to(compiler, folder, _LOCAL_SCOPE, limits=limits)
        elif rewrites_sources:
            outcome = run_case(plain.adding(DUMP_SOURCES[0], _LOCAL_SCOPE), limits, folder)
        elif run_case(plain.adding(*DUMP_SOURCES), limits, folder).succeeded:
            return _as_cases(program, _dumped_executables(folder))
        else:
            return None
        if not outcome.succeeded:
            return None
        whole = Source(folder / OUTPUT_NAME)
        return _cases_if_whole(program, _executables_in(_lines(whole)), whole)


def generates_code(case: Case) -> bool:
    """Whether the case's command takes one module through code generation."""
    if case.tool != "iree-compile" or case.flags.is_on(SPLIT):
        return False
    return has_dispatches(case) or _starts_at_codegen(case)


def dumped_dispatches(program: Case, workdir: Path) -> list[Case]:
    """A case for each executable that a run with `DUMP_SOURCES` wrote, smallest first."""
    files = {_name_of(file): file for file in (workdir / SOURCES_FOLDER).glob("*.mlir")}
    for name, text in _dumped_executables(workdir).items():
        if text != Source(files[name]).text():
            files[name].write_text(text, "utf-8", errors="surrogateescape")
    by_size = sorted(files, key=lambda name: (files[name].stat().st_size, name))
    return [dispatch_case(program, name, files[name]) for name in by_size]


def dispatch_case(program: Case, name: str, ir: str | Path) -> Case:
    """The case that compiles the executable `ir` as `program` does."""
    flags = program.flags
    if not _starts_at_codegen(program):
        flags = flags.adding(f"--compile-from={BEFORE_CODEGEN}")
    return replace(program, ir=Source(ir), flags=flags, name=name, test=None)


def only_codegen(dispatch: Case) -> Case:
    """The quickest compile that still takes a dispatch through all of its code generation."""
    goes_further = last_phase(dispatch.flags) > PHASES.index(_LAST_PHASE_OF_CODEGEN)
    if goes_further and not _is_one_executable(dispatch):
        dispatch = dispatch.adding(f"--compile-to={_LAST_PHASE_OF_CODEGEN}")
    return dispatch.adding(NO_THREADS)


def can_be_joined(executable: str) -> bool:
    """Whether an executable's text can stand in one file with others."""
    return _TRAILER_START not in executable


def dispatches_in_phase_dump(program: Case, workdir: Path) -> list[Case] | None:
    """The dispatches that a run with `DUMP_PHASES` left, which saves `split_into_dispatches`.

    Unlike the dump of sources, that of phases leaves each op's location as it is, so the user's
    whole compile can make it. Printing IR before a pass is no way either, as that can deadlock a
    compile with threads.

    Returns `None` if the dump is absent, or lacks some of their data.
    """
    dump = finished_phases(workdir).get(BEFORE_CODEGEN)
    if dump is None:
        return None
    lines = Source(dump).text().splitlines(keepends=True)
    if not any(line.startswith("}") for line in lines):  # the compile was stopped as it wrote
        return None
    aliases = (_ALIAS.match(line) for line in lines)
    expand = attribute_expander({alias[1]: alias[2] for alias in aliases if alias})
    found = _executables_in(lines)
    executables = {name: expand(without_locations(text)) for name, text in found.items()}
    if any(_ELIDED in text for text in executables.values()):
        return None
    return _cases_if_whole(program, executables, Source(dump))


def _is_one_executable(case: Case) -> bool:
    return case.flags.value("compile-mode") == "hal-executable"


def _starts_at_codegen(case: Case) -> bool:
    """Whether the input is executables already, so that no phase has to make them."""
    first, last = first_phase(case.flags), last_phase(case.flags)
    is_inside = PHASES.index(BEFORE_CODEGEN) <= first < PHASES.index(_LAST_PHASE_OF_CODEGEN)
    return _is_one_executable(case) or (is_inside and first < last)


def _cases_if_whole(
    program: Case, executables: Mapping[str, str], resources: Source
) -> list[Case] | None:
    """The executables' cases, or `None` if one names a resource that is not in `resources`."""
    completed = _with_resources(executables, resources)
    for text in completed.values():
        trailer = text.partition(_TRAILER_START)[2]
        if any(f" {name}: " not in trailer for name in resources_used(text)):
            return None
    return _as_cases(program, completed)


def _as_cases(program: Case, executables: Mapping[str, str]) -> list[Case]:
    by_size = sorted(executables, key=lambda name: (len(executables[name]), name))
    program = replace(program, in_place=False)
    return [dispatch_case(program, name, executables[name]) for name in by_size]


def _dumped_executables(workdir: Path) -> dict[str, str]:
    files = (workdir / SOURCES_FOLDER).glob("*.mlir")
    executables = {_name_of(file): Source(file).text() for file in files}
    whole = workdir / OUTPUT_NAME
    return _with_resources(executables, Source(whole)) if whole.exists() else executables


def _name_of(dump: Path) -> str:
    """The name of a dumped executable. That of its file starts with the module's."""
    first = _FIRST_LINE.match(next(_lines(Source(dump)), ""))
    return unquote(first["name"]) if first else dump.stem.removeprefix("module_")


def _executables_in(lines: Iterable[str]) -> dict[str, str]:
    """Cut the executables out of printed IR.

    Each is made public, or the compiler would drop it as unused.
    """
    executables = {}
    first: re.Match[str] | None = None
    taken: list[str] = []
    for line in lines:
        if first is None and (first := _FIRST_LINE.match(line)):
            taken = [line.replace(" private @", " public @", 1)]
        elif first:
            taken.append(line)
            if taken[-2].endswith("\n") and line.startswith(first["indent"] + "}"):
                executables[unquote(first["name"])] = "".join(taken)
                first = None
    return executables


def _with_resources(executables: Mapping[str, str], whole: Source) -> dict[str, str]:
    """Append to each executable the resources that it names, from the `whole` module's trailer.

    The compiler prints an executable without the data of its resources.
    """
    lacking = {
        name: resources_used(text)
        for name, text in executables.items()
        if _TRAILER_START not in text
    }
    needed, entries = set().union(*lacking.values()), {}
    lines = _lines(whole) if needed else iter(())
    for line in lines:
        resource, is_blob, _ = line.strip().partition(': "0x')
        if is_blob and resource in needed:
            while not line.endswith("\n") and (rest := next(lines, "")):
                line += rest
            data = line.partition(': "')[2].partition('"')[0]
            entries[resource] = f'      {resource}: "{data}"'
    completed = dict(executables)
    for name, resources in lacking.items():
        if found := [entries[resource] for resource in sorted(resources & entries.keys())]:
            completed[name] += _TRAILER % ",\n".join(found)
    return completed


def _lines(ir: Source) -> Iterator[str]:
    """The lines of the IR. A long one, as of weights, comes in pieces."""
    if ir.path is None:
        yield from ir.text().splitlines(keepends=True)
        return
    with ir.path.open(encoding="utf-8", errors="surrogateescape") as file:
        while line := file.readline(_PIECE_CHARACTERS):
            yield line
