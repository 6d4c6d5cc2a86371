"""Puts a cause into a few labelled lines, for the terminal and for a bundle."""

from collections.abc import Iterator

from triage.commands.explain.cause import Cause

_SHORT_HASH_CHARACTERS = 10


def summary(cause: Cause) -> Iterator[tuple[str, str]]:
    yield "made by", cause.made_by or "cannot tell"
    details = {
        "pattern": cause.pattern,
        "phase": cause.phase,
        "owner": cause.owner and cause.owner.project,
        "suspect": cause.suspect,
        "shows in": cause.shows_in,
    }
    yield from ((label, text) for label, text in details.items() if text)
    for each in cause.commits or ():
        yield "commit", f"{each.commit[:_SHORT_HASH_CHARACTERS]} {each.subject}"
    if cause.commits == ():
        yield "commit", "none between the two releases changes the files of that code"
    yield from (("note", reason) for reason in cause.limits)
