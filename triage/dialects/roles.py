"""What part an op or a value plays in a program, and so what an edit may touch."""

from collections.abc import Iterable, Iterator

from triage.dialects.dialect import Role
from triage.dialects.registry import DIALECTS, UNKNOWN, meaning
from triage.ir.model import Op, Value
from triage.ir.structure import inputs_of, is_terminator, symbol_name
from triage.ir.types import is_tensor, shaped

# A constant with more elements than this holds weights, whichever op takes it.
WEIGHT_ELEMENTS = 1024
# A list of sizes, scales or pads has at most two entries for each axis.
LONGEST_SETTING = 16
# Enough for a constant that is converted, reshaped and broadcast. Without a limit, nothing could be
# cut from a test whose inputs are all constants.
_LONGEST_PREPARATION = 3
_HINTS = frozenset(name for dialect in DIALECTS for name in dialect.hints)
_ESSENTIAL = ("triage.", *(start for dialect in DIALECTS for start in dialect.essential))

KnownSettings = dict[Value, bool]


def role(op: Op) -> Role:
    if listed := meaning(op).role:
        return listed
    if not op.results:
        return Role.EFFECT
    return Role.COMPUTATION if op.operands else Role.SOURCE


def is_constant(value: Value) -> bool:
    return value.producer is not None and role(value.producer) is Role.CONSTANT


def is_made_of_constants(value: Value, steps: int = _LONGEST_PREPARATION) -> bool:
    """Whether no tensor from outside goes into it."""
    op = value.producer
    if op is None or op.name.endswith("barrier"):
        return False
    if role(op) is not Role.COMPUTATION:
        return role(op) in (Role.CONSTANT, Role.UNDEFINED)
    tensors = [each for each in inputs_of(op) if "tensor" in each.type]
    return steps > 0 and all(is_made_of_constants(each, steps - 1) for each in tensors)


def holds_no_data(value: Value) -> bool:
    return value.producer is not None and role(value.producer) is Role.UNDEFINED


def is_computation(op: Op, known: KnownSettings | None = None) -> bool:
    """An op that makes data from data, unlike a load, a constant or arithmetic on shapes."""
    makes_tensor = any(is_tensor(result.type) for result in op.results)
    return makes_tensor and role(op) is Role.COMPUTATION and not makes_setting(op, known)


def computations_among(ops: Iterable[Op]) -> list[Op]:
    known: KnownSettings = {}
    return [op for op in ops if is_computation(op, known)]


def makes_setting(op: Op, known: KnownSettings | None = None) -> bool:
    return any(is_setting(result, known) for result in op.results)


def is_setting(value: Value, known: KnownSettings | None = None) -> bool:
    """Whether it configures an op, as an axis or a shape does, or goes into a value that does.

    The search follows short tensors as far as they go. To ask about many values of IR that does not
    change meanwhile, pass the same `known`, so that no value is searched twice.
    """
    known = {} if known is None else known
    path: list[tuple[Value | None, Iterator[Value]]] = [(None, iter([value]))]
    while path:
        each = next(path[-1][1], None)
        if each is None:
            path.pop()
            continue
        if each not in known:
            known[each] = any(_configures(each, user) for user in dict.fromkeys(each.users))
            path.append((each, _settings_made_from(each)))
        if known[each]:
            known.update((earlier, True) for earlier, _ in path if earlier)
            return True
    return False


def _settings_made_from(value: Value) -> Iterator[Value]:
    if _could_be_setting(value):
        for user in dict.fromkeys(value.users):
            yield from filter(_could_be_setting, user.results)


def is_divisor(value: Value) -> bool:
    """Or a step, directly or after a broadcast or a conversion."""
    return any(
        value in meaning(user).nonzero(user)
        or (meaning(user).repeats_operand and any(map(is_divisor, user.results)))
        for user in value.users
    )


def _configures(value: Value, user: Op) -> bool:
    known = meaning(user)
    if value in known.settings(user):
        return True
    if value not in known.constant_settings(user):
        return False
    if is_constant(value):
        return not _is_weight(value)
    return _could_be_setting(value) and not holds_no_data(value) and is_made_of_constants(value)


def _could_be_setting(value: Value) -> bool:
    """A front end's scalar, or a tensor as short as a shape."""
    shape = shaped(value.type)
    if shape is None:
        return value.type.startswith("!torch.") and "tensor" not in value.type
    is_short = len(shape.sizes) <= 1 and all(0 < (s or 0) <= LONGEST_SETTING for s in shape.sizes)
    return shape.is_tensor and is_short


def _is_weight(value: Value) -> bool:
    shape = shaped(value.type)
    return shape is not None and shape.elements > WEIGHT_ELEMENTS


def has_side_effects(op: Op) -> bool:
    """Whether it is, or holds, an op such as a store, which is there for no result."""
    if is_terminator(op):  # what one holds, such as a parallel insert, makes its parent's results
        return False
    return not op.results or any(
        has_side_effects(inner) for block in op.blocks() for inner in block.ops
    )


def is_part_of(value: Value, user: Op) -> bool:
    """Its initial value or a constant, which the compiler fuses or folds into the op.

    With an input in that place, it is another op.
    """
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


def editable_ops(root: Op) -> list[Op]:
    """The ops that compute something and may be changed or replaced, in order."""
    found: list[Op] = []
    known: KnownSettings = {}
    for block in root.blocks():
        for op in block.ops:
            if "workgroup_count_from" in op.name:
                continue
            is_structure = symbol_name(op) or op.name == "builtin.module" or is_terminator(op)
            if not is_structure and not makes_setting(op, known):
                found.append(op)
            if op.regions and not meaning(op).has_fixed_body(op):
                found += editable_ops(op)
    return found


def optional_attributes(op: Op) -> list[str]:
    """The names of those without which the op is valid and computes the same."""
    if meaning(op) is UNKNOWN:
        return []
    # By MLIR's convention, an attribute with a dialect's prefix is not the op's own.
    return [
        name
        for name, _ in op.entries()
        if name in _HINTS or ("." in name and not name.startswith(_ESSENTIAL))
    ]


def is_retypable(op: Op) -> bool:
    return meaning(op).retypable
