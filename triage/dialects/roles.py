"""What part an op or a value plays in a program, and so what an edit may touch."""

from collections.abc import Iterable, Iterator

from triage.dialects.dialect import Role
from triage.dialects.registry import DIALECTS, UNKNOWN, meaning
from triage.ir.literals import MAX_SETTING_ELEMENTS
from triage.ir.model import Op, Value
from triage.ir.structure import inputs_of, is_terminator, symbol_name
from triage.ir.types import is_tensor, shaped

# A constant with more elements than this holds weights, whichever op takes it.
WEIGHT_ELEMENTS = 1024
# A value counts as a constant for this many ops after one: enough to convert, reshape and broadcast
# it. Without a limit, nothing could be cut from a test whose inputs are all constants.
_MAX_OPS_AFTER_CONSTANT = 3
_HINTS = frozenset(name for dialect in DIALECTS for name in dialect.hints)
_ESSENTIAL = ("triage.", *(start for dialect in DIALECTS for start in dialect.essential))

# The answers of `is_setting` so far. They hold only until the IR changes.
KnownSettings = dict[Value, bool]


def role(op: Op) -> Role:
    if listed := meaning(op).role:
        return listed
    if not op.results:
        return Role.EFFECT
    return Role.COMPUTATION if op.operands else Role.SOURCE


def is_constant(value: Value) -> bool:
    return value.producer is not None and role(value.producer) is Role.CONSTANT


def _is_made_of_constants(value: Value, steps: int = _MAX_OPS_AFTER_CONSTANT) -> bool:
    """Whether the value is computed, in at most `steps` ops, from no input tensor."""
    op = value.producer
    if op is None or op.name.endswith("barrier"):
        return False
    if role(op) is not Role.COMPUTATION:
        return role(op) in (Role.CONSTANT, Role.UNDEFINED)
    tensors = [each for each in inputs_of(op) if "tensor" in each.type]
    return steps > 0 and all(_is_made_of_constants(each, steps - 1) for each in tensors)


def holds_no_data(value: Value) -> bool:
    """Whether the value is uninitialized, as `tensor.empty` and poison are."""
    return value.producer is not None and role(value.producer) is Role.UNDEFINED


def is_computation(op: Op, known: KnownSettings | None = None) -> bool:
    """Whether the op makes a tensor from data, unlike a load or arithmetic on shapes."""
    makes_tensor = any(is_tensor(result.type) for result in op.results)
    return makes_tensor and role(op) is Role.COMPUTATION and not makes_setting(op, known)


def computations_among(ops: Iterable[Op]) -> list[Op]:
    known: KnownSettings = {}
    return [op for op in ops if is_computation(op, known)]


def makes_setting(op: Op, known: KnownSettings | None = None) -> bool:
    return any(is_setting(result, known) for result in op.results)


def is_setting(value: Value, known: KnownSettings | None = None) -> bool:
    """Whether the value configures an op, as an axis does, or flows into a value that does.

    This is a depth-first search along the value's users, through scalars and short tensors only.
    `path` holds each value on the way with its unvisited successors, so that a long chain cannot
    overflow the stack. When the search reaches a setting, every value on the path is one too.

    To ask about many values of unchanged IR, pass the same `known`, so that none is searched twice.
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
    """Whether the value is a divisor or a step, directly or after a broadcast or conversion."""
    return any(
        value in meaning(user).nonzero(user)
        or (meaning(user).repeats_operand and any(map(is_divisor, user.results)))
        for user in value.users
    )


def _configures(value: Value, user: Op) -> bool:
    """Whether `user` itself takes the value as a setting."""
    semantics = meaning(user)
    if value in semantics.settings(user):
        return True
    if value not in semantics.constant_settings(user):
        return False
    if is_constant(value):
        return not _is_weight(value)
    return _could_be_setting(value) and not holds_no_data(value) and _is_made_of_constants(value)


def _could_be_setting(value: Value) -> bool:
    """Whether the value is a Torch scalar or list, or a tensor as short as a shape."""
    shape = shaped(value.type)
    if shape is None:
        return value.type.startswith("!torch.") and "tensor" not in value.type
    is_short = len(shape.sizes) <= 1 and all(
        0 < (s or 0) <= MAX_SETTING_ELEMENTS for s in shape.sizes
    )
    return shape.is_tensor and is_short


def _is_weight(value: Value) -> bool:
    shape = shaped(value.type)
    return shape is not None and shape.elements > WEIGHT_ELEMENTS


def has_side_effects(op: Op) -> bool:
    """Whether the op is, or holds, an op without results, such as a store."""
    if is_terminator(op):  # what one holds, such as a parallel insert, makes its parent's results
        return False
    return not op.results or any(
        has_side_effects(inner) for block in op.blocks() for inner in block.ops
    )


def is_part_of(value: Value, user: Op) -> bool:
    """Whether the compiler fuses or folds `value` into `user`: an initial value or a constant.

    With a function input in that place, `user` would be compiled differently.
    """
    if value in meaning(user).destinations(user) and _only_repeats_data(value):
        return True
    return _is_made_of_constants(value)


def initializes_buffer(op: Op) -> bool:
    """Whether the op fills a buffer into which another op accumulates."""
    buffers = op.operands[-1:] if op.name == "linalg.fill" and not op.results else []
    return any(
        user is not op and buffer in meaning(user).destinations(user)
        for buffer in buffers
        for user in buffer.users
    )


def _only_repeats_data(value: Value) -> bool:
    """Whether the value is a fill or a broadcast, such as a convolution's bias."""
    op = value.producer
    if op is None:
        return False
    only_yields = op.name.startswith("linalg.") and bool(op.regions) and len(op.body.ops) == 1
    return only_yields or meaning(op).repeats_operand


def editable_ops(root: Op) -> list[Op]:
    """Return the ops under `root` that edits may change or remove, in order.

    Symbols, terminators, the ops that make settings and the ops in a fixed body are left out.
    """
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
    """Return the names of the attributes without which the op computes the same."""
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
