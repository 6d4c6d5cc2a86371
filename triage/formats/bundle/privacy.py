"""Keeps this machine's folders, the user's name and a model's weights out of what gets posted."""

import functools
import getpass
import math
import os
import re
from pathlib import Path

_ANY_HOME = re.compile(r"(?:/mnt/\w)?/(?:home|Users)/[^/\s\"':]+")
_SCRATCH = re.compile(r"/[^\s\"']*/triage-\w{8}/tmp\w{8}/")
_PATH = re.compile(r"(?<![\w:/.])(?:~|\.\.?)?/[^\s\"':,()]+")
_ROOT = re.compile(r"(?:(?<=-[A-Z])|(?<![\w/.~%*}]))/(?=[^\s/])")
_FOLDER_NAME = re.compile(r"([^/\n\0]{1,255})/")
_FILE_NAME = re.compile(r"[^\s\"':,()/\0]{1,255}")
# The same on any machine.
_SYSTEM = re.compile(r"/(?:usr|bin|sbin|lib\w*|dev|proc|sys|etc|opt/rocm[^/]*)/")
# Where in the compiler's source an assertion is says whose bug it is.
_IN_SOURCE = re.compile(r"/((?:third_party|compiler|llvm|mlir)/[\w/.+-]+\.(?:cpp|h|inc))\b")

# Sizes, pads and permutations are no longer than this, and an image's scales no longer than that.
MOST_PLAIN_VALUES = 16
_MOST_PLAIN_FLOATS = 4
_NUMBER = r"(?:-?\d[\w.+-]*|true|false)"
_VALUES = re.compile(
    rf'(?<="0x)[0-9A-Fa-f]{{{16 * MOST_PLAIN_VALUES + 10},}}'
    rf'|(?<=dense<"0x)[0-9A-Fa-f]{{{2 * MOST_PLAIN_VALUES + 2},}}'
    rf"|(?<=dense<\[)\[*(?:{_NUMBER}\]*\s*,\s*\[*){{{MOST_PLAIN_VALUES},}}[^>]*"
)
_RESOURCE = re.compile(r"dense_resource<([^\n>]+)>\s*:\s*tensor<((?:\d+x)+)(\w+)")
_TENSOR_FILE = re.compile(r"\.(irpa|gguf|safetensors|npy|npz|bin)(\.base64)?$")
_BLOB = re.compile(r'([^\s{,]+|"[^"\n]*"):\s*"0x')


def scrub(text: str) -> str:
    """The name is only replaced within paths: a user may well be called `iree` or `test`."""
    home, name = _identity()
    text = _without_local_folders(_SCRATCH.sub("", text), home)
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


def holds_weights(text: str) -> bool:
    """Whether any text, be it IR, a log or JSON, has a constant that is too long for a setting."""
    text = text.replace('\\"', '"')
    if _VALUES.search(text):
        return True
    resources = _RESOURCE.findall(text)
    present = set(_BLOB.findall(text)) if resources else set()
    for name, sizes, element in resources:
        most = _MOST_PLAIN_FLOATS if element.startswith(("f", "bf")) else MOST_PLAIN_VALUES
        if name in present and math.prod(map(int, sizes.split("x")[:-1])) > most:
            return True
    return False


def is_tensor_file(name: str) -> bool:
    return _TENSOR_FILE.search(name) is not None


def without_weights(output: str) -> str:
    """A diagnostic quotes the line that it is about, whatever constants are on it."""
    return _VALUES.sub("…", output)


def _without_local_folders(text: str, home: str) -> str:
    """The disk is asked, as a folder's name may hold a space, and an ONNX node's has slashes."""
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
def _identity() -> tuple[str, str]:
    try:
        return str(Path.home()).rstrip("/"), getpass.getuser()
    except (KeyError, OSError, RuntimeError):  # a container whose user has no entry
        return "", ""
