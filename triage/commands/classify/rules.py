"""The user's own rules for classifying log lines, which take precedence over the built-in ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers import Failure, Kind
from triage.classifiers.generalize import generalize
from triage.classifiers.lines import Window
from triage.classifiers.prefixes import clean
from triage.system.yaml_file import Entry, load_yaml

VERSION = 1
_KEYS = ("match", "kind", "signature", "meaning", "ignore")


@dataclass(frozen=True)
class UserRule:
    """A rule from a YAML file. With no `kind`, the lines that match it are ignored.

    `signature` is a template, which may refer to the groups of `pattern`.
    """

    pattern: re.Pattern[str]
    kind: Kind | None
    signature: str | None = None
    meaning: str | None = None


@dataclass(frozen=True)
class RuleHit:
    """A line that matched a rule. `identity` is the part of the signature after the kind."""

    rule: UserRule
    kind: Kind
    line: str
    identity: str

    def failure(self, built_in: Failure | None) -> Failure:
        """Make the rule's failure.

        If the line is part of the `built_in` failure, that one's pass, location and stack are kept.
        """
        ours = Failure(self.kind, f"{self.kind.value}: {self.identity}", self.line)
        if built_in and any(part in self.line for part in (built_in.message, *built_in.frames)):
            return replace(
                built_in, kind=ours.kind, signature=ours.signature, aliases=(), tentative=False
            )
        return ours


def load_rules(path: str | Path) -> list[UserRule]:
    root = load_yaml(path)
    root.require_version(VERSION)
    fields = root.mapping(allowed=("version", "rules"), required=("rules",))
    return [_rule(entry) for entry in fields["rules"].sequence()]


def first_hit(line: str, rules: Sequence[UserRule]) -> RuleHit | None:
    """Apply the first rule that matches a line and has a kind."""
    for rule in rules:
        if rule.kind and (found := rule.pattern.search(line)):
            identity = found.expand(rule.signature) if rule.signature else generalize(found[0])
            return RuleHit(rule, rule.kind, clean(line), identity)
    return None


def without_ignored(window: Window, rules: Sequence[UserRule]) -> Window:
    """Blank out the ignored lines with spaces, so that offsets into the window stay valid."""
    ignored = [rule.pattern for rule in rules if not rule.kind and rule.pattern.search(window.text)]
    if not ignored:
        return window
    lines = (
        " " * len(line) if any(pattern.search(line) for pattern in ignored) else line
        for line in window.text.split("\n")
    )
    return replace(window, text="\n".join(lines))


def _rule(entry: Entry) -> UserRule:
    fields = entry.mapping(allowed=_KEYS, required=("match",))
    pattern = _pattern(fields["match"])
    if "ignore" in fields and fields["ignore"].boolean():
        return UserRule(pattern, None)
    kind = _kind(entry.mapping(required=("kind",))["kind"])
    signature = _template(fields["signature"], pattern) if "signature" in fields else None
    meaning = fields["meaning"].text() if "meaning" in fields else None
    return UserRule(pattern, kind, signature, meaning)


def _pattern(entry: Entry) -> re.Pattern[str]:
    try:
        pattern = re.compile(entry.text(), re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        hint = "put a backslash before any of ( ) [ ] * + ? that stands for itself"
        raise entry.error(f"not a regular expression: {error}", hint) from None
    if pattern.search(""):
        raise entry.error("matches every line", "give some text that the line must hold")
    return pattern


def _kind(entry: Entry) -> Kind:
    try:
        return Kind(entry.text())
    except ValueError:
        kinds = ", ".join(kind.value for kind in Kind)
        raise entry.error(f"unknown kind {entry.text()}", f"use one of {kinds}") from None


def _template(entry: Entry, pattern: re.Pattern[str]) -> str:
    try:
        pattern.sub(entry.text(), "")
    except (re.error, IndexError) as error:
        hint = r"\1 is the first group of `match`; write \\ for a backslash"
        raise entry.error(f"not a valid signature: {error}", hint) from None
    return entry.text()
