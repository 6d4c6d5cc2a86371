"""Imports an ONNX model, and makes a case of the result.

`import_script.py` writes IR with a short numbered mark in each weight's place, and says where each
weight lies on the disk. A case then has either splats for the marks, or the real weights, which are
streamed from file to file and never held in memory.
"""

import functools
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from triage.compiler.case import Case, Source
from triage.compiler.imported import Model, Node
from triage.compiler.launch import Trust, run_on_input
from triage.compiler.onnx.model import (
    ONNX_IMPORTER,
    as_plain_text,
    has_onnx,
    import_command,
    importer_needs,
    importing_build,
    refuse_links,
)
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.ir.constants import literal
from triage.system.install_hints import install_hint
from triage.system.process import Outcome
from triage.system.scratch import current_scope, new_scratch_dir

# The exit statuses of `import_script.py`.
_BAD_MODEL, _CANNOT_RAISE, _NO_IMPORTER = 3, 4, 5
# The script puts this mark and a number in each weight's place.
_MARK = re.compile(rf'"0x08000000{b"triage-weight#".hex().upper()}([0-9A-F]+)"')
_MARKED_RESOURCE = re.compile(rf"^ +(\S+): {_MARK.pattern},?\n", re.MULTILINE)
_RESOURCE_USE = re.compile(r"dense_resource<([^>]+)>( : tensor<[\dx]*(\w+)>)")
_CHUNK_BYTES = 1 << 20


class CannotRaise(TriageError):
    """ONNX's version converter does not support one of the model's ops."""


@dataclass(frozen=True)
class Import:
    """One run of the importer. `ir` has marks for weights, and is `None` if the run crashed."""

    model: Model
    ir: Path | None
    weights: tuple[tuple[Path, int, int], ...]  # file, offset, length

    @property
    def weight_bytes(self) -> int:
        return sum(length for _, _, length in self.weights)

    def case(self, like: Case, *, weights: bool) -> Case:
        """The case `like`, with this IR. After a crash, the case is the import itself."""
        if self.ir is None:
            source = Source(self.model.path)
            return replace(like, ir=source, tool="iree-import-onnx", model=self.model)
        ir = _with_weights(self.ir, self.weights) if weights else _with_splats(self.ir)
        return replace(like, ir=Source(ir), tool="iree-compile", model=self.model)


def import_model(path: Path, name: str, like: Case, opset: int | None = None) -> Import:
    """Import with the build and the trust of `like`. Raises `TriageError` for a damaged model.

    `opset` counts only if it is the newer one.
    """
    if not has_onnx():
        raise TriageError(
            f"{name} is an ONNX model, and the onnx package is not installed",
            install_hint("onnx"),
        )
    path, modified = path.absolute(), path.stat().st_mtime_ns
    return _import(path, modified, name, like.toolchain, like.trust, opset, current_scope())


@functools.lru_cache(maxsize=16)
def _import(
    path: Path,
    modified: int,
    name: str,
    toolchain: Toolchain,
    trust: Trust,
    opset: int | None,
    scope: Path,
) -> Import:
    """Run the importer. `modified` and `scope` are only there as keys of the cache."""
    folder, path = new_scratch_dir(), as_plain_text(path)
    argv, needs = import_command(toolchain, str(path), opset, "ir"), importer_needs(toolchain, path)
    outcome = run_on_input(trust, argv, folder, toolchain.limits, needs)
    skeleton = folder / "skeleton.onnx"
    if not skeleton.exists():
        raise _import_error(outcome, name, opset, was_read=(folder / "facts.json").exists())
    facts = json.loads((folder / "facts.json").read_text())
    refuse_links(path, map(Path, facts["data_files"]))
    unranked = set(facts.get("unranked", ()))
    nodes = [
        Node(node_name, f"onnx.{op_type}", number in unranked)
        for number, (node_name, op_type) in enumerate(facts["nodes"], 1)
    ]
    model = Model(
        path,
        name,
        facts["opset"],
        opset if opset and opset > facts["opset"] > 0 else None,
        facts["producer"],
        ONNX_IMPORTER.tool,
        importing_build(toolchain)[0].version,
        skeleton,
        tuple(nodes),
        facts.get("failed_node"),
    )
    weights = tuple((folder / file, offset, length) for file, offset, length in facts["weights"])
    return Import(model, folder / "ir" if outcome.succeeded else None, weights)


def _import_error(outcome: Outcome, name: str, opset: int | None, was_read: bool) -> TriageError:
    """Why the model never got as far as the importer."""
    reason = " ".join(outcome.output.split())[-300:] or "the onnx package crashed on it"
    if outcome.exceeded:
        option = "--timeout" if outcome.exceeded == "time" else "--memory-limit"
        return TriageError(
            f"reading {name} exceeded the {outcome.exceeded} limit", f"raise {option}"
        )
    if outcome.status == _NO_IMPORTER:
        return TriageError(
            f"cannot load the compiler's ONNX importer: {reason}",
            "import the model with iree-import-onnx, and give the .mlir file",
        )
    if outcome.status == _CANNOT_RAISE or (opset and was_read and outcome.status != _BAD_MODEL):
        return CannotRaise(
            f"cannot raise {name} to opset {opset}: {reason}",
            "export the model again with that opset",
        )
    return TriageError(
        f"{name} is not a valid ONNX model: {reason}",
        "download or export it again, with any data file beside it",
    )


@functools.cache
def _with_splats(marked: Path) -> Path:
    """Write the IR with a splat for each weight. Their values differ, so that few are merged."""
    text = marked.read_text("utf-8")
    numbers = {found[1]: _weight_number(found[2]) for found in _MARKED_RESOURCE.finditer(text)}

    def splat(use: re.Match[str]) -> str:
        if use[1] not in numbers:
            return use[0]
        return f"dense<{literal(use[3], 2 + numbers[use[1]] % 5)}>{use[2]}"

    text = _MARKED_RESOURCE.sub("", _RESOURCE_USE.sub(splat, text)).replace('",\n    }', '"\n    }')
    path = new_scratch_dir() / "input.mlir"
    path.write_text(text, "utf-8")
    return path


@functools.cache
def _with_weights(marked: Path, weights: tuple[tuple[Path, int, int], ...]) -> Path:
    """Write the IR with each mark replaced by the weight's bytes, in hexadecimal."""
    path = new_scratch_dir() / "input.mlir"
    with marked.open(encoding="utf-8") as lines, path.open("w", encoding="utf-8") as output:
        for line in lines:
            if not (mark := _MARK.search(line)):
                output.write(line)
                continue
            file, offset, length = weights[_weight_number(mark[1])]
            output.write(f'{line[: mark.start()]}"0x08000000')
            with file.open("rb") as data:
                data.seek(offset)
                for left in range(length, 0, -_CHUNK_BYTES):
                    output.write(data.read(min(left, _CHUNK_BYTES)).hex().upper())
            output.write(f'"{line[mark.end() :]}')
    return path


def _weight_number(digits: str) -> int:
    return int(bytes.fromhex(digits))
