"""What triage needs to know about compiler flags: their names, and the files that they touch."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

# Flags whose value is a place that the compiler writes to.
_WRITES = re.compile(
    r"dump.*-(to|file|directory|dir|path)$|output-(file|path|dir)$|-filename-prefix$"
    r"|crash-reproducer$|generate-reproducer$|print-ir-(tree-dir|path)$|(actions|dotgraph)-to$"
    r"|parameter-(export|splat)$|(export|splat)-parameters$|archive-export-file$"
    r"|source-listing$|crash-diagnostics-dir$|(stack-usage|dot|write-config|remarks)-file$"
    r"|-write-summary$|print-on-crash-path$|dag-file-location$|^dot-cfg-(dir|mssa)$"
)
# Flags and passes that can write to a place which no such flag names, such as `dispatch.dot`.
_WRITES_UNASKED = re.compile(
    r"dump(?!-statistics-format)|remarks|dot-|save-temps|(export|splat).param|stats|time-trace"
)
# The flags of `iree-run-module` that set up a device or bring in weights.
RUN_SETUP_FLAG = (
    r"parameter(s|_mode)|module_mode|device_(lead_)?allocator|executable_plugin"
    r"|(task|hip|cuda|amdgpu|vulkan|metal)_\w+"
)
_SCOPE = re.compile(r"[\w.-]*=")
# Flags whose value is a place that it reads from, even if that is a bare word such as `specs`.
_READS = re.compile(r"(path|file|file-?name|dir|from|library|bitcode|import|parameters)$|^load$")
_PATH_IN_VALUE = re.compile(r"[^=,;@\s{}()]+")
# The values that LLVM takes for a switch.
_ON, _OFF = ("", "true", "True", "TRUE", "1"), ("false", "False", "FALSE", "0")
_FLAG = re.compile(r"--|-[A-Za-z][\w.+-]*(=|\Z)|@")


def flag_name(flag: str) -> str:
    """`iree-opt-level` for `--iree-opt-level=O3` and for `-iree-opt-level`."""
    return flag.partition("=")[0].lstrip("-")


def flag_value(flag: str) -> str:
    """`O3` for `--iree-opt-level=O3`, and nothing for a bare switch."""
    return flag.partition("=")[2]


def with_value(flag: str, value: str) -> str:
    return f"{flag.partition('=')[0]}={value}"


def flag_setting(flag: str) -> tuple[str, str | bool]:
    """The flag's name and value, which are equal for all spellings, as of `--x` and `-x=true`."""
    name, value = flag_name(flag), flag_value(flag)
    if value in _ON or value in _OFF:
        return name, value in _ON
    return name, value


def is_bare(word: str) -> bool:
    """Whether `word` is a flag with no `=`, which may take the next word as its value."""
    return word.startswith("-") and word not in ("-", "--") and "=" not in word


class Flags(tuple[str, ...]):
    """A command's flags, which can be read and changed by name.

    Each flag is one word, with its value, and the input is not among them.
    """

    @classmethod
    def parse(cls, words: Iterable[str], known: Mapping[str, bool] | None = None) -> "Flags":
        """`--target x` becomes `--target=x`.

        As in LLVM, a flag that is `known` to need a value takes the next word, whatever it is,
        and a switch takes none. Any other flag takes a word that does not look like a flag.
        """
        flags: list[str] = []
        for word in words:
            follows_bare = bool(flags) and is_bare(flags[-1])
            if follows_bare and (known or {}).get(flag_name(flags[-1]), not _FLAG.match(word)):
                flags[-1] += f"={word}"
            else:
                flags.append(word)
        return cls(flags)

    @property
    def names(self) -> list[str]:
        return [flag_name(flag) for flag in self]

    def value(self, name: str) -> str | None:
        """The value of the last flag called `name`: empty for a bare switch, `None` if absent."""
        values = [flag_value(flag) for flag in self if flag_name(flag) == name]
        return values[-1] if values else None

    def is_on(self, name: str) -> bool:
        """Whether a switch is given, in any of the spellings that LLVM takes for true."""
        return self.value(name) in _ON

    def as_flag_file(self) -> str:
        """The text of an `@file` from which LLVM reads these very words."""
        escaped = (flag.replace("\\", "\\\\").replace('"', '\\"') for flag in self)
        return "".join(f'"{flag}"\n' for flag in escaped)

    def without(self, *names: str) -> "Flags":
        return Flags(flag for flag in self if flag_name(flag) not in names)

    def adding(self, *added: str) -> "Flags":
        """Add flags in place of any with the same names, which LLVM may reject as repeats."""
        return Flags((*self.without(*map(flag_name, added)), *added))


NO_FLAGS = Flags()


def writes_files(flag: str) -> bool:
    """Whether the flag's value is a file or a folder that the compiler writes."""
    return bool(_WRITES.search(flag_name(flag))) and flag_value(flag) not in ("", "-")


def may_write_unasked(flag: str) -> bool:
    """Whether the flag may write to the working directory in a way that cannot be redirected."""
    text = flag if "pipeline" in flag_name(flag) else flag_name(flag)
    return bool(_WRITES_UNASKED.search(text)) and not writes_files(flag)


def confine_outputs(flags: Iterable[str], folder: Path = Path()) -> Flags:
    """Drop `-o` and point dump flags into `folder`, by default the working directory.

    Dump flags stay, because they can be what causes a failure.
    """
    confined = []
    for flag in Flags.parse(flags).without("o"):
        if writes_files(flag):
            value = flag_value(flag)
            found = _SCOPE.match(value) if "parameter" in flag_name(flag) else None
            scope = found[0] if found else ""
            name = Path(value.removeprefix(scope)).name.strip(".") or "dump"
            flag = with_value(flag, f"{scope}{folder / name}")
        confined.append(flag)
    return Flags(confined)


def map_side_files(flags: Iterable[str], folder: Path, respell: Callable[[Path], str]) -> Flags:
    """Replace the path of each file or folder that the flags read with `respell(path)`.

    A word counts as a path if it exists, starting from `folder`, and either it looks like a path or
    its flag is known to take one. A value can hold several, as a pass pipeline does.
    """

    def in_flag(flag: str) -> str:
        value = flag_value(flag)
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
                return with_value(flag, prefix + whole)
        return with_value(flag, _PATH_IN_VALUE.sub(lambda word: in_word(word[0]), value))

    return Flags(map(in_flag, flags))


def side_files(flags: Iterable[str], folder: Path) -> list[Path]:
    """The files and folders that the flags read: tuning specs, bitcode, parameters."""
    found: dict[Path, None] = {}

    def record(path: Path) -> str:
        found[path] = None
        return "recorded"

    map_side_files(flags, folder, record)
    return list(found)
