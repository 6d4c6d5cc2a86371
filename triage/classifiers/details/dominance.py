"""The use and the definition of the value that does not dominate."""

import re

from triage.classifiers.details.detail import Detail
from triage.classifiers.details.printed_ops import current_ops, first_diagnostic

_ERROR = re.compile(r"(?:(.*?): )?error: operand #(\d+) does not dominate this use")
# MLIR quotes the line of the input below the note, unless the note before had the same location.
_DEFINITION = re.compile(
    r"^(?:(.*?): )?note: operand defined (here|as a block argument) \((.*?)\)"
    r'(?:\n +%[^=\n]+= "?([a-z_]\w*\.[\w.]+))?',
    re.MULTILINE,
)


def read(from_message: str, output: str) -> list[Detail]:
    diagnostic = first_diagnostic(from_message)
    error = _ERROR.match(diagnostic)
    if error is None:
        return []
    number, use = int(error[2]), f"operand #{error[2]}"
    for user in current_ops(diagnostic)[:1]:
        use += f" of {user.name}"
        if number < len(user.operand_types):
            use += f", of type {user.operand_types[number]}"
    details = [Detail("use", use + _at(error[1]))]
    if note := _DEFINITION.search(diagnostic):
        place, how, relation, op = note.groups()
        what = "an op's result" if how == "here" else "a block argument"
        made_from = f", from the input's {op}" if op else ""
        details.append(Detail("definition", f"{what} ({relation}){made_from}{_at(place)}"))
    return details


def _at(place: str | None) -> str:
    return f", at {place}" if place and not place.startswith("<unknown>") else ""
