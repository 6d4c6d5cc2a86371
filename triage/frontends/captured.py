"""The front end for `triage watch`: reads the records that `capture/` wrote, and makes cases."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from triage.capture import store
from triage.capture.locations import END_BYTES, checksum_of_end
from triage.capture.records import COMPILE, LOCATIONS, PARAMETERS, RUN, Record, read_records
from triage.compiler.captured import Captured, UsersPython
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags, flag_name, flag_value
from triage.compiler.launch import Trust
from triage.compiler.loading import load
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.frontends.flag_files import read_flags
from triage.ir.model import Module
from triage.system.process import Limits

# What a message calls IR that the script never wrote to a file.
_UNNAMED = "captured.mlir"
# To try a copy costs a run of iree-opt, and the right one is nearly always the latest.
_MAX_COPIES_TRIED = 32
# `compile_str` adds these to every command. They only say what to print, or repeat a default.
_BOILERPLATE = (
    "--iree-input-type=auto",
    "--iree-vm-bytecode-module-output-format=flatbuffer-binary",
    "--mlir-print-debuginfo",
    "--mlir-print-op-on-diagnostic=false",
)


class NotCaptured(TriageError):
    """A call cannot be made again. The message is a clause that says why."""


@dataclass(frozen=True)
class Capture:
    """All that the watched processes left. The counts include the calls that were not kept."""

    records: Sequence[Record]
    compile_count: int
    run_count: int
    notices: Sequence[str]
    failed_tests: Sequence[str]

    @classmethod
    def read(cls, folder: Path) -> "Capture":
        notices, tests = store.read_notices(folder), store.read_failed_tests(folder)
        return cls(read_records(folder), *store.read_counts(folder), notices, tests)

    @property
    def compiles(self) -> list[Record]:
        return [record for record in self.records if record.kind == COMPILE]

    @property
    def runs(self) -> list[Record]:
        return [record for record in self.records if record.kind == RUN]

    def compile_of(self, run: Record) -> Record:
        if reason := run.fields.get("not_saved"):
            raise NotCaptured(reason)
        return self._named(COMPILE, run.fields["compile"])

    def parameters_of(self, run: Record) -> tuple[str, ...]:
        """The run's weights, as values of the runtime's `--parameters`."""
        values = []
        for name in run.fields["parameters"]:
            fields = self._named(PARAMETERS, name).fields
            for file, modified in fields["files"].items():
                path = Path(file)
                if not path.is_file() or modified not in (None, path.stat().st_mtime_ns):
                    raise NotCaptured(f"its parameter file {path.name} has changed since")
                values.append(f"{fields['scope']}={file}" if fields["scope"] else file)
        return tuple(values)

    def with_locations(self, case: Case, compile: Record) -> Case:
        """Find the copy of the case's program that has the locations which its text has lost.

        A copy counts only if it is the very same program, apart from its weights. Of several, one
        that was printed with the same weights is taken, or else the last before the compile.
        """
        copies = [each for each in self.records if each.kind == LOCATIONS]
        copies = [each for each in copies if each.modified <= compile.modified]
        with compile.attachment(store.IR_SUFFIX).open("rb") as ir:
            ir.seek(max(case.ir.size - END_BYTES, 0))
            end, latest = checksum_of_end(ir.read()), compile.fields["needs"]
        copies.sort(key=lambda each: (each.fields["printed"] == end, each.name in latest))
        own = load(case) if copies else None
        for copy in copies[::-1][:_MAX_COPIES_TRIED] if own else ():
            file = copy.attachment(store.IR_SUFFIX)
            other = load(case.with_ir(file))
            if own and other and case.captured and _outline(other) == _outline(own):
                return replace(case, captured=replace(case.captured, located=file))
        return case

    def _named(self, kind: str, name: str) -> Record:
        for record in self.records:
            if record.name == name:
                return record
        raise NotCaptured(f"the record of its {kind} was not kept")


def case_of(compile: Record, toolchain: Toolchain | None, limits: Limits) -> Case:
    """The case of a recorded compile, with the script's own compiler unless one is given."""
    fields, ir = compile.fields, compile.attachment(store.IR_SUFFIX)
    if not ir.is_file():
        raise NotCaptured("its IR could not be saved, as when it comes through a pipe")
    folder = Path(fields["cwd"] if Path(fields["cwd"]).is_dir() else Path.cwd())
    toolchain = toolchain or find_toolchain(fields["compiler"], limits)
    flags = read_flags(fields["words"], folder, toolchain)
    return Case(
        Source(ir),
        Flags(flag for flag in flags if not _is_boilerplate(flag)),
        toolchain,
        fields["input"] or _UNNAMED,
        fields["tool"],
        folder,
        trust=Trust.USER,
        origin="the script",
        captured=Captured(_python_of(compile), ir),
    )


def _is_boilerplate(flag: str) -> bool:
    is_linker = flag_name(flag) == "iree-llvmcpu-embedded-linker-path"
    return flag in _BOILERPLATE or (is_linker and flag_value(flag).endswith("_mlir_libs/iree-lld"))


def _python_of(compile: Record) -> UsersPython:
    fields = compile.fields
    # The first entry is the script's own folder, whose modules our scripts must not pick up.
    env = {"PYTHONPATH": os.pathsep.join(fields["search_path"][1:])}
    if fields["library_path"]:
        env["LD_LIBRARY_PATH"] = fields["library_path"]
    return UsersPython(fields["python"], tuple(env.items()))


def _outline(module: Module) -> list[tuple[object, ...]]:
    """All that tells two programs apart, except the contents of their resources."""
    numbers: dict[int, int] = {}
    return [
        (
            op.name,
            [numbers.setdefault(value.id, len(numbers)) for value in (*op.operands, *op.results)],
            [value.type for value in op.results],
            sorted(op.entries()),
        )
        for op in module.walk()
    ]
