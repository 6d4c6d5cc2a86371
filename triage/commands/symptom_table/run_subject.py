"""Prepares `explain` for a program that fails, or gives a wrong result, when it is run."""

from dataclasses import replace

from triage.bundle.files import RUN_FLAGS
from triage.commands.explain.running import for_faulty_call
from triage.commands.explain.subject import Subject
from triage.commands.reduce.running.run_flags import flag_files
from triage.commands.symptom_table import run_options
from triage.commands.symptom_table.request import SymptomOptions
from triage.compiler.trial import Trial
from triage.errors import Inconclusive
from triage.references.reference import Unsupported
from triage.symptoms.fails import Fails
from triage.symptoms.running.flag_file import RunsFlagFile
from triage.symptoms.running.runs import Runs, RunSymptom, report_of
from triage.symptoms.symptom import Symptom


def run_subject(symptom: Symptom, trial: Trial, subject: Subject) -> Subject:
    if isinstance(symptom, RunsFlagFile):  # whose trial has the runtime's word, and no tensors
        symptom = _as_if_pasted(symptom)
        trial = symptom.observe(subject.case, subject.trials.limits)
    assert isinstance(symptom, RunSymptom)
    report = report_of(trial)
    if trial.failure is None:
        raise Inconclusive(
            f"the runtime rejects the results of {subject.case.name}, but they may be rounding",
            "see how far they are off with `triage replay --run`",
        )
    subject = replace(subject, failure=trial.failure)
    if report is None:  # it does not compile
        return replace(
            subject, trials=replace(subject.trials, symptom=Fails(failure=trial.failure))
        )
    scope = symptom.scope_for(subject.trials.limits)
    executable = report.tested.prepare(report.program, scope)
    assert not isinstance(executable, Unsupported)
    files = flag_files(report, symptom.settings, executable)
    return for_faulty_call(subject, report, scope, files)


def _as_if_pasted(stored: RunsFlagFile) -> Runs:
    """The symptom that `--run-command` would make of a bundle's flags, which are screened."""
    values = {
        **dict.fromkeys(
            (run_options.INPUT, run_options.EXPECTED_OUTPUT, run_options.PARAMETERS), ()
        ),
        run_options.RUN_COMMAND: f"@{stored.folder / RUN_FLAGS}",
        run_options.DEVICE: stored.flags.value("device"),
        run_options.RUNTIME: stored.runtime and str(stored.runtime),
    }
    return Runs(run_options.run_settings(SymptomOptions("check", values)))
