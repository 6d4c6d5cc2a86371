"""Reads what LLVM logs about its passes, to tell which one is running.

LLVM has two pass managers, which log differently. The optimizer's says only when a pass begins:

    BISECT: running pass (12) instcombine on main
     Running pass 14 InstCombinePass on main

The code generator's also says when one ends, and calls it by its title and not by its flag:

    [2026-01-01 10:00:00.1] 0x280eab80     Executing Pass 'Legalizer' on Function 'main'...

In both, only a pass that can be skipped has a `BISECT` line. That line has the pass's flag, and
the number by which `--opt-bisect-limit` counts it.
"""

import re
import time
from dataclasses import dataclass, replace

_BISECT = re.compile(
    r"BISECT: running pass \((?P<number>\d+)\) (?P<name>.+?) on "
    r"(?:function \((?P<function>.*)\)|(?P<unit>.*))"
)
_OPTIMIZER = re.compile(r" Running pass \d+ (?P<title>.+?) on (?P<unit>.*)")
_CODE_GENERATOR = re.compile(
    r"\[[^\]]*\] \w+(?P<indent> +)(?P<event>Executing Pass|Made Modification| Freeing Pass) "
    r"'(?P<title>.*)' on (?P<scope>[\w ]+) '(?P<unit>.*)'\.\.\."
)
_DUMP_HEADER = re.compile(
    r"[#;]? ?\*\*\* IR Dump Before (?P<title>.+) \((?P<flag>[\w.-]+)\) \*\*\*"
)
_FAILURE = re.compile(r"LLVM ERROR|\S*error: |Please report|PLEASE submit|Stack dump")
# A function pass is logged deeper than this, unless it is an analysis that a module pass asked for.
_MODULE_PASS_INDENT = 3
_MAX_LINE_BYTES = 4096


@dataclass(frozen=True)
class PassRun:
    """One run of an LLVM pass. `function` is `None` for a pass over a whole module.

    `flag` is its name on the command line, where that is known, and `number` is its place in the
    count of `--opt-bisect-limit`, if it can be skipped.
    """

    title: str
    function: str | None
    in_optimizer: bool
    flag: str | None = None
    number: int | None = None

    @property
    def name(self) -> str:
        return self.flag or self.title

    def __str__(self) -> str:
        return f"{self.name} on @{self.function}" if self.function else self.name


class PassLog:
    """Follows a compile as its output arrives, until the first sign of a failure.

    - `running` is the pass that has begun and is not known to have ended.
    - `skippable` has each run that has a number, in order.
    - `code_generator_flags` lists the passes of the code generator, and `flags` gives the flag for
      each title that a dump of the IR has shown.
    - `rejected` is the run after which LLVM's machine verifier complained, and `complaints` is
      what it said.
    """

    def __init__(self) -> None:
        self.running: PassRun | None = None
        self.skippable: list[PassRun] = []
        self.code_generator_flags: list[str] = []
        self.flags: dict[str, str] = {}
        self.rejected: PassRun | None = None
        self.complaints: list[str] = []
        self._latest: dict[str, PassRun] = {}
        self._announced: re.Match[str] | None = None
        self._began = time.monotonic()
        self._failed_at: float | None = None
        self._unfinished = b""

    @property
    def seconds_running(self) -> float:
        """How long the pass in `running` has run, or had run when the compile failed."""
        return (self._failed_at or time.monotonic()) - self._began

    def feed(self, chunk: bytes) -> None:
        *lines, rest = (self._unfinished + chunk).split(b"\n")
        # The list of the code generator's passes is one line, which must stay whole.
        self._unfinished = rest if rest.startswith(b"Pass Arg") else rest[:_MAX_LINE_BYTES]
        for line in lines:
            if self._failed_at is None:
                self._read(line.decode(errors="replace"))

    def _read(self, line: str) -> None:
        if found := _CODE_GENERATOR.match(line):
            self._on_code_generator(found)
        elif found := _OPTIMIZER.match(line):
            self._begin(PassRun(found["title"], _function_in(found["unit"]), in_optimizer=True))
            if self._announced:
                self._number(self._announced)
        elif found := _BISECT.match(line):
            # The code generator writes this line after its own, and the optimizer before.
            if self.running and not self.running.in_optimizer:
                self._number(found)
            else:
                self._announced = found
        elif found := _DUMP_HEADER.match(line):
            self.flags[found["title"]] = found["flag"]
        elif line.startswith("Pass Arguments:"):
            self.code_generator_flags += [word[1:] for word in line.split()[2:]]
        elif line.startswith("# After "):
            self.rejected = self._latest.get(line.removeprefix("# After "))
        elif line.startswith(("*** Bad machine code", "- instruction:")):
            self.complaints.append(line.strip("*- "))
        elif _FAILURE.match(line):
            self._failed_at = time.monotonic()

    def _on_code_generator(self, found: re.Match[str]) -> None:
        on_function = found["scope"] == "Function"
        if on_function and len(found["indent"]) <= _MODULE_PASS_INDENT:
            return
        if found["event"] == "Executing Pass":
            function = found["unit"] if on_function else None
            self._begin(PassRun(found["title"], function, in_optimizer=False))
        else:
            self.running = None

    def _begin(self, run: PassRun) -> None:
        self.running = self._latest[run.title] = run
        self._began = time.monotonic()

    def _number(self, line: re.Match[str]) -> None:
        """Add what the `BISECT` line says to the running pass."""
        assert self.running
        # Before LLVM 21, the line has the title again.
        flag = line["name"] if re.fullmatch(r"[a-z\d.-]+", line["name"]) else None
        run = replace(self.running, flag=flag, number=int(line["number"]))
        self.running = self._latest[run.title] = run
        self.skippable.append(run)
        self._announced = None


def _function_in(unit: str) -> str | None:
    """The function in `main`, `(main)` or `loop %12 in function main`, but none in `[module]`."""
    found = re.fullmatch(r"(?:.* in function )?\(?([^\s\[(),]+)\)?", unit)
    return found[1] if found else None
