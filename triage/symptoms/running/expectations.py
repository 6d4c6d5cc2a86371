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
    """`values` says what each result must be, or `None` where it is free to be anything.

    It is given all the results, since a check compares one of them with another. Without one of
    the `tolerances`, a result is judged by measured bounds. `places` has words for each result.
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
    """That with which `iree-run-module` compares under these flags, if there are any."""
    if not thresholds or dtype is None:
        return None
    flags = {**comparison_defaults(runtime), **thresholds}
    if flags.get("equality_mode") == "exact" or not is_inexact(dtype):
        return Tolerance(is_strict=True, tells_zeros_apart=True)
    # It compares what the compiled function returns, and f64 is demoted by default.
    name = (
        "f32"
        if element_name(dtype) == "f64" and "expected_f64_threshold" not in thresholds
        else element_name(dtype)
    )
    try:
        absolute = float(flags.get(f"expected_{name}_threshold", 0))
        return Tolerance(float(flags.get("expected_rtol", 0)), absolute, is_strict=True)
    except ValueError as error:
        raise TriageError(
            f"cannot read a threshold of the run command: {error}", "give a number"
        ) from error
