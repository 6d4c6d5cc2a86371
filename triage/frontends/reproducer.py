"""Reads the `mlir_reproducer` trailer, in which a crashed pass manager records its pipeline."""

import re
from dataclasses import dataclass

from triage.ir.syntax import unescape

TRAILER = "the trailer"

_STRING = rb'"[^"\\]*(?:\\.[^"\\]*)*"'
_ENTRY = re.compile(
    rb'^[ \t]*"?mlir_reproducer"?\s*:\s*\{((?:[^"{}]|' + _STRING + rb")*)\}", re.MULTILINE
)
_ONE_LINE_START = re.compile(rb"^\{-#[^\n]*?(?=mlir_reproducer\s*:)", re.MULTILINE)
_PIPELINE = re.compile(rb"pipeline\s*:\s*(" + _STRING + rb")")
_SWITCHES = (
    (rb"disable_threading\s*:\s*true", "--mlir-disable-threading"),
    (rb"verify_each\s*:\s*false", "--verify-each=false"),
)


@dataclass(frozen=True)
class Reproducer:
    """A trailer's pipeline as `flags` for `iree-opt`, and the searched text without it."""

    flags: tuple[str, ...]
    remainder: bytes


def find_reproducer(end_of_file: bytes) -> Reproducer | None:
    """Find the trailer's entry, and cut it out together with the comma that separates it."""
    if b"mlir_reproducer" not in end_of_file or b"#-}" not in end_of_file:
        return None
    text = _ONE_LINE_START.sub(lambda start: start[0] + b"\n", end_of_file)
    entry = _ENTRY.search(text)
    pipeline = entry and _PIPELINE.search(entry[1])
    if not entry or not pipeline:
        return None
    flags = [f"--pass-pipeline={unescape(pipeline[1][1:-1]).decode(errors='replace')}"]
    flags += [flag for pattern, flag in _SWITCHES if re.search(pattern, entry[1])]
    before, after = text[: entry.start()].rstrip(), text[entry.end() :]
    if before.endswith(b","):
        before = before[:-1]
    else:
        after = after.lstrip().removeprefix(b",")
    return Reproducer(tuple(flags), before + after)
