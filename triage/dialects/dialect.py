"""How a dialect's file says what its ops mean."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from triage.ir.model import Op, Value
from triage.ir.shape_ties import Ties

# Picks some of an op's operands.
Operands = Callable[[Op], Sequence[Value]]
# Raises `Inapplicable` for a form of the op that it does not know, which freezes the op's shapes.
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
    return lambda op: op.operands[start:stop]


@dataclass(frozen=True)
class Meaning:
    """What edits must respect in one kind of op. Most of it is what no verifier checks."""

    # Without a rule, its shapes are frozen.
    tie: ShapeRule | None = None
    # Without one, it follows from whether the op has operands and results.
    role: Role | None = None
    # These configure the op, as an axis or a shape does, so they are never replaced.
    settings: Operands = no_operands
    # Constants among these configure the op, or might for all we know.
    constant_settings: Operands = no_operands
    # Divisors and steps.
    nonzero: Operands = no_operands
    # The dynamic sizes of what it makes.
    sizes: Operands = no_operands
    # It writes to these, or writes its results over them.
    destinations: Operands = no_operands
    # It never looks at the elements of these.
    unread: Operands = no_operands
    # Its result has only elements of its first operand: a view, a broadcast, a conversion.
    repeats_operand: bool = False
    # It means the same for any element type of the same kind.
    retypable: bool = False
    # Whether the ops inside it must stay as they are.
    has_fixed_body: Callable[[Op], bool] = lambda op: False
    # Counts any other nonsense in it that would verify.
    flaws: Callable[[Op], int] = lambda op: 0


@dataclass(frozen=True)
class Dialect:
    """What triage knows about a family of ops. An op that none lists is only kept or removed."""

    # By a pattern for the op's whole label. The first that matches counts.
    ops: Mapping[str, Meaning]
    # Attributes that any known op can do without. Those with a dialect's prefix need no listing.
    hints: tuple[str, ...] = ()
    # The starts of prefixed attributes that carry meaning all the same.
    essential: tuple[str, ...] = ()
    # Ops that stand for others, and the attribute that says for which.
    named_by: Mapping[str, str] = field(default_factory=dict)
