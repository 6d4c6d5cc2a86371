"""Finds the IR in a text that holds more: Markdown fences and `IR Dump` sections."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TextIO

from triage.errors import TriageError

_FENCE = re.compile(r" {0,7}(```+|~~~+)\s*([\w+-]*)[^`]*$")
_DUMP = re.compile(r"(?:// -----)?(?:// )?(?:\*\*\* )?IR Dump (?:Before|After) ")
_MARK = re.compile(rf"^(?: {{0,7}}(?:```|~~~)|{_DUMP.pattern})", re.MULTILINE)
# How IR begins: with an alias, a module, or an operation in either form.
_STARTS_IR = re.compile(
    r"""\s*(?:[#!][\w.$-]+\ ?=|module\s*(?:[{@]|attributes)|"\w+\.[\w.]+"\(|%[\w.:]+\ =
    |[a-z_]+\.[a-z_.]+\ (?:(?:public|private|nested|mutable)\ )*[@{]|builtin\.module)""",
    re.VERBOSE,
)
_CONTINUES_IR = re.compile(r"\s(?!#\d+ 0x)|[})\]^]|//|\{-#|#-\}")
_PIECE_CHARACTERS = 1 << 16


@dataclass
class Section:
    """Lines `first` to `last` hold IR. The line before them is a fence or a dump's header."""

    first: int
    last: int
    is_dump: bool = False
    language: str = ""
    opening: str = ""  # its first line that is no comment
    depth: int = 0  # of the regions that are open after line `last`

    @property
    def is_ir(self) -> bool:
        return bool(self.opening) and (self.language == "mlir" or starts_ir(self.opening))

    def ends_before(self, line: str) -> bool:
        """Whether this line is past the end of a dump, which has no closing mark."""
        is_more_ir = self.depth > 0 or _CONTINUES_IR.match(line) or starts_ir(line)
        return self.is_dump and not is_more_ir


def starts_ir(line: str) -> bool:
    return bool(_STARTS_IR.match(line))


def first_code_line(text: str) -> str:
    found = re.search(r"^[^\S\n]*(?!//)\S.{0,500}", text, re.MULTILINE)
    return found[0] if found else ""


def may_have_sections(start: str) -> bool:
    """Whether a text with this start has to be searched for sections.

    A text that starts with IR need not be: a dump's header further down is only a comment.
    """
    mark = _MARK.search(start)
    if mark is None:
        return not starts_ir(first_code_line(start))
    above = first_code_line(start[: mark.start()])
    return not starts_ir(above) or above[0].isspace()  # a log can begin in the middle of a dump


def count_dumps(text: str) -> int:
    return len(re.findall(f"^{_DUMP.pattern}", text, re.MULTILINE))


def pieces(text: TextIO) -> Iterator[tuple[int, bool, str]]:
    """Read the text in pieces of bounded length, since weights make very long lines.

    Yields the line's number, whether the piece starts that line, and the piece.
    """
    number, starts = 0, True
    while piece := text.readline(_PIECE_CHARACTERS):
        number += starts
        yield number, starts, piece
        starts = piece.endswith("\n")


def find_sections(text: TextIO) -> list[Section]:
    """Find each fenced block and each dump that holds IR."""
    sections: list[Section] = []
    current: Section | None = None
    fence = ""
    for number, starts_line, line in pieces(text):
        if not starts_line:
            continue
        mark = _FENCE.match(line)
        if mark and not fence:
            fence, current = mark[1], Section(number + 1, number, language=mark[2].lower())
            sections.append(current)
        elif mark and mark[1].startswith(fence) and not mark[2]:
            fence, current = "", None
        elif _DUMP.match(line):
            current = Section(number + 1, number, is_dump=True)
            sections.append(current)
        elif current and current.ends_before(line):
            current = None  # a diagnostic or a stack follows the dump
        elif current:
            current.last = number
            current.depth += line.rstrip().endswith("{") - line.lstrip().startswith("}")
            current.opening = current.opening or first_code_line(line)
    return [section for section in sections if section.is_ir]


def choose(sections: list[Section], name: str, line: int | None) -> Section | None:
    """Choose the section that holds `line`, or else the only one. Raises if there are several."""
    if line is not None:
        for section in sections:
            if section.first - 1 <= line <= section.last:
                return section
        raise TriageError(
            f"line {line} of {name} is in no IR dump and no Markdown fence that holds IR",
            f"those start on {_list_start_lines(sections)}"
            if sections
            else "leave the line number out",
        )
    if len(sections) > 1:
        what = "IR dumps" if all(section.is_dump for section in sections) else "pieces of IR"
        raise TriageError(
            f"{name} holds {len(sections):,} {what}, on {_list_start_lines(sections)}",
            f"choose one by its line, as in {name}:{sections[-1].first - 1}",
        )
    return sections[0] if sections else None


def _list_start_lines(sections: Iterable[Section]) -> str:
    numbers = [str(section.first - 1) for section in sections]
    shown = numbers if len(numbers) <= 6 else [*numbers[:3], "…", *numbers[-2:]]
    noun = "lines" if len(numbers) > 1 else "line"
    return f"{noun} {', '.join(shown)}"
