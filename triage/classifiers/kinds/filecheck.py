"""A lit test does not get what it expects: by a `CHECK` line, an `expected-error` or a `not`."""

import re
from dataclasses import replace

from triage.classifiers.failure import Failure, Kind, Location
from triage.classifiers.generalize import generalize
from triage.classifiers.rule import Classifier

CLASSIFIER = Classifier(
    Kind.FILECHECK,
    "The tools ran, but not with the result that the test expects. Either the test or the compiler "
    "must change.",
    (),
)

_PLACE = r"(?P<file>[^\n]+?):(?P<line>\d+):(?P<column>\d+): error: "
_ERROR = re.compile(rf"^{_PLACE}(?P<said>.*)", re.MULTILINE)
_DIAGNOSTIC = re.compile(
    rf"^{_PLACE}(?P<said>unexpected (?:error|warning|remark|note): .*"
    r"|expected \w+ \".*\" was not produced|'\w+' diagnostic emitted when expecting .*)",
    re.MULTILINE,
)
# A directive, from its prefix on.
_DIRECTIVE = re.compile(r"(?<=//)\s*([\w-]+(?:\{\w+\})?:.*)")
_LABEL = re.compile(r"-LABEL:.*?(@[\w.$-]+)")
_MAX_PATTERN_CHARACTERS = 120


def mismatch(output: str, name: str, checks: str) -> Failure:
    """The failure in FileCheck's output. `checks` is the text of the file called `name`.

    The signature has the directive and the label above it, but no line number, so it survives an
    edit elsewhere in the file.
    """
    found = _ERROR.search(output)
    if found is None:  # an empty input, or a prefix that no line uses
        said = output.strip().partition("\n")[0] or "FileCheck failed without a message"
        return _failure(said.replace(name, "the test").removeprefix("error: "), said)
    location = _location(found)
    identity = found["said"]
    if location.file == name:
        above = checks.split("\n")[: location.line]
        if directive := _DIRECTIVE.search("".join(above[-1:])):
            pattern = " ".join(directive[1].split())[:_MAX_PATTERN_CHARACTERS]
            prefix = re.split("[-:]", pattern)[0]
            labels = [_LABEL.search(line) for line in above[:-1] if prefix in line]
            label = next((each[1] for each in reversed(labels) if each), None)
            place = f" in {label}" if label and "-LABEL:" not in pattern else ""
            identity = f"{identity.rpartition(': ')[2]}{place}: {pattern}"
            return _failure(identity, f"{found[0]}: {pattern.partition(':')[2].strip()}", location)
    return _failure(identity, found[0], location)


def wrong_diagnostic(output: str) -> Failure | None:
    """The first complaint of `--verify-diagnostics`, if there is one."""
    found = _DIAGNOSTIC.search(output)
    if found is None:
        return None
    said = found["said"]
    identity = generalize(said) if said.startswith("unexpected") else said
    return _failure(identity, found[0], _location(found))


def is_unexpected_error(complaint: Failure) -> bool:
    return ": error: unexpected error: " in complaint.message


def wrong_ending(program: str, negation: str, status: int) -> Failure:
    """The failure of a command under `not` or `not --crash`."""
    expected = "fail" if negation == "not" else "crash"
    said = f"{program} exits with {status}, but the test expects it to {expected}"
    return _failure(said, said)


def unexpected_pass(name: str) -> Failure:
    return _failure(
        "it passes under XFAIL", f"{name} passes, but its XFAIL line says that it fails"
    )


def unreadable_output(rejection: Failure) -> Failure:
    """The failure of a round trip: one tool wrote IR that the next one rejects."""
    signature = f"{Kind.VERIFIER.value}: {rejection.signature.partition(': ')[2]}"
    return replace(rejection, kind=Kind.VERIFIER, signature=signature, aliases=())


def _failure(identity: str, message: str, location: Location | None = None) -> Failure:
    return Failure(Kind.FILECHECK, f"{Kind.FILECHECK.value}: {identity}", message, None, location)


def _location(found: re.Match[str]) -> Location:
    return Location(found["file"], int(found["line"]), int(found["column"]))
