"""Records the values inside a program, by making it return them."""

import math
from collections.abc import Collection, Sequence

from triage.compiler.program import Program
from triage.dialects import KnownSettings, holds_no_data, is_computation, is_constant, is_setting
from triage.ir.model import Value
from triage.numerics.tensors import Tensor, ValueType, converted
from triage.reducers.rewrites.slicing import return_values, values_of
from triage.references.reference import Reference, RunScope

# A recording stays in memory for the whole reduction.
_MAX_RECORDING_BYTES = 1 << 30
# Larger weights are not recorded. They stay in their file, where they cost nothing to keep.
_MAX_CONSTANT_BYTES = 1 << 20

Recording = dict[int, Tensor]  # by the ids of values


def arguments_of(program: Program, inputs: Sequence[Tensor]) -> Recording:
    """Return the recording that has only the function's arguments."""
    return {v.id: t for v, t in zip(program.function.body.arguments, inputs, strict=True)}


def record(
    program: Program,
    inputs: Sequence[Tensor],
    reference: Reference,
    scope: RunScope,
    only: Collection[Value] | None = None,
) -> Recording:
    """Run the program on a reference, and return its inputs and its intermediate values.

    The values are those of `recordable`, unless `only` names them. If the reference cannot run the
    program with these further results, the recording has just the inputs.
    """
    recording = arguments_of(program, inputs)
    if len(program.function.regions[0].blocks) > 1:
        return recording
    chosen = recordable(program) if only is None else dict.fromkeys(only)
    values = [value for value in chosen if value.producer and _is_data(value)]
    ids = [value.id for value in values]
    returning = program.edited(lambda function: return_values(function, ids))
    results = scope.results(reference, returning, inputs) if ids else None
    for value, value_type, tensor in zip(values, returning.results, results or (), strict=False):
        assert value_type.dtype is not None
        recording[value.id] = converted(tensor, value_type.dtype)
    return recording


def recordable(program: Program) -> list[Value]:
    """List the values worth recording, thinned out evenly if they would not fit in memory."""
    known: KnownSettings = {}
    every_value = values_of(program.function).values()
    values = [
        value for value in every_value if _is_data(value) and _is_worth_recording(value, known)
    ]
    stride = sum(map(_size_in_bytes, values)) // _MAX_RECORDING_BYTES + 1
    return values[(len(values) - 1) % stride :: stride]  # which keeps the last


def _is_data(value: Value) -> bool:
    is_mutable = value.type.startswith("!torch.tensor")
    return (
        ValueType.of(value.type).dtype is not None and not is_mutable and not holds_no_data(value)
    )


def _is_worth_recording(value: Value, known: KnownSettings) -> bool:
    if value.producer is None or value.producer.name == "linalg.fill":
        return False
    if ValueType.of(value.type).is_scalar:
        return not is_constant(value) and not value.type.startswith("!torch")
    is_small = _size_in_bytes(value) <= _MAX_CONSTANT_BYTES
    return is_computation(value.producer, known) or (is_small and not is_setting(value, known))


def _size_in_bytes(value: Value) -> int:
    value_type = ValueType.of(value.type)
    assert value_type.dtype is not None
    return math.prod(size or 1 for size in value_type.sizes or ()) * value_type.dtype.itemsize
