"""Runs the user's command so that every Python in it records its use of IREE."""

import os
from collections.abc import Sequence
from pathlib import Path

from triage import capture
from triage.compiler.launch.watched import Ending, run_command
from triage.frontends.captured import Capture
from triage.system.scratch import new_scratch_dir

_STARTUP = Path(capture.__file__).with_name("startup")


def run_watched(argv: Sequence[str], *, to_stderr: bool) -> tuple[Ending, Capture]:
    """Return how the command ended, and its records. These are deleted when triage exits."""
    folder = new_scratch_dir()
    search_path = os.pathsep.join(filter(None, [str(_STARTUP), os.environ.get("PYTHONPATH")]))
    env = {capture.FOLDER_VARIABLE: str(folder), "PYTHONPATH": search_path}
    return run_command(argv, env, to_stderr=to_stderr), Capture.read(folder)
