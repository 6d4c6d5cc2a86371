"""The types with which a dialect's file describes its ops.

A *setting* is an operand that configures an op, such as an axis, a shape or a flag, as opposed to
the data that the op computes on. Front ends pass many settings as tensors, so types alone do not
tell the two apart.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from triage.ir.model import Op, Value
from triage.ir.shape_ties import Ties

# Picks some of an op's operands.
Operands = Callable[[Op], Sequence[Value]]
# Records how an op ties the axes of its operands and results (see `ir/shape_ties.py`). A rule
# raises `Inapplicable` for a form of the op that it does not know, which freezes the op's shapes.
ShapeRule = Callable[[Ties, Op], None]


class Role(Enum):
    """The part that an op plays in the data flow."""

    CONSTANT = auto()
    SOURCE = auto()  # brings data in: a load, a binding, an allocation
    UNDEFINED = auto()  # its result holds no data yet
    COMPUTATION = auto()
    EFFECT = auto()  # it has no result


def no_operands(op: Op) -> Sequence[Value]:
    return ()


def second_operand(op: Op) -> Sequence[Value]:
    return op.operands[1:2]


def operands(start: int, stop: int | None = None) -> Operands:
    """Return a function that picks `op.operands[start:stop]`."""
    return lambda op: op.operands[start:stop]


@dataclass(frozen=True)
class Meaning:
    """What edits must respect in one kind of op. Verifiers check little of it."""

    # How its shapes depend on each other. Without a rule, they never change.
    shape_rule: ShapeRule | None = None
    # By default, the role follows from whether the op has operands and results.
    role: Role | None = None
    # The operands that are settings. Edits never replace them.
    settings: Operands = no_operands
    # The operands that may be settings if they are constants, and are data otherwise.
    constant_settings: Operands = no_operands
    # The operands that must not be zero: divisors and steps.
    nonzero: Operands = no_operands
    # The operands that give the dynamic sizes of its result.
    sizes: Operands = no_operands
    # The operands that it writes to, or that its results replace.
    destinations: Operands = no_operands
    # The operands whose elements it never reads, which may therefore be `tensor.empty`.
    unread: Operands = no_operands
    # Whether its result has only elements of its first operand: a view, broadcast or conversion.
    repeats_operand: bool = False
    # Whether it stays valid if one float type replaces another, or one integer type another.
    retypable: bool = False
    # Whether the ops inside it must stay as they are.
    has_fixed_body: Callable[[Op], bool] = lambda op: False
    # Counts the op's flaws that the fields above do not cover (see `flaws.py`).
    flaws: Callable[[Op], int] = lambda op: 0


@dataclass(frozen=True)
class Dialect:
    """What triage knows about a family of ops. An op that none lists is only kept or removed."""

    # Each key is a pattern for an op's whole label. The first that matches counts.
    ops: Mapping[str, Meaning]
    # Attributes that any known op can do without. Those with a dialect's prefix need no listing.
    hints: tuple[str, ...] = ()
    # The exceptions: attributes that start with one of these are needed despite their prefix.
    essential: tuple[str, ...] = ()
    # Wrapper ops such as `torch.operator`, each with the attribute that holds the real op's name.
    named_by: Mapping[str, str] = field(default_factory=dict)
