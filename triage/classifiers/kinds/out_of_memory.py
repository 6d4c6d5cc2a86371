"""An allocation failed, or the system killed the compile."""

from triage.classifiers import frames
from triage.classifiers.cause import Cause, Form
from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier, Rule


def _allocation(cause: Cause) -> str:
    caller = frames.caller(cause.stack)
    return f"allocation failed in {caller}" if caller else "allocation failed"


CLASSIFIER = Classifier(
    Kind.OUT_OF_MEMORY,
    "The compiler ran out of memory. The usual causes are a large constant, heavily "
    "unrolled code, or a machine with little memory.",
    (
        Rule(
            r"bad_alloc|^out of memory|^(?:Buffer a|A)llocation failed|^MemoryError"
            r"|Sanitizer: out.of.memory|0xC0000017",
            _allocation,
            (Form.FATAL, Form.PLAIN, Form.SIGNAL),
        ),
        Rule(r"^(?:SIGKILL|[Kk]illed|OOMKilled)$", "killed by the system", (Form.SIGNAL,)),
    ),
)
