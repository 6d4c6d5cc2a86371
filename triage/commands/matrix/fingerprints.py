"""What a compile depends on, as a short key."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from triage import __version__
from triage.compiler.case import Case
from triage.compiler.flags import confine_outputs, map_side_files, side_files
from triage.compiler.toolchain import Toolchain
from triage.properties.property import Property

_Stamp = tuple[tuple[Path, int, int], ...]


class Fingerprints:
    """Reads each file once, however many cells use it, and notices one that changes later."""

    def __init__(self) -> None:
        self._files: dict[Path, tuple[_Stamp, str]] = {}
        self._builds: dict[Toolchain, str] = {}
        self._flags: dict[tuple[tuple[str, ...], Path], tuple[str, ...]] = {}

    def key(self, case: Case, symptom: Property) -> str:
        """The same for two cases exactly when they ask one build for the same compile."""
        assert case.ir.path
        if case.toolchain not in self._builds:
            self._builds[case.toolchain] = case.toolchain.build_id
        if (case.flags, case.folder) not in self._flags:
            self._flags[case.flags, case.folder] = map_side_files(
                confine_outputs(case.flags), case.folder, lambda path: path.name + self.digest(path)
            )
        parts = [
            __version__,  # a newer triage may classify the same output better
            self._builds[case.toolchain],
            case.toolchain.version_text,  # a wrapper script stays the same when its build changes
            symptom.spec(),
            case.tool,
            case.env,
            self._flags[case.flags, case.folder],
            self.digest(case.ir.path),
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

    def digest(self, path: Path) -> str:
        """Of a file's content, or of the names and contents of all in a folder."""
        if path not in self._files:
            stamp, digest = _stamp(path), hashlib.sha256()
            for file, size, _ in stamp:
                digest.update(b"%b\0%d\0" % (os.fsencode(file.relative_to(path)), size))
                with file.open("rb") as stream:
                    while block := stream.read(1 << 20):
                        digest.update(block)
            self._files[path] = stamp, digest.hexdigest()[:32]
        return self._files[path][1]

    def still_hold(self, case: Case) -> bool:
        """False once a file of the case was edited, or its compiler rebuilt, since `key`."""
        assert case.ir.path
        try:
            return self._builds[case.toolchain] == case.toolchain.build_id and all(
                path in self._files and self._files[path][0] == _stamp(path)
                for path in (case.ir.path, *side_files(confine_outputs(case.flags), case.folder))
            )
        except OSError:
            return False


def files_in(path: Path) -> Iterator[Path]:
    """The file itself, or each regular file under a folder, in a fixed order."""
    paths = sorted(path.rglob("*")) if path.is_dir() else [path]
    return (file for file in paths if file.is_file())


def _stamp(path: Path) -> _Stamp:
    stats = ((file, file.stat()) for file in files_in(path))
    return tuple((file, stat.st_size, stat.st_mtime_ns) for file, stat in stats)
