"""Puts isolation, the search and the bundle together: all that `triage reduce` does."""

from triage.commands.reduce.run import Interrupted, Reduction, Settings, reduce_case

__all__ = ["Interrupted", "Reduction", "Settings", "reduce_case"]
