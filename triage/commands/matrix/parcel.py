"""A case packed for a machine that has none of its files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from triage.commands.matrix.fingerprints import files_in
from triage.commands.matrix.measure import Measurement, measure
from triage.compiler.case import Case, Tool
from triage.compiler.flags import Flags, confine_outputs, map_side_files
from triage.compiler.source import Source
from triage.compiler.toolchain import Toolchain
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

_INPUT = "input.mlir"


@dataclass(frozen=True)
class Parcel:
    """`origins` gives the sender's path for each side file or folder that `flags` name."""

    flags: tuple[str, ...]
    tool: Tool
    env: tuple[tuple[str, str], ...]
    origins: dict[str, str]
    folders: tuple[str, ...]


def pack(case: Case) -> tuple[Parcel, dict[str, Path]]:
    """The parcel, and the files that must go with it by their names inside it."""
    assert case.ir.path
    names: dict[Path, str] = {}

    def rename(path: Path) -> str:
        # Two side files may share a name, and the compiler goes by the extension.
        plain = re.sub(r"[^\w.-]|^\.+", "_", path.name)
        return names.setdefault(path, f"side-{len(names)}/{plain or '_'}")

    flags = map_side_files(confine_outputs(case.flags), case.folder.absolute(), rename)
    files = {_INPUT: case.ir.path}
    for path, name in names.items():
        files |= {str(name / file.relative_to(path)): file for file in files_in(path)}
    origins = {name: str(path) for path, name in names.items()}
    folders = tuple(name for path, name in names.items() if path.is_dir())
    return Parcel(flags, case.tool, case.env, origins, folders), files


def measure_parcel(
    parcel: Parcel, files: Mapping[str, bytes], toolchain: Toolchain, limits: Limits
) -> Measurement:
    """Unpack and compile. Paths in the answer are the sender's."""
    with scratch_dir() as folder:
        for name in parcel.folders:
            (folder / name).mkdir(parents=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        case = Case(
            Source(folder / _INPUT),
            Flags(parcel.flags),
            toolchain,
            _INPUT,
            parcel.tool,
            folder,
            parcel.env,
        )
        measurement = measure(case, limits)
    for name, origin in parcel.origins.items():
        measurement = measurement.respelled(str(folder / name), origin)
    return measurement
