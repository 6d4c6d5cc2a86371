"""Puts isolation, the search and the bundle together: all that `triage reduce` does."""

from triage.commands.reduce.run import Interrupted, Reduction, reduce_case
from triage.commands.reduce.settings import Settings

__all__ = ["Interrupted", "Reduction", "Settings", "reduce_case"]
