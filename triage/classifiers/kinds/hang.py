"""A time limit in a log ended the compile. `classify` is told directly of triage's own limit."""

from triage.classifiers.cause import Form
from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier, Rule

CLASSIFIER = Classifier(
    Kind.HANG,
    "The compile ran out of time. Usually a pass is in an endless loop, or has generated a "
    "huge amount of code.",
    (
        Rule(r"timed out|[Tt]imeout", "timed out", (Form.EXIT,)),
        Rule(r"^SIG(?:TERM|XCPU)$", r"stopped by \g<0>", (Form.SIGNAL,)),
    ),
)
