"""`triage reduce`. Start at `run.py`, which lists the steps of a reduction and their modules."""

from triage.commands.reduce.run import Interrupted, Reduction, Settings, reduce_case

__all__ = ["Interrupted", "Reduction", "Settings", "reduce_case"]
