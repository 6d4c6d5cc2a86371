"""What ops mean, as far as a reduction needs to know.

Each family of dialects has one file with a table of `Meaning`s (see `dialect.py`), and
`registry.py` lists the tables. The other files answer questions about a program:

- `roles.py`: which values are data, and which configure an op?
- `shapes.py`: which axes must change together?
- `flaws.py`: has an edit made nonsense that still verifies?
- `data.py`: which numbers are the user's data?
- `undefined.py` and `indexing.py`: what does an op leave undefined when it is run?
"""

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
