"""What `check` and `matrix` say about a program that was run."""

from collections.abc import Iterator, Sequence

import numpy as np

from triage.commands.symptom_table.entry import Findings
from triage.compiler.trial import Trial
from triage.numerics.comparison import Difference
from triage.numerics.tensors import Tensor, spell_type
from triage.numerics.verdict import RunVerdict
from triage.symptoms.running.report import RunReport
from triage.symptoms.running.runs import report_of

_MOST_LISTED = 4


def run_findings(trial: Trial) -> Findings:
    report, has_failed = report_of(trial), trial.failure is not None
    if report is None:  # it did not compile
        return Findings(has_failed, {"run": None})
    return Findings(
        is_reducible=has_failed,
        fields={"run": report.to_json()},
        lines=list(_lines(report, has_failed)),
        source=[report.first_wrong.source] if report.first_wrong else [],
        verdict=report.verdict.value,
        reason=report.reason,
        is_sound=report.verdict.is_sound,
        remedy=report.remedy or None,
    )


def _lines(report: RunReport, has_failed: bool) -> Iterator[tuple[str, str]]:
    others = f"; this is the worst of {report.calls} calls" if report.calls > 1 else ""
    inputs = describe_inputs(report.inputs, report.has_generated_inputs)
    yield "ran", f"{report.program.name} on {report.tested.device}, with {inputs}{others}"
    if not report.is_steady:
        yield "flaky", "its results change from run to run"
    for at, result in enumerate(report.reference_results):
        yield "" if at else "compared", result.describe()
    if report.caution:
        yield "caution", report.caution
    if report.total and not has_failed:
        yield "elements", _coverage(report)
    for difference in report.differences[1:_MOST_LISTED]:
        yield f"result {difference.result}", difference.describe()
    if first := report.first_wrong:
        inside = f" ({', '.join(first.inside)})" if first.inside else ""
        yield "first op", f"{first.source.op}{inside}, {first.source.place}"
        if first.dispatch:
            yield "dispatch", first.dispatch
        yield "by itself", first.difference.describe()
        yield from _map(first.difference)
    elif report.verdict is RunVerdict.DIFFERS:
        yield from _map(report.differences[0])


def describe_inputs(inputs: Sequence[Tensor], are_generated: bool) -> str:
    if not inputs:
        return "no inputs"
    types = ", ".join(map(spell_type, inputs[:_MOST_LISTED]))
    if len(inputs) > _MOST_LISTED:
        types += ", …"
    return f"generated {types}" if are_generated else types


def _coverage(report: RunReport) -> str:
    text = f"{report.compared:,} of {report.total:,} were compared"
    if report.allowance is None or report.verdict is RunVerdict.INCONCLUSIVE:
        return text
    if not report.allowance:
        return f"{text}, and had to be equal"
    percent = np.format_float_positional(100 * report.allowance, 2, fractional=False, trim="-")
    return f"{text}; an error of up to {percent}% of their size would be accepted"


def _map(difference: Difference) -> Iterator[tuple[str, str]]:
    """A small picture of where in the result the wrong elements are."""
    legend = f"  {spell_type(difference.got)}: # wrong, + partly, . right"
    for at, row in enumerate(difference.map()):
        yield ("map", row + legend) if at == 0 else ("", row)
