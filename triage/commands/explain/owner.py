"""Says which project's code is at fault."""

import re
from dataclasses import replace

from triage.classifiers import Owner, owner_of
from triage.commands.explain.cause import Cause
from triage.commands.explain.patterns import stack_in
from triage.commands.explain.subject import Subject

_IN_IREE = "iree_compiler::"
# MLIR keeps its patterns in its own namespace or in a nameless one, and IREE in `iree_compiler`.
_IN_MLIR = re.compile(r"(?:mlir::(?!iree_compiler|torch|stablehlo|chlo)|\(anonymous namespace\)::)")
_OTHERS_OPS = re.compile(r"(?:iree_\w+|flow|stream|hal\w*|util|vm|pcf|torch\w*|tm_tensor|\w*hlo)\.")
_FOLDER = re.compile(r"::fold\(")


def find_owner(subject: Subject, cause: Cause) -> Cause:
    if cause.owner or cause.made_by is None:
        return cause
    owner = owner_of(subject.failure, cause.made_by, cause.pattern)
    # IREE's passes also run MLIR's patterns, whose faults are fixed there.
    if owner in (Owner.IREE, None) and _is_mlirs_pattern(cause):
        owner = Owner.IREE if crashes_in_irees_callback(subject.output) else Owner.MLIR
    if owner is None and _crashes_in_irees_folder(subject.output):
        owner = Owner.IREE
    return replace(cause, owner=owner)


def _is_mlirs_pattern(cause: Cause) -> bool:
    if cause.pattern is None or _IN_IREE in cause.pattern:
        return False
    return bool(_IN_MLIR.match(cause.pattern)) and not _OTHERS_OPS.match(cause.pattern_op or "")


def crashes_in_irees_callback(output: str) -> bool:
    """Whether the pattern on the stack had called back into IREE, as for the shape to unroll to."""
    frames = stack_in(output).partition("::matchAndRewrite")
    return bool(frames[1]) and _IN_IREE in frames[0]


def _crashes_in_irees_folder(output: str) -> bool:
    innermost = next(filter(_FOLDER.search, stack_in(output).splitlines()), "")
    return _IN_IREE in innermost.partition("(")[0]
