"""From what people have (files, pasted commands, logs) to a `Case`."""

from triage.frontends.load import load_case

__all__ = ["load_case"]
