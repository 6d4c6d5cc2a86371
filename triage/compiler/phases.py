"""The compiler's phases: in which one a case fails, and the IR that goes into it."""

from pathlib import Path

from triage.compiler.flags import Flags, flag_value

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


def first_phase(flags: Flags) -> int:
    return _number(flags.value("compile-from"), 0)


def last_phase(flags: Flags) -> int:
    return _number(flags.value("compile-to"), len(PHASES) - 1)


def reaches_codegen_from_a_program(flags: Flags) -> bool:
    return first_phase(flags) < PHASES.index(BEFORE_CODEGEN) < last_phase(flags)


def finished_phases(workdir: Path) -> dict[str, Path]:
    """The dump of each phase that a run with `DUMP_PHASES` got through, in order."""
    folder = workdir / flag_value(DUMP_PHASES)
    dumps = {path.suffixes[-2][1:]: path for path in folder.glob("*.*.mlir")}
    return {phase: dumps[phase] for phase in PHASES if phase in dumps}


def failing_phase(flags: Flags, workdir: Path) -> str:
    done = max([first_phase(flags), *map(PHASES.index, finished_phases(workdir))])
    return PHASES[min(done + 1, len(PHASES) - 1)]


def _number(phase: str | None, default: int) -> int:
    return PHASES.index(phase) if phase in PHASES else default
