"""The linker fails."""

import re

from triage.classifiers.cause import Cause, Form
from triage.classifiers.failure import Kind
from triage.classifiers.rule import ANYTHING, Classifier, Rule


def _from_linker(cause: Cause) -> bool:
    return re.search(r"\b(?:lld(?:-link)?|ld)(?:\.exe)?: error: ", cause.line) is not None


CLASSIFIER = Classifier(
    Kind.LINK,
    "The generated code did not link. Usually it calls a library function that the target lacks.",
    (
        Rule(
            r"undefined (?:(?:hidden |protected )?symbol: |reference to [`'])([^\s']+)",
            r"undefined symbol: \1",
            (Form.PLAIN,),
        ),
        Rule(r"found an unresolved external function '([^']+)'", r"undefined symbol: \1"),
        Rule(r"^Linking failed|failed (?:to link|linking in)|find .*(?:linker|lld)|lld execute"),
        Rule(ANYTHING, when=_from_linker),
    ),
)
