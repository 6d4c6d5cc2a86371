"""Starts programs that are never confined. `pyproject.toml` lists who may import this."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from triage.system.process import Limits, Outcome
from triage.system.spawning import run_process


def run_trusted(
    argv: Sequence[str],
    cwd: Path,
    limits: Limits,
    env: Mapping[str, str | None] | None = None,
    stdin: Path | None = None,
) -> Outcome:
    """Run a version query, an installer or the user's own script, with the user's rights."""
    return run_process(argv, cwd, limits, env, stdin)
