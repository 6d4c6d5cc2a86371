"""`smallest.mlir`: the reduction with every rewrite too, which may have left the user's bug."""

import contextlib
from dataclasses import replace

from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.progress import OutOfTime
from triage.commands.reduce.shrinking import choose, search
from triage.formats.bundle.contents import BundleFile, Part
from triage.reducers import REDUCERS

_NAME = "smallest.mlir"
_DESCRIPTION = "A smaller, rewritten input with the same signature. It may have another cause"
# Misses after which a reducer rests. This file is a courtesy, and must not double the wait.
_PATIENCE = 3
# A rewrite that makes a compile this many times slower is no improvement.
_SLOWEST = 5
_LEAST_SECONDS = 1.0


def _rewrite(reduced: Reduced) -> Part | None:
    oracle, start, settings = reduced.oracle, reduced.best, reduced.settings
    traits = oracle.traits
    is_dear = traits.waits_out_limit or oracle.rate or start.blobs
    if not settings.smallest or traits.vouches_for_rewrites or is_dear:
        return None
    oracle = oracle.with_pass(start.pass_name)
    seconds = min(oracle.limits.seconds, max(_LEAST_SECONDS, _SLOWEST * start.seconds))
    hurried = (
        replace(oracle, limits=replace(oracle.limits, seconds=seconds)) if start.seconds else oracle
    )
    versions = [start]
    with contextlib.suppress(OutOfTime):
        asked = (hurried, settings.jobs, reduced.progress, choose(REDUCERS, settings.reducers))
        search(replace(start, history=()), *asked, versions.append, patience=_PATIENCE)
    best = versions[-1].best
    case = None if best is start.best else next(start.forms(best.text))
    if case is None or case.ir.size >= reduced.result.repro.ir.size or not oracle.reproduces(case):
        return None
    return Part(
        (BundleFile(_NAME, case, _DESCRIPTION),),
        {"smallest": {"file": _NAME, "ops": best.ops}},
        summary=(("smallest", f"{best.ops} ops in {_NAME}, rewritten, so possibly another bug"),),
    )


EXTRA = Extra("rewrite into smallest.mlir", _rewrite)
