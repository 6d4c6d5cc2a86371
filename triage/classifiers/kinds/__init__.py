"""The classifiers, one to a file."""

from triage.classifiers.cause import Cause
from triage.classifiers.failure import Failure, Kind
from triage.classifiers.kinds import (
    assertion,
    crash,
    dispatch_count,
    distribution,
    dominance,
    filecheck,
    hang,
    invalid_input,
    legalization,
    link,
    llvm_backend,
    out_of_memory,
    resource_limit,
    runtime_error,
    slow_compile,
    slow_run,
    unknown,
    usage,
    verifier,
    wrong_result,
)
from triage.classifiers.rule import Classifier

# The first that fits a cause wins.
CLASSIFIERS = (
    usage.CLASSIFIER,
    invalid_input.CLASSIFIER,
    hang.CLASSIFIER,
    out_of_memory.CLASSIFIER,
    resource_limit.CLASSIFIER,
    llvm_backend.CLASSIFIER,
    assertion.CLASSIFIER,
    crash.CLASSIFIER,
    dominance.CLASSIFIER,
    distribution.CLASSIFIER,
    legalization.CLASSIFIER,
    link.CLASSIFIER,
    verifier.CLASSIFIER,
    runtime_error.CLASSIFIER,
    wrong_result.CLASSIFIER,
    slow_compile.CLASSIFIER,
    slow_run.CLASSIFIER,
    dispatch_count.CLASSIFIER,
    filecheck.CLASSIFIER,
    unknown.CLASSIFIER,
)


def identify(cause: Cause) -> tuple[Kind, str]:
    """The kind of a cause, and the text of its signature."""
    return next(
        (classifier.kind, identity)
        for classifier in CLASSIFIERS
        for rule in classifier.rules
        if (identity := rule.identify(cause)) is not None
    )


def former_signature(cause: Cause) -> str:
    """The signature that release 0.1.0 gave this cause, which its bundles and baselines hold."""
    return next(
        f"{classifier.kind.value}: {identity}"
        for classifier in CLASSIFIERS
        for rule in classifier.rules
        if not rule.corrects and (identity := rule.identify(cause)) is not None
    )


def meaning(failure: Failure) -> str:
    """One line on what this kind of failure means."""
    return _classifier_of(failure).meaning


def verbs(failure: Failure) -> tuple[str, str] | None:
    """The words for what a program with this kind of failure does, unless it simply fails."""
    return _classifier_of(failure).verbs


def _classifier_of(failure: Failure) -> Classifier:
    return next(classifier for classifier in CLASSIFIERS if classifier.kind is failure.kind)
