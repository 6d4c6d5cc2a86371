"""Tells the maintainer where the input and the reduction both compile."""

from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.formats.bundle.contents import Part
from triage.system.inert import code_span


def _describe(reduced: Reduced) -> Part:
    controls = reduced.initial.oracle.controls
    return Part(steps=tuple(f"It compiles {code_span(each.label, 2000)}." for each in controls))


EXTRA = Extra("describe the controls", _describe)
