"""Keeps the user's home directory and name out of what gets posted."""

import functools
import getpass
import re
from pathlib import Path

_ANY_HOME = re.compile(r"(?:/mnt/\w)?/(?:home|Users)/[^/\s\"':]+")
_SCRATCH = re.compile(r"/[^\s\"']*/triage-\w{8}/tmp\w{8}/")
_PATH = re.compile(r"(?<![\w:/.])(?:~|\.\.?)?/[^\s\"':,()]+")


def scrub(text: str) -> str:
    """The name is only replaced within paths: a user may well be called `iree` or `test`."""
    home, name = _identity()
    text = _SCRATCH.sub("", text)
    if home:
        text = re.sub(rf"(?:(?<=-[A-Z])|(?<![\w.])){re.escape(home)}(?![\w.-])", "~", text)
    text = _ANY_HOME.sub("~", text)
    if not name or name not in text:
        return text
    in_path = re.compile(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])")
    return _PATH.sub(lambda path: in_path.sub("user", path[0]), text)


def private_name(file_name: str) -> str:
    """A file's own name, without its folders or the user's name."""
    return scrub(f"/{Path(file_name).name}").lstrip("/")


@functools.cache
def _identity() -> tuple[str, str]:
    try:
        return str(Path.home()).rstrip("/"), getpass.getuser()
    except (KeyError, OSError, RuntimeError):  # a container whose user has no entry
        return "", ""
