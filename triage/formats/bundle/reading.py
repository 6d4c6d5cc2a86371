"""Reads a bundle, as a folder or a zip."""

import base64
import binascii
import json
import math
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from triage.classifiers import Failure
from triage.compiler.case import Tool
from triage.compiler.flags import Flags
from triage.errors import TriageError
from triage.formats.inputs.ir_file import read_start
from triage.formats.inputs.paths import exists
from triage.system import archive
from triage.system import size_limits as limits
from triage.system.scratch import new_scratch_dir
from triage.system.text import read_text

NEWEST_FORMAT = 1
REPORT = "report.json"
IR = "repro.mlir"

_NOT_FOR_THE_COMPILER = {
    REPORT,
    "README.md",
    "repro.sh",
    "repro-pass.sh",
    "stderr.txt",
    "original.mlir",
    "before-pass.mlir",
    "repro.ll",
}
_WHOLE_FOLDER = re.compile(r"[=,]\./?(?![\w./-])")
_GIVE_A_BUNDLE = "give the folder or the zip that `triage reduce` wrote"


@dataclass(frozen=True)
class Bundle:
    """What report.json says, with its types checked. Nothing here is known to be safe to run.

    `folder` holds the bundle's files; for a zip it is a scratch folder.
    """

    name: str
    folder: Path
    failure: Failure | None
    flags: tuple[str, ...]
    tool: Tool = "iree-compile"
    compiler: str | None = None
    match: str | None = None
    test: bool = False
    timeout: float | None = None
    memory_limit: int | None = None
    failure_rate: float | None = None
    env: tuple[tuple[str, str], ...] = ()

    @property
    def ir(self) -> Path:
        return self.folder / IR


def read_bundle(path: str | Path) -> Bundle:
    name, folder = str(path), _folder_of(Path(path))
    for file in (REPORT, IR):
        _refuse_link(folder / file, name)
        if not (folder / file).is_file():
            raise TriageError(f"{name} is not a bundle: it has no {file}", _GIVE_A_BUNDLE)
    try:
        fields = json.loads(read_text(folder / REPORT))
    except (ValueError, RecursionError) as error:
        raise _damaged(name, f"it is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise _damaged(name, "it is not a JSON object")
    return _from_json(fields, name, folder)


def stage(bundle: Bundle) -> Path:
    """A scratch copy of the IR and the side files, so that the compiler never sees the bundle."""
    staged = new_scratch_dir()
    files = sorted(bundle.folder.iterdir())
    if len(files) > limits.BUNDLE_FILES:
        raise TriageError(
            f"{bundle.name} holds more than the limit of {limits.BUNDLE_FILES} files",
            "move the bundle's files to a folder of their own",
        )
    for file in files:
        if not _is_needed(file.name.removesuffix(".base64"), bundle.flags):
            continue
        _refuse_link(file, bundle.name)
        if not file.is_file():
            continue
        if file.suffix == ".base64" and not exists(file.with_suffix("")):
            _decode(file, staged / file.stem, bundle.name)
        else:
            shutil.copyfile(file, staged / file.name)
    return staged


def _is_needed(name: str, flags: tuple[str, ...]) -> bool:
    if name == IR or any(name in flag for flag in flags):
        return True
    is_side_file = name not in _NOT_FOR_THE_COMPILER and not name.startswith(".")
    return is_side_file and any(map(_WHOLE_FOLDER.search, flags))


def _folder_of(path: Path) -> Path:
    if not exists(path):
        raise TriageError(f"no such bundle: {path}", _GIVE_A_BUNDLE)
    if path.is_dir():
        return path.absolute()
    if path.name == REPORT:
        return path.absolute().parent
    if not path.is_file() or not read_start(path).startswith(archive.MAGIC):
        raise TriageError(f"{path} is neither a folder nor a zip", _GIVE_A_BUNDLE)
    folder = archive.unpack(path, str(path))
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
        folder = inside[0]
    return folder


def _refuse_link(file: Path, name: str) -> None:
    if file.is_symlink():
        raise TriageError(
            f"{file.name} in {name} is a link, which could lead outside the bundle",
            "if you trust it, put a copy of the file in its place",
        )


def _decode(encoded: Path, decoded: Path, name: str) -> None:
    try:
        decoded.write_bytes(base64.b64decode(read_text(encoded, limits.ENCODED_FILE_BYTES)))
    except (binascii.Error, ValueError) as error:
        raise TriageError(
            f"{encoded.name} in {name} is damaged: {error}", "download the bundle again"
        ) from None


def _from_json(fields: dict[str, Any], name: str, folder: Path) -> Bundle:
    def field(key: str, kind: type | tuple[type, ...], wanted: str) -> Any:
        value = fields.get(key)
        if value is not None and not isinstance(value, kind):
            raise _damaged(name, f"{key} is not {wanted}")
        return value

    def positive(key: str, most: float = 2.0**63) -> Any:
        value = field(key, (int, float), "a number")
        if value is not None and not 0 < value <= most:
            raise _damaged(name, f"{key} is out of range")
        return value

    for key in ("format", "schema"):
        if (positive(key) or 1) > NEWEST_FORMAT:
            raise TriageError(
                f"{name} has {key} {fields[key]}, and this triage reads up to {NEWEST_FORMAT}",
                "upgrade triage",
            )
    flags, env = field("flags", list, "a list"), field("env", dict, "an object") or {}
    if flags is None or not all(isinstance(word, str) for word in (*flags, *env.values())):
        raise _damaged(name, "flags and env must hold strings")
    tool: Any = fields.get("tool") or "iree-compile"
    if tool not in get_args(Tool):
        raise _damaged(name, "tool is neither iree-compile nor iree-opt")
    memory = positive("memory_limit")
    return Bundle(
        name,
        folder,
        _failure(field("failure", dict, "an object"), name),
        Flags.parse(flags),
        tool,
        field("compiler", str, "a string"),
        _pattern(field("match", str, "a string"), name),
        bool(field("test", bool, "true or false")),
        positive("timeout"),
        memory and math.ceil(memory),
        positive("failure_rate", 1.0),
        tuple(env.items()),
    )


def _failure(fields: dict[str, Any] | None, name: str) -> Failure | None:
    try:
        failure = None if fields is None else Failure.from_json(fields)
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        raise _damaged(name, f"failure cannot be read: {error}") from None
    if failure and not all(isinstance(t, str) for t in (failure.pass_name or "", *failure.frames)):
        raise _damaged(name, "the pass and frames of failure must be strings")
    return failure


def _pattern(pattern: str | None, name: str) -> str | None:
    try:
        return None if pattern is None else re.compile(pattern).pattern
    except (re.error, RecursionError, OverflowError) as error:
        raise _damaged(name, f"match is not a regular expression: {error}") from None


def _damaged(name: str, problem: str) -> TriageError:
    return TriageError(f"{REPORT} in {name} is damaged: {problem}", "download the bundle again")
