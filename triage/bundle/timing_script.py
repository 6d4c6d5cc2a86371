"""The `repro.sh` of a slow program, which compiles it for both sides and prints both times."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from triage.bundle.files import IR, RUN_FLAGS
from triage.bundle.scripts import (
    CANNOT_TEST_STATUS,
    command_line,
    compile_lines,
    opening_lines,
    variable_for,
)
from triage.bundle.side_files import Packed
from triage.compiler.benchmark import BENCHMARK, single_call_flags

_COMPILER, _TOOL = variable_for("iree-compile"), variable_for(BENCHMARK)
GOOD_COMPILER, _GOOD_TOOL = f"GOOD_{_COMPILER}", f"GOOD_{_TOOL}"
# Enough for the least time of each side to settle, in a few seconds.
_ROUNDS = "1 2 3 4 5 6 7"
_SCRATCH = '"$side"/'
_GOOD_FLAGS = "good.flags"
_GIVE_UP = f"|| exit {CANNOT_TEST_STATUS}"
_TOOL_BESIDE = f"""\
beside() {{
  if [ -x "${{1%/*}}/{BENCHMARK}" ]; then echo "${{1%/*}}/{BENCHMARK}"
  else echo {BENCHMARK}; fi
}}"""
# The tool's times are in milliseconds. Its rows of means and deviations are skipped.
_REPORT = """\
LC_ALL=C awk -v slow_clock={slow_clock} -v good_clock={good_clock} -v limit={ratio} '
  FNR == 1 {{ side = FILENAME ~ /good.json$/ ? "good" : "slow" }}
  /"run_type"/ {{ is_call = /"iteration"/ }}
  is_call && index($1, side == "good" ? good_clock : slow_clock) {{
    if (!(side in least) || $2 + 0 < least[side]) least[side] = $2 + 0
  }}
  END {{
    if (!least["slow"] || !least["good"]) exit {cannot_test}
    ratio = least["slow"] / least["good"]
    printf "slow side: %.3f ms\\ngood side: %.3f ms\\n", least["slow"], least["good"]
    printf "ratio: %.2f (the limit is %s)\\n", ratio, limit
    exit (ratio >= limit)
  }}' "$side"/slow.json "$side"/good.json"""


@dataclass(frozen=True)
class ScriptSide:
    """One side's command, the programs that ran it here, and how its calls are timed."""

    packed: Packed
    version: str
    compiler: Path
    tool: Path
    device: str
    clock: str


@dataclass(frozen=True)
class TimingScript:
    """`ratio` is that at which the script fails, and `calls` how many each process makes."""

    own: ScriptSide
    good: ScriptSide
    ratio: float
    calls: int

    description = (
        "A script that runs the commands above from any directory, prints both times, and fails "
        "while the input is slow"
    )

    @property
    def has_two_builds(self) -> bool:
        return self.own.compiler != self.good.compiler

    @property
    def tools(self) -> dict[str, Path]:
        """The values that the script's variables have on this machine."""
        return {
            _COMPILER: self.own.compiler,
            _TOOL: self.own.tool,
            GOOD_COMPILER: self.good.compiler,
            _GOOD_TOOL: self.good.tool,
        }

    def commands(self) -> str:
        """What a reader types in the bundle's folder to see both times."""
        lines = self._without_device("")
        for name, side in (("slow", self.own), ("good", self.good)):
            if name == "good" and self.has_two_builds:
                lines.append(f"# With version {side.version}:")
            lines.append(command_line(side.packed, IR, f"{name}.vmfb"))
            lines.append(f"{BENCHMARK} --module={name}.vmfb {self._call_flags(side, '')}")
        return "\n".join(lines)

    def text(self) -> str:
        comment = (
            f"Times {IR} as each side compiles it, and exits 1 if the first takes {self.ratio:g} "
            f"times as long.\n# Set {_COMPILER} to use another build. {BENCHMARK} is taken from "
            f"beside it,\n# or from {_TOOL}. {GOOD_COMPILER} and {_GOOD_TOOL} choose the good side."
        )
        sides = (("slow", self.own), ("good", self.good))
        lines = opening_lines([self.own.packed, self.good.packed], comment, needs_scratch=True)
        lines += [_TOOL_BESIDE, *self._choose_programs()]
        for name, side in sides:
            output = f'-o "$side"/{name}.vmfb {_GIVE_UP}'
            lines += compile_lines(side.packed, f'"${name}_compiler"', IR, output)
        lines += [f'cd -- "$here" {_GIVE_UP}', *self._without_device(_SCRATCH)]
        lines.append(f"for round in {_ROUNDS}; do")
        for name, side in sides:
            call = f'"${name}_tool" --module="$side"/{name}.vmfb {self._call_flags(side, _SCRATCH)}'
            lines.append(
                f'  {call} \\\n    --benchmark_format=json >>"$side"/{name}.json {_GIVE_UP}'
            )
        report = _REPORT.format(
            slow_clock=self.own.clock,
            good_clock=self.good.clock,
            ratio=f"{self.ratio:g}",
            cannot_test=CANNOT_TEST_STATUS,
        )
        return "\n".join([*lines, "done", report, ""])

    def _choose_programs(self) -> list[str]:
        lines = [
            f"slow_compiler=${{{_COMPILER}:-iree-compile}}",
            f'slow_tool=${{{_TOOL}:-$(beside "$slow_compiler")}}',
        ]
        if self.has_two_builds:
            needed = f"set {GOOD_COMPILER} to the iree-compile of version {self.good.version}"
            lines.append(f'if [ -z "${GOOD_COMPILER}" ]; then')
            lines += [f"  echo {shlex.quote(needed)} >&2", f"  exit {CANNOT_TEST_STATUS}", "fi"]
        return [
            *lines,
            f"good_compiler=${{{GOOD_COMPILER}:-$slow_compiler}}",
            f'good_tool=${{{GOOD_COMPILER}:+$(beside "$good_compiler")}}',
            f"good_tool=${{{_GOOD_TOOL}:-${{good_tool:-$slow_tool}}}}",
        ]

    def _call_flags(self, side: ScriptSide, folder: str) -> str:
        flags = f"--flagfile={RUN_FLAGS}"
        if side.device != self.own.device:
            flags = f"{shlex.quote(f'--device={side.device}')} --flagfile={folder}{_GOOD_FLAGS}"
        return f"{flags} {shlex.join(single_call_flags(self.calls))}"

    def _without_device(self, folder: str) -> list[str]:
        """A line that writes the flags for a good side on another device, if it is on one."""
        if self.good.device == self.own.device:
            return []
        return [f"grep -v '^--device=' {RUN_FLAGS} >{folder}{_GOOD_FLAGS}"]
