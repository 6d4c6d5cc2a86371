"""What ops mean: one file for each family of dialects, and the questions that reducers ask."""

from triage.dialects.dialect import Role
from triage.dialects.flaws import count_flaws, count_overwritten_inputs
from triage.dialects.registry import label
from triage.dialects.roles import (
    editable_ops,
    has_side_effects,
    holds_no_data,
    initializes_buffer,
    is_computation,
    is_constant,
    is_divisor,
    is_part_of,
    is_retypable,
    is_setting,
    optional_attributes,
    role,
)
from triage.dialects.shapes import ties_of

__all__ = [
    "Role",
    "count_flaws",
    "count_overwritten_inputs",
    "editable_ops",
    "has_side_effects",
    "holds_no_data",
    "initializes_buffer",
    "is_computation",
    "is_constant",
    "is_divisor",
    "is_part_of",
    "is_retypable",
    "is_setting",
    "label",
    "optional_attributes",
    "role",
    "ties_of",
]
