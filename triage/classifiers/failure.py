"""The `Failure` that every command reports, and the rules for when two are the same bug."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar

T = TypeVar("T")


class Kind(str, Enum):
    """The kinds of failure. Where several fit one root cause, the first in this list wins."""

    USAGE = "usage"
    INVALID_INPUT = "invalid-input"
    HANG = "hang"
    OUT_OF_MEMORY = "out-of-memory"
    RESOURCE_LIMIT = "resource-limit"
    LLVM_BACKEND = "llvm-backend"
    ASSERTION = "assertion"
    CRASH = "crash"
    DOMINANCE = "dominance"
    DISTRIBUTION = "distribution"
    LEGALIZATION = "legalization"
    LINK = "link"
    VERIFIER = "verifier"
    RUNTIME_ERROR = "runtime-error"
    WRONG_RESULT = "wrong-result"
    SLOW_COMPILE = "slow-compile"
    SLOW_RUN = "slow-run"
    DISPATCH_COUNT = "dispatch-count"
    FILECHECK = "filecheck"
    UNKNOWN = "unknown"


# The flags or the IR are at fault, which is never a finding.
REJECTED_KINDS = (Kind.USAGE, Kind.INVALID_INPUT)
# These show only when the compiled program is run.
RUN_KINDS = (Kind.WRONG_RESULT, Kind.RUNTIME_ERROR, Kind.SLOW_RUN)
# A limit on time or memory ended the compile.
STOPPED_KINDS = (Kind.HANG, Kind.OUT_OF_MEMORY)
# A change of tensor sizes alone can cause these, or make them go away.
SIZE_KINDS = (*STOPPED_KINDS, Kind.RESOURCE_LIMIT, Kind.SLOW_COMPILE)
# The signature of a compile that fails and says nothing, and the end of one that names its pass.
NO_MESSAGE = "unknown: exit status 1"
SILENTLY = " failed silently"
# Stored signatures of this form go on with the user's own argument types, which today's leave out.
_WITH_ARGUMENTS = r"[\w-]+: unable to lower (?:arguments|function): "


@dataclass(frozen=True)
class Location:
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class BugId:
    """The one answer to "is this the same bug?", for every command.

    A `tentative` signature may be vaguer than the one we would give with the compiler at hand:
    release 0.1.0 stored it, or it was read from output that leaves the cause out. It matches any
    bug that has it among its `aliases`. Two exact signatures match only if they are equal.
    """

    signature: str
    pass_name: str | None = None
    aliases: tuple[str, ...] = field(default=(), compare=False)
    tentative: bool = field(default=False, compare=False)

    def matches(self, other: "BugId") -> bool:
        """Whether the signatures are alike, and the passes do not differ.

        A stack gives a pass's C++ class and a dump gives its flag. A class cannot be compared with
        a flag, nor anything with an unknown pass, so those count as agreeing.
        """
        if _is_flag(self.pass_name) == _is_flag(other.pass_name) and (
            self.pass_name != other.pass_name
        ):
            return False
        return self.is_signed_like(other)

    def is_signed_like(self, other: "BugId") -> bool:
        """Whether the signatures match, whatever the passes. Use it in place of `==` on them."""
        return self.signature == other.signature or self._may_be(other) or other._may_be(self)

    @property
    def is_vague(self) -> bool:
        """Whether it is tentative, or was stored as exact by a rule that is now corrected."""
        is_corrected = self.signature == NO_MESSAGE or re.match(_WITH_ARGUMENTS, self.signature)
        return self.tentative or bool(is_corrected)

    def _may_be(self, other: "BugId") -> bool:
        return self.is_vague and self.signature in other.aliases


class BugIndex:
    """Finds the bugs that match one, in a time that does not grow with the number of others.

    Two bugs match by signature in three ways: the signatures are equal, the stored one is vague and
    among the other's aliases, or the reverse. Each bug is filed under every signature by which it
    can be found, with the role that the signature has for it, so each way is a dictionary lookup.
    """

    def __init__(self, bugs: Iterable[BugId]) -> None:
        # By how a signature is held, and the signature; then by the form of the pass, and the pass.
        self._bugs: dict[tuple[str, str, bool | None], dict[str | None, list[BugId]]] = {}
        for bug in bugs:
            roles = [("own", bug.signature), *(("alias", alias) for alias in bug.aliases)]
            if bug.is_vague:
                roles.append(("vague", bug.signature))
            for role, signature in roles:
                by_pass = self._bugs.setdefault((role, signature, _is_flag(bug.pass_name)), {})
                by_pass.setdefault(bug.pass_name, []).append(bug)

    def has(self, bug: BugId) -> bool:
        return next(self.matching(bug), None) is not None

    def matching(self, bug: BugId) -> Iterator[BugId]:
        """The bugs that `BugId.matches` accepts. One may come more than once."""
        roles = [("own", bug.signature), *(("vague", alias) for alias in bug.aliases)]
        if bug.is_vague:
            roles.append(("alias", bug.signature))
        for (role, signature), form in itertools.product(roles, (True, False, None)):
            by_pass = self._bugs.get((role, signature, form), {})
            if form is not None and form == _is_flag(bug.pass_name):
                yield from by_pass.get(bug.pass_name, ())
            else:
                yield from itertools.chain.from_iterable(by_pass.values())


def _is_flag(pass_name: str | None) -> bool | None:
    """True if the pass is named by its flag, False if by its class, and None for no pass."""
    return None if pass_name is None else pass_name.islower()


def group_by_bug(items: Iterable[T], bug_of: Callable[[T], BugId]) -> list[list[T]]:
    """Group the items that show the same bug, in the order in which the bugs first appear.

    Matching is not transitive: a bug with an unknown pass matches two bugs in different passes. So
    the bugs with a known pass head the groups, those named by a flag before those named by a class.
    An item joins a head only if exactly one matches, and otherwise stays with its equals.
    """
    listed = [(item, bug_of(item)) for item in items]
    with_pass = dict.fromkeys(bug for _, bug in listed if bug.pass_name)
    named = BugIndex(bug for bug in with_pass if _is_flag(bug.pass_name))
    heads = BugIndex(bug for bug in with_pass if _is_flag(bug.pass_name) or not named.has(bug))
    groups: dict[BugId, list[T]] = {}
    for item, bug in listed:
        fitting: list[BugId] = []
        for head in heads.matching(bug):
            if head not in fitting:
                fitting.append(head)
            if len(fitting) > 1:
                break
        groups.setdefault(fitting[0] if len(fitting) == 1 else bug, []).append(item)
    return list(groups.values())


@dataclass(frozen=True)
class Failure:
    """What went wrong in one compile, as a person and a script need to know it.

    `signature` stays the same while the IR shrinks, and differs between bugs.

    `pass_name` is the command-line name where the output gives it, else the C++ class.
    `frames` are the top meaningful function names of a stack, innermost first.
    `BugId` explains `aliases` and `tentative`.
    """

    kind: Kind
    signature: str
    message: str
    pass_name: str | None = None
    location: Location | None = None
    frames: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    tentative: bool = False

    @property
    def bug(self) -> BugId:
        return BugId(self.signature, self.pass_name, self.aliases, self.tentative)

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind.value,
            "signature": self.signature,
            "message": self.message,
            "pass": self.pass_name,
            "location": str(self.location) if self.location else None,
            "frames": list(self.frames),
            "aliases": list(self.aliases),
            "tentative": self.tentative,
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Failure":
        location = None
        if fields.get("location"):
            file, line, column = fields["location"].rsplit(":", 2)
            location = Location(file, int(line), int(column))
        return cls(
            Kind(fields["kind"]),
            str(fields["signature"]),
            str(fields["message"]),
            fields.get("pass"),
            location,
            tuple(fields.get("frames", ())),
            tuple(fields.get("aliases", ())),
            bool(fields.get("tentative", True)),
        )
