"""Changes a size or a rank everywhere that it is tied to, in one step."""

from triage.rewrite.shapes.rules import ties_of
from triage.rewrite.shapes.ties import DROPPED, Axis, Ties, axes

__all__ = ["DROPPED", "Axis", "Ties", "axes", "ties_of"]
