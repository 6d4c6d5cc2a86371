"""Adds whatever the symptom needs in a bundle to be seen, such as `run.flags` or a script."""

from triage.bundle.contents import Part
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.symptom_table import entry_for


def _make(reduced: Reduced) -> Part | None:
    symptom = reduced.oracle.symptom
    return entry_for(symptom).bundle_part(symptom, reduced)


EXTRA = Extra("write what shows the symptom", _make, always=True)
