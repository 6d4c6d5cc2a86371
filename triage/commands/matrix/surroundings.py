"""What decides a compile besides its case: programs, libraries, variables and the machine."""

import platform
import re
import resource
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.installation import installation_of
from triage.compiler.toolchain import Toolchain

_LIMITS = ("RLIMIT_AS", "RLIMIT_DATA", "RLIMIT_STACK", "RLIMIT_FSIZE", "RLIMIT_CPU")


@dataclass(frozen=True)
class Surroundings:
    """`files` count by their content, and `settings` as they are."""

    files: tuple[Path, ...]
    settings: tuple[object, ...]


def surroundings_of(toolchain: Toolchain, env: Mapping[str, str]) -> Surroundings:
    """`env` holds the variables that the user's command sets."""
    own = [toolchain.compile, *filter(None, [toolchain.opt, toolchain.library])]
    installation = installation_of(own, toolchain.limits, env)
    settings = (
        toolchain.version_text,
        platform.machine(),
        installation.variables,
        [resource.getrlimit(getattr(resource, name))[0] for name in _LIMITS],
    )
    return Surroundings(tuple(dict.fromkeys(map(Path.resolve, installation.files))), settings)


def host_processor() -> list[str]:
    """What a target of `host` stands for here."""
    with suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        return re.findall(r"(?im)^(?:model|flags|features|cpu (?:family|part)|isa)\b.*", first)
    return [platform.node()]
