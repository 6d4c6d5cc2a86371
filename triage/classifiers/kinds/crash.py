"""Signals, Windows exceptions, sanitizer reports and exceptions in the ONNX importer."""

import re

from triage.classifiers import frames
from triage.classifiers.cause import Cause, Form, signal_name
from triage.classifiers.failure import Kind
from triage.classifiers.generalize import generalize
from triage.classifiers.rule import ANYTHING, Classifier, Rule

_VERIFIER = "OperationVerifier::"


def identify_crash(cause: Cause) -> str:
    """The signature of a crash: its frames, or without any, its signal.

    One bug can give different signals, and logs often leave the signal out.
    """
    if names := frames.identifying(cause.stack):
        return " < ".join(names)
    name = signal_name(cause.text)
    what = name if "0x" in name[:12] else generalize(name) or "no stack"
    return f"{what} in {cause.llvm_pass}" if cause.llvm_pass else what


def _importer_exception(cause: Cause) -> str:
    """The exception and its function, without the model's quoted names or a dump of its data."""
    exception, _, said = cause.text.partition(": ")
    words = generalize(re.sub(r"""(['"`]).*?\1""", "NAME", said).partition(": ")[0])
    what = f"{exception}: {words}" if words else exception
    return f"{what} in {cause.function}"


def _in_verifier(cause: Cause) -> bool:
    return any(_VERIFIER in frame.function for frame in cause.stack)


def _crash_in_verifier(cause: Cause) -> str:
    """The frames down to the verifier. Those beyond it depend on whether it runs on threads."""
    last = next(at for at, frame in enumerate(cause.stack) if _VERIFIER in frame.function)
    return " < ".join(frames.identifying(cause.stack[: last + 1]))


CLASSIFIER = Classifier(
    Kind.CRASH,
    "The compiler crashed, which is a compiler bug. A build with assertions often names the cause.",
    (
        Rule(ANYTHING, _importer_exception, (Form.EXCEPTION,)),
        Rule(ANYTHING, _crash_in_verifier, (Form.SIGNAL,), _in_verifier, corrects=True),
        Rule(ANYTHING, identify_crash, (Form.SIGNAL,)),
    ),
)
