"""Sandboxes a process on Linux, with Landlock for files and signals and seccomp for the rest.

The bindings are imported where they are used, since most runs confine nothing.
"""

import contextlib
import errno
import functools
import os
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import landlockpy
    import seccompy

T = TypeVar("T")

# The environment variable that turns confinement off.
SWITCH = "TRIAGE_UNCONFINED"

# What every process may read. That is not all of /usr and /opt, because containers keep the user's
# work there, and some sites keep home folders there.
_SYSTEM_FOLDERS = (
    *("bin", "sbin", "lib*", "etc", "proc", "sys", "nix/store", "gnu/store", "dev/*random"),
    *("usr/bin", "usr/sbin", "usr/lib*", "usr/share", "usr/*-linux-*"),
    *("usr/local/bin", "usr/local/lib*", "usr/local/share", "usr/local/cuda*"),
    *("opt/rocm*", "opt/amdgpu*", "opt/cuda*", "opt/rh"),
)
_NULL_DEVICES = ("dev/null", "dev/zero")
_NVIDIA_DEVICES = ("dev/nvidia*", "dev/nvhost*", "dev/nvmap", "dev/nvgpu", "dev/dxg")
_GPU_DEVICES = ("dev/kfd", "dev/dri", "dev/udmabuf", *_NVIDIA_DEVICES)
_REFUSED_CALLS = (
    # Most kernels' Landlock lets UDP and local sockets through. A GPU driver may still open one.
    *("sendto", "sendmsg", "sendmmsg", "io_uring_setup"),
    # Landlock does not cover a file's owner or mode, nor its length before Linux 6.2.
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"),
    *("setxattr", "lsetxattr", "fsetxattr", "setxattrat", "truncate"),
    *("removexattr", "lremovexattr", "fremovexattr", "removexattrat"),
    # For a moment, the process shares its confinement with the thread that started it.
    *("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd"),
)
# The position of the flags in each call that opens a file.
_OPEN_FLAGS_ARGUMENT = {"open": 1, "openat": 2, "open_by_handle_at": 2}
# The number of `socket` in the x32 ABI, which a rule for the usual number does not cover.
_X32_SOCKET = 0x40000029


@dataclass(frozen=True)
class Confinement:
    """The paths that a process may read and run, besides the system's own folders.

    The process may write only to its working folder. With `gpus`, it may also use GPU devices.
    """

    reads: tuple[Path, ...] = ()
    gpus: bool = False

    def start(self, folder: Path, launch: Callable[..., T]) -> T:
        """Call `launch` so that the process which it starts is confined to `folder`.

        Landlock and seccomp bind the calling thread and its future children, and cannot be undone.
        So a throwaway thread confines itself and then calls `launch`, which takes the keywords of
        `Popen`.
        """
        calls = _seccomp_filter(self.gpus)
        with self._ruleset(folder) as files:

            def confine() -> None:
                files.restrict()
                calls.load()

            def confine_child() -> None:
                _let_threads_be_named(files)
                confine()

            if self.gpus and _existing(_NVIDIA_DEVICES):
                return launch(preexec_fn=confine_child)
            with ThreadPoolExecutor(1) as thread:
                thread.submit(confine).result()
                return thread.submit(launch).result()

    @contextlib.contextmanager
    def _ruleset(self, folder: Path) -> Iterator["landlockpy.Ruleset"]:
        from landlockpy import AccessFS, Ruleset, Scope

        read = AccessFS.READ_FILE | AccessFS.EXECUTE
        use = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
        grants = [(path, read) for path in (*_existing(_SYSTEM_FOLDERS), *self.reads)]
        devices = _NULL_DEVICES + _GPU_DEVICES if self.gpus else _NULL_DEVICES
        grants += [(path, use) for path in _existing(devices)]
        with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as files:
            files.allow_path(folder, files.handled_fs & ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK))
            for path, access in grants:
                with contextlib.suppress(OSError):  # what cannot be opened stays out of reach
                    files.allow_path(path, access | AccessFS.READ_DIR if path.is_dir() else access)
            yield files


def _let_threads_be_named(files: "landlockpy.Ruleset") -> None:
    """Allow writes to /proc/self/task/TID/comm, without which NVIDIA's driver does not start.

    A rule applies to the folder of one process, so this must run in the child. That child's own
    children need all of /proc. They get it only if the user cannot change kernel settings there.
    """
    from landlockpy import AccessFS

    can_change_kernel = os.access("/proc/sys/kernel/core_pattern", os.W_OK)
    folder = "/proc/self/task" if can_change_kernel else "/proc"
    files.allow_path(folder, AccessFS.WRITE_FILE | AccessFS.TRUNCATE)


def why_unconfined() -> str | None:
    """Return the reason that no process can be confined here, or `None` if one can."""
    return f"{SWITCH} is set" if os.environ.get(SWITCH) else _missing_support()


@functools.cache
def _missing_support() -> str | None:
    if sys.platform != "linux":
        return "only Linux can confine it"
    try:
        Confinement().start(Path("/proc"), lambda: None)
    except (OSError, ImportError) as error:
        return f"this system has no Landlock or no seccomp ({error})"
    return None


@functools.cache
def _existing(patterns: tuple[str, ...]) -> list[Path]:
    return [path for pattern in patterns for path in Path("/").glob(pattern)]


def _seccomp_filter(gpus: bool = False) -> "seccompy.Filter":
    """Build the filter that refuses the system calls which Landlock does not restrict."""
    from seccompy import ArgCmp, CmpOp, Filter

    calls = Filter()
    calls.errno("socket", errno.EACCES, args=[ArgCmp(0, CmpOp.NE, socket.AF_UNIX)])
    calls.errno(_X32_SOCKET, errno.EACCES)
    # A GPU's driver looks for optional daemons, and carries on if they are absent.
    calls.errno("connect", errno.ENOENT if gpus else errno.EACCES)
    # Before Linux 6.2, Landlock lets O_TRUNC empty a file that is not opened for writing.
    for name, at in _OPEN_FLAGS_ARGUMENT.items():
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            empties = ArgCmp(at, CmpOp.MASKED_EQ, mode | os.O_TRUNC, os.O_ACCMODE | os.O_TRUNC)
            with contextlib.suppress(ValueError):  # ARM has no `open`
                calls.errno(name, errno.EACCES, args=[empties])
    calls.errno("openat2", errno.ENOSYS)  # a filter cannot see its flags
    for name in _REFUSED_CALLS:
        with contextlib.suppress(ValueError):  # ARM has only the newer of these
            calls.errno(name, errno.EACCES)
    return calls
