"""Writes `run.flags`, with which `iree-run-module` tells a faulty build from a right one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from triage.bundle.files import GIST_FILE_BYTES
from triage.frontends.run_values import IGNORED
from triage.numerics import tensors
from triage.numerics.tensors import Tensor, ValueType

# A number takes about 14 characters, and the file must fit a gist.
_MAX_NUMBERS_AS_TEXT = GIST_FILE_BYTES // 14


@dataclass(frozen=True)
class Call:
    """One call of a function, with its values in the types that the compiled function has.

    `result_types` are the runtime's own names, since it takes `si32` and `i32` for different.
    `thresholds` are by the names of their flags. `None` is a result to be ignored.
    """

    device: str
    function: str
    arguments: Sequence[ValueType]
    inputs: Sequence[Tensor]
    results: Sequence[ValueType] = ()
    expected: Sequence[Tensor | None] = ()
    result_types: Mapping[int, str] = field(default_factory=dict)
    thresholds: Mapping[str, float] = field(default_factory=dict)
    more_flags: Sequence[str] = ()


def write_call(call: Call, *, as_text: bool) -> tuple[str, dict[str, bytes]]:
    """The text of `run.flags`, and the binary files that it names.

    With `as_text`, values are written into the flags where they fit, as a gist takes no binary
    file.
    """
    files: dict[str, bytes] = {}
    values = [tensor for tensor in (*call.inputs, *call.expected) if tensor is not None]
    is_short = sum(tensor.size for tensor in values if _varies(tensor)) <= _MAX_NUMBERS_AS_TEXT

    def spell(name: str, slot: ValueType, tensor: Tensor, type: str) -> str:
        if slot.is_scalar:
            return tensors.spell_number(tensor[()])
        if slot.is_storage:
            return f"&{type}"
        if as_text and (is_short or not _varies(tensor)):
            dtype = (tensors.read_type(type) or ((), tensor.dtype))[1]
            return f"{type}={_spell_elements(tensors.converted(tensor, dtype))}"
        files[name] = tensors.to_bytes(tensor)
        return f"{type}=@{name}"

    lines = [f"--device={call.device}", f"--function={call.function}", *call.more_flags]
    for at, (slot, tensor) in enumerate(zip(call.arguments, call.inputs, strict=True)):
        lines.append(
            f"--input={spell(f'input-{at}.bin', slot, tensor, tensors.spell_type(tensor))}"
        )
    for at, (slot, result) in enumerate(zip(call.results, call.expected, strict=False)):
        spelled = IGNORED
        if result is not None:
            type = call.result_types.get(at) or tensors.spell_type(result)
            spelled = spell(f"expected-{at}.bin", slot, result, type)
        lines.append(f"--expected_output={spelled}")
    lines += [f"--{name}={limit:.3g}" for name, limit in call.thresholds.items()]
    return "\n".join([*lines, ""]), files


def _varies(tensor: Tensor) -> bool:
    """Whether any two elements differ in their bits."""
    return tensor.tobytes() != tensor.reshape(-1)[:1].tobytes() * tensor.size


def _spell_elements(tensor: Tensor) -> str:
    """The elements as the runtime reads them: numbers, or for some types, bytes in hex."""
    if tensors.is_packed(tensor.dtype):
        return tensors.to_bytes(tensor).hex(",")
    flat = np.ascontiguousarray(tensor).reshape(-1)
    if tensor.dtype.kind in "bc":
        return ",".join(element.tobytes().hex() for element in flat)
    if flat.size > 4 and not _varies(tensor):
        flat = flat[:1]  # the runtime repeats a single value
    return ",".join(map(tensors.spell_number, flat))
