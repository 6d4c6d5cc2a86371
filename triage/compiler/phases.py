"""The compiler's phases: in which one a case fails, and the IR and dispatches that it dumps."""

from dataclasses import replace
from pathlib import Path

from triage.compiler.case import OUTPUT_NAME, Case, Source
from triage.compiler.flags import Flags, flag_value
from triage.ir.model import Module
from triage.ir.printer import print_module, resources_used

PHASES = (
    "start",
    "input",
    "abi",
    "preprocessing",
    "global-optimization",
    "dispatch-creation",
    "flow",
    "stream",
    "executable-sources",
    "executable-configurations",
    "executable-targets",
    "hal",
    "vm",
    "end",
)
BEFORE_CODEGEN = "executable-sources"
DUMP_PHASES = "--dump-compilation-phases-to=triage-phases"
_SOURCES_FOLDER = "triage-sources"
_PIECE_CHARACTERS = 1 << 20
_TRAILER = "\n{-#\n  dialect_resources: {\n    builtin: {\n%s\n    }\n  }\n#-}\n"
DUMP_SOURCES = (
    f"--compile-to={BEFORE_CODEGEN}",
    f"--iree-hal-dump-executable-sources-to={_SOURCES_FOLDER}",
)


def first_phase(flags: Flags) -> int:
    """The index in `PHASES` of the phase that the input is already past."""
    return _index_of(flags.value("compile-from"), 0)


def last_phase(flags: Flags) -> int:
    """The index in `PHASES` of the phase after which the compile stops."""
    return _index_of(flags.value("compile-to"), len(PHASES) - 1)


def reaches_codegen_from_a_program(flags: Flags) -> bool:
    return first_phase(flags) < PHASES.index(BEFORE_CODEGEN) < last_phase(flags)


def has_dispatches(case: Case) -> bool:
    """Whether its compile makes dispatches, which `DUMP_SOURCES` can write out."""
    return case.tool == "iree-compile" and reaches_codegen_from_a_program(case.flags)


def finished_phases(workdir: Path) -> dict[str, Path]:
    """The dump of each phase that a run with `DUMP_PHASES` got through, in order."""
    folder = workdir / flag_value(DUMP_PHASES)
    dumps = {path.suffixes[-2][1:]: path for path in folder.glob("*.*.mlir")}
    return {phase: dumps[phase] for phase in PHASES if phase in dumps}


def failing_phase(flags: Flags, workdir: Path) -> str:
    """The phase after the last one that a run with `DUMP_PHASES` got through."""
    done = max([first_phase(flags), *map(PHASES.index, finished_phases(workdir))])
    return PHASES[min(done + 1, len(PHASES) - 1)]


def _index_of(phase: str | None, default: int) -> int:
    return PHASES.index(phase) if phase in PHASES else default


def traced_up_to_codegen(case: Case, module: Module) -> Case:
    """A compile that dumps the module's dispatches, with locations that lead back to its ops."""
    traced = case.with_ir(print_module(module, traced=True))
    return traced.adding(*DUMP_SOURCES, "--mlir-print-debuginfo")


def dumped_dispatches(program: Case, workdir: Path) -> list[Case]:
    """A case for each executable that a run with `DUMP_SOURCES` wrote, smallest first."""
    files = list((workdir / _SOURCES_FOLDER).glob("*.mlir"))
    _add_resources(files, workdir / OUTPUT_NAME)
    flags = program.flags.adding(f"--compile-from={BEFORE_CODEGEN}")
    return [
        replace(program, ir=Source(file), flags=flags, name=file.stem.removeprefix("module_"))
        for file in sorted(files, key=lambda file: (file.stat().st_size, file.name))
    ]


def _add_resources(dumps: list[Path], whole: Path) -> None:
    """Append to each dump the resources that it names, from the `whole` module's trailer.

    The compiler dumps an executable without the data of its resources.
    """
    lacking = {}
    for file in dumps:
        text = Source(file).text()
        if "\n{-#" not in text and (names := resources_used(text)):
            lacking[file] = names
    if not lacking or not whole.exists():
        return
    needed, entries = set().union(*lacking.values()), {}
    with whole.open(encoding="utf-8", errors="surrogateescape") as lines:
        while line := lines.readline(_PIECE_CHARACTERS):  # a line of weights is not read whole
            name, is_blob, _ = line.strip().partition(': "0x')
            if is_blob and name in needed:
                entries[name] = line if line.endswith("\n") else line + lines.readline()
    for file, names in lacking.items():
        if found := [entries[name].rstrip(",\n") for name in sorted(names & entries.keys())]:
            with file.open("a", encoding="utf-8", errors="surrogateescape") as dump:
                dump.write(_TRAILER % ",\n".join(found))
