"""The cases of a benchmark, and the one judge of every tool's results.

It shares none of triage's IR model or classifiers, so that a fault there cannot flatter triage.
"""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.toolchain import Toolchain

# The generic form starts each op on a line of its own, and escapes line ends within strings.
_OP = re.compile(rb'^ *(?:%[^"=\n]+= )?"[^"\n]+"\(', re.MULTILINE)
COMPILE_TIMEOUT = 60


@dataclass(frozen=True)
class BenchmarkCase:
    """A folder with `input.mlir` and `case.json`."""

    name: str
    input: Path
    flags: tuple[str, ...]
    patterns: tuple[str, ...]
    is_dispatch: bool
    is_hang: bool


@dataclass(frozen=True, order=True)
class Size:
    """Ops in generic form, modules and terminators included, and bytes as iree-opt prints them."""

    ops: int
    bytes: int


def read_cases(folder: Path) -> list[BenchmarkCase]:
    cases = []
    for path in sorted(folder.resolve().glob("*/case.json")):
        labels = json.loads(path.read_text())
        cases.append(
            BenchmarkCase(
                path.parent.name,
                path.with_name("input.mlir"),
                tuple(labels["flags"]),
                tuple(labels["match"]),
                is_dispatch=labels.get("level") == "dispatch",
                is_hang=labels.get("kind") == "hang",
            )
        )
    return cases


@dataclass(frozen=True)
class Judge:
    """A compile of a hang case that outlasts `hang_timeout` seconds shows its failure."""

    toolchain: Toolchain
    hang_timeout: float = 10.0

    def size(self, ir: Path) -> Size | None:
        """`None` for IR that does not parse or verify."""
        usual, generic = self._print(ir), self._print(ir, "--mlir-print-op-generic")
        if usual is None or generic is None:
            return None
        return Size(len(_OP.findall(generic)), len(usual))

    def fails(
        self, case: BenchmarkCase, ir: Path, flags: Sequence[str], *, symbolize: bool = True
    ) -> bool:
        """Whether compiling `ir` fails, and prints every pattern of the case."""
        try:
            compiled = subprocess.run(
                [self.toolchain.compile, ir.name, *flags, "-o", os.devnull],
                cwd=ir.parent,
                env={**os.environ, **({} if symbolize else {"LLVM_DISABLE_SYMBOLIZATION": "1"})},
                capture_output=True,
                timeout=self.timeout(case),
            )
        except subprocess.TimeoutExpired:
            return case.is_hang
        output = compiled.stderr.decode(errors="replace")
        shown = all(re.search(pattern, output) for pattern in case.patterns)
        return compiled.returncode != 0 and shown and not case.is_hang

    def timeout(self, case: BenchmarkCase) -> float:
        return self.hang_timeout if case.is_hang else COMPILE_TIMEOUT

    def _print(self, ir: Path, *flags: str) -> bytes | None:
        assert self.toolchain.opt is not None
        printed = subprocess.run([self.toolchain.opt, ir, *flags], capture_output=True)
        return printed.stdout if printed.returncode == 0 else None
