"""Any other error on an op."""

from triage.classifiers.cause import Form
from triage.classifiers.failure import Kind
from triage.classifiers.rule import ANYTHING, Classifier, Rule

CLASSIFIER = Classifier(
    Kind.VERIFIER,
    "An op is invalid, or a pass refused it. If the input itself passes MLIR's verifier, a "
    "pass is at fault.",
    (
        Rule(ANYTHING, forms=(Form.DIAGNOSTIC,)),
        Rule(r"^'\w+\.[\w.]+' op ", forms=(Form.PLAIN,)),
    ),
)
