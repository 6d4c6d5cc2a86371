"""The compile takes much longer than a control's. Timing shows that, and no text does."""

from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier

CLASSIFIER = Classifier(
    Kind.SLOW_COMPILE,
    "It compiles, but takes several times the processor time of the control.",
    (),
)
