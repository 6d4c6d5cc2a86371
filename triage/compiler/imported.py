"""What is known about a model that was imported into IR, and about the tool that imports it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from triage.compiler.launch.needs import Needs
from triage.compiler.toolchain import Toolchain

# The file in the location of each imported node. The line is the node's number, from 1.
NODE_FILE = "onnx-node"


@dataclass(frozen=True)
class Node:
    """One node of a model's graph. `op` is its name in IR, such as `onnx.Conv`.

    It `is_unranked` if the model gives no rank for one of its results, so the importer made one up.
    """

    name: str
    op: str
    is_unranked: bool = False


@dataclass(frozen=True)
class Model:
    """The user's model file, and what its import found.

    `tool` imported it, and `importer` is that tool's version. `raised_to` is the opset that it was
    converted to first, if any. `skeleton` is the model as it was imported, with inferred types and
    without weights. `failed_node` is the number of the node at which the importer crashed, if any.
    """

    path: Path
    name: str
    opset: int
    raised_to: int | None
    producer: str
    tool: str
    importer: str
    skeleton: Path
    nodes: tuple[Node, ...] = field(repr=False, compare=False)
    failed_node: int | None = None

    def __str__(self) -> str:
        raised = f" raised to {self.raised_to}" if self.raised_to else ""
        return (
            f"{Path(self.name).name}, opset {self.opset}{raised}, "
            f"made by {self.producer or 'an unnamed producer'}, "
            f"imported by {self.tool} {self.importer.partition(' @')[0]}"
        )

    def to_json(self) -> dict[str, str | int | None]:
        return {
            "name": Path(self.name).name,
            "opset": self.opset,
            "raised_to": self.raised_to,
            "producer": self.producer or None,
            "importer": self.importer,
        }


@dataclass(frozen=True)
class Importer:
    """A tool that turns a model into IR.

    If it crashes there is no IR, so the case is the import itself: its `tool` is this one, its
    `ir` is the model's file, and it has no flags.
    """

    tool: str
    # What a bundle calls the reduced model.
    repro_name: str
    # Makes the command from a build, the model's file, its earlier import if any, and the output.
    command: Callable[[Toolchain, str, Model | None, str], list[str]]
    # What that command must be able to read, given the build and the model's file.
    needs: Callable[[Toolchain, Path | None], Needs]
    # The variables under which a bundle's `repro.sh` finds the importer of a build.
    script_env: Callable[[Toolchain], dict[str, str]]
