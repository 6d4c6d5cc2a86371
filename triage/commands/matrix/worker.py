"""Packs a cell for a Dask worker, which has none of the client's files, and compiles it there."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from triage import __version__
from triage.commands.matrix.fingerprints import files_in, named_files
from triage.commands.matrix.measure import Measurement, measure
from triage.commands.matrix.plan import Cell
from triage.compiler.case import INPUT_NAME, Case, Source, Tool
from triage.compiler.flags import Flags, confine_outputs, map_side_files
from triage.compiler.launch import Trust
from triage.compiler.toolchain import find_toolchain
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
    """What a worker must have for its results to be the same as the client's would be."""

    build_id: str
    compiler_version: str
    triage_version: str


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


class WorkerRefused(Exception):
    """A worker is unfit for this sweep. The arguments are its name and the reason."""


def pack(cell: Cell) -> tuple[PortableCase, dict[str, Path]]:
    """Return the portable case, and the files that must go with it by their portable names."""
    case = cell.case
    assert case.ir.path
    names: dict[Path, str] = {}

    def rename(path: Path) -> str:
        # Two side files may share a name, and the compiler goes by the extension.
        plain = re.sub(r"[^\w.-]|^\.+", "_", path.name)
        return names.setdefault(path, f"side-{len(names)}/{plain or '_'}")

    flags = map_side_files(confine_outputs(case.flags), case.folder.absolute(), rename)
    model_format = format_of(case.name)
    source = f"model{case.ir.path.suffix}" if model_format else INPUT_NAME
    files = {source: case.ir.path, **named_files(case)}
    if model_format and cell.symptom.traits.runs_program:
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
    )
    return packed, files


def objection(required: WorkerRequirements) -> str | None:
    """On a worker, return the reason that it must not compile, if there is one."""
    if __version__ != required.triage_version:
        return f"it has triage {__version__}, not {required.triage_version}"
    try:
        toolchain = find_toolchain()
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
    """On a worker, measure one cell as part of the sweep with the id `sweep`."""
    from distributed import get_worker

    # Checked for each cell: a worker may join, or its compiler be rebuilt, during a sweep.
    if reason := objection(required):
        raise WorkerRefused(get_worker().name, reason)
    _sweeps[sweep].bind()
    try:
        return _unpack_and_measure(packed, files, limits)
    finally:
        Cancellation().bind()  # the thread goes on to other tasks


def hold(content: bytes) -> bytes:
    """Make a file the result of a task, so that Dask can restore it when a worker dies."""
    return content


def cancel(sweep: str) -> None:
    """On a worker, kill the compiles of a sweep."""
    _sweeps[sweep].cancel()


def _unpack_and_measure(
    packed: PortableCase, files: Mapping[str, bytes], limits: Limits
) -> Measurement:
    """Write the files to a folder and measure the case. The result has the client's paths."""
    with scratch_dir() as folder:
        for name in packed.folders:
            (folder / name).mkdir(parents=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        ir, toolchain = Source(folder / packed.source), find_toolchain()
        case = Case(ir, packed.flags, toolchain, packed.source, packed.tool, folder, packed.env)
        case = replace(case, objects=packed.objects, trust=packed.trust)
        measurement = measure(case, packed.symptom, limits, packed.opset)
    for name, origin in packed.origins.items():
        measurement = measurement.with_file_renamed(str(folder / name), origin)
    return measurement
