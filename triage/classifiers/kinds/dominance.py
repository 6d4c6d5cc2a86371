"""A value is used where its definition does not reach."""

import re

from triage.classifiers.cause import Cause
from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier, Rule


def _where_defined(cause: Cause) -> str:
    """A signature that says where the value is defined, but not which op uses it first."""
    for note in cause.details:
        if found := re.search(r"operand defined (here|as a block argument) \((.*?)\)", note):
            where = re.sub(r" #\d+", "", found[2])
            return f"operand does not dominate this use, defined {found[1]} ({where})"
    return "operand does not dominate this use"


CLASSIFIER = Classifier(
    Kind.DOMINANCE,
    "A pass moved or fused ops so that a value is used before it is defined.",
    (
        Rule(r"does not dominate this use", _where_defined),
        Rule(r"(?:does not|doesn't|must) dominate"),
    ),
)
