"""Lists the files below a folder that the user named, within the limits on number and depth."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from triage.errors import TriageError
from triage.system.size_limits import FOLDER_DEPTH, FOLDER_FILES


def files_below(
    folder: Path,
    hint: str,
    *,
    name: str = "",
    enters: Callable[[Path], bool] = lambda _: True,
) -> list[Path]:
    """List everything below `folder` that is not itself a folder, in sorted order.

    A symbolic link is listed, and never followed. Only the subfolders that `enters` accepts are
    searched. Past a limit on number or depth, the error calls the folder `name` and gives `hint`.
    """
    name = name or str(folder)
    files: list[Path] = []
    pending, folders = [(folder, 0)], 0
    while pending:
        parent, depth = pending.pop()
        if depth > FOLDER_DEPTH:
            raise TriageError(f"{name} is nested past the limit of {FOLDER_DEPTH} folders", hint)
        for entry in _entries(parent):
            path = parent / entry.name
            if not entry.is_dir(follow_symlinks=False):
                files.append(path)
            elif enters(path):
                pending.append((path, depth + 1))
                folders += 1
            if max(len(files), folders) > FOLDER_FILES:
                what = "folders" if folders > FOLDER_FILES else "files"
                problem = f"{name} holds more than the limit of {FOLDER_FILES:,} {what}"
                raise TriageError(problem, hint)
    return sorted(files, key=lambda path: path.parts)


def is_visible(path: Path) -> bool:
    return not path.name.startswith(".")


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            yield from entries
    except OSError as error:
        raise TriageError(
            f"cannot list {folder}: {error.strerror}", "check its permissions"
        ) from None
