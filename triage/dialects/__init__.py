"""What ops mean."""

from triage.dialects.flaws import count_flaws
from triage.dialects.roles import (
    editable_ops,
    has_side_effects,
    holds_no_data,
    is_computation,
    is_constant,
)
from triage.dialects.rules import ties_of

__all__ = [
    "count_flaws",
    "editable_ops",
    "has_side_effects",
    "holds_no_data",
    "is_computation",
    "is_constant",
    "ties_of",
]
