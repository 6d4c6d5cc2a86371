"""Writes the shell commands with which a reader repeats an experiment."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from triage.bundle.scripts import variable_for
from triage.bundle.side_files import Packed
from triage.compiler.case import Case
from triage.compiler.flags import confine_outputs, map_side_files
from triage.compiler.toolchain import Toolchain
from triage.system.scratch import scratch_root


@dataclass(frozen=True)
class Shell:
    """Spells commands for this machine, or for a bundle if it has the bundle's `pack`.

    A bundle names no path of this machine. There a tool of the `faulty` build is found as in
    `repro.sh`, and one of any other build through a variable such as `GOOD_IREE_OPT`.

    `copies` collects the files that commands read from scratch folders, which will be gone, by the
    names under which they must be kept.
    """

    faulty: Toolchain
    pack: Callable[[Case], Packed] | None = None
    copies: dict[str, Path] = field(default_factory=dict, compare=False)

    def program(self, path: Path, tool: str, *, is_good: bool = False) -> str:
        """The word that starts `tool`, which is at `path` on this machine."""
        if self.pack is None:
            return shlex.quote(str(path))
        if is_good:
            return f'"${{GOOD_{variable_for(tool)}:?}}"'
        return f'"${{{variable_for(tool)}:-{tool}}}"'

    def command(self, case: Case, file: str, output: str = "/dev/null") -> str:
        """The case's command, with `file` as its input. Either name may be `-`, for a pipe."""
        if self.pack is None:
            folder = case.folder.absolute()
            flags = list(map_side_files(confine_outputs(case.flags), folder, self._lasting))
            env = dict(case.env)
        else:
            packed = self.pack(case)
            flags, env = list(packed.flags_in("")), dict(packed.env)
        settings = [f"{name}={shlex.quote(value)}" for name, value in env.items()]
        program = self.program(case.program, case.tool, is_good=case.toolchain != self.faulty)
        return " ".join([*settings, program, shlex.join([file, *flags, "-o", output])])

    def _lasting(self, path: Path) -> str:
        if not path.is_relative_to(scratch_root()):
            return str(path)
        files = [path] if path.is_file() else filter(Path.is_file, path.iterdir())
        self.copies.update({file.name: file for file in files})
        return f"./{path.name}" if path.is_file() else "."
