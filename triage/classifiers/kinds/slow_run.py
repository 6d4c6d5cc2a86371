"""The generated code runs much longer than that of good flags or a good build."""

from triage.classifiers.failure import Failure, Kind
from triage.classifiers.rule import Classifier

CLASSIFIER = Classifier(
    Kind.SLOW_RUN,
    "The program compiles and runs, but takes several times as long as with the good flags or "
    "the good compiler.",
    (),
    verbs=("is slow", "to be slow"),
)


def slow_run(message: str) -> Failure:
    """The failure for a timing. Its signature has no figure, as those differ from run to run."""
    return Failure(Kind.SLOW_RUN, f"{Kind.SLOW_RUN.value}: slower than the good side", message)
