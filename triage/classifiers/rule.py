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
    """Fits a cause of one of these `forms` whose text holds `pattern`, `when` that holds too.

    `signature` is a template (`\\1` is the pattern's first group) or a function of the cause.
    The default is the text without what changes as the IR shrinks.

    Signatures are stored, so a released rule never changes. A rule that `corrects` it goes above
    it, and the signature that the released rule gives becomes an alias.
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
    """`meaning` is one line for someone who has never met this kind of failure."""

    kind: Kind
    meaning: str
    rules: tuple[Rule, ...]
