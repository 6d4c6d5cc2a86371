"""Computes a cell's cache key, which is a hash of everything that its result depends on.

That is the input, the flags and the files they name, the symptom, and the compiler with its
libraries, environment and resource limits. Files count by content, so moving one keeps the key.
"""

import functools
import hashlib
import json
import os
import platform
import re
import resource
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from triage import __version__
from triage.commands.matrix.plan import Cell
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags, confine_outputs, flag_name, flag_value, map_side_files
from triage.compiler.launch.installation import installation_of
from triage.compiler.lit.programs import find_program
from triage.compiler.lit.script import LitTest
from triage.compiler.toolchain import Toolchain
from triage.frontends.models import format_of
from triage.system.folders import files_below
from triage.system.storage import cache_dir, write_whole

# The digest of a file as large as the compiler's library is worth remembering between runs.
_MIN_CACHED_DIGEST_BYTES = 32 << 20

# A file with its size, its two times of change and its inode. An edit changes at least one of them.
_Stamp = tuple[Path, int, int, int, int]
_RESOURCE_LIMITS = ("RLIMIT_AS", "RLIMIT_DATA", "RLIMIT_STACK", "RLIMIT_FSIZE", "RLIMIT_CPU")
# Flags that start like this belong to the phases that make the dispatches, so all that they do to
# one shows in its IR. `--iree-opt-level` is not among them, since code generation reads it too.
_BEFORE_CODEGEN = (
    "iree-input-",
    "iree-torch-",
    "iree-preprocessing-",
    "iree-global-opt-",
    "iree-opt-const-",
    "iree-dispatch-creation-",
    "iree-flow-",
    "iree-stream-",
    "iree-scheduling-",
)


class Fingerprints:
    """Computes keys. It reads each file once, and notices if one changes later."""

    def __init__(self) -> None:
        self._digests: dict[Path, tuple[list[_Stamp], str]] = {}
        self._files: dict[str, list[Path]] = {}
        self._surroundings: dict[object, _Surroundings] = {}
        self._flags = functools.cache(_flags_and_side_files)
        self._host = functools.cache(_host_processor)

    def key(self, cell: Cell) -> str:
        """Return a key that two cells share exactly when they ask one build the same question."""
        case = cell.case
        assert case.ir.path
        model_format = format_of(case.name)
        importing = (cell.opset, model_format.library_version()) if model_format else None
        files = [case.ir.path, *named_files(case).values()]
        question: tuple[object, ...] = cell.symptom.spec(), importing
        if case.test:
            lines, used = _lines_and_files(case, case.test)
            files, question = files + used, (*question, lines)
        return self._key(case, case.flags, files, question)

    def codegen_key(self, cell: Cell) -> str:
        """Return a key that two cells share if they would compile any dispatch alike."""
        case = cell.case
        flags = Flags(f for f in case.flags if not flag_name(f).startswith(_BEFORE_CODEGEN))
        return self._key(case, flags, [case.folder / name for name in case.objects], "dispatch")

    @staticmethod
    def within(key: str, *details: object) -> str:
        """Return the key of one of many things that share `key`."""
        return _hash(json.dumps([key, *details]).encode())

    def _key(self, case: Case, given: Flags, inputs: list[Path], question: object) -> str:
        build = case.toolchain, case.env
        if build not in self._surroundings:
            self._surroundings[build] = surroundings_of(case.toolchain, dict(case.env))
        surroundings = self._surroundings[build]
        flags, side_files = self._flags(given, case.folder)
        files = [*inputs, *side_files, *surroundings.files]
        parts = [
            __version__,  # a newer triage may classify the same output better
            question,
            case.tool,
            case.env,
            flags,
            surroundings.settings,
            self._host() if "host" in map(flag_value, flags) else None,
            [self.digest(path) for path in files],
        ]
        key = _hash(json.dumps(parts).encode())
        self._files.setdefault(key, files)
        return key

    def is_current(self, key: str) -> bool:
        """Tell whether the files behind a key, the compiler included, are still unchanged."""
        try:
            return all(self._digests[path][0] == _stamps(path) for path in self._files[key])
        except OSError:
            return False

    def digest(self, path: Path) -> str:
        """Hash a file's content, or the names and contents of the files in a folder."""
        if path not in self._digests:
            stamps = _stamps(path)
            listed = [(str(stamp[0].relative_to(path)), _content_digest(stamp)) for stamp in stamps]
            self._digests[path] = stamps, _hash(json.dumps(listed).encode())
        return self._digests[path][1]


def may_single_out_a_dispatch(case: Case) -> bool:
    """Whether a flag, or a file such as a tuning spec, could treat a dispatch by its name."""
    names_one = any("dispatch_" in flag_value(flag) for flag in case.flags)
    return names_one or bool(_flags_and_side_files(case.flags, case.folder)[1])


def files_in(path: Path) -> Iterator[Path]:
    """Yield the file itself, or each regular file below a folder, in a fixed order."""
    paths = files_below(path, "name a folder that holds less") if path.is_dir() else [path]
    return (file for file in paths if file.is_file())


def named_files(case: Case) -> dict[str, Path]:
    """The files that the input itself names: objects of IR, or the external data of a model."""
    model_format = format_of(case.name)
    if case.ir.path is None or model_format is None:
        return {name: case.folder / name for name in case.objects}
    return model_format.data_files(case.ir.path)


def _flags_and_side_files(flags: Flags, folder: Path) -> tuple[Flags, list[Path]]:
    """Return the flags with each side file's folder left out, and the side files' paths."""
    files = []

    def by_name(path: Path) -> str:
        files.append(path)
        return path.name

    return map_side_files(confine_outputs(flags), folder, by_name), files


def _lines_and_files(case: Case, test: LitTest) -> tuple[str, list[Path]]:
    """Return a test's commands without their folders, and the files and programs that they use."""
    names = dict.fromkeys(command.program for command in test.commands())
    programs = {name: find_program(name, case.toolchain) for name in names}
    lines = test.with_paths(case.folder, lambda path: path.name)
    missing = [name for name, path in programs.items() if path is None]
    return repr((lines, missing)), [*test.files(case.folder), *filter(None, programs.values())]


def _stamps(path: Path) -> list[_Stamp]:
    stats = ((file, file.stat()) for file in files_in(path))
    return [(file, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for file, s in stats]


def _content_digest(stamp: _Stamp) -> str:
    file, size, *_ = stamp
    try:
        return Source(file).digest() if size < _MIN_CACHED_DIGEST_BYTES else _cached_digest(stamp)
    except PermissionError:
        return "unreadable"  # to the compiler too


@functools.cache
def _cached_digest(stamp: _Stamp) -> str:
    """Hash a large file, unless an earlier run stored the digest for the same stamp."""
    cache_file = cache_dir() / "digests-v1" / _hash(os.fsencode(repr(stamp)))
    with suppress(OSError, ValueError):
        if len(digest := cache_file.read_text()) == 2 * hashlib.sha256().digest_size:
            return digest
    digest = Source(stamp[0]).digest()
    with suppress(OSError):
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(cache_file, digest)
    return digest


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@dataclass(frozen=True)
class _Surroundings:
    """What a compile depends on besides its case: `files` by their content, and `settings`."""

    files: tuple[Path, ...]
    settings: tuple[object, ...]


def surroundings_of(toolchain: Toolchain, env: Mapping[str, str]) -> _Surroundings:
    """Collect a build's files and settings. `env` is what the user's command sets."""
    own = [toolchain.compile, *filter(None, [toolchain.opt, toolchain.library])]
    installation = installation_of(own, toolchain.limits, env)
    settings = (
        toolchain.version_text,
        platform.machine(),
        installation.variables,
        [resource.getrlimit(getattr(resource, name))[0] for name in _RESOURCE_LIMITS],
    )
    return _Surroundings(tuple(dict.fromkeys(map(Path.resolve, installation.files))), settings)


def _host_processor() -> list[str]:
    """Describe this machine's processor, which is what a target of `host` stands for."""
    with suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        return re.findall(r"(?im)^(?:model|flags|features|cpu (?:family|part)|isa)\b.*", first)
    return [platform.node()]
