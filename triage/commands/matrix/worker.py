"""Packs a cell for a Dask worker, which has none of the client's files, and compiles it there."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from triage import __version__
from triage.commands.matrix.fingerprints import files_in, named_files
from triage.commands.matrix.measure import Measurement, measure, measure_dispatch
from triage.commands.matrix.plan import Cell
from triage.compiler.case import INPUT_NAME, Case, Source, Tool
from triage.compiler.flags import Flags, confine_outputs, map_side_files
from triage.compiler.launch import Trust
from triage.compiler.lit.script import LitTest
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.frontends.models import format_of
from triage.symptoms.symptom import Symptom
from triage.system.cancellation import Cancellation
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

# Dask cannot stop a task that has started, so the compilers of a sweep are ended directly.
_sweeps: defaultdict[str, Cancellation] = defaultdict(Cancellation)


@dataclass(frozen=True)
class WorkerRequirements:
    """What a worker must have for its results to be the same as the client's would be.

    A worker uses the compiler on its `PATH`. A sweep of several compilers gives each one's `path`
    on the client, where the worker then looks first.
    """

    build_id: str
    compiler_version: str
    triage_version: str
    path: str | None = None

    @classmethod
    def of(cls, toolchain: Toolchain, *, by_path: bool) -> "WorkerRequirements":
        path = str(toolchain.compile) if by_path else None
        return cls(toolchain.build_id, toolchain.version, __version__, path)

    def toolchain(self) -> Toolchain:
        """On a worker, find the compiler that should meet these requirements."""
        return find_toolchain(self.path if self.path and Path(self.path).exists() else None)


@dataclass(frozen=True)
class PortableCase:
    """A case and its symptom, with paths that are relative to a folder on the worker.

    `origins` gives the client's path for each side file or folder that `flags` name.
    """

    source: str
    flags: Flags
    tool: Tool
    env: tuple[tuple[str, str], ...]
    objects: tuple[str, ...]
    symptom: Symptom
    opset: int | None
    origins: dict[str, str]
    folders: tuple[str, ...]
    trust: Trust
    is_dispatch: bool
    may_hang: bool
    test: LitTest | None


class WorkerRefused(Exception):
    """A worker is unfit for this sweep. The arguments are its name and the reason."""


def pack(cell: Cell) -> tuple[PortableCase, dict[str, Source]]:
    """Return the portable case, and the files that must go with it by their portable names."""
    case = cell.case
    names: dict[Path, str] = {}

    def rename(path: Path) -> str:
        # Two side files may share a name, and the compiler goes by the extension.
        plain = re.sub(r"[^\w.-]|^\.+", "_", path.name)
        return names.setdefault(path, f"side-{len(names)}/{plain or '_'}")

    flags = map_side_files(confine_outputs(case.flags), case.folder.absolute(), rename)
    test = case.test and case.test.under(case.flags).with_paths(case.folder.absolute(), rename)
    source, files = INPUT_NAME, named_files(case)
    if case.ir.path and (model_format := format_of(case.name)):
        source = f"model{case.ir.path.suffix}"
        if cell.symptom.traits.runs_program:
            files |= model_format.test_files(case.ir.path)
    for path, name in names.items():
        files |= {str(name / file.relative_to(path)): file for file in files_in(path)}
    origins = {name: str(path) for path, name in names.items()}
    folders = tuple(name for path, name in names.items() if path.is_dir())
    packed = PortableCase(
        source,
        flags,
        case.tool,
        case.env,
        case.objects,
        cell.symptom,
        cell.opset,
        origins,
        folders,
        case.trust,
        cell.is_dispatch,
        cell.may_hang,
        test,
    )
    return packed, {source: case.ir, **{name: Source(path) for name, path in files.items()}}


def objection(required: WorkerRequirements) -> str | None:
    """On a worker, return the reason that it must not compile, if there is one."""
    if __version__ != required.triage_version:
        return f"it has triage {__version__}, not {required.triage_version}"
    try:
        toolchain = required.toolchain()
    except TriageError:
        return "it has no iree-compile"
    if (toolchain.build_id, toolchain.version) == (required.build_id, required.compiler_version):
        return None
    return (
        f"it has another compiler build, {toolchain.build_id} ({toolchain.version}) at "
        f"{toolchain.compile}, not {required.build_id} ({required.compiler_version})"
    )


def compile_cell(
    sweep: str,
    required: WorkerRequirements,
    packed: PortableCase,
    files: Mapping[str, bytes],
    limits: Limits,
) -> Measurement:
    """On a worker, measure a cell or some of its dispatches, for the sweep with the id `sweep`."""
    from distributed import get_worker

    # Checked for each cell: a worker may join, or its compiler be rebuilt, during a sweep.
    if reason := objection(required):
        raise WorkerRefused(get_worker().name, reason)
    _sweeps[sweep].bind()
    try:
        return _unpack_and_measure(packed, files, required.toolchain(), limits)
    finally:
        Cancellation().bind()  # the thread goes on to other tasks


def hold(content: bytes) -> bytes:
    """Make a file the result of a task, so that Dask can restore it when a worker dies."""
    return content


def cancel(sweep: str) -> None:
    """On a worker, kill the compiles of a sweep."""
    _sweeps[sweep].cancel()


def _unpack_and_measure(
    packed: PortableCase, files: Mapping[str, bytes], toolchain: Toolchain, limits: Limits
) -> Measurement:
    """Write the files to a folder and measure the case. The result has the client's paths."""
    with scratch_dir() as folder:
        for name in packed.folders:
            (folder / name).mkdir(parents=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        ir = Source(folder / packed.source)
        case = Case(ir, packed.flags, toolchain, packed.source, packed.tool, folder, packed.env)
        case = replace(case, objects=packed.objects, trust=packed.trust, test=packed.test)
        if packed.is_dispatch:
            measurement = measure_dispatch(case, limits, packed.may_hang)
        else:
            measurement = measure(case, packed.symptom, limits, packed.opset)
    for name, origin in packed.origins.items():
        measurement = measurement.with_file_renamed(str(folder / name), origin)
    return measurement
