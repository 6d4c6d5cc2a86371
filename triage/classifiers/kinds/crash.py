"""Signals, Windows exceptions and sanitizer reports."""

from triage.classifiers import frames
from triage.classifiers.cause import Cause, Form
from triage.classifiers.exits import signal_name
from triage.classifiers.failure import Kind
from triage.classifiers.generalize import generalize
from triage.classifiers.rule import ANYTHING, Classifier, Rule


def identify_crash(cause: Cause) -> str:
    """The frames alone where there are any: one bug gives different signals, and logs omit them."""
    if names := frames.identifying(cause.stack):
        return " < ".join(names)
    name = signal_name(cause.text)
    what = name if "0x" in name[:12] else generalize(name) or "no stack"
    return f"{what} in {cause.llvm_pass}" if cause.llvm_pass else what


CLASSIFIER = Classifier(
    Kind.CRASH,
    "The compiler crashed. That is a compiler bug; a build with assertions often says more.",
    (Rule(ANYTHING, identify_crash, (Form.SIGNAL,)),),
)
