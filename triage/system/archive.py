"""Unpacks an untrusted zip, within limits on its size and on where its files may land."""

import shutil
import stat
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from triage.errors import TriageError
from triage.system import size_limits as limits
from triage.system.scratch import new_scratch_dir

MAGIC = (b"PK\x03\x04", b"PK\x05\x06")

_UNPACK_YOURSELF = "if you trust it, unpack it yourself and give the file or folder"
# `zipfile` bounds what one read expands to only for these; a few bytes of bzip2 can be gigabytes.
_SAFE_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED_BIT = 1
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError)
_NAME_CLASHES = (FileExistsError, NotADirectoryError, IsADirectoryError)


def is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in MAGIC


def unpack(archive: Path, name: str, only: str | None = None) -> Path:
    """Unpack the archive into a new scratch folder, and return that folder.

    Errors call the archive `name`. With `only`, just the files of that name are unpacked. No file
    is made executable.
    """
    folder = new_scratch_dir()
    try:
        with zipfile.ZipFile(archive) as opened:
            if len(opened.infolist()) > limits.ARCHIVE_FILES:
                limit = f"the limit of {limits.ARCHIVE_FILES:,} files"
                raise TriageError(f"{name} holds more than {limit}", _UNPACK_YOURSELF)
            wanted = [m for m in opened.infolist() if only in (None, _as_path(m).name)]
            _check_size(wanted, archive.stat().st_size, folder, name)
            members = [(member, _checked_path(member, name)) for member in wanted]
            for member, path in members:
                if _is_content(member, path):
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    # Reading stops at the declared size, even if the archive understates it.
                    with opened.open(member) as source, (folder / path).open("xb") as target:
                        shutil.copyfileobj(source, target)
    except _NAME_CLASHES:
        raise TriageError(f"{name} holds two files of the same name", _UNPACK_YOURSELF) from None
    except _DAMAGE_ERRORS as error:
        raise TriageError(f"{name} is a damaged zip: {error}", "download it again") from None
    return folder


def _check_size(members: list[zipfile.ZipInfo], packed: int, folder: Path, name: str) -> None:
    size = sum(member.file_size for member in members)
    expands = f"{name} expands to {limits.size_text(size)}"
    if size > limits.ARCHIVE_BYTES:
        limit = limits.size_text(limits.ARCHIVE_BYTES)
        raise TriageError(f"{expands}, over the limit of {limit}", _UNPACK_YOURSELF)
    if size > max(limits.ARCHIVE_RATIO_EXEMPT_BYTES, packed * limits.ARCHIVE_RATIO):
        raise TriageError(
            f"{expands}, over the limit of {limits.ARCHIVE_RATIO} times its own size",
            _UNPACK_YOURSELF,
        )
    if size > shutil.disk_usage(folder).free:
        raise TriageError(
            f"{expands}, more than the disk has free", "set TMPDIR to a folder on another disk"
        )


def _as_path(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))  # as PowerShell writes them


def _checked_path(member: zipfile.ZipInfo, name: str) -> PurePosixPath:
    """Return a member's relative path, or raise if the member is unsafe to unpack."""
    path = _as_path(member)
    if path.is_absolute() or ".." in path.parts or member.filename[1:2] == ":":
        problem = "would land outside the folder that it is unpacked in"
    elif stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        problem = "is a link or a device"
    elif len(path.parts) > limits.FOLDER_DEPTH:
        problem = f"is more than {limits.FOLDER_DEPTH} folders deep"
    elif member.flag_bits & _ENCRYPTED_BIT:
        problem = "needs a password"
    elif member.compress_type not in _SAFE_METHODS:
        problem = "is packed by another method than deflate"
    else:
        return path
    raise TriageError(f"{name} holds {member.filename}, which {problem}", _UNPACK_YOURSELF)


def _is_content(member: zipfile.ZipInfo, path: PurePosixPath) -> bool:
    """Tell whether a member is a file, other than the metadata that macOS adds."""
    is_folder = member.filename.endswith(("/", "\\")) or not path.parts
    return not is_folder and "__MACOSX" not in path.parts and path.name != ".DS_Store"
