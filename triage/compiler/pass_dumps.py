"""Reads the `IR Dump` sections that MLIR prints around passes."""

import re
from dataclasses import dataclass

_HEADER = re.compile(
    r"// -----// IR Dump (?P<when>Before|After) (?P<cls>.+?)(?P<failed> Failed)?"
    r"(?:: (?P<name>[\w-]+)(?P<options>\{.*\})?| \((?P<old_name>[\w-]+)\))?"
    r"(?: \('(?P<anchor>[\w.]+)' operation(?:: @(?P<symbol>.*))?\))? //----- //\n"
)
# The top-level op ends at the first line that starts with a brace.
_END = re.compile(r"^\}.*\n(?:\s*\{-#\n(?s:.*?)\n#-\}\n)?", re.MULTILINE)


@dataclass(frozen=True)
class PassDump:
    """A dump of the whole module, from before a pass or after it. The pass may have `failed`.

    `cls` is the pass's C++ class and `name` its flag. It ran on an op called `anchor`, whose symbol
    is `symbol`.
    """

    cls: str
    name: str | None
    options: str
    anchor: str
    symbol: str | None
    failed: bool
    ir: str
    is_before: bool


def read_dumps(output: str) -> list[PassDump]:
    headers = list(_HEADER.finditer(output))
    dumps = []
    stops = [header.start() for header in headers[1:]] + [len(output)]
    for header, stop in zip(headers, stops, strict=False):
        end = _END.search(output, header.end(), stop)
        dumps.append(
            PassDump(
                header["cls"],
                header["name"] or header["old_name"],
                header["options"] or "",
                header["anchor"] or "builtin.module",
                header["symbol"],
                bool(header["failed"]),
                output[header.end() : end.end()] if end else "",
                header["when"] == "Before",
            )
        )
    return dumps
