"""Temporary folders. All lie under one root, which is removed however the run ends."""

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
_ORIGINAL_CORE_LIMIT = resource.getrlimit(resource.RLIMIT_CORE)
# The folder of the innermost `scratch_scope`, if the current thread is in one.
SCOPE: ContextVar[Path | None] = ContextVar("scope", default=None)


def scratch_root() -> Path:
    """Return the run's temporary folder. The first call creates it and starts the watchdog."""
    global _root
    with _lock:
        if _root is None:
            _root = _create_root()
        return _root


def current_scope() -> Path:
    """Return the parent of new scratch folders. A cache of scratch files must be keyed by it."""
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
    """Remove, at the end of the block, every scratch folder that was made in it.

    That covers this thread and the pools that it opens. A command that does many tasks puts each in
    a scope, so that the disk does not fill up.
    """
    with scratch_dir() as folder:
        token = SCOPE.set(folder)
        try:
            yield
        finally:
            SCOPE.reset(token)


@contextmanager
def with_original_core_limit() -> Iterator[None]:
    """Let a process that starts in the block write core files, if the user's shell allows them."""
    ours = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, _ORIGINAL_CORE_LIMIT)
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_CORE, ours)


def _create_root() -> Path:
    root = Path(tempfile.mkdtemp(prefix="triage-")).resolve()
    # Children inherit this. A core file of the compiler is hundreds of megabytes.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    watchdog_process = subprocess.Popen(
        [sys.executable, watchdog.__file__, str(root)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    atexit.register(_clean_up, root, watchdog_process)
    return root


def _clean_up(root: Path, watchdog_process: "subprocess.Popen[bytes]") -> None:
    watchdog.kill_marked(str(root))
    shutil.rmtree(root, ignore_errors=True)
    watchdog_process.kill()
    watchdog_process.communicate()
