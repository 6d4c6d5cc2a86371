"""The interpreter and the real back end compute the same, with every family of ops."""

from pathlib import Path

from running import CPU

from triage.frontends import load_case
from triage.symptoms.running.runs import Runs
from triage.symptoms.running.settings import RunSettings
from triage.system.process import Limits

PROGRAMS = Path(__file__).with_name("programs.mlir")


def test_every_function_agrees_in_every_element_within_a_tight_bound(monkeypatch):
    monkeypatch.setattr("triage.symptoms.running.calls.RUNS", 1)
    runs = Runs(RunSettings())
    reports = list(runs._reports(load_case(PROGRAMS, CPU), runs.scope_for(Limits())))
    assert len(reports) == PROGRAMS.read_text().count("func.func")
    for report in reports:
        name = report.program.name
        assert report.verdict.is_sound, (name, report.reason)
        assert [each.label for each in report.reference_results] == ["a float64 evaluation"], name
        is_half = "f16" in report.program.results[0].type
        assert report.compared == report.total > 0 and report.allowance < (
            0.02 if is_half else 1e-4
        ), name
