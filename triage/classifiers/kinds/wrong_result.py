"""The compiled program runs, and its result differs from a reference's."""

from triage.classifiers.failure import Failure, Kind
from triage.classifiers.rule import Classifier

CLASSIFIER = Classifier(
    Kind.WRONG_RESULT,
    "The program compiled and ran, but its result differs from the reference's.",
    (),
    verbs=("gives a wrong result", "to give a wrong result"),
)


def wrong_result(message: str, is_of_shape: bool) -> Failure:
    """The failure for a mismatch. Its signature has no numbers, as they change with every edit."""
    identity = "a result has another shape" if is_of_shape else "elements differ"
    signature = f"{Kind.WRONG_RESULT.value}: {identity}"
    return Failure(Kind.WRONG_RESULT, signature, message)
