"""What counts as part of an op, although other ops make it: its initial value and its constants.

The compiler fuses or folds these into the op, so with an input in their place it is another op.
"""

from triage.dialects.registry import meaning
from triage.dialects.roles import is_made_of_constants
from triage.ir.model import Op, Value


def is_part_of(value: Value, user: Op) -> bool:
    if value in meaning(user).destinations(user) and _is_spread(value):
        return True
    return is_made_of_constants(value)


def initializes_buffer(op: Op) -> bool:
    """Whether it fills a buffer into which another op accumulates."""
    buffers = op.operands[-1:] if op.name == "linalg.fill" and not op.results else []
    return any(
        user is not op and buffer in meaning(user).destinations(user)
        for buffer in buffers
        for user in buffer.users
    )


def _is_spread(value: Value) -> bool:
    """Whether it only repeats other data, as a bias does that a convolution starts from."""
    op = value.producer
    if op is None:
        return False
    only_yields = op.name.startswith("linalg.") and bool(op.regions) and len(op.body.ops) == 1
    return only_yields or meaning(op).repeats_operand
