"""Fits the user's inputs and expected outputs to a function's types."""

from collections.abc import Sequence

from triage.compiler.program import Program
from triage.errors import TriageError
from triage.numerics import tensors
from triage.numerics.tensors import DType, Tensor, ValueType


class UnfitData(TriageError):
    """Inputs or expected outputs do not fit the function."""


def fit_inputs(program: Program, given: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """Check the user's inputs against the function's arguments, and convert them to those types."""
    _require_count(program.name, "--input", len(given), program.arguments, "takes")
    may_be_narrower = {"float64": "float32"}  # the compiler demotes these
    if program.case.flags.value("iree-input-demote-i64-to-i32") in ("", "true", "1"):
        may_be_narrower["int64"] = "int32"
    fitted = []
    for at, (value_type, tensor) in enumerate(zip(program.arguments, given, strict=True)):
        tensor = _reinterpreted(tensor, value_type.dtype)
        dtype = tensor.dtype if value_type.dtype is None else value_type.dtype
        is_number = value_type.is_scalar and (
            tensors.is_inexact(dtype) or tensor.dtype.kind in "iub"
        )
        is_alike = tensor.dtype.name in (dtype.name, may_be_narrower.get(dtype.name))
        _require_fit(f"input {at}", tensor, value_type, is_number or is_alike)
        fitted.append(tensors.converted(tensor, dtype))
    return tuple(fitted)


def fit_expected(
    function: str, types: Sequence[ValueType], given: Sequence[Tensor | None]
) -> tuple[Tensor | None, ...]:
    """Check expected outputs against the result types, and convert them to those types.

    The user may have computed them in a wider type than the results have.
    """
    _require_count(function, "--expected-output", len(given), types, "returns")
    fitted: list[Tensor | None] = []
    for at, (value_type, tensor) in enumerate(zip(types, given, strict=True)):
        if tensor is not None:
            tensor = _reinterpreted(tensor, value_type.dtype)
            dtype = tensor.dtype if value_type.dtype is None else value_type.dtype
            loses_nothing = tensors.is_inexact(dtype) or tensor.dtype.kind not in "fc"
            _require_fit(f"expected output {at}", tensor, value_type, loses_nothing)
            tensor = tensors.converted(tensor, dtype)
        fitted.append(tensor)
    return tuple(fitted)


def _reinterpreted(tensor: Tensor, dtype: DType | None) -> Tensor:
    """View the tensor's bytes as `dtype`, where its own type says too little.

    The runtime ignores signs, and an `.npy` file keeps only the width of a type such as bf16.
    """
    if dtype is None or dtype.itemsize != tensor.dtype.itemsize:
        return tensor
    is_opaque = not tensors.is_supported(tensor.dtype) and not tensors.is_native(dtype)
    differs_in_sign = {tensor.dtype.kind, dtype.kind} == {"i", "u"}
    return tensor.view(dtype) if is_opaque or differs_in_sign else tensor


def _require_count(
    function: str, option: str, count: int, types: Sequence[ValueType], verb: str
) -> None:
    if count != len(types):
        listed = ", ".join(value_type.type for value_type in types[:8]) + (
            ", …" if len(types) > 8 else ""
        )
        noun = "value" if len(types) == 1 else "values"
        raise UnfitData(
            f"{function} {verb} {len(types)} {noun}, not {count}",
            f"give one {option} for each of: {listed}" if types else f"leave out {option}",
        )


def _require_fit(name: str, tensor: Tensor, value_type: ValueType, is_right_type: bool) -> None:
    is_known = tensors.is_supported(tensor.dtype)
    if not (is_known and is_right_type and value_type.has_room_for(tensor.shape)):
        found = tensors.spell_type(tensor) if is_known else f"an array of {tensor.dtype}"
        raise UnfitData(
            f"{name} is {found}, which does not fit {value_type.type}",
            "give values of the function's shapes and element types, in its order",
        )


def fits(program: Program, inputs: Sequence[Tensor | None]) -> bool:
    """Say whether the function's arguments take these tensors without any conversion."""
    return len(inputs) == len(program.arguments) and all(
        tensor is not None
        and value_type.has_room_for(tensor.shape)
        and value_type.dtype == tensor.dtype
        for value_type, tensor in zip(program.arguments, inputs, strict=True)
    )
