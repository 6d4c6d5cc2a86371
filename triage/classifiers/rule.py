"""The rows that classifiers are made of."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from triage.classifiers.cause import ERRORS, Cause, Form
from triage.classifiers.failure import Kind
from triage.classifiers.generalize import generalize

ANYTHING = ""


@dataclass(frozen=True)
class Rule:
    r"""One way to recognise a kind of failure, and to make its signature.

    A rule fits a cause if the cause has one of its `forms`, the cause's text holds `pattern`, and
    `when` (if given) is true of it. `signature` is a template (`\1` is the pattern's first group)
    or a function of the cause. By default it is the text, without what changes as the IR shrinks.

    Users store signatures, so a released rule never changes. To improve one, put a rule with
    `corrects=True` above it. The signature that the released rule gives then becomes an alias.
    """

    pattern: str
    signature: str | Callable[[Cause], str] | None = None
    forms: tuple[Form, ...] = ERRORS
    when: Callable[[Cause], bool] | None = None
    corrects: bool = False

    def identify(self, cause: Cause) -> str | None:
        """The signature's text, or None if the rule does not fit."""
        found = cause.form in self.forms and re.search(self.pattern, cause.text)
        if not found or (self.when and not self.when(cause)):
            return None
        if isinstance(self.signature, str):
            return found.expand(self.signature)
        return self.signature(cause) if self.signature else generalize(cause.text)


@dataclass(frozen=True)
class Classifier:
    """The rules for one kind of failure. `meaning` explains that kind to a newcomer.

    A kind of which "it fails" would be the wrong thing to say has its own `verbs`, in two forms:
    "is slow" and "to be slow".
    """

    kind: Kind
    meaning: str
    rules: tuple[Rule, ...]
    verbs: tuple[str, str] | None = None
