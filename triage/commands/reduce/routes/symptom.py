"""The route that a symptom brings with it, if it has one, such as that of a wrong result."""

from triage.commands.reduce.routes.route import Plan, Start
from triage.commands.symptom_table import entry_for


def plans(start: Start) -> list[Plan]:
    symptom = start.initial.oracle.symptom
    return entry_for(symptom).plans(symptom, start)
