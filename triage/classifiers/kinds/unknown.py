"""It failed, and nothing else fits."""

from triage.classifiers.cause import Form
from triage.classifiers.failure import Kind
from triage.classifiers.rule import ANYTHING, Classifier, Rule

CLASSIFIER = Classifier(
    Kind.UNKNOWN,
    "The command failed, but its output names no cause that triage knows. Part of the "
    "output may be missing.",
    (
        Rule(r"^exit status \d+", r"\g<0>", (Form.EXIT,)),
        Rule(ANYTHING, forms=tuple(Form)),
    ),
)
