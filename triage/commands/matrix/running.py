"""For `--run`: gives each model the inputs and outputs of its own ONNX test."""

from dataclasses import replace
from pathlib import Path

from triage.formats.inputs.data import read_onnx_test
from triage.properties.property import Property
from triage.properties.running.runs import Runs


def with_test_data(symptom: Property, file: Path) -> Runs:
    """`file` is the user's input. Its data is read cell by cell, since a suite has gigabytes."""
    assert isinstance(symptom, Runs)
    settings = symptom.settings
    if settings.inputs is None and (test := read_onnx_test(file)):
        inputs, outputs = test
        settings = replace(settings, inputs=inputs, expected=settings.expected or outputs or None)
    return replace(symptom, settings=settings)
