"""What a bundle and the terminal say about a fault that shows when the program runs."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from triage.bundle.contents import Part
from triage.commands.reduce.extras.extra import Reduced
from triage.numerics.tensors import Tensor, spell_number, spell_type
from triage.references.build import Build
from triage.symptoms.running.report import RunReport
from triage.system.escaping import code_block, code_span

# Enough to check a simplified repro by hand, in about one line of a terminal for each tensor.
_SHOWN_NUMBERS = 12
_SHOWN_INPUTS = 4


def report_part(
    reduced: Reduced, first: RunReport, last: RunReport, control: Build | None, rate: float | None
) -> Part:
    """Describe the fault for the README, `report.json` and the terminal.

    `first` is the report on the user's input, and `last` the one on the repro. `control` is a build
    that runs the repro rightly. `rate` is the share of the runs in which a flaky fault showed.
    """
    lines = list(value_lines(last))
    happened = []
    if lines:
        happened.append(code_block("\n".join(f"{label:9}{text}" for label, text in lines), "text"))
    run = {**first.to_json(), "repro": last.to_json()}
    fields: dict[str, Any] = {"run": run, "failure_rate": rate}
    context, steps = [], []
    if last.reference and last.reference != control and last.differences:
        steps.append(f"The expected outputs are from {last.reference.label}.")
        lines.append(("reference", last.reference.label))
    if control:
        right = _describe(control, last.tested)
        packed = reduced.result.pack(replace(reduced.result.repro, flags=control.flags))
        flags, version = list(packed.flags_in("")), control.toolchain.version
        fields["controls"] = [{"flags": flags, "compiler": version, "label": right}]
        steps.append(f"The reduced input gives the expected outputs with {code_span(right, 2000)}.")
        lines.append(("reference", right))
    if first.reference_results:
        rows = [f"- {code_span(result.describe(), 400)}" for result in first.reference_results]
        context += ["The original input was compared with:", "\n".join(rows)]
    if first.first_wrong and first.first_wrong.dispatch:
        dispatch = first.first_wrong.dispatch
        context.append(
            f"In the original input, the first wrong value is computed in {code_span(dispatch)}."
        )
        lines.append(("dispatch", dispatch))
    if rate is not None:
        happened.append(f"The fault is flaky: it showed in {rate:.0%} of the runs.")
        lines.append(("flaky", f"it shows in {rate:.0%} of the runs"))
    if first.caution:
        happened.insert(0, f"**Caution:** {first.caution}")
        lines.append(("caution", first.caution))
    return Part(
        fields=fields,
        happened=tuple(happened),
        steps=tuple(steps),
        context=tuple(context),
        summary=tuple(lines),
    )


def value_lines(report: RunReport) -> Iterator[tuple[str, str]]:
    """Yield a label and the first numbers for each input, and for the first wrong result."""
    for at, tensor in enumerate(report.inputs[:_SHOWN_INPUTS]):
        yield f"input {at}", _spell(tensor)
    for difference in report.differences[:1]:
        yield "expected", _spell(difference.expected)
        yield "got", _spell(difference.got)


def _spell(tensor: Tensor) -> str:
    numbers = [spell_number(number) for number in tensor.reshape(-1)[:_SHOWN_NUMBERS]]
    if tensor.size > _SHOWN_NUMBERS:
        numbers.append("…")
    return f"{spell_type(tensor)}={','.join(numbers)}"


def _describe(reference: Build, tested: Build) -> str:
    """Say how a right build differs from the one under test: in version, in flags or in both."""
    flags = shlex.join(reference.flags) if reference.flags != tested.flags else ""
    is_other = reference.toolchain != tested.toolchain
    version = f"version {reference.toolchain.version}" if is_other else ""
    return " with ".join(filter(None, (version, flags)))
