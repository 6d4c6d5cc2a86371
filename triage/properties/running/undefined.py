"""Finds out whether a program's result is defined for its inputs. Each reason follows "it"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from triage.compiler.program import Program
from triage.dialects import holds_no_data, is_setting, label
from triage.dialects.indexing import Lookup, lookups
from triage.dialects.numerics import converts, is_random
from triage.dialects.registry import meaning
from triage.ir.model import Op, Value
from triage.ir.structure import numbers, segments
from triage.ir.types import DYNAMIC
from triage.numerics.comparison import distance, has_nan
from triage.numerics.tensors import Tensor, ValueType, is_inexact, widened
from triage.properties.running.builds import RunScope, Side
from triage.properties.running.recording import Recording, record
from triage.reducers.rewrites.cutting import outermost_in_function
from triage.reducers.rewrites.observing import is_pure, keep_slice, values_of
from triage.reducers.rewrites.pinning import pin, risks

_FILLERS = (0, 77)
_DIVIDES = re.compile(
    r"stablehlo\.(divide|remainder)|tosa\.int_?div|torch\.aten\.(floor_divide|remainder|fmod)"
)
_UNSTABLE_ORDER = re.compile(
    r"torch\.aten\.(topk|sort|argsort)|iree_linalg_ext\.(sort|topk)|stablehlo\.sort"
)


@dataclass(frozen=True)
class Undefined:
    """`masks` marks the undefined elements of each result."""

    reason: str
    masks: tuple[Tensor, ...]


def reads_empty_tensor(program: Program) -> bool:
    """Whether it plainly takes data from one. Only `by_pinning` can tell if that matters."""
    for op in program.module.walk():
        is_known = op.name.startswith("linalg.") or op.name.endswith(".return")
        unread = sum(map(holds_no_data, meaning(op).unread(op))) if is_known else len(op.operands)
        if sum(map(holds_no_data, op.operands)) > unread:
            return True
    return False


def by_pinning(
    program: Program, inputs: Sequence[Tensor], side: Side, scope: RunScope
) -> Undefined | None:
    """The elements that change with the value given to all that MLIR leaves undefined."""
    found = risks(program.module)
    masks = _moved_by_pinning(program, inputs, side, scope) if found else None
    return Undefined(", or ".join(found), masks) if masks and _any(masks) else None


def is_cleared_op_by_op(program: Program, recorded: Recording, side: Side, scope: RunScope) -> bool:
    """Pins the risky ops alone, on their recorded operands, which is quick for a large program."""
    function = program.function
    risky = (op for ops in risks(program.module).values() for op in ops)
    tops = {outermost_in_function(op, function) for op in risky}
    ids = {op.id for op in tops if op and op.results and all(r.id in recorded for r in op.results)}
    if not tops or len(ids) < len(tops) or not is_pure(function):
        return not tops
    cut = program.edited(lambda copy: keep_slice(copy, ids, recorded))
    inputs = [recorded[argument.id] for argument in cut.function.body.arguments]
    masks = _moved_by_pinning(cut, inputs, side, scope)
    return masks is not None and not _any(masks)


def is_cleared_by(
    side: Side,
    program: Program,
    inputs: Sequence[Tensor],
    scope: RunScope,
    has_generated_inputs: bool,
) -> bool:
    """Whether that side can be asked every question, and shows nothing that is undefined."""
    watched = watched_values(program)
    known = record(program, inputs, side, scope, watched)
    if any(value.id not in known for value in watched):
        return False
    if by_its_ops(program, has_generated_inputs) or by_its_values(
        program, known, has_generated_inputs
    ):
        return False
    masks = _moved_by_pinning(program, inputs, side, scope) if risks(program.module) else ()
    return masks is not None and not _any(masks)


def _moved_by_pinning(
    program: Program, inputs: Sequence[Tensor], side: Side, scope: RunScope
) -> tuple[Tensor, ...] | None:
    ids = {op.id for ops in risks(program.module).values() for op in ops}

    def results_with(filler: int) -> tuple[Tensor, ...] | None:
        pinned = program.edited(lambda function: None)
        pin([op for op in pinned.module.walk() if op.id in ids], filler)
        return scope.results(side, pinned, inputs)

    one = results_with(_FILLERS[0])
    other = one and results_with(_FILLERS[1])
    if not one or not other:
        return None
    return tuple(
        np.asarray(distance(a, b) > 0) if a.shape == b.shape else np.ones(a.shape, bool)
        for a, b in zip(one, other, strict=True)
    )


def _any(masks: Sequence[Tensor]) -> bool:
    return any(mask.any() for mask in masks)


def by_its_ops(program: Program, has_generated_inputs: bool) -> str | None:
    """What needs no run to be seen."""
    for op in program.module.walk():
        if is_random(op):
            return f"draws random numbers in {label(op)}"
        if op.name.startswith("torch.aten.") and "empty" in op.name:
            users = op.results[0].users
            if not all(re.search("fill|copy|_like|size", user.name) for user in users):
                return f"reads a {op.name} that nothing has filled"
    for at, argument in enumerate(program.function.body.arguments if has_generated_inputs else ()):
        dtype = ValueType.of(argument.type).dtype
        if dtype is not None and dtype.kind in "iu" and is_setting(argument):
            return f"takes a size or an axis from argument {at}, which cannot be made up"
    return None


def watched_values(program: Program) -> list[Value]:
    """Those that `by_its_values` looks at."""
    watched: list[Value] = []
    for op in program.function.body.ops:
        for lookup in lookups(op):
            is_static = None not in (ValueType.of(lookup.table.type).sizes or [None])
            watched += [lookup.indices] if is_static else [lookup.indices, lookup.table]
        watched += [*_divisors(op), *_truncated(op), *_sorted(op), *_offsets(op)]
    return watched


def by_its_values(program: Program, recorded: Recording, has_generated_inputs: bool) -> str | None:
    """What a front end leaves undefined, among the function's outermost ops."""
    for op in program.function.body.ops:
        for problem in _problems(op, recorded):
            return f"{problem} in {label(op)}"
    for id, value in values_of(program.function).items() if has_generated_inputs else ():
        if value.producer and id in recorded and has_nan(recorded[id]):
            return f"makes NaN from made-up inputs in {label(value.producer)}"
    return None


def _problems(op: Op, recorded: Recording) -> Iterator[str]:
    def known(values: Sequence[Value]) -> list[Tensor]:
        return [recorded[value.id] for value in values if value.id in recorded]

    for lookup in lookups(op):
        for indices in known([lookup.indices]):
            yield from _index_problems(lookup, indices, recorded)
    if any(not divisor.all() for divisor in known(_divisors(op))):
        yield "divides an integer by zero"
    for tensor in known(_truncated(op)):
        limits = ml_dtypes.iinfo(ValueType.of(op.results[0].type).dtype)
        whole = np.trunc(widened(tensor).real)
        if not ((whole >= limits.min) & (whole < limits.max + 1)).all():
            yield "converts a number to an integer type that cannot hold it"
    for tensor in known(_sorted(op)):
        if tensor.ndim and (np.diff(np.sort(widened(tensor))) == 0).any():
            yield "leaves the order of equal elements open"
    if _offsets(op) and _slice_is_outside(op, recorded):
        yield "takes a slice out of range"


def _index_problems(lookup: Lookup, indices: Tensor, recorded: Recording) -> Iterator[str]:
    sizes = _sizes(lookup.table, recorded)
    size = sizes[lookup.axis] if -len(sizes) <= lookup.axis < len(sizes) else None
    if size is None or indices.dtype.kind not in "iu":
        return
    outside = indices[(indices >= size) | (indices < (-size if lookup.wraps else 0))]
    if outside.size:
        yield f"uses the index {outside[0]} on an axis of size {size}"
    elif lookup.overwrites and indices.ndim:
        rows = np.moveaxis(indices, lookup.axis if lookup.axis < indices.ndim else 0, -1)
        if (np.diff(np.sort(rows.astype(np.int64) % size)) == 0).any():
            yield "writes twice to one element"


def _slice_is_outside(op: Op, recorded: Recording) -> bool:
    *whole, offsets, lengths, _ = segments(op)

    def resolved(name: str, operands: list[Value]) -> list[int | None]:
        dynamic = (int(recorded[v.id]) if v.id in recorded else None for v in operands)
        return [next(dynamic) if number == DYNAMIC else number for number in numbers(op, name)]

    starts, counts = resolved("static_offsets", offsets), resolved("static_sizes", lengths)
    for start, count, size in zip(starts, counts, _sizes(whole[-1][0], recorded), strict=False):
        if (start or 0) < 0 or (size is not None and (start or 0) + (count or 0) > size):
            return True
    return False


def _sizes(value: Value, recorded: Recording) -> Sequence[int | None]:
    return (
        recorded[value.id].shape if value.id in recorded else ValueType.of(value.type).sizes or ()
    )


def _divisors(op: Op) -> list[Value]:
    divisors = op.operands[1:2] if _DIVIDES.match(label(op)) else meaning(op).nonzero(op)
    return [value for value in divisors if _is_integer(value) and _is_integer(op.results[0])]


def _truncated(op: Op) -> list[Value]:
    """TOSA's cast saturates."""
    is_cast = converts(op) and not op.name.startswith("tosa.") and _is_integer(op.results[0])
    dtype = ValueType.of(op.operands[0].type).dtype if is_cast else None
    return op.operands[:1] if dtype is not None and is_inexact(dtype) else []


def _sorted(op: Op) -> list[Value]:
    """The keys, if the result shows which of two equal ones came first."""
    shows_order = len(op.results) > 1 or op.name.endswith("argsort")
    is_open = _UNSTABLE_ORDER.fullmatch(op.name) and op.get("is_stable") != "true"
    return op.operands[:1] if is_open and shows_order else []


def _offsets(op: Op) -> list[Value]:
    is_slice = op.name in ("tensor.extract_slice", "tensor.insert_slice")
    return [value for value in op.operands if is_slice and value.type == "index"]


def _is_integer(value: Value) -> bool:
    dtype = ValueType.of(value.type).dtype
    return dtype is not None and dtype.kind in "iu"
