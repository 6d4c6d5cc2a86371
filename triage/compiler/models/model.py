"""What is known of the ONNX model behind a case, and how its importer is started."""

import importlib.machinery
import importlib.util
import sys
from dataclasses import dataclass, field
from pathlib import Path

from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError

# The file in the location of each imported node. The line is the node's number, from 1.
NODE_FILE = "onnx-node"
_IMPORTER = "iree/compiler/extras/onnx_importer.py"


@dataclass(frozen=True)
class Node:
    """`is_unranked`: ONNX cannot infer the rank of a result, so the importer made one up."""

    name: str
    op_type: str
    is_unranked: bool = False


@dataclass(frozen=True)
class Model:
    """The user's file, and what its import found. `importer` is that build's version.

    `skeleton` is the model as it was imported, with inferred types and without weights.
    `failed_node` is the number of the node at which the importer crashed, if it did.
    """

    path: Path
    name: str
    opset: int
    raised_to: int | None
    producer: str
    importer: str
    skeleton: Path
    nodes: tuple[Node, ...] = field(repr=False, compare=False)
    failed_node: int | None = None

    def __str__(self) -> str:
        raised = f" raised to {self.raised_to}" if self.raised_to else ""
        return (
            f"{Path(self.name).name}, opset {self.opset}{raised}, "
            f"made by {self.producer or 'an unnamed producer'}, "
            f"imported by iree-import-onnx {self.importer.partition(' @')[0]}"
        )

    def to_json(self) -> dict[str, str | int | None]:
        return {
            "name": Path(self.name).name,
            "opset": self.opset,
            "raised_to": self.raised_to,
            "producer": self.producer or None,
            "importer": self.importer,
        }


def is_model_name(name: str) -> bool:
    return name.lower().endswith((".onnx", ".onnxtxt"))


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


def importer_files(toolchain: Toolchain) -> tuple[Path, ...]:
    """All that `import_command` reads besides the model and the system."""
    packages = [folder for folder in sys.path if folder.endswith("-packages")]
    python = map(Path, (sys.prefix, sys.base_prefix, *packages))
    return (*python, Path(__file__).parent, importing_build(toolchain)[1])


def _packages_of(toolchain: Toolchain) -> Path | None:
    """In a wheel, a build tree or an install tree."""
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
