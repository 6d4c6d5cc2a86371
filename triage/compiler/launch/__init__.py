"""Starts every child process. No other package may import `system.spawning`.

A program that reads a user's input is started by `run_on_input`, which confines it if that input
came from a stranger. `trusted.py` starts the few others.
"""

import enum
from collections.abc import Mapping, Sequence
from pathlib import Path

from triage.compiler.launch.confining import confinement_for, refuse_if_denied
from triage.compiler.launch.needs import Needs
from triage.system.output_buffer import Watch
from triage.system.process import Limits, Outcome
from triage.system.spawning import run_process


class Trust(enum.Enum):
    """Where an input came from: the user's own command, or a bundle, a RUN line or a log."""

    USER = "user"
    STRANGER = "stranger"


def run_on_input(
    trust: Trust,
    argv: Sequence[str],
    cwd: Path,
    limits: Limits,
    needs: Needs,
    env: Mapping[str, str] | None = None,
    watch: Watch | None = None,
    *,
    stdin: Path | None = None,
    stdout: Path | None = None,
) -> Outcome:
    """Run `argv`. For a stranger it gets only what it `needs`, and writes only to `cwd`."""
    confinement = None if trust is Trust.USER else confinement_for(needs)
    if confinement is None:
        return run_process(argv, cwd, limits, env, stdin, None, watch, stdout)
    # Drivers keep compiled kernels in the home folder, and complain if they cannot.
    caches = {"XDG_CACHE_HOME": str(cwd), "CUDA_CACHE_PATH": str(cwd)} if needs.gpu else {}
    env = {**(env or {}), **caches}
    outcome = run_process(argv, cwd, limits, env, stdin, confinement, watch, stdout)
    refuse_if_denied(outcome, Path(argv[0]).name)
    return outcome
