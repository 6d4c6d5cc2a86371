"""What ops mean: one file for each family of dialects, and the questions that reducers ask."""

from triage.dialects.dialect import Role
from triage.dialects.flaws import count_flaws, count_overwritten_inputs
from triage.dialects.registry import label
from triage.dialects.roles import (
    KnownSettings,
    computations_among,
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
    makes_setting,
    optional_attributes,
    role,
)
from triage.dialects.shapes import ties_of

__all__ = [
    "KnownSettings",
    "Role",
    "computations_among",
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
    "makes_setting",
    "optional_attributes",
    "role",
    "ties_of",
]
