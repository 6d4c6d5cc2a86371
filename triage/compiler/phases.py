"""The compiler's phases: in which one a case fails, and the IR and dispatches that it dumps."""

from pathlib import Path

from triage.compiler.case import Case
from triage.compiler.flags import Flags, flag_value
from triage.ir.model import Module
from triage.ir.printer import print_module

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
SOURCES_FOLDER = "triage-sources"
DUMP_SOURCES = (
    f"--compile-to={BEFORE_CODEGEN}",
    f"--iree-hal-dump-executable-sources-to={SOURCES_FOLDER}",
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


def phases_up_to_codegen(case: Case, module: Module) -> Case:
    """`traced_up_to_codegen`, which also dumps each phase in case the compile fails before then."""
    return traced_up_to_codegen(case, module).adding(DUMP_PHASES)


def is_executable(module: Module) -> bool:
    """Whether the IR holds only executables, as a dumped dispatch does."""
    ops = [op for block in module.root.blocks() for op in block.ops]
    return bool(ops) and all(op.name == "hal.executable" for op in ops)
