"""Chooses the bundle's folder and locks it, and replaces only files that a bundle wrote.

A file in the folder is one of three things. This run wrote it (`written`). An older bundle's report
lists it, so it is stale and may be removed. Or it is foreign: the user's own, or an input of this
run, which is never changed.
"""

import contextlib
import fcntl
import itertools
import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from triage.bundle.files import (
    IR,
    PRIVATE_RESUME,
    REPORT,
    REQUIRED,
    RESUME,
    SCRIPT,
    STATE_FILES,
)
from triage.bundle.filtered_file import FilteredFile
from triage.bundle.privacy_filter import PrivacyFilter
from triage.bundle.reading import private_folder, read_report
from triage.bundle.report import Report
from triage.errors import TriageError
from triage.system.storage import write_whole

RESUME_FORMAT = 1
# A file name has at most 255 bytes, and suffixes such as `-repro-2-private` must still fit.
_MAX_STEM_BYTES = 200
_ELSEWHERE = "choose another folder with -o"


class ResumeState(msgspec.Struct, frozen=True):
    """The schema of `resume.json`. `identity` tells one command on one input from any other."""

    format: int
    identity: str
    stages: dict[str, Any]

    def is_for(self, identity: str) -> bool:
        return self.identity == identity and self.format <= RESUME_FORMAT


class BundleFolder:
    """A folder that this run has locked, and the private one beside it, made when first needed.

    `identity` tells this command on this input from any other. `protected` are the input files.
    """

    def __init__(self, path: Path, identity: str, protected: Sequence[Path]) -> None:
        self.path, self.identity = path, identity
        self.written: dict[str, Path] = {}
        # The filter that the written files passed. The texts that describe them must pass it too.
        self.privacy_filter: PrivacyFilter | None = None
        self._private = private_folder(path)
        self._protected = {file.resolve() for file in protected}
        self._stale = _files_of_old_bundle(path)
        self._spares_old_bundle = False
        # Report a clash now, and not after the work is done.
        for file in (*map(self.file, REQUIRED), self._private / IR, *sorted(self._stale)):
            self._refuse_if_foreign(file)
        if self.zip.resolve() in self._protected or not _is_absent_or_bundle(self.zip):
            raise _would_overwrite(self.zip.name)

    @property
    def zip(self) -> Path:
        return _zip_of(self.path)

    @property
    def public(self) -> list[str]:
        """The names of the files that this run has written into the bundle itself."""
        return [name for name, file in self.written.items() if file.parent != self._private]

    @property
    def can_hold_private(self) -> bool:
        """Whether the private folder can be written. A bundle may be a volume of its own."""
        if os.path.lexists(self._private):
            return self._private.is_dir() and os.access(self._private, os.W_OK)
        return os.access(self._private.parent, os.W_OK, effective_ids=True)

    def sibling(self, suffix: str) -> Path:
        """The path beside the bundle that has the bundle's name and this suffix."""
        path = self.path if self.path.name not in ("", "..") else self.path.resolve()
        return path.with_name(path.name + suffix)

    def file(self, name: str) -> Path:
        """Where the file of that name was written, or else its place in the bundle."""
        return self.written.get(name, self.path.absolute() / name)

    def is_foreign(self, name: str) -> bool:
        """Whether a file of that name is here that no bundle wrote, or that is an input."""
        return any(self._is_foreign(each / name) for each in (self.path.absolute(), self._private))

    def write(self, filtered: FilteredFile) -> None:
        """Write one file. An older bundle is removed only now that something takes its place."""
        name, content = filtered.name, filtered.content
        file = (self._private if filtered.is_private else self.path.absolute()) / name
        if filtered.is_private and not self.can_hold_private:
            self.remove(name)
            return
        self._refuse_if_foreign(file)
        earlier = self.written.get(name, file)
        self.written[name] = file
        if self._spares_old_bundle and name in STATE_FILES:
            self._stale.discard(file)
        else:
            self._remove_old_bundle(replaced=file)
        if filtered.is_private:
            self._private.mkdir(0o700, exist_ok=True)
        pieces = [content.encode(errors="surrogateescape")] if isinstance(content, str) else content
        write_whole(file, pieces, executable=name.endswith(".sh"))
        if earlier != file:
            earlier.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        """Remove a file that this run or an older bundle wrote."""
        old = {file for file in self._stale if file.name == name}
        if old and name not in STATE_FILES:
            self._withdraw_old_report()
        self._stale -= old
        if name in self.written:
            old.add(self.written.pop(name))
        for file in old:
            file.unlink(missing_ok=True)

    def keep_only(self, names: Collection[str]) -> None:
        """Remove all other files that this run or an older bundle has written."""
        for name in {*self.written, *(file.name for file in self._stale)} - {*names, REPORT}:
            self.remove(name)

    def saved_stages(self) -> dict[str, Any]:
        """The saved state of each stage, if an earlier run of the same command was stopped."""
        states = map(_read_state, (self.path / RESUME, self._private / PRIVATE_RESUME))
        own = [state for state in states if state and state.is_for(self.identity)]
        return {stage: saved for state in own for stage, saved in state.stages.items()}

    def confirmed_report(self) -> Report | None:
        """The report of a whole, confirmed bundle that a stopped run of this command left here."""
        state, report = _read_state(self.path / RESUME), _own_report(self.path)
        if not (state and state.is_for(self.identity) and report and report.confirmed):
            return None
        return report if all(self.file(name).is_file() for name in report.files) else None

    def spare_old_bundle(self) -> None:
        """Let the state be saved beside the older bundle. Any other file still replaces that."""
        self._spares_old_bundle = True

    def state_of(self, stages: dict[str, Any]) -> dict[str, Any]:
        """The document from which this run resumes."""
        return msgspec.structs.asdict(ResumeState(RESUME_FORMAT, self.identity, stages))

    def forget_state(self) -> None:
        for name in STATE_FILES:
            self.remove(name)

    def close(self) -> None:
        """Remove the private folder if it is empty."""
        with contextlib.suppress(OSError):
            self._private.rmdir()

    def _remove_old_bundle(self, replaced: Path) -> None:
        """Remove an older bundle's files, but keep its IR and state until new ones replace them."""
        kept = {old for old in self._stale if old.name in {IR, *STATE_FILES} - {replaced.name}}
        self._withdraw_old_report()
        # The report goes last, because its list is what allows the others to be removed.
        for old in sorted(self._stale - kept - {replaced}, key=lambda old: old.name == REPORT):
            old.unlink(missing_ok=True)
        self._stale = kept

    def _withdraw_old_report(self) -> None:
        """Take back an older report's confirmation, before its bundle loses any file."""
        file = self.path.absolute() / REPORT
        if file in self._stale and (report := _own_report(self.path)) and report.confirmed:
            write_whole(file, json.dumps({**json.loads(file.read_bytes()), "confirmed": False}))

    def _is_foreign(self, file: Path) -> bool:
        is_ours = file in self._stale or self.written.get(file.name) == file
        return file.resolve() in self._protected or (os.path.lexists(file) and not is_ours)

    def _refuse_if_foreign(self, file: Path) -> None:
        if self._is_foreign(file):
            is_private = file.parent == self._private
            raise _would_overwrite(f"{file.parent.name}/{file.name}" if is_private else file.name)


def default_folder(input_name: str) -> Path:
    """The bundle's folder if the user names none: `model-repro` for `model.mlir`.

    The name appears in commands to copy, so it has only printable characters.
    """
    stem = re.sub(r"\.mlir.*|\.(zip|onnx|onnxtxt)$", "", Path(input_name).name, flags=re.IGNORECASE)
    stem = os.fsencode(stem)[:_MAX_STEM_BYTES].decode(errors="replace")
    stem = "".join(char if char.isprintable() and char != "\ufffd" else "_" for char in stem)
    return Path(f"{stem or 'input'}-repro")


@contextlib.contextmanager
def claim(
    path: Path, identity: str, chosen: bool, force: bool, protected: Sequence[Path]
) -> Iterator[BundleFolder]:
    """Lock a folder for a bundle, for the time of the `with` block.

    If `path` is taken, a number is added to its name, unless the user has `chosen` it with `-o`.
    With `force`, a folder that is not empty is used all the same.
    """
    for number in itertools.count(1):
        option = path if number == 1 else path.with_name(f"{path.name}-{number}")
        existed = option.exists()
        with _locked(option) as is_held:
            if is_held and (force or _is_free(option, identity)):
                try:
                    with contextlib.closing(BundleFolder(option, identity, protected)) as folder:
                        yield folder
                finally:
                    if not existed:
                        with contextlib.suppress(OSError):
                            option.rmdir()  # only if nothing was written
                return
            if is_held and not existed:
                option.rmdir()
        if chosen:
            raise _taken(option, is_held)


def _read_state(file: Path) -> ResumeState | None:
    """The state in the file, or `None` if the file is missing or damaged."""
    try:
        return msgspec.convert(json.loads(file.read_bytes()), ResumeState)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError):
        return None


def _taken(path: Path, is_held: bool) -> TriageError:
    if not is_held:
        problem = "is in use by another run" if path.is_dir() else "is not a folder"
        return TriageError(f"{path} {problem}", _ELSEWHERE)
    hint = f"{_ELSEWHERE}, or replace the bundle with --force"
    if path.exists() and any(path.iterdir()):
        return TriageError(f"{path} is not empty", hint)
    in_the_way = next(filter(os.path.lexists, _beside(path)), path)
    return TriageError(f"{in_the_way} is already there", hint)


def _would_overwrite(name: str) -> TriageError:
    return TriageError(f"the bundle would overwrite your own file {name}", _ELSEWHERE)


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[bool]:
    """Try to lock the folder itself, since a lock file would be posted with the bundle."""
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
    """Whether the folder is empty, or holds an unfinished bundle of this same command."""
    if state := _read_state(path / RESUME):
        return state.is_for(identity)
    if _is_unfinished(path):  # its state is damaged: start that bundle again
        return True
    files = (file for file in path.iterdir() if not file.name.endswith(".partial"))
    return not any(files) and not any(map(os.path.lexists, _beside(path)))


def _is_unfinished(path: Path) -> bool:
    state = path / RESUME
    return state.is_file() and (_read_state(state) is not None or (path / IR).is_file())


def _files_of_old_bundle(path: Path) -> set[Path]:
    """The files that an earlier run wrote, in the folder and in its private folder."""
    report = _own_report(path) or Report()
    public, private = set(report.files), set(report.private_files)
    if _is_unfinished(path):  # a run that was killed has written no report
        public |= {RESUME, IR, SCRIPT}
        private |= {PRIVATE_RESUME, IR}
    return {
        file
        for folder, names in ((path.absolute(), public), (private_folder(path), private))
        for file in folder.glob("*")
        if file.is_file() and (file.name in names or file.match(".*.partial"))
    }


def _is_absent_or_bundle(path: Path) -> bool:
    return not os.path.lexists(path) or _own_report(path) is not None


def _own_report(path: Path) -> Report | None:
    """The report at this path if triage wrote it. Other tools write a `report.json` too."""
    try:
        report = read_report(path)
    except (TriageError, OSError):
        return None
    return report if report and report.bundle == "." and report.files else None


def _beside(path: Path) -> tuple[Path, Path]:
    return _zip_of(path), private_folder(path)


def _zip_of(path: Path) -> Path:
    return Path(f"{os.path.abspath(path)}.zip")  # noqa: PTH100 - also resolves `.` and `..`
