"""It failed, and nothing else fits."""

from triage.classifiers.cause import Form
from triage.classifiers.failure import Kind
from triage.classifiers.rule import ANYTHING, Classifier, Rule

CLASSIFIER = Classifier(
    Kind.UNKNOWN,
    "It failed, but the output names no cause that is known. Some of it may have been cut.",
    (
        Rule(r"^exit status \d+", r"\g<0>", (Form.EXIT,)),
        Rule(ANYTHING, forms=tuple(Form)),
    ),
)
