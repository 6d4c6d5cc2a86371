"""What a bundle holds besides the reduced input: the pass, the LLVM module and the rest."""

import contextlib
import functools
import itertools
import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace

from triage.classifiers import Kind
from triage.classifiers.failure import SIZE_KINDS
from triage.commands.bisect.workarounds import find_workarounds
from triage.commands.reduce.baseline import Baseline
from triage.commands.reduce.llvm import extract_llvm_repro
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.passes import FailingPass, isolate_pass
from triage.commands.reduce.progress import OutOfTime
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.settings import Settings
from triage.commands.reduce.shrinking import Shrinker, search
from triage.commands.reduce.subject import Subject, probe
from triage.compiler.case import Case
from triage.compiler.loading import load
from triage.compiler.printing import reprint
from triage.formats.bundle.findings import Findings, Variant
from triage.properties.fails import Fails
from triage.properties.trial import NO_THREADS, pass_of, run_trial
from triage.reducers import STRUCTURAL_REDUCERS
from triage.system.pool import local_pool

_MOST_OTHER_FAILURES = 3
_DUMP_BYTES = 8 << 20
_SLOW_SECONDS = 5.0
# Any IR that breaks the rule fails a pass that only checks, so reducing against it tells nothing.
_ONLY_CHECKS = re.compile("verify|check|validate|serialize")


def add_extras(
    findings: Findings, baseline: Baseline, shrinker: Shrinker, settings: Settings
) -> Generator[Findings, None, None]:
    """Ever fuller findings, so that those made before an interruption are kept."""
    oracle, progress, repro = shrinker.oracle, shrinker.progress, findings.repro
    if oracle.kind is Kind.HANG:  # it is confirmed by now, and each run would take the whole limit
        seconds = min(oracle.limits.seconds, _SLOW_SECONDS)
        oracle = replace(oracle, limits=replace(oracle.limits, seconds=seconds))
    # A lone dispatch is quicker to compile, and its IR has no host code around it.
    if (dispatch := shrinker.subjects.get("dispatch")) and dispatch is not shrinker.smallest:
        repro = dispatch.case.with_ir(dispatch.best.text)
    progress.begin("isolate the pass")
    # Each of these is a short chain of single compiles, so they share the cores.
    with local_pool(shrinker.jobs) as pool:
        isolating = pool.submit(_with_pass, findings, repro, oracle)
        to_llvm = functools.partial(
            extract_llvm_repro, repro, oracle, settings.llvm_bin, settings.jobs
        )
        handing = pool.submit(to_llvm) if oracle.kind is Kind.LLVM_BACKEND else None
        checking = [pool.submit(_confirmed, each, oracle) for each in _variants(shrinker)]
        findings = isolating.result()
        yield findings
        if handing or _is_stuck_in_llvm(findings):
            progress.begin("hand over to LLVM")
            findings = replace(findings, llvm=handing.result() if handing else to_llvm())
            yield findings
        progress.begin("confirm the other files")
        findings = replace(findings, variants=_numbered(each.result() for each in checking))
    yield findings
    progress.begin("reduce for the pass")
    findings = _reduced_for_pass(findings, oracle, shrinker)
    if settings.ir_dump:
        dumping = findings.repro.adding("--mlir-print-ir-after-all", NO_THREADS)
        limits = replace(oracle.limits, output=_DUMP_BYTES)
        findings = replace(findings, ir_dump=run_trial(dumping, limits).outcome.output)
    yield findings
    if settings.workarounds:
        progress.begin("try workarounds")
        found = find_workarounds(
            baseline.case, baseline.oracle.symptom, settings.limits, settings.jobs
        )
        yield replace(findings, workarounds=tuple(found))


def _with_pass(findings: Findings, repro: Case, oracle: Oracle) -> Findings:
    failure = findings.failure
    if failure is None:
        return replace(findings, failing_pass=FailingPass(reason="the compile does not fail"))
    suspect = pass_of(failure, repro.toolchain)
    found = isolate_pass(repro, replace(oracle, controls=()), suspect)
    failure = replace(failure, pass_name=found.name or suspect)
    return replace(findings, failure=failure, failing_pass=found)


def _is_stuck_in_llvm(findings: Findings) -> bool:
    failure = findings.failure
    if failure is None or failure.kind not in (Kind.HANG, Kind.RESOURCE_LIMIT):
        return False
    return "serialize" in (failure.pass_name or "")


def _reduced_for_pass(findings: Findings, oracle: Oracle, shrinker: Shrinker) -> Findings:
    """Earlier passes have grown the IR again, and a trial of one pass is cheap."""
    case, failure = findings.failing_pass.repro, findings.failure
    if case is None or failure is None or findings.repro.tool != "iree-compile":
        return findings
    if failure.kind in SIZE_KINDS or _ONLY_CHECKS.search(failure.pass_name or ""):
        return findings
    module = load(case)
    if module is None or module.count_ops() <= 1.5 * findings.ops_after:
        return findings
    oracle = replace(oracle, controls=())
    subject = probe(Subject("pass", "", case, Candidate(module)), oracle, insist=False)
    if subject is None:
        return findings
    versions = [subject]
    with contextlib.suppress(OutOfTime):
        search(
            subject, oracle, shrinker.jobs, shrinker.progress, STRUCTURAL_REDUCERS, versions.append
        )
    smaller = case.with_ir(reprint(case.with_ir(versions[-1].best.text)) or case.ir.text())
    if not oracle.reproduces(smaller):
        return findings
    return replace(findings, failing_pass=replace(findings.failing_pass, repro=smaller))


def _variants(shrinker: Shrinker) -> Iterator[Variant]:
    """The failure at the other level, and other failures. None is confirmed yet."""
    for subject in shrinker.subjects.values():
        if subject is not shrinker.smallest and subject.stage in ("program", "dispatch"):
            case = subject.case.with_ir(subject.best.text)
            yield Variant(f"{subject.stage}.mlir", case, None)


def _confirmed(variant: Variant, oracle: Oracle) -> Variant | None:
    """In the usual form, if the plain command shows its failure."""
    text = reprint(variant.case)
    if variant.failure:
        oracle = replace(oracle, symptom=Fails(failure=variant.failure), rate=None)
    if text is None or not oracle.reproduces(case := variant.case.with_ir(text)):
        return None
    return replace(variant, case=case)


def _numbered(variants: Iterable[Variant | None]) -> tuple[Variant, ...]:
    numbers = itertools.count(1)
    kept = filter(None, variants)
    return tuple(v if v.name else replace(v, name=f"other-{next(numbers)}.mlir") for v in kept)
