"""Functions that remove private things from text: folders, the user's name, comments and data.

`privacy_filter.py` decides which of them each file of a bundle goes through.
"""

import functools
import getpass
import os
import re
from pathlib import Path

from triage.ir.literals import HEX_BYTECODE_MAGIC, Literal, find_literals, replaced

_ANY_HOME = re.compile(r"(?:/mnt/\w)?/(?:home|Users)/[^/\s\"':]+")
# A scratch folder of triage's own:
#   /tmp/triage-a1b2c3d4/tmpe5f6g7h8/
_SCRATCH = re.compile(r"/[^\s\"']*/triage-\w{8}/tmp\w{8}/")
_PATH = re.compile(r"(?<![\w:/.])(?:~|\.\.?)?/[^\s\"':,()]+")
# The slash that starts an absolute path, also directly after an option such as `-I`.
_ROOT = re.compile(r"(?:(?<=-[A-Z])|(?<![\w/.~%*}]))/(?=[^\s/])")
_FOLDER_NAME = re.compile(r"([^/\n\0]{1,255})/")
_FILE_NAME = re.compile(r"[^\s\"':,()/\0]{1,255}")
# System folders, which are the same on any machine, and so are kept.
_SYSTEM = re.compile(r"/(?:usr|bin|sbin|lib\w*|dev|proc|sys|etc|opt/rocm[^/]*)/")
# The end of a path in the compiler's source. It is kept, as it says whose assert failed.
#   /third_party/llvm-project/llvm/include/llvm/Support/Casting.h
_IN_SOURCE = re.compile(r"/((?:third_party|compiler|llvm|mlir)/[\w/.+-]+\.(?:cpp|h|inc))\b")

# The folder in an MLIR location. It may be on another machine, so the disk cannot be asked.
#   loc("/data/models/resnet.py":12:3)
_LOCATION_FOLDER = re.compile(r'(?<=")(?:[A-Za-z]:|~)?[/\\][^"\n]*[/\\](?=[^"\n/\\]+":\d+:\d)')
# MLIR bytecode that is embedded in IR as a hex string, and a folder in its table of strings.
_HEX_BYTECODE = re.compile(rf'(?<="0x){HEX_BYTECODE_MAGIC}(?:[0-9A-F]{{2}})+')
_STORED_FOLDER = re.compile(rb"(?<=\0)/[ -~\x80-\xff]*/(?=[ -.0-~\x80-\xff]+\.\w+\0)")
_TENSOR_FILE = re.compile(r"\.(irpa|gguf|safetensors|npy|npz|bin|pb|onnx|data)$", re.IGNORECASE)
# These two match strings as well, so that `//` or `#` inside a string starts no comment.
_IR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|(?P<comment>[ \t]*//[^\r\n]*)')
_SCRIPT_COMMENT = re.compile(
    r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(?P<comment>(?:^|(?<=[;&|)])|[ \t])[ \t]*#(?!!)[^\r\n]*)""",
    re.MULTILINE,
)
_CHECK_PREFIXES = re.compile(r"check-prefix(?:es)?[= ]([\w,-]+)")
_SPLIT_OR_DUMP = r"-----\s*$|-----// IR Dump"
_VALUE = r"-?(?:\d[\w.+-]*(?<!\.)|nan|inf|true|false|\([^()\n]*j\))"
# The values in the messages of triage and `iree-run-module`. The named group is what stays.
#   expected 0.25
#   --input=3
#   2xf32=1.5 2.5
#   element at index 3 (1.5) does not match
_RUN_VALUES = re.compile(
    rf"(?P<kept>\b(?:expected|got|by up to) )(?![\w.]*x|\w+=){_VALUE}"
    rf"|(?P<flag>--(?:input|expected_output)=)(?:{_VALUE})$"
    r"|(?P<type>\b(?:\d+x)*(?:[su]?i|b?f|complex)\d\w*=)(?!@)[^\n]*(?:\n\[[^\n]*)*"
    rf"|(?P<element>element at index \d+ )\([^\n]*",
    re.MULTILINE,
)


def scrub(text: str) -> str:
    """The text without this machine's folders or the user's name.

    The name is replaced only within paths, because a user may well be called `iree` or `test`.
    """
    home, name = _home_and_user_name()
    text = _without_local_folders(_SCRATCH.sub("", text), home)
    text = _HEX_BYTECODE.sub(_without_folders_in_bytecode, _LOCATION_FOLDER.sub("", text))
    if home:
        text = re.sub(rf"(?:(?<=-[A-Z])|(?<![\w.])){re.escape(home)}(?![\w.-])", "~", text)
    text = _ANY_HOME.sub("~", text)
    if not name or name not in text:
        return text
    in_path = re.compile(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])")
    return _PATH.sub(lambda path: in_path.sub("user", path[0]), text)


def private_name(file_name: str) -> str:
    """A file's own name, without its folders or the user's name."""
    return scrub(f"./{Path(file_name).name}").removeprefix("./")


def is_tensor_file(name: str) -> bool:
    return _TENSOR_FILE.search(name) is not None


def without_comments(ir: str) -> str:
    """The IR without its comments. Each line keeps its number.

    Directives for lit, FileCheck and `--verify-diagnostics` stay, since a test needs them.
    """
    prefixes = {"CHECK", *",".join(_CHECK_PREFIXES.findall(ir)).split(",")} - {""}
    directive = re.compile(
        rf"\s*//+\s*(?:(?:RUN|WAS):|(?:{'|'.join(prefixes)})(?:-[A-Z\d-]+)?(?:{{\w+}})?:"
        rf"|expected-(?:error|warning|remark|note)\b|{_SPLIT_OR_DUMP})"
    )
    return _IR_COMMENT.sub(
        lambda found: "" if found["comment"] and not directive.match(found[0]) else found[0], ir
    )


def without_quoted_comments(output: str) -> str:
    """A tool's output without the comments in the lines of input that it quotes.

    The slashes of a path or a URL start no comment.
    """
    return "\n".join(
        without_comments(line) if "//" in line and re.search(r"(?:^|[\s>){}])//", line) else line
        for line in output.split("\n")
    )


def without_script_comments(script: str) -> str:
    return _SCRIPT_COMMENT.sub(lambda found: "" if found["comment"] else found[0], script)


def without_weights(text: str, posted: str = "") -> str:
    """The text with an ellipsis for each constant that may be data, unless `posted` has it too."""

    def is_private(literal: Literal) -> bool:
        return literal.may_reveal_data and literal.text not in posted

    found = filter(is_private, find_literals(text))
    return replaced(text, ((each.start, each.end, "…") for each in found))


def without_run_values(text: str) -> str:
    """The text with an ellipsis for each input, result or error that a run's messages quote."""
    return _RUN_VALUES.sub(lambda found: f"{found[found.lastgroup or 0]}…", text)


def _without_folders_in_bytecode(found: re.Match[str]) -> str:
    """Overwrite each folder with underscores. Bytecode stores lengths, so none can be removed."""
    bytecode = bytes.fromhex(found[0])
    return _STORED_FOLDER.sub(lambda folder: b"_" * len(folder[0]), bytecode).hex().upper()


def _without_local_folders(text: str, home: str) -> str:
    """Remove the folders from each absolute path that exists on this machine.

    Text alone cannot tell what is a path: a folder's name may hold a space, and an ONNX node's name
    has slashes. So from each leading slash, this follows the names for as long as they are folders
    on the disk. A path with at most one real folder, such as the node `/tmp/Add`, counts only if
    its file exists too. The home folder is left for `scrub`, which writes it as `~`.
    """
    kept, done = [], 0
    for root in _ROOT.finditer(text):
        start = root.start()
        if start < done or _SYSTEM.match(text, start):
            continue
        end = start + 1
        while (inner := _FOLDER_NAME.match(text, end)) and _is_folder(text[start : inner.end()]):
            end = inner.end()
        folder, file = text[start:end], _FILE_NAME.match(text, end)
        is_there = file and os.path.lexists(folder + file[0]) and not _is_folder(folder + file[0])
        if folder == f"{home}/" or (folder.count("/") <= 2 and not is_there):
            continue
        source = _IN_SOURCE.search(text, start, file.end() if file else end)
        kept += [text[done:start], source[1] if source else ""]
        done = source.end() if source else end
    return "".join([*kept, text[done:]])


def _is_folder(path: str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - never raises


@functools.cache
def _home_and_user_name() -> tuple[str, str]:
    try:
        return str(Path.home()).rstrip("/"), getpass.getuser()
    except (KeyError, OSError, RuntimeError):  # a container whose user has no entry
        return "", ""
