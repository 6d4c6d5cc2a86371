"""The program has more dispatches than the user allows. Only counting them shows this."""

from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier

CLASSIFIER = Classifier(
    Kind.DISPATCH_COUNT,
    "The compiler splits the program into more dispatches than it should, usually because it "
    "does not fuse some ops.",
    (),
    verbs=("makes too many dispatches", "to make too many dispatches"),
)
