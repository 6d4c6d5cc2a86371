"""The compile takes much longer than with good flags or a good build. Only timing shows this."""

from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier

CLASSIFIER = Classifier(
    Kind.SLOW_COMPILE,
    "The input compiles, but takes several times as much processor time as with the good "
    "flags or the good compiler.",
    (),
    verbs=("is slow", "to be slow"),
)
