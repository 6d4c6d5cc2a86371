"""The options with which a user says which symptom to look for."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.compiler.control import GoodSide
    from triage.compiler.flags import Flags
    from triage.compiler.toolchain import Toolchain
    from triage.system.process import Limits


class Option:
    """A symptom's command-line option. `settings` are keyword arguments of `click.option`.

    One that `is_local` names a file or a program that a cluster's workers would not have.
    """

    def __init__(self, flag: str, *, is_local: bool = False, **settings: Any) -> None:
        self.flag = flag
        self.name = flag.removeprefix("--").replace("-", "_")
        self.is_local = is_local
        self.settings = settings


@dataclass(frozen=True)
class SymptomOptions:
    """What was typed after `triage COMMAND` to choose a symptom, and to name a good side."""

    command: str
    values: Mapping[Option, Any] = field(default_factory=dict)
    good_flags: str | None = None
    good_compiler: str | None = None

    def __getitem__(self, option: Option) -> Any:
        return self.values.get(option)

    def has(self, option: Option) -> bool:
        """Whether the option was given. Zero and the empty string count as values."""
        value = self[option]
        return value is not None and value is not False and value != ()

    @property
    def names_good_side(self) -> bool:
        return self.good_flags is not None or self.good_compiler is not None

    def good_side(self, limits: "Limits | None" = None) -> "GoodSide | None":
        from triage.compiler.control import GoodSide
        from triage.compiler.targets import Target

        if not self.names_good_side:
            return None
        flags, build = self._parsed_good_flags(), self.good_build(limits)
        if flags is None or (target := flags.value("target")) is None:
            return GoodSide(flags, build)
        return GoodSide(flags.without("target"), build, Target.named(target))

    def good_build(self, limits: "Limits | None" = None) -> "Toolchain | None":
        from triage.compiler.toolchain import find_toolchain

        if self.good_compiler is None:
            return None
        if not self.good_compiler:  # most likely a shell variable that is not set
            raise TriageError("--good-compiler is empty", "give it the path of a build")
        return find_toolchain(self.good_compiler, limits)

    def _parsed_good_flags(self) -> "Flags | None":
        from triage.compiler.flags import Flags
        from triage.frontends.flag_files import expand_flag_files

        if self.good_flags is None:
            return None
        try:
            return Flags.parse(expand_flag_files(shlex.split(self.good_flags), Path.cwd()))
        except ValueError as error:
            raise TriageError(f"cannot read --good-flags: {error}", "close the quotes") from error
