"""The one temporary folder of a run, which is removed however the run ends."""

import atexit
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from triage.system import watchdog

_lock = threading.Lock()
_root: Path | None = None
SCOPE: ContextVar[Path | None] = ContextVar("scope", default=None)


def scratch_root() -> Path:
    global _root
    with _lock:
        if _root is None:
            _root = _create_root()
        return _root


def current_scope() -> Path:
    """The folder in which new ones are made. A cache of scratch files must be keyed by it."""
    return SCOPE.get() or scratch_root()


def new_scratch_dir() -> Path:
    """An empty folder that lasts until the process exits, or its `scratch_scope` ends."""
    return Path(tempfile.mkdtemp(dir=current_scope()))


@contextmanager
def scratch_dir() -> Iterator[Path]:
    """An empty folder that lasts for the `with` block."""
    path = new_scratch_dir()
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def scratch_scope() -> Iterator[None]:
    """For one of many tasks: what this thread or its pools make in the block is removed."""
    with scratch_dir() as folder:
        token = SCOPE.set(folder)
        try:
            yield
        finally:
            SCOPE.reset(token)


def _create_root() -> Path:
    root = Path(tempfile.mkdtemp(prefix="triage-")).resolve()
    # Children inherit this. A core file of the compiler is hundreds of megabytes.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    guard = subprocess.Popen(
        [sys.executable, watchdog.__file__, str(root)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    atexit.register(_clean_up, root, guard)
    return root


def _clean_up(root: Path, guard: "subprocess.Popen[bytes]") -> None:
    watchdog.kill_marked(str(root))
    shutil.rmtree(root, ignore_errors=True)
    guard.kill()
    guard.communicate()
