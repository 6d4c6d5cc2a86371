"""Reads words as LLVM's command-line parser does: `@file` stands for the words in that file."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from triage.compiler.flag_names import known_flags
from triage.compiler.flags import Flags, flag_name, is_bare
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.frontends.paths import locate
from triage.system.size_limits import FLAG_FILES, check_command_length
from triage.system.text import read_text

# LLVM's grammar, in which a backslash escapes any character, also between single quotes.
# People add comments, continued lines and no-break spaces, which count only between flags.
_WORD_OR_COMMENT = re.compile(
    r"""
      \# (?! \w+\.[\w.]+< ) .*
    | \s+ | \\ [^\S\n]* (?: \n | \Z )
    | (?P<word> (?:
          (?! (?: \\ [^\S\n]* (?: \n | \Z ) | [^\S \t\n] ) \s* (?: --|@|\#|\Z ) )
          (?: \\ [\s\S]? | "(?: \\[\s\S] | [^"\\] )*"? | '(?: \\[\s\S] | [^'\\] )*'? | [^ \t\n] )
      )+ )
    """,
    re.VERBOSE,
)
_QUOTED_OR_ESCAPED = re.compile(r"""\\(.)|(["'])((?:\\.|(?!\2).)*)\2?""", re.DOTALL)


def read_flags(words: Iterable[str], folder: Path, toolchain: Toolchain) -> Flags:
    """Turn the words that the user typed into flags of one word each, without `-o`."""
    expanded = expand_flag_files(words, folder)
    flags = Flags.parse(expanded, values_needed(expanded, toolchain)).without("o")
    for word in flags:
        if not word.startswith("-"):
            raise TriageError(
                f"{word} comes after `--` but is not a flag",
                "put INPUT before `--`, and write flags as --name=value",
            )
    return flags


def values_needed(words: Sequence[str], toolchain: Toolchain) -> Mapping[str, bool]:
    """Say for each flag whether it needs a value.

    Asking the build takes a process, so it is asked only if one of `words` could be a value.
    """
    for flag, word in itertools.pairwise(words):
        if is_bare(flag) and flag_name(flag) != "o" and not word.startswith("--"):
            return {**known_flags(toolchain), "o": True}
    return {"o": True}


def expand_flag_files(words: Iterable[str], folder: Path) -> list[str]:
    """Replace each `@file` with its words, so that each flag can be checked and searched.

    A file that another one names is looked for from `folder` too, as LLVM does.
    """
    expanded: list[str] = []
    pending = list(words)[::-1]
    check_command_length(pending)
    files = 0
    while pending:
        word = pending.pop()
        if not word.startswith("@") or word == "@":
            expanded.append(word)
            continue
        files += 1
        if files > FLAG_FILES:
            raise TriageError(
                f"the flags name more than {FLAG_FILES} flag files",
                "join them into fewer, and check that none names itself",
            )
        path = locate(word[1:], folder)
        if path is None:
            raise TriageError(
                f"no such flag file: {word[1:]}", f"put it in {folder}, or correct the path"
            )
        pending += split_flag_file(read_text(path, errors="surrogateescape"))[::-1]
    return expanded


def split_flag_file(text: str) -> list[str]:
    """Split a flag file into words as LLVM does, leaving out comments."""
    words = (found["word"] for found in _WORD_OR_COMMENT.finditer(text))
    return [_QUOTED_OR_ESCAPED.sub(_unquoted, word) for word in words if word]


def _unquoted(found: re.Match[str]) -> str:
    return found[1] or re.sub(r"\\(.)", r"\1", found[3], flags=re.DOTALL)
