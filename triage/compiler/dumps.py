"""Has the compiler write out a program's dispatches, each as a case of its own."""

from dataclasses import replace
from pathlib import Path

from triage.compiler.case import Case
from triage.compiler.phases import BEFORE_CODEGEN
from triage.compiler.source import Source
from triage.ir.model import Module
from triage.ir.printer import print_module

_FOLDER = "triage-sources"
DUMP_SOURCES = (
    f"--compile-to={BEFORE_CODEGEN}",
    f"--iree-hal-dump-executable-sources-to={_FOLDER}",
)


def traced_up_to_codegen(case: Case, module: Module) -> Case:
    """A compile that dumps the module's dispatches, with locations that lead back to its ops."""
    traced = case.with_ir(print_module(module, traced=True))
    return traced.adding(*DUMP_SOURCES, "--mlir-print-debuginfo")


def dumped_dispatches(program: Case, workdir: Path) -> list[Case]:
    """A case for each executable that a run with `DUMP_SOURCES` wrote, smallest first."""
    files = (workdir / _FOLDER).glob("*.mlir")
    flags = program.flags.adding(f"--compile-from={BEFORE_CODEGEN}")
    return [
        replace(program, ir=Source(file), flags=flags, name=file.stem.removeprefix("module_"))
        for file in sorted(files, key=lambda file: (file.stat().st_size, file.name))
    ]
