"""What triage needs to know about compiler flags: their names, and the files that they touch."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

# Flags whose value is a place that the compiler writes to.
_WRITES = re.compile(
    r"dump.*-(to|file|directory|dir|path)$|output-(file|path|dir)$|-filename-prefix$"
    r"|crash-reproducer$|generate-reproducer$|print-ir-(tree-dir|path)$|(actions|dotgraph)-to$"
    r"|parameter-(export|splat)$|(export|splat)-parameters$|archive-export-file$"
    r"|source-listing$|crash-diagnostics-dir$|(stack-usage|dot|write-config|remarks)-file$"
    r"|-write-summary$|print-on-crash-path$|dag-file-location$|^dot-cfg-(dir|mssa)$"
)
# Flags whose value is a place that it reads from, even if that is a bare word such as `specs`.
_READS = re.compile(r"(path|file|file-?name|dir|from|library|bitcode|import|parameters)$|^load$")
_PATH_IN_VALUE = re.compile(r"[^=,;@\s{}()]+")


def flag_name(flag: str) -> str:
    """`iree-opt-level` for `--iree-opt-level=O3` and for `-iree-opt-level`."""
    return flag.partition("=")[0].lstrip("-")


def flag_value(flag: str) -> str:
    """`O3` for `--iree-opt-level=O3`, and nothing for a bare switch."""
    return flag.partition("=")[2]


class Flags(tuple[str, ...]):
    """A command's flags, asked and changed by name. Each is one word, and none is the input."""

    @classmethod
    def parse(cls, words: Iterable[str]) -> "Flags":
        """`--target x` becomes `--target=x`."""
        flags: list[str] = []
        for word in words:
            is_value = word == "-" or not word.startswith(("-", "@")) or re.match(r"-\d", word)
            if is_value and flags and flags[-1].startswith("-") and "=" not in flags[-1]:
                flags[-1] += f"={word}"
            else:
                flags.append(word)
        return cls(flags)

    @property
    def names(self) -> list[str]:
        return [flag_name(flag) for flag in self]

    def value(self, name: str) -> str | None:
        """That of the last flag called `name`: empty for a bare switch, `None` if absent."""
        values = [flag_value(flag) for flag in self if flag_name(flag) == name]
        return values[-1] if values else None

    def without(self, *names: str) -> "Flags":
        return Flags(flag for flag in self if flag_name(flag) not in names)

    def adding(self, *added: str) -> "Flags":
        """In place of those with the same names, which LLVM may reject as repeats."""
        return Flags((*self.without(*map(flag_name, added)), *added))


NO_FLAGS = Flags()


def writes_files(flag: str) -> bool:
    return bool(_WRITES.search(flag_name(flag))) and flag_value(flag) not in ("", "-")


def confine_outputs(flags: Iterable[str]) -> Flags:
    """Drop `-o` and point dump flags into the working directory.

    Dump flags stay, because they can be what causes a failure.
    """
    confined = []
    for flag in Flags.parse(flags).without("o"):
        if writes_files(flag):
            spelled, _, value = flag.partition("=")
            scope, equals, path = value.rpartition("=")
            name = Path(path).name.strip(".") or "dump"
            flag = f"{spelled}={scope}{equals}{name}"
        confined.append(flag)
    return Flags(confined)


def map_side_files(flags: Iterable[str], folder: Path, respell: Callable[[Path], str]) -> Flags:
    """Respell each file or folder that the flags read. Relative paths start from `folder`."""

    def in_flag(flag: str) -> str:
        spelled, equals, value = flag.partition("=")
        if not value or writes_files(flag):
            return flag
        takes_path = bool(_READS.search(flag_name(flag)))

        def in_word(word: str) -> str:
            looks_like_path = takes_path or ("." in word.strip(".") or "/" in word.strip("/"))
            if looks_like_path and os.path.exists(folder / word):  # noqa: PTH110 - never raises
                return respell(folder / word)
            return word

        # Whole values first, with or without a `scope=`: a path may hold any character.
        scope, scoped, rest = value.partition("=")
        for prefix, path in (("", value), (scope + scoped, rest)):
            if path and "," not in prefix and (whole := in_word(path)) != path:
                return f"{spelled}={prefix}{whole}"
        return spelled + equals + _PATH_IN_VALUE.sub(lambda word: in_word(word[0]), value)

    return Flags(map(in_flag, flags))


def side_files(flags: Iterable[str], folder: Path) -> list[Path]:
    """The files and folders that the flags read: tuning specs, bitcode, parameters."""
    found: dict[Path, None] = {}

    def record(path: Path) -> str:
        found[path] = None
        return "recorded"

    map_side_files(flags, folder, record)
    return list(found)
