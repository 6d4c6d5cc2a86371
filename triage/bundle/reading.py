"""Reads a bundle from a folder or a zip. A stranger may have made it, so nothing is trusted."""

import base64
import binascii
import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from triage.bundle.files import (
    IR,
    PRIVATE_SUFFIX,
    REPORT,
    RUN_FLAGS,
    is_plain,
    is_reserved,
    repro_name,
)
from triage.bundle.report import Report, to_report
from triage.classifiers import Failure
from triage.compiler.flags import Flags
from triage.errors import TriageError
from triage.frontends.paths import exists
from triage.system import archive
from triage.system import size_limits as limits
from triage.system.links import refuse_links
from triage.system.scratch import new_scratch_dir
from triage.system.text import read_text

# A flag that names the bundle's folder itself, and so may read any side file:
#   --iree-hal-executable-object-search-path=.
_WHOLE_FOLDER = re.compile(r"[=,]\./?(?![\w./-])")
# A flag of `iree-run-module` that names a file:
#   --input=4xf32=@input-0.bin
#   --parameters=model=weights.irpa
_RUN_FILE = re.compile(r"(?:=[@+&*]|^--(?:parameters|executable_plugin)=(?:[^=]*=)?)(.+)")
_GIVE_A_BUNDLE = "give the folder or the zip that `triage reduce` wrote"


@dataclass(frozen=True)
class Bundle:
    """A bundle whose report is well formed. Nothing in it is known to be safe to run.

    `name` is what the user calls it. `folder` holds its files; for a zip it is a scratch folder.
    `private` is where the files would be that the report says were withheld.
    """

    name: str
    folder: Path
    report: Report
    private: Path | None = None

    @property
    def failure(self) -> Failure | None:
        return self.report.failure.to_failure() if self.report.failure else None

    def stage(self, flags: Sequence[str]) -> Path:
        """Copy the IR and the files that `flags` name to a scratch folder, for a tool to run in."""
        here = (file.name for file in self.folder.iterdir() if not file.is_dir())
        names = sorted({*here, *self.report.private_files})
        if len(names) > limits.BUNDLE_FILES:
            raise TriageError(
                f"{self.name} holds more than the limit of {limits.BUNDLE_FILES} files",
                "move the bundle's files to a folder of their own",
            )
        staged = new_scratch_dir()
        for name in dict.fromkeys(name.removesuffix(".base64") for name in names):
            if _is_needed(name, flags):
                self.copy_out(name, staged)
        return staged

    def stage_run(self) -> tuple[Flags, Path]:
        """The flags in `run.flags`, and a scratch folder with the files that they name."""
        staged = new_scratch_dir()
        lines = map(str.strip, read_text(self.copy_out(RUN_FLAGS, staged)).splitlines())
        flags = Flags(line for line in lines if line and not line.startswith(("#", "//")))
        for flag in flags:
            if named := _RUN_FILE.search(flag):
                if "/" in named[1]:
                    raise TriageError(
                        f"{RUN_FLAGS} in {self.name} names a file outside the bundle: {named[1]}",
                        "if you trust the bundle, read its repro.sh and run that yourself",
                    )
                self.copy_out(named[1], staged)
        return flags, staged

    def copy_out(self, name: str, folder: Path) -> Path:
        """Copy one file into `folder`, from its `.base64` form if that is all there is."""
        if not is_plain(name):
            raise TriageError(
                f"{self.name} holds a file whose name a shell could take for a command: {name}",
                "if you trust the bundle, read its repro.sh and run that yourself",
            )
        plain, encoded = self._place_of(name), self._place_of(f"{name}.base64")
        if _is_file(plain, self.name):
            shutil.copyfile(plain, folder / name)
        elif _is_file(encoded, self.name):
            (folder / name).write_bytes(_decoded(encoded, self.name))
        else:
            raise TriageError(
                f"{self.name} has no {name}", "replay the zip: a large file is only there"
            )
        return folder / name

    def _place_of(self, name: str) -> Path:
        """The path of a file, which is in the private folder if the reporter withheld it."""
        if name not in self.report.private_files or os.path.lexists(self.folder / name):
            return self.folder / name
        if self.private is None or not os.path.lexists(self.private / name):
            raise TriageError(
                f"{self.name} lacks {name}, which holds the reporter's weights or inputs",
                f"ask them for their private folder, and put it at {self.private}",
            )
        return self.private / name


def read_bundle(path: str | Path) -> Bundle:
    name, folder = str(path), _folder_of(Path(path))
    if not _is_file(folder / REPORT, name):
        raise TriageError(f"{name} is not a bundle: it has no {REPORT}", _GIVE_A_BUNDLE)
    report = _parse(folder / REPORT, name)
    repro = repro_name(report.tool)
    if repro not in report.private_files and not _is_file(folder / repro, name):
        raise TriageError(f"{name} is not a bundle: it has no {repro}", _GIVE_A_BUNDLE)
    is_zip = Path(path).is_file() and Path(path).name != REPORT
    private = private_folder(Path(path).with_suffix("") if is_zip else folder)
    return Bundle(name, folder, report, private)


def private_folder(bundle: Path) -> Path:
    return Path(os.path.abspath(bundle) + PRIVATE_SUFFIX)  # noqa: PTH100 - resolves `.` and `..`


def read_report(path: Path) -> Report | None:
    """The report of a folder or a zip, or `None`. Nothing else in a zip is unpacked."""
    name = str(path)
    folder = path if path.is_dir() else _unpacked(path, name, only=REPORT)
    return _parse(folder / REPORT, name) if _is_file(folder / REPORT, name) else None


def _parse(file: Path, name: str) -> Report:
    try:
        # Not msgspec's own decoder, which refuses the escapes of a file name that is not UTF-8.
        return to_report(json.loads(read_text(file)), name)
    except msgspec.ValidationError as error:
        problem = str(error)
    except (ValueError, RecursionError) as error:
        problem = f"it is not JSON: {error}"
    raise TriageError(f"{REPORT} in {name} is damaged: {problem}", "download the bundle again")


def _folder_of(path: Path) -> Path:
    if not exists(path):
        raise TriageError(f"no such bundle: {path}", _GIVE_A_BUNDLE)
    if path.is_dir():
        return path.absolute()
    if path.name == REPORT:
        return path.absolute().parent
    if not archive.is_zip(path):
        raise TriageError(f"{path} is neither a folder nor a zip", _GIVE_A_BUNDLE)
    folder = _unpacked(path, str(path))
    # A CI system zips an artifact again.
    inner = list(folder.rglob("*.zip"))
    if len(inner) == 1 and not (folder / REPORT).exists():
        return _unpacked(inner[0], str(path))
    return folder


def _unpacked(path: Path, name: str, only: str | None = None) -> Path:
    """The bundle's folder, wherever in the zip it is and whatever was zipped along with it."""
    top = archive.unpack(path, name, only)
    folders = sorted(report.parent for report in top.rglob(REPORT))
    folders = [folder for folder in folders if (folder / IR).exists()] or folders
    if len(folders) > 1:
        listed = ", ".join(str(folder.relative_to(top)) for folder in folders[:5])
        raise TriageError(
            f"{name} holds {len(folders)} bundles: {listed}", "unpack it, and give one of them"
        )
    return folders[0] if folders else top


def _is_needed(name: str, flags: Sequence[str]) -> bool:
    """Whether a compile with these flags reads the file."""
    as_word = re.compile(rf"(?<![\w.+-]){re.escape(name)}(?![\w.+-])")
    if name == IR or any(map(as_word.search, flags)):
        return True
    is_side_file = not is_reserved(name) and not name.startswith(".")
    return is_side_file and any(map(_WHOLE_FOLDER.search, flags))


def _is_file(file: Path, name: str) -> bool:
    """Whether the file exists. A link is refused, since it could lead outside the bundle."""
    refuse_links([file], name, is_safe=lambda path: not path.is_symlink())
    return file.is_file()


def _decoded(encoded: Path, name: str) -> bytes:
    try:
        return base64.b64decode(read_text(encoded, limits.ENCODED_FILE_BYTES))
    except (binascii.Error, ValueError) as error:
        raise TriageError(
            f"{encoded.name} in {name} is damaged: {error}", "download the bundle again"
        ) from None
