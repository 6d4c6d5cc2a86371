"""The compiled program fails when it is run."""

from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier

CLASSIFIER = Classifier(
    Kind.RUNTIME_ERROR,
    "The program compiled, but failed or crashed when it was run.",
    (),
)
