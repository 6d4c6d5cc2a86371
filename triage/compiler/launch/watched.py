"""Starts the command of `triage watch`, and scripts of ours in the Python that it used.

All that these read is the user's own, so none is confined. `pyproject.toml` lists who may import
this.
"""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

from triage.compiler.captured import UsersPython
from triage.system.attached import Ending, run_attached
from triage.system.process import Limits, Outcome
from triage.system.spawning import run_process
from triage.system.worker import Worker

__all__ = ["Ending", "run_command", "run_script", "worker_in"]


def run_command(argv: Sequence[str], env: Mapping[str, str], *, to_stderr: bool) -> Ending:
    """Run the user's command on our own terminal, with no limit."""
    return run_attached(argv, env, to_stderr=to_stderr)


def run_script(
    python: UsersPython, script: Path, limits: Limits, env: Mapping[str, str]
) -> Outcome:
    argv = [python.executable, script.name]
    return run_process(argv, script.parent, limits, {**dict(python.env), **env})


@functools.cache
def worker_in(python: UsersPython, script: Path, *arguments: str) -> Worker:
    """The one worker that runs this script in that Python."""
    return Worker([python.executable, str(script), *arguments], dict(python.env))
