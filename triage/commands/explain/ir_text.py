"""Finds ops in printed IR by their indentation.

A compile prints hundreds of dumps in the usual form, which only the compiler can parse. Asking it
for the generic form of each would cost more than all of the experiments together.
"""

import re

MODULE = "builtin.module"
EXECUTABLE = "hal.executable"
# What a pass in the code generator decides for later passes, which no verifier checks.
_CONFIGURATION = re.compile(r"\b(?:lowering_config|translation_info|translation) = ")
_OP_NAME = re.compile(r'\s*(?:%[^=]*= )?"?([A-Za-z_][\w.]*)')
_VALUE = re.compile(r"%[\w.$-]+(?:#\d+)?")


def op_name(line: str) -> str:
    """The name of the op that starts on this line, or nothing."""
    found = _OP_NAME.match(line)
    name = found[1] if found else ""
    return MODULE if name == "module" else name


def without_value_names(line: str) -> str:
    """The line in a form that stays the same when values are numbered anew."""
    return _VALUE.sub("%", line.strip())


def is_configured(ir: str) -> bool:
    """Whether the IR has tile sizes or a pipeline chosen for it."""
    return _CONFIGURATION.search(ir) is not None


def find_op(lines: list[str], name: str, symbol: str | None) -> range | None:
    """The lines of the first op below the top level that has this name and symbol."""
    has_symbol = re.compile(rf'@"?{re.escape((symbol or "").strip(chr(34)))}(?![\w.$-])')
    for start, line in enumerate(lines):
        if name.removeprefix("builtin.") not in line or not _depth(line) or op_name(line) != name:
            continue
        if symbol is None or has_symbol.search(line):
            return range(start, _end_of_op(lines, start))
    return None


def text_of_op(ir: str, name: str, symbol: str | None) -> str | None:
    lines = ir.splitlines(keepends=True)
    found = find_op(lines, name, symbol)
    return "".join(lines[found.start : found.stop]) if found else None


def with_executable_from(frame: str, source: str, symbol: str) -> str:
    """`frame`, with the executable of that name as it is in `source`."""
    lines = frame.splitlines(keepends=True)
    place, text = find_op(lines, EXECUTABLE, symbol), text_of_op(source, EXECUTABLE, symbol)
    if place is None or text is None:
        return source
    return "".join([*lines[: place.start], text, *lines[place.stop :]])


def path_to(ir: str, name: str, symbol: str | None) -> tuple[str, ...]:
    """The names of the ops from just below the top level down to this one."""
    lines = ir.splitlines()
    found = find_op(lines, name, symbol)
    if found is None:
        return (name,)
    path, depth = [name], _depth(lines[found.start])
    for line in reversed(lines[: found.start]):
        if 0 < _depth(line) < depth and op_name(line):
            path.insert(0, op_name(line))
            depth = _depth(line)
    return tuple(path)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _end_of_op(lines: list[str], start: int) -> int:
    """The line after the op. At its own depth, a brace or a block's label still belongs to it."""
    depth = _depth(lines[start])
    for at in range(start + 1, len(lines)):
        is_inside = _depth(lines[at]) > depth or not lines[at].strip()
        continues = _depth(lines[at]) == depth and lines[at][depth:].startswith(("}", "^"))
        if not is_inside and not continues:
            return at
    return len(lines)
