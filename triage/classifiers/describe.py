"""Puts a cause into the words of a `Failure`."""

import re
from dataclasses import replace

from triage.classifiers import frames, kinds
from triage.classifiers.cause import Cause, Form
from triage.classifiers.exits import signal_name
from triage.classifiers.failure import Failure
from triage.classifiers.forms import parse_location
from triage.classifiers.leftovers import UNNAMED, blames_bystander
from triage.classifiers.quoting import is_sentence

_LONGEST_MESSAGE = 4000
# Code raises these on purpose, often after it has said why.
_DELIBERATE = r"SIG(?:TRAP|ILL|ABRT)|0x80000003"


def describe(cause: Cause, pass_name: str | None) -> Failure:
    kind, identity = kinds.identify(cause)
    signature = f"{kind.value}: {identity}"
    aliases = {kinds.former_signature(_as_formerly_read(cause))}
    if identity.startswith("failed to legalize operation 'torch."):
        aliases.add(f"{kind.value}: {UNNAMED}")
    location = cause.location
    if cause.leftover and blames_bystander(cause):
        location = parse_location(cause.leftover.partition(" loc(")[2])
    return Failure(
        kind,
        signature,
        _shortened(_message(cause), cause.text),
        pass_name,
        location,
        tuple(frames.meaningful(cause.stack)),
        tuple(sorted(aliases - {signature})),
        tentative=identity == UNNAMED,
    )


def _as_formerly_read(cause: Cause) -> Cause:
    return replace(cause, form=cause.former.form, text=cause.former.text) if cause.former else cause


def _message(cause: Cause) -> str:
    """A crash prints no line of its own, unless the code says why just before it stops."""
    if cause.form is not Form.SIGNAL or cause.earlier_error:
        return cause.line or cause.text
    signal = signal_name(cause.text)
    last_words = next(filter(is_sentence, cause.details), "")
    if last_words and re.search(_DELIBERATE, signal):
        return last_words
    in_words = f"{signal or 'fatal signal'} {frames.in_words(cause.stack)}".strip()
    return cause.line or (
        f"{in_words}, after: {last_words}" if last_words and not signal else in_words
    )


def _shortened(line: str, text: str) -> str:
    """The part of a very long line around what it says."""
    if len(line) <= _LONGEST_MESSAGE:
        return line
    start = max(line.find(text[:100]) - 120, 0)
    return line[start : start + _LONGEST_MESSAGE]
