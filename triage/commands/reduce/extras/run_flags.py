"""`run.flags`: the inputs and the expected outputs of a fault that shows when the program runs."""

from triage.bundle.contents import Part
from triage.commands.reduce.extras.extra import Extra, Reduced


def _make(reduced: Reduced) -> Part | None:
    if not reduced.oracle.traits.runs_program:
        return None
    from triage.commands.reduce.running.shipping import ship  # which needs the extra `[run]`

    return ship(reduced)


EXTRA = Extra("write run.flags", _make, always=True)
