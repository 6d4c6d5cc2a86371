"""`smallest.mlir`: the reduction with every rewrite too, which may have left the user's bug."""

import contextlib

from triage.bundle.contents import BundleFile, Part
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.reducers import REDUCERS
from triage.system.cancellation import OutOfTime

_NAME = "smallest.mlir"
# A reducer is skipped after so many rejections. This optional file must not double the wait.
_MAX_MISSES = 3
# A rewrite that makes a compile this many times slower is no improvement.
_TIMEOUT_FACTOR = 5
_MIN_TIMEOUT_SECONDS = 1.0


def _rewrite(reduced: Reduced) -> Part | None:
    """Go on from `repro.mlir` with all reducers. Adds nothing unless the result is smaller."""
    oracle, start, shrinker = reduced.oracle, reduced.best, reduced.shrinker
    traits = oracle.traits
    is_too_slow = traits.waits_out_limit or oracle.rate or start.blobs
    if traits.vouches_for_rewrites or is_too_slow:
        return None
    oracle = oracle.with_pass(start.pass_name)
    seconds = max(_MIN_TIMEOUT_SECONDS, _TIMEOUT_FACTOR * start.seconds)
    with_timeout = oracle.within(seconds) if start.seconds else oracle
    versions = [start]
    with contextlib.suppress(OutOfTime):
        reducers = shrinker.choose(REDUCERS)
        shrinker.search(start, with_timeout, reducers, versions.append, max_misses=_MAX_MISSES)
    best = versions[-1].best
    if best is start.best:
        return None
    case = next(start.printed_forms(best.text))
    if case.ir.size >= reduced.result.repro.ir.size or not oracle.reproduces(case):
        return None
    return Part(
        (BundleFile(_NAME, case),),
        {"smallest": {"file": _NAME, "ops": best.ops}},
        summary=(
            (
                "smallest",
                f"{_NAME} has {best.ops} ops; it was rewritten more freely, so it may "
                "show another bug",
            ),
        ),
    )


EXTRA = Extra("rewrite into smallest.mlir", _rewrite, option="smallest")
