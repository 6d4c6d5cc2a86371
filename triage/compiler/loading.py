"""Parses a case's IR into a `Module`, with its weights set aside.

The compiler prints the IR in generic form, which is the only form that triage parses. Weights can
be gigabytes, so there are two ways to load. `load` has the compiler leave large constants out,
which gives a *light* module. `load_whole` keeps them in the printed file, and puts a short pointer
to each such *blob* in the module. `with_blobs` writes them back for a compile.
"""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from triage.compiler.case import OUTPUT_NAME, Case
from triage.compiler.printing import elide_larger_than, print_to, reprint
from triage.errors import TriageError
from triage.ir.aliases import expand_aliases
from triage.ir.model import Module, Op
from triage.ir.parser import parse
from triage.ir.printer import print_module, traced_ids
from triage.ir.syntax import IRSyntaxError
from triage.reducers.attributes import drop_locations
from triage.reducers.rewrites.draft import Draft
from triage.reducers.splat_constants import make_splat
from triage.system.process import Limits
from triage.system.scratch import new_scratch_dir

_GENERIC = "--mlir-print-op-generic"
_LOCATIONS = "--mlir-print-debuginfo"
# Larger constants are taken to be weights, whose values seldom matter to a compile.
_WEIGHT_ELEMENTS = 1024
_RESOURCE = re.compile(r"dense_resource<(.*?)> :")
# A hexadecimal string this long is a blob, and stays on the disk.
_BLOB_START = re.compile(rb'"0x[0-9A-Fa-f]{4096}')
_BLOB = re.compile(r'"triage-blob:(\d+):(\d+)"')
_CHUNK_BYTES = 1 << 20
_OVERLAP_BYTES = 8192  # more than `_BLOB_START` matches
RESOURCE_HEADER_BYTES = 4  # a resource starts with its alignment


@dataclass(frozen=True)
class Loaded:
    """A parsed module. `blobs` is the file that holds the weights it points to, if any.

    `note` tells the reader of a bundle what became of the weights.
    """

    module: Module
    note: str = ""
    blobs: Path | None = None


def parse_printed(text: str) -> Module:
    """Parse the generic form that the compiler printed, with its aliases written out."""
    try:
        module = parse(text)
    except IRSyntaxError as error:
        raise TriageError(
            f"cannot read the generic form that the compiler printed: {error}",
            "report this to triage, with the compiler's version",
        ) from error
    expand_aliases(module)
    # A reproducer's pipeline is in the case's flags by now.
    module.resources = {k: v for k, v in module.resources.items() if k == "dialect_resources"}
    return module


def load(case: Case, *flags: str) -> Module | None:
    """The IR without weights or locations, or `None` if it is not valid."""
    text = reprint(case, _GENERIC, *elide_larger_than(_WEIGHT_ELEMENTS), *flags)
    return None if text is None else parse_printed(text)


def load_locations(case: Case, module: Module) -> dict[int, str]:
    """The location of each op of `module`, which was loaded from `case`, by its id."""
    located = load(case, _LOCATIONS)
    pairs = zip(module.walk(), located.walk(), strict=False) if located else ()
    return {op.id: other.location for op, other in pairs}


def load_traced(case: Case, *flags: str) -> tuple[Module, dict[int, list[int]]] | None:
    """Load IR that the compiler made from a traced module, whose locations hold op ids.

    Returns the module and, for each op's id, the ids of the ops that it came from.
    """
    module = load(case, _LOCATIONS, *flags)
    if module is None:
        return None
    origins = {op.id: traced_ids(op.location) for op in module.walk()}
    drop_locations(Draft(module))
    return module, origins


def run_pass(case: Case, limits: Limits, module: Module, flag: str) -> Module | None:
    """The module after one of `iree-opt`'s passes. Ops that survive it keep their ids."""
    if case.toolchain.opt is None or any(op.location for op in module.walk()):
        return None
    traced = case.with_ir(print_module(module, traced=True))
    printed = reprint(traced, _GENERIC, _LOCATIONS, flag, limits=limits)
    if printed is None:
        return None
    result, unclaimed = parse_printed(printed), {op.id: op for op in module.walk()}
    for op in result.walk():
        source = next((unclaimed.get(id) for id in traced_ids(op.location)), None)
        if source and source.name == op.name:
            op.id = unclaimed.pop(source.id).id
            for new, old in zip(op.results, source.results, strict=False):
                new.id = old.id
    drop_locations(Draft(result))
    return result


def ways_to_load(case: Case, light: Module) -> Iterator[Loaded]:
    """Yield ever more faithful versions of the input. Use the first that reproduces."""
    if not _missing_weights(light):
        yield Loaded(light)
    else:
        yield Loaded(light, "Large constants were left out.")
        yield Loaded(with_splats(light), "Large constants were replaced with splats.")
        if whole := _load_with_ids_of(case, light):
            yield whole
    if located := _load_with_ids_of(case, light, _LOCATIONS):
        yield located


def points_to_blobs(text: str) -> bool:
    return _BLOB.search(text) is not None


def read_blob(text: str, blobs: Path | None) -> bytes:
    """The bytes of a hexadecimal string, or of the one in `blobs` that the text points to."""
    found = _BLOB.fullmatch(text)
    if found is None or blobs is None:
        return bytes.fromhex(text[3:-1])
    with blobs.open("rb") as file:
        file.seek(int(found[1]) + len('"0x'))
        return binascii.unhexlify(file.read(int(found[2]) - len('"0x"')))


def with_blobs(text: str, blobs: Path | None, folder: Path) -> str | Path:
    """What to compile: the text, or a file in `folder` with the weights that it points to."""
    if blobs is None or not _BLOB.search(text):
        return text
    path, at = folder / "weights.mlir", 0
    with blobs.open("rb") as source, path.open("wb") as whole:
        for blob in _BLOB.finditer(text):
            whole.write(text[at : blob.start()].encode(errors="surrogateescape"))
            source.seek(int(blob[1]))
            for left in range(int(blob[2]), 0, -_CHUNK_BYTES):
                whole.write(source.read(min(left, _CHUNK_BYTES)))
            at = blob.end()
        whole.write(text[at:].encode(errors="surrogateescape"))
    return path


def _missing_weights(module: Module) -> list[tuple[int, str]]:
    """The op's id and the attribute's name for each constant that was left out."""
    present = module.resources.get("dialect_resources", {}).get("builtin", {})
    return [
        (op.id, name)
        for op in module.walk()
        for name, text in op.entries()
        if (resource := _RESOURCE.match(text)) and resource[1] not in present
    ]


def with_splats(module: Module) -> Module:
    """A copy that compiles to the end, as one value stands in for each missing weight."""
    copy = module.copy()[0]
    ops = {op.id: op for op in copy.walk()}
    # Different values keep the constants from being merged or folded as ones and zeros.
    for number, (id, name) in enumerate(_missing_weights(copy)):
        make_splat(Draft(copy), ops[id], name, 2 + number % 5)
    return copy


def with_real_weights(case: Case, light: Module, edited: Module) -> Case:
    """`edited`, which was made from the case's `light` module, with the weights put back."""
    missing = _missing_weights(light)
    whole = _load_with_ids_of(case, light) if missing else None
    if whole is None:
        return case.with_ir(print_module(edited))
    copy, nodes = edited.copy()
    real = {op.id: op for op in whole.module.walk()}
    for id, name in missing:
        if isinstance(op := nodes.get(id), Op):
            op.set(name, real[id].get(name) or "")
    copy.resources = whole.module.resources
    return case.with_ir(with_blobs(print_module(copy), whole.blobs, new_scratch_dir()))


def weight_ids(light: Module) -> set[int]:
    """The ids of the ops whose values were left out."""
    return {id for id, _ in _missing_weights(light)}


def load_whole(case: Case, *flags: str) -> Loaded | None:
    """The IR with its weights, or `None` if it is not valid."""
    folder = new_scratch_dir()
    if not print_to(case, folder, _GENERIC, *flags).succeeded:
        return None
    with (folder / OUTPUT_NAME).open("rb") as printed:
        text = b"".join(_without_blobs(printed)).decode(errors="surrogateescape")
    if _BLOB.search(text):
        return Loaded(parse_printed(text), blobs=folder / OUTPUT_NAME)
    (folder / OUTPUT_NAME).unlink()
    return Loaded(parse_printed(text))


def _load_with_ids_of(case: Case, light: Module, *flags: str) -> Loaded | None:
    """Load the IR with its weights, and give its ops the ids that they have in `light`."""
    whole = load_whole(case, *flags)
    for op, other in zip(whole.module.walk() if whole else (), light.walk(), strict=False):
        op.id = other.id  # so that it traces to the same source
    return whole


def _without_blobs(file: BinaryIO) -> Iterator[bytes]:
    """Stream the file, with each long hexadecimal string replaced by its offset and length."""
    while chunk := file.read(_CHUNK_BYTES):
        start = file.tell() - len(chunk)
        blob = _BLOB_START.search(chunk)
        if blob is None:
            # Leave the end for the next read, as a blob may start there.
            kept = len(chunk) if len(chunk) < _CHUNK_BYTES else _CHUNK_BYTES - _OVERLAP_BYTES
            yield chunk[:kept]
            file.seek(start + kept)
            continue
        yield chunk[: blob.start()]
        file.seek(start + blob.end())
        while (part := file.read(_CHUNK_BYTES)) and b'"' not in part:  # to the closing quote
            pass
        end = file.seek(file.tell() - len(part) + part.find(b'"') + 1)
        yield b'"triage-blob:%d:%d"' % (start + blob.start(), end - start - blob.start())
