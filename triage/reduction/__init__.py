"""Puts isolation, the search and the bundle together: all that `triage reduce` does."""

from triage.reduction.run import Interrupted, Reduction, reduce_case
from triage.reduction.settings import Settings

__all__ = ["Interrupted", "Reduction", "Settings", "reduce_case"]
