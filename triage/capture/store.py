"""The folder that all watched processes write to, and the bounds on what it holds.

Each kind of record has its own bounds. When a new record would pass one, others of its kind are
deleted: first those of calls that went well, then those of calls or tests that failed, and last
those of calls that have not returned. Within a class, the least recently used goes first. A record
is as important, and as recent, as any that needs it: a run needs its compile and its parameters.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import struct
import sys
import threading
import zlib
from pathlib import Path
from typing import Any

from . import FOLDER_VARIABLE
from .records import COMPILE, LOCATIONS, PARAMETERS, RUN, SUFFIX, Record, RecordWriter, read_records
from .user_code import is_users_file

# These bounds are judgements: room for a suite of some hundred tests, or a model of some gigabytes,
# on a temporary disk of ordinary size.
MAX_RECORDS = 256
MAX_BYTES = {COMPILE: 4 << 30, RUN: 2 << 30, PARAMETERS: 2 << 30, LOCATIONS: 256 << 20}
IR_SUFFIX, ARCHIVE_SUFFIX = ".mlir", ".irpa"
_COUNTS = struct.Struct("<QQ")  # compiles and runs
_WENT_WELL, _FAILED, _NOT_RETURNED = range(3)
_MAX_NOTICE_CHARACTERS = 1000

# Read now, because the script may clear its environment later.
FOLDER = Path(os.environ.get(FOLDER_VARIABLE, ""))


def current_test() -> str | None:
    """The id of the pytest test that is running, if any."""
    return os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0] or None


def describe_caller() -> dict[str, Any]:
    """The fields that say which test, and which of the user's lines, makes the present call."""
    frame: Any = sys._getframe()
    while frame and not is_users_file(frame.f_code.co_filename):
        frame = frame.f_back
    line = [frame.f_code.co_filename, frame.f_lineno] if frame else None
    return {"test": current_test(), "caller": line}


def new_record(kind: str, size: int) -> RecordWriter:
    """Make room for a record of about `size` bytes, and return its writer."""
    _make_room(kind, size)
    return RecordWriter(FOLDER / f"{kind}-{_tag(current_test())}-{os.urandom(8).hex()}{SUFFIX}")


def _make_room(kind: str, size: int) -> None:
    sizes: dict[str, int] = {}
    for file in FOLDER.glob(f"{kind}-*"):
        with contextlib.suppress(FileNotFoundError):
            sizes[file.stem] = sizes.get(file.stem, 0) + file.stat().st_size

    def has_room() -> bool:
        return len(sizes) < MAX_RECORDS and sum(sizes.values()) + size <= MAX_BYTES[kind]

    if has_room():
        return
    records = read_records(FOLDER)
    worth = _worth_of(records)
    for record in sorted(records, key=lambda record: worth[record.name]):
        importance, _ = worth[record.name]
        # A call in progress may pass the bound on bytes, as it may be the one that kills a process.
        if has_room() or (importance == _NOT_RETURNED and len(sizes) < MAX_RECORDS):
            break
        if record.kind == kind:
            if importance != _WENT_WELL:
                leave_notice("full", "so many calls failed that the earliest were not kept")
            sizes.pop(record.name, None)
            _delete(record)


def _worth_of(records: list[Record]) -> dict[str, tuple[int, float]]:
    """Map each record's name to its importance, and the time of its last use."""
    failed_tests = {file.stem for file in FOLDER.glob("*.failed")}
    worth = {}
    for record in records:
        importance = _WENT_WELL
        if record.kind in (COMPILE, RUN) and not record.has_returned:
            importance = _NOT_RETURNED
        elif record.has_failed or _tag(record.fields.get("test")) in failed_tests:
            importance = _FAILED
        worth[record.name] = importance, record.modified
    for kind in (RUN, COMPILE):  # in this order, so that a run's worth reaches the locations
        for record in (each for each in records if each.kind == kind):
            for name in worth.keys() & set(record.fields.get("needs", ())):
                worth[name] = max(worth[name], worth[record.name])
    return worth


def _delete(record: Record) -> None:
    for file in (record.path, record.attachment(IR_SUFFIX), record.attachment(ARCHIVE_SUFFIX)):
        file.unlink(missing_ok=True)


def _tag(text: str | None) -> str:
    return f"{zlib.crc32(os.fsencode(text or '')):08x}"


def end_test(test: str, has_failed: bool) -> None:
    """Protect the records of a test that failed, or drop those of one that did not.

    A compile that went well always stays, because a later test may run its module.
    """
    records = read_records(FOLDER, f"*-{_tag(test)}-*")
    if has_failed:
        (FOLDER / f"{_tag(test)}.failed").write_bytes(os.fsencode(test))
        return
    for record in records:
        if record.fields.get("test") == test and (record.kind == RUN or record.has_failed):
            _delete(record)


def read_failed_tests(folder: Path) -> list[str]:
    files = sorted(folder.glob("*.failed"), key=lambda file: file.stat().st_mtime)
    return [os.fsdecode(file.read_bytes()) for file in files]


def leave_notice(topic: str, text: str) -> None:
    """Leave a line for triage to show when the command has ended. Each topic keeps its first."""
    file = FOLDER / f"{_tag(topic)}.notice"
    if not file.exists():
        file.write_bytes(os.fsencode(text[:_MAX_NOTICE_CHARACTERS]))


def read_notices(folder: Path) -> list[str]:
    return sorted(os.fsdecode(file.read_bytes()) for file in folder.glob("*.notice"))


class _Counter:
    """Counts this process's calls in a mapped file, which costs no system call for each."""

    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._mapped: mmap.mmap | None = None

    def add(self, compiles: int = 0, runs: int = 0) -> None:
        with self._lock:
            if self._mapped is None:
                with (FOLDER / f"{os.urandom(8).hex()}.count").open("w+b", buffering=0) as file:
                    file.write(bytes(_COUNTS.size))
                    self._mapped = mmap.mmap(file.fileno(), _COUNTS.size)
            earlier_compiles, earlier_runs = _COUNTS.unpack(self._mapped)
            _COUNTS.pack_into(self._mapped, 0, earlier_compiles + compiles, earlier_runs + runs)


COUNTER = _Counter()
os.register_at_fork(after_in_child=COUNTER.start_afresh)


def read_counts(folder: Path) -> tuple[int, int]:
    """Return how many compiles and runs all processes made, whether they were kept or not."""
    contents = (file.read_bytes() for file in folder.glob("*.count"))
    counts = [_COUNTS.unpack(each) for each in contents if len(each) == _COUNTS.size]
    return sum(compiles for compiles, _ in counts), sum(runs for _, runs in counts)
