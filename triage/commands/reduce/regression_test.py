"""`regression-test.mlir`: the failure as a lit test, which must pass once the bug is fixed.

A test that starts after the pass at fault has the mistake built into its input, and fails for ever.
So the test compiles `repro.mlir` whole, unless it is known which pass made the IR wrong.
"""

from collections.abc import Iterable
from dataclasses import replace

from triage.bundle.contents import BundleFile, Part, ReductionResult, RunData
from triage.bundle.files import REGRESSION_TEST
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.lit.script import LitTest
from triage.compiler.toolchain import Toolchain
from triage.system.escaping import code_span


def regression_part(
    content: Case | RunData,
    *,
    starts_at: str | None = None,
    good: Toolchain | None = None,
    passes: bool = True,
) -> Part:
    """The part for a test that was seen to fail. If it was run on a `good` build, it `passes`."""
    if isinstance(content, Case) and content.test is None:
        test = LitTest.of_compile(content.tool, content.flags, content.env)
        content = replace(content, test=test)
    passes_on = good.version if good and passes else None
    said = "A test for IREE's tree, which fails until the bug is fixed"
    if starts_at:
        said += f". It starts at {code_span(starts_at)}"
    if good:
        said += f". It {'passes' if passes else 'does not pass'} on {code_span(good.version)}"
    record = {"file": REGRESSION_TEST, "starts_at": starts_at, "passes_on": passes_on}
    return Part((BundleFile(REGRESSION_TEST, content, said),), {"regression_test": record})


def of_failing_test(result: ReductionResult, control: Control | None) -> Part:
    """A reduced lit test is its own regression test, and has passed the control already."""
    return regression_part(result.repro, good=other_build(result.repro, filter(None, [control])))


def other_build(case: Case, controls: Iterable[Control]) -> Toolchain | None:
    """The first control's build that is not the faulty one. Good flags are no fix of the bug."""
    return next((each.toolchain for each in controls if each.toolchain != case.toolchain), None)
