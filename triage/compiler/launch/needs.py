"""What each kind of program must be able to reach while it is confined."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from triage.compiler.flags import flag_name, flag_value, side_files

# Where IREE's drivers, the dynamic loader and Vulkan's loader are told to find libraries. IREE's
# own names are from its runtime/src/iree/hal/drivers.
_LIBRARY_VARIABLES = re.compile(
    r"IREE_HIP_DYLIB_PATH|IREE_HAL_\w+_PATH|LD_LIBRARY_PATH|HSA_PATH|VULKAN_SDK"
    r"|VK_(ICD_FILENAMES|(ADD_)?DRIVER_FILES|(ADD_)?(IMPLICIT_)?LAYER_PATH)"
)
_LIBRARY_FLAGS = re.compile(r"hip_dylib_path|\w+_search_path")
_VULKAN_FOLDERS = {
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_CONFIG_DIRS": "/etc/xdg:/etc",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_DATA_DIRS": "/usr/local/share:/usr/share",
}


@dataclass(frozen=True)
class Needs:
    """What a confined process may use.

    `programs` come with their whole installations, and `reads` are further files and folders.
    """

    programs: tuple[Path, ...] = ()
    reads: tuple[Path, ...] = ()
    gpu: bool = False

    def __or__(self, other: "Needs") -> "Needs":
        programs, reads = self.programs + other.programs, self.reads + other.reads
        return Needs(programs, reads, self.gpu or other.gpu)

    def reading(self, *paths: Path) -> "Needs":
        return replace(self, reads=self.reads + paths)


def python_needs() -> Needs:
    """The needs of a script that this Python runs, with the packages that it has."""
    packages = [folder for folder in sys.path if folder.endswith("-packages")]
    own = map(Path, (sys.prefix, sys.base_prefix, *packages))
    return Needs(reads=(*own, *_paths_in(os.getenv("PYTHONPATH", ""))))


def runtime_needs(runtime: Path, flags: Sequence[str], own_flags: Sequence[str] = ()) -> Needs:
    """The needs of `iree-run-module` under `flags`, with the GPU's drivers if they name a GPU.

    Of the files that flags name, it may read only those in the user's `own_flags`.
    """
    needs = Needs((runtime,), tuple(side_files(own_flags, Path.cwd())))
    devices = [flag_value(flag) for flag in flags if flag_name(flag) == "device"]
    if all(device.startswith("local-") for device in devices):
        return needs
    lists = [value for name, value in os.environ.items() if _LIBRARY_VARIABLES.fullmatch(name)]
    lists += [flag_value(flag) for flag in own_flags if _LIBRARY_FLAGS.fullmatch(flag_name(flag))]
    named = [path for text in lists for path in _paths_in(text)]
    for name, default in _VULKAN_FOLDERS.items():
        named += [path / "vulkan" for path in _paths_in(os.getenv(name) or default)]
    files = [file for path in named for file in (path, *_libraries_of_manifests(path))]
    # A library loads others from beside itself.
    folders = [file.resolve().parent for file in files if ".so" in file.suffixes]
    return needs | Needs(reads=(*files, *folders), gpu=True)


def _paths_in(text: str) -> list[Path]:
    """Split a search path. IREE separates with `;`, and puts `file:` before a file."""
    paths = map(os.path.expanduser, re.split("[:;]", text))
    return [Path(path) for path in paths if path.startswith("/")]


def _libraries_of_manifests(path: Path) -> Iterator[Path]:
    """The drivers that Vulkan's manifests name, at or under `path`."""
    for manifest in [path] if path.suffix == ".json" else path.glob("icd.d/*.json"):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            library = json.loads(manifest.read_bytes())["ICD"]["library_path"]
            if "/" in library:
                yield manifest.parent / library
