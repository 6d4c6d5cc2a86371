"""Follows a compile from pass to pass, by the headers of its IR dumps as they arrive.

`--mlir-timing` reports nothing of a compile that is stopped, and merges all dispatches.
"""

import itertools
import re
import time
from collections import defaultdict
from dataclasses import dataclass, replace

from triage.compiler.case import Case
from triage.compiler.printing import elide_larger_than

# `Class (flag)`, or in later releases `Class: flag{options}`.
_HEADER = re.compile(rb"// -----// IR Dump (Before|After) (\S+?)(?: Failed)?(?:: | \(| )([\w-]*)")
_EXECUTABLE = re.compile(rb'hal\.executable (?:\w+ )?@"?([^\s"]+)')
_QUICK_DUMPS = ("--mlir-print-assume-verified", *elide_larger_than(16))
# Only the start of a line is needed, and a line of weights can be very long.
_MAX_LINE_BYTES = 4096


class _DumpReader:
    """Splits output into dump headers and other lines."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, chunk: bytes) -> None:
        *lines, rest = (self._unfinished + chunk).split(b"\n")
        self._unfinished = rest[:_MAX_LINE_BYTES]
        for line in lines:
            if header := _HEADER.match(line):
                self._on_header((header[3] or header[2]).decode(), header[1] == b"Before")
            elif line:
                self._on_line(line)

    def _on_header(self, pass_name: str, is_before: bool) -> None:
        raise NotImplementedError

    def _on_line(self, line: bytes) -> None:
        raise NotImplementedError


class Timeline(_DumpReader):
    """Measures the time of each pass, without the passes inside it, and of each executable.

    The times add up only without threads. `running` and `quiet_seconds` hold with threads too.
    """

    def __init__(self) -> None:
        super().__init__()
        self.passes: dict[str, float] = defaultdict(float)
        self.executables: dict[str, float] = defaultdict(float)
        self.translated: set[str] = set()  # which leaves out what linking makes of them
        self._open: list[tuple[str, str | None]] = []
        self._since = time.monotonic()
        self._awaits_op = self._is_before = False

    @staticmethod
    def of(case: Case) -> Case:
        """The case with the flags that a timeline needs: each dump is one line long."""
        dumps = ("--mlir-print-ir-before-all", "--mlir-print-ir-after-all")
        return _with_dump_flags(case, *dumps, "--mlir-print-skip-regions")

    @property
    def running(self) -> list[str]:
        """The passes that have begun and not ended, outermost first."""
        return [name for name, _ in self._open]

    @property
    def quiet_seconds(self) -> float:
        """The time since a pass last began or ended."""
        return time.monotonic() - self._since

    def charge(self) -> None:
        """Give the time since the last dump to what is running."""
        if self._open:
            name, executable = self._open[-1]
            self.passes[name] += self.quiet_seconds
            if executable:
                self.executables[executable] += self.quiet_seconds
        self._since = time.monotonic()

    def _on_header(self, pass_name: str, is_before: bool) -> None:
        self.charge()
        self._awaits_op, self._is_before = True, is_before
        if is_before:
            self._open.append((pass_name, self._open[-1][1] if self._open else None))
        elif pass_name in self.running:
            del self._open[-1 - self.running[::-1].index(pass_name)]

    def _on_line(self, line: bytes) -> None:
        if not self._awaits_op:
            return
        self._awaits_op, self._since = False, time.monotonic()  # printing is no pass's time
        if self._is_before and (found := _EXECUTABLE.match(line)):
            name, executable = self._open[-1][0], found[1].decode(errors="replace")
            self._open[-1] = name, executable
            if "translate" in name:
                self.translated.add(executable)


@dataclass(frozen=True)
class Step:
    """The lines of IR before and after one run of a pass."""

    pass_name: str
    before: int
    after: int


class Sizes(_DumpReader):
    """How each pass that changes the IR changes its length."""

    def __init__(self) -> None:
        super().__init__()
        self._dumps: list[tuple[str, int]] = []
        self._pass_name, self._lines = "", 0

    @staticmethod
    def of(case: Case) -> Case:
        dumps = ("--mlir-print-ir-after-all", "--mlir-print-ir-after-change")
        whole = ("--mlir-print-ir-module-scope", "--mlir-print-local-scope")
        return _with_dump_flags(case, *dumps, *whole, "--mlir-disable-threading")

    def steps(self) -> list[Step]:
        """One step for each pass. If the compile was stopped, the last may be cut short."""
        dumps = [*self._dumps, (self._pass_name, self._lines)][1:]
        pairs = itertools.pairwise(dumps)
        return [Step(name, before, after) for (_, before), (name, after) in pairs]

    def _on_header(self, pass_name: str, is_before: bool) -> None:
        self._dumps.append((self._pass_name, self._lines))
        self._pass_name, self._lines = pass_name, 0

    def _on_line(self, line: bytes) -> None:
        self._lines += 1


def _with_dump_flags(case: Case, *flags: str) -> Case:
    """Add our dump flags, and drop the user's, whose dumps would be mistaken for ours."""
    theirs = [name for name in case.flags.names if name.startswith("mlir-print-ir")]
    return replace(case, flags=case.flags.without(*theirs).adding(*flags, *_QUICK_DUMPS))
