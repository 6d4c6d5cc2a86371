"""Chooses the bundle's folder and holds it, so that nothing is overwritten unasked."""

import contextlib
import fcntl
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from triage.errors import TriageError
from triage.system.storage import write_whole

RESUME_FILE = "resume.json"
RESUME_FORMAT = 1
_USUAL_FILES = (
    *("README.md", "report.json", "stderr.txt", "ir-dump.txt", "test-script.txt"),
    *("repro.mlir", "original.mlir", "program.mlir", "dispatch.mlir"),
    *("before-pass.mlir", "after-pass.mlir", "repro.ll", "unreduced.ll"),
    *("repro.sh", "repro-pass.sh", "repro-llc.sh"),
)


class BundleFolder:
    """`identity` tells this run's unfinished bundle from any other."""

    def __init__(self, path: Path, identity: str, protected: Sequence[Path]) -> None:
        self.path, self.identity = path, identity
        self.written: dict[str, None] = {}
        self._protected = {file.resolve() for file in protected}
        self._stale = _files_of_old_bundle(path)
        for file in [self.zip, *map(self.file, self._stale)]:
            self._refuse_if_protected(file)

    @property
    def zip(self) -> Path:
        return _zip_of(self.path)

    def sibling(self, suffix: str) -> Path:
        path = self.path if self.path.name not in ("", "..") else self.path.resolve()
        return path.with_name(path.name + suffix)

    def file(self, name: str) -> Path:
        return self.path.absolute() / name

    def file_to_write(self, name: str) -> Path:
        """An older bundle stays whole until there is something to put in its place."""
        self._refuse_if_protected(self.file(name))
        self.written[name] = None
        while self._stale:
            if (old := self._stale.pop()) not in (name, "repro.mlir"):
                self.file(old).unlink(missing_ok=True)
        return self.file(name)

    def _refuse_if_protected(self, file: Path) -> None:
        if file.resolve() in self._protected:
            raise TriageError(
                f"the bundle would overwrite your own file {file.name}",
                "choose another folder with -o",
            )

    def write(self, name: str, text: str) -> None:
        write_whole(self.file_to_write(name), text, executable=name.endswith(".sh"))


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


def _taken(path: Path, is_held: bool) -> TriageError:
    if not is_held:
        problem = "is in use by another run" if path.is_dir() else "is not a folder"
        return TriageError(f"{path} {problem}", "choose another folder with -o")
    there = f"{path} is not empty" if path.exists() and any(path.iterdir()) else ""
    return TriageError(
        there or f"{_zip_of(path)} is already there",
        "choose another folder with -o, or replace the bundle with --force",
    )


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[bool]:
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
    try:
        state = json.loads((path / RESUME_FILE).read_text("utf-8"))
        return bool(state["identity"] == identity and state["format"] <= RESUME_FORMAT)
    except FileNotFoundError:
        files = (file for file in path.iterdir() if not file.name.endswith(".partial"))
        return not any(files) and not _zip_of(path).exists()
    except (ValueError, LookupError, TypeError):  # damaged: start that bundle again
        return (path / "repro.mlir").exists()


def _files_of_old_bundle(path: Path) -> list[str]:
    """Only these are removed: with --force, the folder may hold the user's own files too."""
    names = [file.name for file in path.glob(".*.partial")]
    if (path / RESUME_FILE).exists():  # a run that was killed has listed nothing
        names += _USUAL_FILES
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        names += [Path(n).name for n in json.loads((path / "report.json").read_bytes())["files"]]
    return [name for name in names if (path / name).is_file() and name != RESUME_FILE]


def _zip_of(path: Path) -> Path:
    return Path(f"{os.path.abspath(path)}.zip")  # noqa: PTH100 - also resolves `.` and `..`
