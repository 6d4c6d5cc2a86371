"""What a bundle holds besides the reduced input: the pass, the LLVM module and the rest."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import replace

from triage.bisect.workarounds import find_workarounds
from triage.classifiers import Failure, Kind
from triage.compiler.case import Case
from triage.compiler.printing import reprint
from triage.isolate.llvm import hand_off
from triage.isolate.loading import load
from triage.isolate.passes import FailingPass, isolate_pass
from triage.reducers import STRUCTURAL_REDUCERS
from triage.reduction.baseline import Baseline
from triage.reduction.settings import Settings
from triage.reduction.shrinking import Shrinker, search
from triage.reduction.subject import Subject, probe
from triage.report.findings import Findings, Variant
from triage.search.candidate import Candidate
from triage.search.progress import OutOfTime
from triage.trials.oracle import Oracle, Sightings
from triage.trials.pool import local_pool
from triage.trials.target import Target
from triage.trials.trial import NO_THREADS, pass_of, run_trial

_MOST_OTHER_FAILURES = 3
_DUMP_BYTES = 8 << 20
_SLOW_SECONDS = 5.0
# Any IR that breaks the rule fails a pass that only checks, so reducing against it tells nothing.
_ONLY_CHECKS = re.compile("verify|check|validate|serialize")


def add_extras(
    findings: Findings, baseline: Baseline, shrinker: Shrinker, settings: Settings
) -> Iterator[Findings]:
    """Ever fuller findings, so that those made before an interruption are kept."""
    oracle, progress, repro = shrinker.oracle, shrinker.progress, findings.repro
    if oracle.kind is Kind.HANG:  # it is confirmed by now, and each run would take the whole limit
        seconds = min(oracle.limits.seconds, _SLOW_SECONDS)
        oracle = replace(oracle, limits=replace(oracle.limits, seconds=seconds))
    # A lone dispatch is quicker to compile, and its IR has no host code around it.
    if (dispatch := shrinker.subjects.get("dispatch")) and dispatch is not shrinker.smallest:
        repro = replace(dispatch.case, ir=dispatch.best.text)
    progress.begin("isolate the pass")
    findings = _with_pass(findings, repro, oracle, shrinker)
    yield findings
    name = findings.failure and findings.failure.pass_name
    stuck_in_llvm = oracle.kind in (Kind.HANG, Kind.RESOURCE_LIMIT) and "serialize" in (name or "")
    if oracle.kind is Kind.LLVM_BACKEND or stuck_in_llvm:
        progress.begin("hand over to LLVM")
        findings = replace(findings, llvm=hand_off(repro, oracle, settings.llvm_bin, settings.jobs))
        yield findings
    progress.begin("confirm the other files")
    findings = replace(findings, variants=_variants(findings, shrinker, oracle))
    if settings.ir_dump:
        dumping = findings.repro.adding("--mlir-print-ir-after-all", NO_THREADS)
        limits = replace(oracle.limits, output=_DUMP_BYTES)
        findings = replace(findings, ir_dump=run_trial(dumping, limits).outcome.output)
    yield findings
    if settings.workarounds:
        progress.begin("try workarounds")
        found = find_workarounds(
            baseline.case, baseline.oracle.target, settings.limits, settings.jobs
        )
        yield replace(findings, workarounds=tuple(found))


def _with_pass(findings: Findings, repro: Case, oracle: Oracle, shrinker: Shrinker) -> Findings:
    failure = findings.failure
    if failure is None:
        return replace(findings, failing_pass=FailingPass(reason="the compile does not fail"))
    suspect = pass_of(failure, repro.toolchain)
    found = isolate_pass(repro, replace(oracle, control=None), suspect)
    name = found.name or suspect
    is_worth_reducing = (
        found.repro
        and findings.repro.tool == "iree-compile"
        and not _ONLY_CHECKS.search(name or "")
        and failure.kind not in (Kind.HANG, Kind.OUT_OF_MEMORY, Kind.RESOURCE_LIMIT)
    )
    if found.repro and is_worth_reducing:
        found = replace(found, repro=_reduced_for_pass(found.repro, findings, oracle, shrinker))
    return replace(findings, failure=replace(failure, pass_name=name), failing_pass=found)


def _reduced_for_pass(case: Case, findings: Findings, oracle: Oracle, shrinker: Shrinker) -> Case:
    """Earlier passes have grown the IR again, and a trial of one pass is cheap."""
    module = load(case)
    if module is None or module.count_ops() <= 1.5 * findings.ops_after:
        return case
    oracle = replace(oracle, control=None, sightings=Sightings())
    subject = probe(Subject("pass", "", case, Candidate(module)), oracle, insist=False)
    if subject is None:
        return case
    versions = [subject]
    with contextlib.suppress(OutOfTime):
        search(
            subject, oracle, shrinker.jobs, shrinker.progress, STRUCTURAL_REDUCERS, versions.append
        )
    smaller = replace(case, ir=reprint(replace(case, ir=versions[-1].best.text)) or case.ir)
    return smaller if oracle.reproduces(smaller) else case


def _variants(findings: Findings, shrinker: Shrinker, oracle: Oracle) -> tuple[Variant, ...]:
    """The failure at the other level, and other failures, where the plain command shows them."""
    wanted: list[tuple[str, Failure | None, Case]] = [
        (f"{subject.stage}.mlir", None, replace(subject.case, ir=subject.best.text))
        for subject in shrinker.subjects.values()
        if subject is not shrinker.smallest and subject.stage in ("program", "dispatch")
    ]
    order = list(Kind)
    others = sorted(
        oracle.sightings.others.values(),
        key=lambda seen: (order.index(seen[0].kind), seen[0].signature),
    )
    wanted += [("", failure, case) for failure, case in others[:_MOST_OTHER_FAILURES]]

    def confirmed(name: str, failure: Failure | None, case: Case) -> Variant | None:
        text = reprint(case)
        judge = replace(oracle, target=Target(failure), rate=None) if failure else oracle
        if text is None or not judge.reproduces(replace(case, ir=text)):
            return None
        return Variant(name, replace(case, ir=text), failure)

    with local_pool(shrinker.jobs) as pool:
        kept = [each for each in pool.map(lambda w: confirmed(*w), wanted) if each]
    numbers = iter(range(1, len(kept) + 1))
    return tuple(v if v.name else replace(v, name=f"other-{next(numbers)}.mlir") for v in kept)
