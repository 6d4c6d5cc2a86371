"""Starts the ONNX importer, and finds the files that belong to a model."""

import importlib.machinery
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from triage.compiler.imported import Importer, Model
from triage.compiler.launch.needs import Needs, python_needs
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.system import links
from triage.system.scratch import new_scratch_dir
from triage.system.text import open_text, without_strays

_IMPORTER = "iree/compiler/extras/onnx_importer.py"
# A tensor's external file: the key `location`, then the value's tag and length.
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x1f])")
_LOCATION_IN_TEXT = re.compile(rb'"location"\s*:\s*"([^"\0]{1,4096})"')
_CHUNK_BYTES = 1 << 20
# Chunks overlap by more than the longest entry that those patterns match.
_OVERLAP_BYTES = 1 << 13


def has_onnx() -> bool:
    return importlib.util.find_spec("onnx") is not None


def importing_build(toolchain: Toolchain) -> tuple[Toolchain, Path]:
    """The build whose importer is used, and the folder of its Python packages.

    That is `toolchain`, unless it has no bindings for this Python. Then it is the installed one.
    """
    if packages := _packages_of(toolchain):
        return toolchain, packages
    installed = importlib.util.find_spec("iree")
    for folder in (installed and installed.submodule_search_locations) or []:
        if (Path(folder).parent / _IMPORTER).is_file():
            return find_toolchain(Path(folder).parent), Path(folder).parent
    raise TriageError(
        f"there is no ONNX importer for this Python, beside {toolchain.compile} or installed",
        "run `pip install iree-base-compiler`, or import the model with iree-import-onnx",
    )


def import_command(toolchain: Toolchain, model: str, opset: int | None, output: str) -> list[str]:
    """The command that imports `model`, raised to `opset` if that is newer than its own."""
    script = Path(__file__).with_name("import_script.py")
    packages = importing_build(toolchain)[1]
    return [sys.executable, str(script), str(packages), model, str(opset or 0), output]


def importer_needs(toolchain: Toolchain, model: Path | None) -> Needs:
    """What `import_command` must be able to read."""
    own = python_needs().reading(Path(__file__).parent, importing_build(toolchain)[1])
    return own.reading(model, *data_files(model).values()) if model else own


def as_plain_text(model: Path) -> Path:
    """The model, or for text that an editor or a web page has changed, a copy that ONNX reads."""
    if model.suffix.lower() != ".onnxtxt":
        return model
    with open_text(model) as text:
        plain = without_strays(text.read()).encode()
    if plain == model.read_bytes():
        return model
    copy = new_scratch_dir() / model.name
    copy.write_bytes(plain)
    for name, file in _data_named_in(copy, beside=model).items():
        (copy.parent / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy.parent / name)
    return copy


def data_files(model: Path) -> dict[str, Path]:
    """The external data of a model, by the names that it gives: all that may be read for it."""
    return _data_named_in(model, beside=model)


def _data_named_in(model: Path, beside: Path) -> dict[str, Path]:
    """Find the data files that `model` names, in the folder of the file `beside`.

    The model is searched as bytes, since parsing would load every weight that is not external.
    """
    names, before = set(), b""
    with model.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            data, before = before + chunk, chunk[-_OVERLAP_BYTES:]
            for found in _LOCATION.finditer(data):
                # Protobuf writes a length seven bits to a byte, lowest first.
                length = sum((byte & 127) << 7 * at for at, byte in enumerate(found[1]))
                names.add(os.fsdecode(data[found.end() : found.end() + length]))
            names.update(map(os.fsdecode, _LOCATION_IN_TEXT.findall(data)))
    files = {}
    for name in sorted(filter(_is_plain, names)):
        path = beside.parent / name
        if os.path.isfile(path) and lies_with(beside, path):  # noqa: PTH113 - never raises
            files[name] = path
    return files


def refuse_links(model: Path, files: Iterable[Path]) -> None:
    """Raise if one of the model's data files is a link to a file elsewhere."""
    links.refuse_links(files, model.name, is_safe=lambda file: lies_with(model, file))


def _is_plain(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def lies_with(model: Path, file: Path) -> bool:
    """Whether a file is in the model's folder once links are followed.

    A download cache makes links of both the model and its data, to files that lie side by side.
    """
    is_beside = Path(os.path.realpath(file)).parent == model.resolve().parent
    return is_beside or links.lies_in(model.parent, file)


def _packages_of(toolchain: Toolchain) -> Path | None:
    """Find the build's Python packages, in a wheel, a build tree or an install tree."""
    top = toolchain.compile.resolve().parent.parent
    suffixes = importlib.machinery.EXTENSION_SUFFIXES
    for folder in (
        top.parent.parent,
        top / "compiler/bindings/python",
        top / "python_packages/iree_compiler",
    ):
        bindings = [folder / f"iree/compiler/_mlir_libs/_mlir{suffix}" for suffix in suffixes]
        if (folder / _IMPORTER).is_file() and any(path.is_file() for path in bindings):
            return folder
    return None


def _command(toolchain: Toolchain, file: str, model: Model | None, output: str) -> list[str]:
    return import_command(toolchain, file, model.raised_to if model else None, output)


def _script_env(toolchain: Toolchain) -> dict[str, str]:
    """Select a build for pip's `iree-import-onnx`, which starts the release that Python imports."""
    return {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        "PYTHONPATH": str(importing_build(toolchain)[1]),
    }


ONNX_IMPORTER = Importer("iree-import-onnx", "repro.onnxtxt", _command, importer_needs, _script_env)
