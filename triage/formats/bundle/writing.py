"""Writes the bundle: a flat folder of text files, and its zip."""

import base64
import itertools
import json
import os
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from triage.compiler.case import Case, Source
from triage.formats import map_strings
from triage.formats.bundle.contents import Part, ReductionResult
from triage.formats.bundle.files import (
    GIST_FILE_BYTES,
    GIST_FILES,
    IR,
    OUTPUT,
    README,
    REPORT,
    RESUME,
    SCRIPT,
    repro_name,
)
from triage.formats.bundle.folder import BundleFolder
from triage.formats.bundle.privacy import holds_weights, is_tensor_file, without_weights
from triage.formats.bundle.readme import readme
from triage.formats.bundle.scripts import script, with_run_line
from triage.formats.bundle.side_files import is_text, needs_encoding
from triage.system.events import note
from triage.system.inert import code_span, printable

# After Ctrl-C, a larger bundle gets no zip.
_QUICK_TO_ZIP = 10 << 20
_CLAIM = re.compile(r" ?Weights were [^.]*\.")


def write_files(folder: BundleFolder, result: ReductionResult) -> ReductionResult:
    """Write the whole folder, and add to the result what only the files can tell."""
    result = replace(result, parts=tuple(_fitting(result.parts, folder)))
    contents = dict(_contents(result))
    names = {*contents, README, REPORT, OUTPUT}
    folder.keep_only({*names, RESUME})
    # First, so that even a run that is killed here has said which files are its own.
    _write_report(folder, result, names)
    for name, content in contents.items():
        folder.write(name, content)
    shipped = [*contents, *_state_if_kept(folder, result)]
    result = _with_warning(result, [name for name in shipped if _holds_weights(folder.file(name))])
    write_texts(folder, result)
    return result


def write_texts(folder: BundleFolder, result: ReductionResult) -> bool:
    """Write the files that tell of the others, and say whether a gist can take them all."""
    output = printable(without_weights(result.scrub(result.output))).strip("\n") or "(no output)"
    folder.write(OUTPUT, _within_gist_limit(output) + "\n")
    names = {*folder.written, README} - {RESUME} | set(_state_if_kept(folder, result))
    paths = [folder.file(name) for name in sorted(names - {README})]
    too_big = [path.name for path in paths if path.stat().st_size > GIST_FILE_BYTES]
    binary = [path.name for path in paths if path.name not in too_big and not is_text(path)]
    folder.write(README, result.scrub(readme(result, output, names, too_big, binary)))
    _write_report(folder, result, names)
    return not too_big and not binary and len(names) <= GIST_FILES


def write_zip(folder: BundleFolder, result: ReductionResult) -> None:
    """The folder is whole without it, so a parent that cannot be written is only a warning."""
    names = sorted({*folder.written} - {RESUME} | set(_state_if_kept(folder, result)))
    size = sum(folder.file(name).stat().st_size for name in names)
    top = os.fsencode(folder.zip.stem).decode(errors="replace")
    partial = folder.file(".zip.partial")
    try:
        folder.zip.unlink(missing_ok=True)  # an earlier run's
        if result.stopped == "interrupted" and size > _QUICK_TO_ZIP:
            return
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in names:
                archive.write(folder.file(name), f"{top}/{name}")
        shutil.move(partial, folder.zip)
    except OSError as error:
        note(f"cannot write {folder.zip}: {error.strerror}; zip the folder yourself", "warning")
    finally:
        partial.unlink(missing_ok=True)


def _state_if_kept(folder: BundleFolder, result: ReductionResult) -> list[str]:
    return [RESUME] if result.stopped and RESUME in folder.written else []


def _fitting(parts: Iterable[Part], folder: BundleFolder) -> Iterator[Part]:
    for part in parts:
        if taken := [file.name for file in part.files if folder.is_foreign(file.name)]:
            note(f"{taken[0]}, as your own file has that name", "left out")
        else:
            yield part


def _contents(result: ReductionResult) -> Iterator[tuple[str, str | Iterable[bytes]]]:
    """Large files come in pieces, which are read only as they are written."""
    repro = repro_name(result.repro.tool)
    yield repro, _ir(result.repro, result) if repro == IR else result.scrub(result.repro.ir.text())
    yield SCRIPT, script(result.pack(result.repro), repro, runs=result.runtime is not None)
    for name, file in result.files.items():
        if isinstance(file.content, Case):
            yield name, _ir(file.content, result)
        elif isinstance(file.content, bytes):
            yield name, [file.content]
        elif isinstance(file.content, Path):
            yield name, Source(file.content).chunks()
        else:  # a script's paths are the bundle's own by now
            yield name, file.content if name.endswith(".sh") else result.scrub(file.content)
    for name, path in result.side_files.files.items():
        if needs_encoding(path):
            yield f"{name}.base64", base64.encodebytes(path.read_bytes()).decode() or "\n"
        elif path.stat().st_size <= GIST_FILE_BYTES and is_text(path):
            yield name, result.scrub(path.read_text("utf-8"))
        else:
            yield name, Source(path).chunks()


def _ir(case: Case, result: ReductionResult) -> str | Iterable[bytes]:
    packed = result.pack(case)
    if case.ir.path is None:
        return result.scrub(with_run_line(case.ir.text(), packed))
    return itertools.chain([with_run_line("", packed).encode()], _scrubbed_lines(case.ir, result))


def _scrubbed_lines(ir: Source, result: ReductionResult) -> Iterator[bytes]:
    """A line may be a gigabyte of weights, which pass a piece at a time."""
    assert ir.path is not None
    with ir.path.open("rb") as file:
        while piece := file.readline(GIST_FILE_BYTES):
            yield os.fsencode(result.scrub(os.fsdecode(piece))) if b"/" in piece else piece


def _holds_weights(file: Path) -> bool:
    if is_tensor_file(file.name):
        return True
    return any(holds_weights(chunk.decode("latin-1")) for chunk in Source(file).chunks())


def _with_warning(result: ReductionResult, holders: list[str]) -> ReductionResult:
    """What was said of the weights when the input was read stands only if it is true of all."""
    if not holders:
        return result
    why = "the reduction stopped early" if result.stopped else "the failure may need them"
    warning = f"real values are in {', '.join(holders)}, as {why}: post only what may be public"
    part = Part(
        fields={"real_values": sorted({*holders, *result.fields.get("real_values", ())})},
        context=(f"Real values are in {', '.join(map(code_span, holders[:10]))}, as {why}.",),
        summary=(("warning", warning),),
    )
    return replace(result, origin=_CLAIM.sub("", result.origin)).adding(part)


def _write_report(folder: BundleFolder, result: ReductionResult, names: set[str]) -> None:
    fields = map_strings(lambda text: without_weights(result.scrub(text)), result.to_json())
    report = {**fields, "bundle": ".", "files": sorted(names)}
    folder.write(REPORT, json.dumps(report, indent=2) + "\n")


def _within_gist_limit(text: str) -> str:
    half = GIST_FILE_BYTES // 10
    return text if len(text) < 2 * half else f"{text[:half]}\n[... left out ...]\n{text[-half:]}"
