"""`original.mlir`: what the reduction was cut from, without its weights."""

from dataclasses import replace

from triage.bundle.contents import BundleFile, Part
from triage.bundle.files import GIST_FILE_BYTES, ORIGINAL
from triage.bundle.privacy_filter import holds_data
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.stand_ins import without_data
from triage.compiler.case import Case
from triage.compiler.flags import Flags, side_files
from triage.compiler.printing import reprint
from triage.ir.literals import BYTECODE_MAGIC
from triage.system.escaping import code_span

_WITH_STAND_INS = ", with made-up weights. It fails in the same way"
_WHOLE = "The input before reduction"
_PIECE = "The part of the input that fails in this way, before reduction"


def _keep_original(reduced: Reduced) -> Part:
    """Add the input, or the piece of it that fails, if either is small enough to post.

    The piece is preferred where the repro is a dispatch, and is the only choice for a bug that the
    input's first one hides. Weights are replaced, and the file is then added only if it still
    fails.
    """
    options = [reduced.initial.case, reduced.original]
    if reduced.best.stage == "dispatch":
        options.reverse()
    if reduced.initial.stops_at_another_bug:
        options = [reduced.original]
    for chosen in filter(None, options):
        if case := _as_text(chosen):
            break
    else:
        return _missing("the input is too big for a gist")
    description = "" if chosen is reduced.initial.case else _PIECE
    if (cleared := without_data(case)) is not case:
        if reduced.result.stopped:
            return _missing(
                "the input holds weights, and there was no time to test a copy without them"
            )
        case, description = cleared, (description or _WHOLE) + _WITH_STAND_INS
        if case is None or not reduced.oracle.reproduces(case):
            return _missing(
                "the input holds weights, and with generated weights it does not fail in "
                "the same way"
            )
    left_out = Flags(
        flag
        for flag in case.flags
        if _reads_large_or_private_file(flag, case, reduced.result.repro)
    )
    posted = replace(case, flags=Flags(flag for flag in case.flags if flag not in left_out))
    said = [
        f"`{ORIGINAL}` also had {code_span(name)}, whose file is left out."
        for name in left_out.names
    ]
    if ".parameter.named" in posted.ir.text():
        said.append(f"`{ORIGINAL}` compiles as it is, but needs the reporter's parameters to run.")
    return Part((BundleFile(ORIGINAL, posted, description),), context=tuple(said))


def _reads_large_or_private_file(flag: str, case: Case, repro: Case) -> bool:
    """Whether the flag names a file that is large or holds data, and that the repro does not need.

    Such a file is not posted for the sake of the original alone.
    """
    files = [] if flag in repro.flags else side_files([flag], case.folder)
    return any(f.stat().st_size > GIST_FILE_BYTES // 2 or holds_data(f) for f in files)


def _missing(reason: str) -> Part:
    return Part(context=(f"There is no `{ORIGINAL}`: {reason}.",))


def _as_text(case: Case) -> Case | None:
    """The case with its IR as text, or `None` if that is too large for a gist."""
    if case.ir.size > GIST_FILE_BYTES:
        return None
    content = b"".join(case.ir.chunks())
    text = reprint(case) if content.startswith(BYTECODE_MAGIC) else content.decode(errors="replace")
    if not text or len(text) > GIST_FILE_BYTES:
        return None
    return case.with_ir(text.replace("// RUN:", "// WAS:"))  # lit would run that line too


EXTRA = Extra("keep the original", _keep_original, always=True)
