"""Builds the `Case` that a command line describes."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from triage.compiler.case import Case
from triage.compiler.flags import join_values, without
from triage.compiler.toolchain import find_toolchain
from triage.errors import TriageError


def load_case(
    source: str | Path | None,
    flags: Sequence[str] = (),
    *,
    command: str | None = None,
    compiler: str | Path | None = None,
) -> Case:
    """With no `flags`, they come from the file's `// RUN:` line, else from what the file is."""
    if source is None or not Path(source).is_file():
        raise TriageError(f"no such file: {source}", "give the path of an .mlir file")
    path = Path(source)
    with path.open(errors="replace") as file:
        start = file.read(1 << 16)
    if not flags and (run := re.search(r"// RUN: iree-compile (.*)", start)):
        flags = [word for word in shlex.split(run[1]) if word != "%s"]
    if not flags and "hal.executable" in start:
        flags = ["--compile-from=executable-sources"]
    return Case(path, without(join_values(flags), "o"), find_toolchain(compiler), str(source))
