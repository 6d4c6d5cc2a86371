"""What `check` says about a file whose `RUN` lines were run as a test."""

from triage.classifiers import meaning
from triage.commands.symptom_table.entry import Findings
from triage.compiler.lit.script import RunLine, lit_word
from triage.compiler.lit.trial import LitTrial
from triage.system.plurals import counted


def lit_findings(trial: LitTrial) -> Findings:
    listed = [
        {"line": line.number, "command": _spelled(line), "result": result}
        for line, result in zip(trial.test.lines, trial.results, strict=True)
    ]
    verdict, reason = _verdict(trial)
    fields = {"test": {"verdict": verdict, "reason": reason, "lines": listed}}
    if trial.failure is None:
        remedy = trial.doubt.hint if trial.doubt else None
        return Findings(
            False, fields, verdict=verdict, reason=reason, is_sound=not trial.doubt, remedy=remedy
        )
    line = trial.failing_line
    lines = [("RUN", f"line {line.number}: {_spelled(line)}")] if line else []
    if trial.command and trial.reads_this_file:
        return Findings(True, fields, lines)
    # The failure's location is that of a directive, or is in IR that another command wrote.
    return Findings(bool(line), fields, [*lines, ("meaning", meaning(trial.failure))], source=[])


def _spelled(line: RunLine) -> str:
    return line.chain.spelled(lit_word)


def _verdict(trial: LitTrial) -> tuple[str, str]:
    if trial.failure:
        return "fails", trial.failure.message
    if trial.doubt:
        return "inconclusive", str(trial.doubt)
    if line := trial.failing_line:
        return "passes", f"the RUN line on line {line.number} fails, as XFAIL says that it should"
    return "passes", f"{counted(len(trial.results), 'RUN line')} ran with the expected result"
