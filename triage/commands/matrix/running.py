"""For `--run`: gives each model the inputs and outputs of its own ONNX test."""

from dataclasses import replace
from pathlib import Path

from triage.frontends.run_values import with_onnx_tests
from triage.symptoms.running.runs import Runs
from triage.symptoms.symptom import Symptom


def with_test_data(symptom: Symptom, file: Path) -> Runs:
    """`file` is the user's input. Its data is read cell by cell, since a suite has gigabytes."""
    assert isinstance(symptom, Runs)
    return replace(symptom, settings=with_onnx_tests(symptom.settings, file))
