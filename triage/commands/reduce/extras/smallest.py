"""`smallest.mlir`: the reduction with every rewrite too, which may have left the user's bug."""

import contextlib

from triage.bundle.contents import BundleFile, Part
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.reducers import REDUCERS
from triage.system.cancellation import OutOfTime

_NAME = "smallest.mlir"
# Misses after which a reducer rests. This file is a courtesy, and must not double the wait.
_PATIENCE = 3
# A rewrite that makes a compile this many times slower is no improvement.
_SLOWEST = 5
_LEAST_SECONDS = 1.0


def _rewrite(reduced: Reduced) -> Part | None:
    oracle, start, shrinker = reduced.oracle, reduced.best, reduced.shrinker
    traits = oracle.traits
    is_dear = traits.waits_out_limit or oracle.rate or start.blobs
    if traits.vouches_for_rewrites or is_dear:
        return None
    oracle = oracle.with_pass(start.pass_name)
    seconds = max(_LEAST_SECONDS, _SLOWEST * start.seconds)
    hurried = oracle.within(seconds) if start.seconds else oracle
    versions = [start]
    with contextlib.suppress(OutOfTime):
        reducers = shrinker.choose(REDUCERS)
        shrinker.search(start, hurried, reducers, versions.append, max_misses=_PATIENCE)
    best = versions[-1].best
    case = None if best is start.best else next(start.printed_forms(best.text))
    if case is None or case.ir.size >= reduced.result.repro.ir.size or not oracle.reproduces(case):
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
