"""The data that a program is run on. It travels beside a `Case`, which holds no tensors."""

from dataclasses import dataclass

from triage.numerics.tensors import Tensor


@dataclass(frozen=True, eq=False)
class DataSet:
    """The inputs and the expected outputs of one call of a function.

    A `None` among `expected` marks a result that is to be ignored. `name` tells several data sets
    apart in messages; it may be the name of the folder that this one was read from.
    """

    inputs: tuple[Tensor, ...] = ()
    expected: tuple[Tensor | None, ...] = ()
    name: str = ""


@dataclass(frozen=True, eq=False)
class ProgramData:
    """The function to call, the values to call it with, and the weights that it loads.

    With no `function`, every public function is run. With no `data_sets`, inputs are generated.
    Each of the `parameters` is a value of the runtime's `--parameters`: `[SCOPE=]FILE`.
    """

    function: str | None = None
    data_sets: tuple[DataSet, ...] = ()
    parameters: tuple[str, ...] = ()

    @property
    def parameter_flags(self) -> tuple[str, ...]:
        return tuple(f"--parameters={each}" for each in self.parameters)
