"""`run.flags`: the inputs and the expected outputs of a fault that shows when the program runs."""

from triage.bundle.contents import Part
from triage.commands.reduce.extras.extra import Extra, Reduced


def _make(reduced: Reduced) -> Part | None:
    if not reduced.oracle.traits.runs_program:
        return None
    from triage.commands.reduce.running.run_flags import (
        run_flags_part,  # which needs the extra `[run]`
    )

    return run_flags_part(reduced)


EXTRA = Extra("write run.flags", _make, always=True)
