"""Unpacks a zip that anyone may have made."""

import shutil
import stat
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from triage.errors import TriageError
from triage.system import size_limits as limits
from triage.system.scratch import new_scratch_dir

MAGIC = (b"PK\x03\x04", b"PK\x05\x06")

_BY_HAND = "if you trust it, unpack it yourself and give the file or folder"
# `zipfile` bounds what one read expands to only for these; a few bytes of bzip2 can be gigabytes.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError)
_NAME_CLASHES = (FileExistsError, NotADirectoryError, IsADirectoryError)


def is_zip(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in MAGIC


def unpack(archive: Path, name: str, only: str | None = None) -> Path:
    """A scratch folder with the archive's files, or `only` those so named. None is executable."""
    folder = new_scratch_dir()
    try:
        with zipfile.ZipFile(archive) as opened:
            if len(opened.infolist()) > limits.ARCHIVE_FILES:
                limit = f"the limit of {limits.ARCHIVE_FILES:,} files"
                raise TriageError(f"{name} holds more than {limit}", _BY_HAND)
            wanted = [m for m in opened.infolist() if only in (None, _as_path(m).name)]
            _check_size(wanted, archive.stat().st_size, folder, name)
            members = [(member, _path_of(member, name)) for member in wanted]
            for member, path in members:
                if _is_content(member, path):
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    # Reading stops at the declared size, so the checks above hold for a liar too.
                    with opened.open(member) as source, (folder / path).open("xb") as target:
                        shutil.copyfileobj(source, target)
    except _NAME_CLASHES:
        raise TriageError(f"{name} holds two files of the same name", _BY_HAND) from None
    except _DAMAGE as error:
        raise TriageError(f"{name} is a damaged zip: {error}", "download it again") from None
    return folder


def _check_size(members: list[zipfile.ZipInfo], packed: int, folder: Path, name: str) -> None:
    size = sum(member.file_size for member in members)
    expands = f"{name} expands to {limits.size_text(size)}"
    if size > limits.ARCHIVE_BYTES:
        limit = limits.size_text(limits.ARCHIVE_BYTES)
        raise TriageError(f"{expands}, over the limit of {limit}", _BY_HAND)
    if size > max(limits.ARCHIVE_RATIO_EXEMPT_BYTES, packed * limits.ARCHIVE_RATIO):
        raise TriageError(
            f"{expands}, over the limit of {limits.ARCHIVE_RATIO} times its own size", _BY_HAND
        )
    if size > shutil.disk_usage(folder).free:
        raise TriageError(
            f"{expands}, more than the disk has free", "set TMPDIR to a folder on another disk"
        )


def _as_path(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))  # as PowerShell writes them


def _path_of(member: zipfile.ZipInfo, name: str) -> PurePosixPath:
    path = _as_path(member)
    if path.is_absolute() or ".." in path.parts or member.filename[1:2] == ":":
        problem = "would land outside the folder that it is unpacked in"
    elif stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        problem = "is a link or a device"
    elif len(path.parts) > limits.FOLDER_DEPTH:
        problem = f"is more than {limits.FOLDER_DEPTH} folders deep"
    elif member.flag_bits & 1:
        problem = "needs a password"
    elif member.compress_type not in _METHODS:
        problem = "is packed by another method than deflate"
    else:
        return path
    raise TriageError(f"{name} holds {member.filename}, which {problem}", _BY_HAND)


def _is_content(member: zipfile.ZipInfo, path: PurePosixPath) -> bool:
    is_folder = member.filename.endswith(("/", "\\")) or not path.parts
    return not is_folder and "__MACOSX" not in path.parts and path.name != ".DS_Store"
