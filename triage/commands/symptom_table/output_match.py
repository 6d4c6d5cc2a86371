"""The entry for `--match`: the compiler's output matches the user's pattern."""

import re
from typing import TYPE_CHECKING

import click

from triage.commands.symptom_table.entry import Findings, SymptomEntry
from triage.commands.symptom_table.request import Option, SymptomOptions

if TYPE_CHECKING:
    from triage.commands.replay.staging import Choices, Staged
    from triage.compiler.trial import Trial
    from triage.symptoms.fails import Matches


def _valid_pattern(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    try:
        return None if text is None else re.compile(text).pattern
    except re.error as error:
        raise click.BadParameter(f"not a regular expression: {error}.") from error


MATCH = Option(
    "--match",
    metavar="REGEX",
    callback=_valid_pattern,
    help="Recognise the failure by this pattern in the output, not by its signature.",
)


class OutputMatch(SymptomEntry["Matches"]):
    name = "output-match"
    asked_by = (MATCH,)
    commands = ("check", "reduce", "bisect")
    has_guilty_pass = True

    def from_options(self, given: SymptomOptions) -> "Matches":
        from triage.symptoms.fails import Matches

        return Matches(given[MATCH])

    def from_bundle(self, staged: "Staged", choices: "Choices") -> "Matches | None":
        from triage.symptoms.fails import Matches

        pattern = staged.bundle.report.match if choices.match is None else choices.match
        return None if pattern is None else Matches(pattern)

    def findings(self, symptom: "Matches", trial: "Trial") -> Findings:
        from triage.symptoms.symptom import Verdict

        matches = symptom.judge(trial) is Verdict.SAME
        verb = "matches" if matches else "does not match"
        return Findings(
            matches, {"matches": matches}, [("match", f"the output {verb} the pattern")]
        )


ENTRY = OutputMatch()
