"""Keeps the files that the commands of the evidence read, in a folder of their own."""

import itertools
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from triage.errors import TriageError
from triage.system.storage import write_whole

RECORD = "cause.json"
# The reduction of a large input is a bundle inside the folder, with its zip and its private files.
REDUCTION = "repro"
_MAX_STEM_CHARACTERS = 50


def choose_folder(given: Path | None, input_name: str) -> Path:
    """The user's folder, or else `INPUT-cause` with a number if that name is taken."""
    if given is not None:
        if not _is_free(given):
            raise TriageError(
                f"{given} holds files that `triage explain` did not write",
                "choose another folder with -o",
            )
        return given
    stem = Path(input_name).absolute().stem[:_MAX_STEM_CHARACTERS].strip("<>-.") or "input"
    names = (f"{stem}-cause" if n == 1 else f"{stem}-cause-{n}" for n in itertools.count(1))
    return next(filter(_is_free, map(Path, names)))


def write_folder(
    folder: Path, files: Mapping[str, str | bytes | Path], document: Mapping[str, Any]
) -> None:
    """Write the files and the JSON, in the place of those of an earlier explanation."""
    folder.mkdir(parents=True, exist_ok=True)
    stale = _files_of_earlier_run(folder) - files.keys()
    # First, so that whatever an interruption leaves is known to be ours.
    record = json.dumps({**document, "files": sorted(files)}, indent=2) + "\n"
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    write_whole(folder / RECORD, [record.encode()])
    for name, content in files.items():
        if isinstance(content, Path):
            (folder / name).unlink(missing_ok=True)
            shutil.copyfile(content, folder / name)
        else:
            data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
            write_whole(folder / name, [data])


def _is_free(folder: Path) -> bool:
    if not folder.is_dir():
        return not folder.exists() and not folder.is_symlink()
    ours = _files_of_earlier_run(folder)
    reduction = (REDUCTION, f"{REDUCTION}.zip", f"{REDUCTION}-private")
    return all(file.name in ours or file.name in reduction for file in folder.iterdir())


def _files_of_earlier_run(folder: Path) -> set[str]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        listed = {Path(name).name for name in record["files"]} if "cause" in record else None
    except (OSError, ValueError, KeyError, TypeError):
        return set()
    return set() if listed is None else {RECORD, *listed}
