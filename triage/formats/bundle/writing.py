"""Writes the bundle: a flat folder of text files, and its zip."""

import json
import shutil
import zipfile
from typing import Any

from triage.cli.terminal import SCHEMA
from triage.compiler.case import Case
from triage.formats.bundle.contents import ReductionResult
from triage.formats.bundle.folder import RESUME_FILE, BundleFolder
from triage.formats.bundle.limits import GIST_FILE_BYTES, GIST_FILES
from triage.formats.bundle.privacy import scrub
from triage.formats.bundle.readme import readme
from triage.formats.bundle.scripts import case_script, with_run_line
from triage.formats.bundle.side_files import is_text, pack, store
from triage.system.inert import printable

# After Ctrl-C, a larger bundle gets no zip.
_QUICK_TO_ZIP = 10 << 20


def write_repro(folder: BundleFolder, repro: Case) -> None:
    """What it takes to run `repro.sh`."""
    _write_ir(folder, "repro.mlir", repro)
    folder.write("repro.sh", case_script(repro, "repro.mlir"))


def write_bundle(folder: BundleFolder, result: ReductionResult) -> bool:
    """Write everything, and say whether a gist can take it."""
    write_repro(folder, result.repro)
    _write_evidence(folder, result)
    if result.stopped is None:
        folder.written.pop(RESUME_FILE, None)
    paths = [folder.file(name) for name in folder.written]
    too_big = [p.name for p in paths if p.stat().st_size > GIST_FILE_BYTES or not is_text(p)]
    fits_a_gist = not too_big and len(paths) + 2 <= GIST_FILES
    files = sorted({*folder.written, "README.md", "report.json"})
    folder.write("README.md", scrub(readme(result, files, too_big)))
    report = {"schema": SCHEMA, **result.to_json(), "bundle": ".", "files": files}
    folder.write("report.json", json.dumps(_scrubbed(report), indent=2) + "\n")
    if result.stopped != "interrupted" or sum(p.stat().st_size for p in paths) < _QUICK_TO_ZIP:
        _write_zip(folder)
    return fits_a_gist


def _write_evidence(folder: BundleFolder, result: ReductionResult) -> None:
    output = printable(scrub(result.output)).strip("\n") or "(no output)"
    folder.write("stderr.txt", _within_gist_limit(output) + "\n")
    if original := result.original:
        packed = pack(original)
        if all(path.stat().st_size <= GIST_FILE_BYTES // 2 for path in packed.files.values()):
            store(packed, folder)
        text = original.ir.text().replace("// RUN:", "// WAS:")  # lit would run both
        folder.write("original.mlir", scrub(with_run_line(text, original)))
    for file in result.files.values():
        if isinstance(file.content, Case):
            _write_ir(folder, file.name, file.content)
        else:
            folder.write(file.name, scrub(file.content))


def _write_ir(folder: BundleFolder, name: str, case: Case) -> None:
    store(pack(case), folder)
    if case.ir.path is None:
        folder.write(name, scrub(with_run_line(case.ir.text(), case)))
        return
    with case.ir.path.open("rb") as source, folder.file_to_write(name).open("wb") as copy:
        copy.write(with_run_line("", case).encode())
        shutil.copyfileobj(source, copy)


def _within_gist_limit(text: str) -> str:
    half = GIST_FILE_BYTES // 10
    return text if len(text) < 2 * half else f"{text[:half]}\n[... left out ...]\n{text[-half:]}"


def _scrubbed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _scrubbed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_scrubbed(each) for each in value]
    return scrub(value) if isinstance(value, str) else value


def _write_zip(folder: BundleFolder) -> None:
    partial = folder.file(".zip.partial")
    try:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in sorted(folder.written):
                archive.write(folder.file(name), f"{folder.zip.stem}/{name}")
        shutil.move(partial, folder.zip)
    finally:
        partial.unlink(missing_ok=True)
