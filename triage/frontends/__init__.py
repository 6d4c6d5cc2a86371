"""Turns what people have (files, pasted commands, logs, models) into cases.

Start with `load.py`, which lists the front ends.
"""

from triage.frontends.load import load_case

__all__ = ["load_case"]
