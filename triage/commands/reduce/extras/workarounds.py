"""`--workarounds`: flags that get the original input through."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING

from triage.bundle.contents import Part
from triage.commands.bisect.failing_parts import FailingParts
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.compiler.phases import BEFORE_CODEGEN
from triage.system.escaping import code_span
from triage.system.pool import local_pool
from triage.system.process import Limits

if TYPE_CHECKING:
    from triage.commands.bisect.workarounds import Workaround

_MAX_WORKAROUNDS_LISTED = 10


def _find_workarounds(reduced: Reduced) -> list["Workaround"]:
    """Try them on the reduction, and then on the input. Any that disable a check come last."""
    # These are slow to import.
    from triage.commands.bisect.screening import screen
    from triage.commands.bisect.trials import TrialCache
    from triage.commands.bisect.workarounds import candidates, load_catalogues, try_each

    initial = reduced.initial
    case, symptom, limits = initial.case, initial.oracle.symptom, initial.limits
    ranked = candidates(case, symptom.failure, load_catalogues(case.toolchain), case.flags)
    with local_pool(initial.oracle.runner.jobs) as pool:
        adapt = limits.seconds == Limits.seconds
        trials = TrialCache(pool, symptom, limits, adapt=adapt, quiet=True)
        left = screen(case, ranked, _failing_parts(reduced), trials).left
        found = list(try_each(case, left, trials, initial.first))
    reduced.shrinker.progress.count_compiles(trials.compiles)
    return sorted(found, key=lambda each: each.disables_check)


def _failing_parts(reduced: Reduced) -> FailingParts:
    """The reduction, with the flags that it dropped, since a workaround may need one of them."""
    oracle, best, repro = reduced.oracle, reduced.best, reduced.result.repro
    repro = replace(repro, flags=reduced.initial.case.flags.adding(*repro.flags))
    phase = None
    if oracle.traits.stops_early:
        phase = BEFORE_CODEGEN
    elif oracle.traits.by_signature:
        phase = best.phase
    return FailingParts(oracle.symptom, oracle.runner.limits, phase, (repro,))


def _try_workarounds(reduced: Reduced) -> Part:
    found = _find_workarounds(reduced)
    usable = [list(each.flags) for each in found if not each.disables_check]
    rows = [
        f"- {code_span(shlex.join(each.flags))}"
        + (" (this only turns a check off)" if each.disables_check else "")
        for each in found[:_MAX_WORKAROUNDS_LISTED]
    ]
    context = []
    if not found:
        context.append("No flag in the catalogue of workarounds was found to avoid the failure.")
    if rows:
        context += ["The original input compiles with any one of these:", "\n".join(rows)]
    lines = [shlex.join(flags) for flags in usable] or ["none found"]
    summary = tuple(("workaround", line) for line in lines)
    return Part(fields={"workarounds": usable}, context=tuple(context), summary=summary)


EXTRA = Extra("try workarounds", _try_workarounds, alone=True, option="workarounds")
