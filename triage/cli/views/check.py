"""What `triage check` prints."""

from rich.text import Text

from triage.classifiers import meaning
from triage.classifiers.details import details_of
from triage.cli import terminal
from triage.commands.symptom_table.entry import Findings
from triage.compiler.trial import Trial
from triage.frontends.provenance import Provenance
from triage.system.escaping import one_line

_SLOW = "It is slow, but not stuck: the compiler was still moving from pass to pass."


def show(
    name: str, trial: Trial, findings: Findings, provenance: Provenance, following: str | None
) -> None:
    """Print the answer, then its details, then the `following` command."""
    if trial.failure:
        terminal.show_failure(trial.failure)
    elif findings.verdict:
        heading = (f"{findings.verdict}: ", "bold green" if findings.is_sound else "bold yellow")
        terminal.out.print(Text.assemble(heading, one_line(findings.reason)))
    else:
        terminal.line("ok", f"{name} compiles", "bold green")
    details = details_of(trial.failure, trial.outcome.output)
    lines = [*((label, one_line(text)) for label, text in details), *findings.lines]
    if findings.source is None:  # otherwise the symptom's own lines have named and explained it
        lines += provenance.lines()
        if trial.failure and not provenance.advice:
            lines.append(("meaning", _SLOW if trial.is_moving else meaning(trial.failure)))
    for label, text in lines:
        terminal.line(label, text.replace("\n", " "))
    if following:
        terminal.show_next(following)


def show_json(
    trial: Trial, findings: Findings, provenance: Provenance, following: str | None
) -> None:
    document = {"failure": trial.failure and trial.failure.to_json(), **findings.fields}
    if details := details_of(trial.failure, trial.outcome.output):
        document["details"] = [detail.to_json() for detail in details]
    if trial.failure is None and findings.verdict is None and trial.printed_error:
        document["printed_error"] = trial.printed_error
    terminal.show_json({**document, **provenance.to_json(), "next": following})
