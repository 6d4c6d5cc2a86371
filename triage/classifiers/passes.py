"""Which pass failed, from dump headers, crash-reproducer notes or a stack."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from triage.classifiers.stack import Frame

_ANNOUNCEMENTS = (
    # `Failed: name{options}` from 3.12, `Failed (name)` before, and no name in old releases.
    r"IR Dump After (?P<type>.{1,200}?) Failed(?:: (?P<name>[\w-]+)| \((?P<old>[\w-]+)\))?",
    r"Pipeline failed while executing \[?`(?P<type>[^`]+)`",
)
# These fail because of a pass that they run.
_RUNS_OTHER_PASSES = (
    r"Adaptor|LowerExecutable(?:Target|UsingTransformDialect)|^Inliner|FixedPoint|JitGlobals"
    r"|^(?:Translate|Configure)\w*Executable|^(?:Serialize|Link)(?:All)?Executables"
    r"|InputConversionPipeline|CompositePass"
)


@dataclass(frozen=True)
class FailedPass:
    type_name: str
    name: str
    dumped: bool  # its IR follows

    @property
    def runs_others(self) -> bool:
        return re.search(_RUNS_OTHER_PASSES, self.type_name) is not None


def announced_pass(line: str) -> FailedPass | None:
    """The pass that a dump's header or a crash reproducer's note says has failed."""
    for pattern in _ANNOUNCEMENTS:
        if found := re.search(pattern, line):
            fields = found.groupdict()
            type_name = fields["type"].rpartition("::")[2]
            name = fields.get("name") or fields.get("old") or type_name
            return FailedPass(type_name, name, dumped="IR Dump" in found[0])
    return None


def pass_behind(text: str, earlier: Sequence[FailedPass]) -> str | None:
    """The pass behind an error that was printed after these passes had failed.

    With threads, dumps come at once and diagnostics later, in another order. If several
    dispatches failed, only a pass that is named like the error can be trusted.
    """
    suspects = [failed for failed in earlier if not failed.runs_others] or list(earlier[:1])
    if len(suspects) > 1:
        stems = {word[:7] for word in re.findall(r"[a-z]{6,}", text.lower())}
        suspects = [p for p in suspects if any(stem in p.type_name.lower() for stem in stems)]
    return suspects[0].name if len(suspects) == 1 else None


def pass_on_stack(stack: Sequence[Frame]) -> str | None:
    """The class of the innermost pass, unless it is only running or waiting for other passes."""
    for frame in stack:
        if re.search(r"Adaptor(?:Pass)?::run", frame.function):
            return None
        if found := re.search(r"(?:^|:)(\w+)::runOnOperation$", frame.function):
            return found[1]
    return None
