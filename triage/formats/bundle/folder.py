"""Chooses the bundle's folder and holds it, so that only a bundle's own files are replaced."""

import contextlib
import fcntl
import itertools
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from triage.errors import TriageError
from triage.formats.bundle.files import IR, REPORT, REQUIRED, RESUME, SCRIPT
from triage.formats.bundle.reading import read_report
from triage.system.storage import write_whole

RESUME_FORMAT = 1
_LONGEST_STEM = 200
_ELSEWHERE = "choose another folder with -o"


class ResumeState(msgspec.Struct, frozen=True):
    """The schema of `resume.json`. `identity` tells one command on one input from any other."""

    format: int
    identity: str
    stages: dict[str, Any]

    def is_for(self, identity: str) -> bool:
        return self.identity == identity and self.format <= RESUME_FORMAT


class BundleFolder:
    """A folder that this run holds. It may have an older bundle in it, and the user's own files."""

    def __init__(self, path: Path, identity: str, protected: Sequence[Path]) -> None:
        self.path, self.identity = path, identity
        self.written: dict[str, None] = {}
        self._protected = {file.resolve() for file in protected}
        self._stale = _files_of_old_bundle(path)
        # Now, and not after the work is done.
        for name in (*REQUIRED, *sorted(self._stale)):
            self._refuse_if_foreign(name)
        if self.zip.resolve() in self._protected or not _is_absent_or_bundle(self.zip):
            raise _would_overwrite(self.zip.name)

    @property
    def zip(self) -> Path:
        return _zip_of(self.path)

    def sibling(self, suffix: str) -> Path:
        path = self.path if self.path.name not in ("", "..") else self.path.resolve()
        return path.with_name(path.name + suffix)

    def file(self, name: str) -> Path:
        return self.path.absolute() / name

    def is_foreign(self, name: str) -> bool:
        """Whether a file of that name is here that no bundle wrote, or that is an input."""
        file, is_ours = self.file(name), name in self.written or name in self._stale
        return file.resolve() in self._protected or (os.path.lexists(file) and not is_ours)

    def write(self, name: str, content: str | Iterable[bytes]) -> None:
        """An older bundle stays whole until there is something to put in its place."""
        self._refuse_if_foreign(name)
        self.written[name] = None
        # The report goes last, as it is what says that the others may go.
        for old in sorted(self._stale - {name, IR, RESUME}, key=lambda old: old == REPORT):
            self.file(old).unlink(missing_ok=True)
        self._stale &= {IR, RESUME}
        pieces = [content.encode(errors="surrogateescape")] if isinstance(content, str) else content
        write_whole(self.file(name), pieces, executable=name.endswith(".sh"))

    def keep_only(self, names: Collection[str]) -> None:
        """Remove what else this run has written."""
        for name in self.written.keys() - names:
            self.file(name).unlink(missing_ok=True)
            del self.written[name]

    def saved_stages(self) -> dict[str, Any]:
        """What an earlier run of the same command got to."""
        state = _read_state(self.path)
        return state.stages if state and state.is_for(self.identity) else {}

    def save_stages(self, stages: dict[str, Any]) -> None:
        state = ResumeState(RESUME_FORMAT, self.identity, stages)
        self.write(RESUME, json.dumps(msgspec.structs.asdict(state)))

    def _refuse_if_foreign(self, name: str) -> None:
        if self.is_foreign(name):
            raise _would_overwrite(name)


def default_folder(input_name: str) -> Path:
    """Its name is printed in commands to copy, and leaves room for a number and `.zip`."""
    stem = re.sub(r"\.mlir.*|\.(zip|onnx|onnxtxt)$", "", Path(input_name).name, flags=re.IGNORECASE)
    stem = os.fsencode(stem)[:_LONGEST_STEM].decode(errors="replace")
    stem = "".join(char if char.isprintable() and char != "\ufffd" else "_" for char in stem)
    return Path(f"{stem or 'input'}-repro")


@contextlib.contextmanager
def claim(
    path: Path, identity: str, chosen: bool, force: bool, protected: Sequence[Path]
) -> Iterator[BundleFolder]:
    """`path`, or if it is taken and the user has not `chosen` it, the next free number."""
    for number in itertools.count(1):
        option = path if number == 1 else path.with_name(f"{path.name}-{number}")
        existed = option.exists()
        with _locked(option) as is_held:
            if is_held and (force or _is_free(option, identity)):
                try:
                    yield BundleFolder(option, identity, protected)
                finally:
                    if not existed:
                        with contextlib.suppress(OSError):
                            option.rmdir()  # only if nothing was written
                return
            if is_held and not existed:
                option.rmdir()
        if chosen:
            raise _taken(option, is_held)


def _read_state(folder: Path) -> ResumeState | None:
    """`None` if there is none, or it is damaged."""
    try:
        return msgspec.convert(json.loads((folder / RESUME).read_bytes()), ResumeState)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError):
        return None


def _taken(path: Path, is_held: bool) -> TriageError:
    if not is_held:
        problem = "is in use by another run" if path.is_dir() else "is not a folder"
        return TriageError(f"{path} {problem}", _ELSEWHERE)
    there = f"{path} is not empty" if path.exists() and any(path.iterdir()) else ""
    return TriageError(
        there or f"{_zip_of(path)} is already there",
        f"{_ELSEWHERE}, or replace the bundle with --force",
    )


def _would_overwrite(name: str) -> TriageError:
    return TriageError(f"the bundle would overwrite your own file {name}", _ELSEWHERE)


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[bool]:
    """The lock is on the folder itself, since a lock file would be posted with the bundle."""
    if path.exists() and not path.is_dir():
        yield False
        return
    path.mkdir(parents=True, exist_ok=True)
    handle = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_held = True
        except OSError as error:  # some network file systems have no locks
            is_held = not isinstance(error, BlockingIOError)
        yield is_held
    finally:
        os.close(handle)


def _is_free(path: Path, identity: str) -> bool:
    """Empty, or this run's own unfinished bundle."""
    if state := _read_state(path):
        return state.is_for(identity)
    if _is_unfinished(path):  # its state is damaged: start that bundle again
        return True
    files = (file for file in path.iterdir() if not file.name.endswith(".partial"))
    return not any(files) and not os.path.lexists(_zip_of(path))


def _is_unfinished(path: Path) -> bool:
    return (path / RESUME).is_file() and (_read_state(path) is not None or (path / IR).is_file())


def _files_of_old_bundle(path: Path) -> set[str]:
    names = {file.name for file in path.glob(".*.partial")} | set(_listed_files(path))
    if _is_unfinished(path):  # a run that was killed has written no report
        names |= {RESUME, IR, SCRIPT}
    return names & {file.name for file in path.iterdir() if file.is_file()}


def _is_absent_or_bundle(path: Path) -> bool:
    return not os.path.lexists(path) or bool(_listed_files(path))


def _listed_files(path: Path) -> tuple[str, ...]:
    """What a bundle says that it wrote. Other tools write a `report.json` too."""
    try:
        report = read_report(path)
    except (TriageError, OSError):
        return ()
    return report.files if report and report.bundle == "." else ()


def _zip_of(path: Path) -> Path:
    return Path(f"{os.path.abspath(path)}.zip")  # noqa: PTH100 - also resolves `.` and `..`
