"""What `--run` prints."""

import numpy as np
from rich.text import Text

from triage.classifiers import Failure
from triage.cli import terminal
from triage.cli.terminal import line
from triage.frontends.provenance import Provenance
from triage.numerics.comparison import Difference
from triage.numerics.tensors import spell_type
from triage.numerics.verdict import RunVerdict
from triage.symptoms.running.report import RunReport
from triage.system.inert import one_line

_MOST_LISTED = 4


def show_run(
    report: RunReport, failure: Failure | None, following: str | None, as_json: bool
) -> None:
    if as_json:
        first = report.first_wrong
        provenance = Provenance(report.program.case.model, [first.source] if first else [])
        fields = {"failure": failure and failure.to_json(), "run": report.to_json()}
        terminal.show_json({**fields, **provenance.to_json(), "next": following})
        return
    if failure:
        terminal.show_failure(failure)
    else:
        colour = "green" if report.verdict.is_sound else "yellow"
        heading = (f"{report.verdict.value}: ", f"bold {colour}")
        terminal.out.print(Text.assemble(heading, one_line(report.reason)))
    types = ", ".join(map(spell_type, report.inputs[:_MOST_LISTED]))
    types += ", …" if len(report.inputs) > _MOST_LISTED else ""
    inputs = f"generated {types}" if report.has_generated_inputs and types else types or "no inputs"
    others = f"; this is the worst result of {report.calls} calls" if report.calls > 1 else ""
    line("ran", f"{report.program.name} on {report.tested.device}, with {inputs}{others}")
    if not report.is_steady:
        line("flaky", "its results change from run to run")
    for at, asked in enumerate(report.reference_results):
        line("" if at else "compared", asked.describe())
    if report.total and not failure:
        line("elements", _coverage(report))
    for difference in report.differences[1:_MOST_LISTED]:
        line(f"result {difference.result}", difference.describe())
    if first := report.first_wrong:
        inside = f" ({', '.join(first.inside)})" if first.inside else ""
        line("first op", f"{first.source.op}{inside}, {first.source.place}")
        if first.dispatch:
            line("dispatch", first.dispatch)
        line("by itself", first.difference.describe())
        _show_map(first.difference)
    elif report.verdict is RunVerdict.DIFFERS:
        _show_map(report.differences[0])


def _coverage(report: RunReport) -> str:
    text = f"{report.compared:,} of {report.total:,} were compared"
    if report.allowance is None or report.verdict is RunVerdict.INCONCLUSIVE:
        return text
    if not report.allowance:
        return f"{text}, and had to be equal"
    percent = np.format_float_positional(100 * report.allowance, 2, fractional=False, trim="-")
    return f"{text}; an error of up to {percent}% of their size would be accepted"


def _show_map(difference: Difference) -> None:
    for at, row in enumerate(difference.map()):
        legend = f"  {spell_type(difference.got)}: # wrong, + partly wrong, . right"
        line("" if at else "map", row if at else row + legend)
