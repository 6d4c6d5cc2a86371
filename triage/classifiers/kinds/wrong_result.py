"""The compiled program runs, and its result differs from a reference's."""

from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier

CLASSIFIER = Classifier(
    Kind.WRONG_RESULT,
    "The program compiled and ran, but its result differs from the reference's.",
    (),
)
