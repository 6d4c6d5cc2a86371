"""What the user says that the results must be: expected outputs, or checks inside the program."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.runtime import comparison_defaults
from triage.errors import TriageError
from triage.numerics.tensors import DType, Tensor, element_name, is_inexact
from triage.numerics.tolerance import Tolerance


@dataclass(frozen=True)
class Expectation:
    """What the results of a call must be, and how closely.

    `values` returns the expected value of each result, or `None` for one that may be anything. It
    is given the actual results, since a check compares one of them with another. A result with no
    entry in `tolerances` is judged by measured error bounds. `places` names each result in
    messages.
    """

    label: str
    values: Callable[[Sequence[Tensor]], Sequence[Tensor | None]]
    tolerances: Sequence[Tolerance | None]
    places: Sequence[str] = ()

    @classmethod
    def of_values(
        cls,
        label: str,
        values: Sequence[Tensor | None],
        tolerances: Sequence[Tolerance | None] = (),
    ) -> "Expectation":
        """Expect fixed values, whatever the other results are."""
        return cls(label, lambda results: values, tolerances)


def runtime_tolerance(
    thresholds: Mapping[str, str], runtime: Path, dtype: DType | None
) -> Tolerance | None:
    """Return the tolerance that `iree-run-module` applies to `dtype` under these `thresholds`.

    Return `None` if the user gave no thresholds, so that measured bounds apply.
    """
    if not thresholds or dtype is None:
        return None
    flags = {**comparison_defaults(runtime), **thresholds}
    if flags.get("equality_mode") == "exact" or not is_inexact(dtype):
        return Tolerance(is_strict=True, tells_zeros_apart=True)
    # It compares what the compiled function returns, and f64 is demoted by default.
    name = element_name(dtype)
    if name == "f64" and "expected_f64_threshold" not in thresholds:
        name = "f32"
    try:
        absolute = float(flags.get(f"expected_{name}_threshold", 0))
        return Tolerance(float(flags.get("expected_rtol", 0)), absolute, is_strict=True)
    except ValueError as error:
        raise TriageError(
            f"cannot read a threshold of the run command: {error}", "give a number"
        ) from error
