"""Evaluates a dump of IR as it stands, in float64, without compiling it any further."""

from collections.abc import Sequence

from triage.compiler.case import Case
from triage.compiler.loading import load_whole
from triage.compiler.program import Program, entry_names
from triage.numerics.tensors import Tensor
from triage.references.high_precision import Evaluator
from triage.references.lowering import Lowered, demotions
from triage.references.parameters import Parameters

# The interpreter knows `linalg.generic` alone. These passes do not change what is computed.
_TO_GENERIC = (
    "--pass-pipeline=builtin.module(convert-elementwise-to-linalg,linalg-generalize-named-ops)"
)
# A case is small by now, and a search makes a dozen evaluations.
_SECONDS = 20.0


def evaluate(
    case: Case, function: str, inputs: Sequence[Tensor], runtime_flags: Sequence[str] = ()
) -> tuple[Tensor, ...] | None:
    """The function's results, or `None` if the IR has something that the interpreter lacks."""
    loaded = load_whole(case, _TO_GENERIC) if case.toolchain.opt else None
    if loaded is None or function not in entry_names(loaded.module):
        return None
    program = Program(case, loaded.module, function, loaded.blobs)
    parameters = Parameters([*case.flags, *runtime_flags], case.folder)
    lowered = Lowered(loaded.module, {})
    return (
        Evaluator(program, lowered, parameters, demotions(case.flags), _SECONDS).run(inputs).results
    )
