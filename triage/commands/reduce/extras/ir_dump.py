"""`--ir-dump`: the reduced input's IR after every pass."""

from dataclasses import replace

from triage.bundle.contents import BundleFile, Part
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.compiler.trial import NO_THREADS, run_trial
from triage.system.escaping import printable

_DUMP_BYTES = 8 << 20


def _dump(reduced: Reduced) -> Part | None:
    dumping = reduced.result.repro.adding("--mlir-print-ir-after-all", NO_THREADS)
    output = run_trial(
        dumping, replace(reduced.oracle.runner.limits, output=_DUMP_BYTES)
    ).outcome.output
    if not output:
        return None
    return Part((BundleFile("ir-dump.txt", printable(output)),))


EXTRA = Extra("dump the IR", _dump, option="ir-dump")
