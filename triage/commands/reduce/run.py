"""A whole reduction, from a case to its bundles."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from triage.classifiers import Failure
from triage.classifiers.failure import STOPPED_KINDS
from triage.commands.reduce.baseline import Baseline, establish, with_flakiness
from triage.commands.reduce.checkpoint import Checkpoint, identity
from triage.commands.reduce.dispatches import Group
from triage.commands.reduce.extras import add_extras
from triage.commands.reduce.finishing import confirm, unconfirmed
from triage.commands.reduce.flakiness import count_failures
from triage.commands.reduce.passes import FailingPass
from triage.commands.reduce.progress import OutOfTime, Progress
from triage.commands.reduce.routes import Route, find_routes, follow
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.settings import Settings
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.subject import Subject
from triage.compiler.case import Case
from triage.compiler.flags import side_files
from triage.errors import TriageError
from triage.formats.bundle.findings import Findings
from triage.formats.bundle.folder import RESUME_FILE, BundleFolder, claim
from triage.formats.bundle.writing import write_bundle
from triage.properties.fails import Fails
from triage.system.events import Note, emit

_OUT_OF_TIME = "the time limit came before the pass was isolated"


@dataclass(frozen=True)
class Reduction:
    """One finished bundle. `history` has `(seconds, ops, bytes)` for each improvement."""

    findings: Findings
    bundle: Path
    history: tuple[tuple[float, int, int], ...]
    fits_a_gist: bool

    @property
    def failure(self) -> Failure | None:
        return self.findings.failure

    def to_json(self) -> dict[str, Any]:
        history = [list(point) for point in self.history]
        return {**self.findings.to_json(), "bundle": str(self.bundle), "history": history}


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, after the best results so far were bundled."""

    def __init__(self, reductions: list[Reduction]) -> None:
        super().__init__()
        self.reductions = reductions


def reduce_case(
    case: Case, settings: Settings, progress: Progress | None = None
) -> list[Reduction]:
    """A bundle for the case's failure; with `all_failures`, one for each bug in its dispatches."""
    progress = progress or Progress()
    progress.time_limit = settings.time_limit
    run_id = identity(case, settings)
    default = Path(
        f"{Path(case.name).name.split('.mlir')[0].removesuffix('.zip') or 'input'}-repro"
    )
    reductions: list[Reduction] = []
    with contextlib.ExitStack() as claimed:
        path, chosen = settings.output or default, settings.output is not None
        keep = [Path(case.name), *settings.protected, *side_files(case.flags, case.folder)]
        first = claimed.enter_context(claim(path, run_id, chosen, settings.force, keep))
        baseline = establish(case, settings, progress)
        baseline, routes, stopped = _routes(baseline, settings, progress)
        groups = tuple(route.group for route in routes if route.group)
        _show_groups(groups, progress)
        for number, route in enumerate(routes if settings.all_failures else routes[:1], 1):
            folder = first
            if number > 1:
                path = first.sibling(f"-bug{number}")
                folder = claimed.enter_context(claim(path, run_id, chosen, settings.force, keep))
            run = _Run(_aimed_at(route, baseline), settings, progress, folder, groups)
            reductions.append(run.bundle(route, stopped))
            if reductions[-1].findings.stopped == "interrupted":
                raise Interrupted(reductions)
        if not any(reduction.findings.stopped for reduction in reductions):
            for reduction in reductions:  # last, so that a run for several bugs resumes as one
                (reduction.bundle / RESUME_FILE).unlink(missing_ok=True)
    return reductions


def _routes(
    baseline: Baseline, settings: Settings, progress: Progress
) -> tuple[Baseline, list[Route], str | None]:
    """If the search for them is stopped, the one route is the input as it is."""
    whole = Subject("program", "The input, not reduced.", baseline.case, Candidate(baseline.module))
    try:
        routes = find_routes(baseline, settings, progress)
        is_steady = routes or baseline.flakiness or not baseline.oracle.traits.in_compiler
        if not is_steady and count_failures(baseline.case, baseline.oracle, 4, settings.jobs) < 4:
            baseline = with_flakiness(baseline, settings.jobs, progress)
            routes = find_routes(baseline, settings, progress)
    except OutOfTime:
        return baseline, [Route(whole)], "time-limit"
    except KeyboardInterrupt:
        return baseline, [Route(whole)], "interrupted"
    if not routes:
        raise TriageError(
            f"{baseline.case.name} stops failing once the compiler has printed it again",
            "report the file as it is; `triage check` names the failure",
        )
    return baseline, routes, None


def _aimed_at(route: Route, baseline: Baseline) -> Baseline:
    if route.group is None or route.group.is_target:
        return baseline
    oracle = replace(baseline.oracle, symptom=Fails(failure=route.group.failure), rate=None)
    if oracle.kind in STOPPED_KINDS:
        oracle = replace(oracle, limits=baseline.limits)
    return replace(baseline, oracle=oracle, flakiness=None)


def _show_groups(groups: tuple[Group, ...], progress: Progress) -> None:
    for number, group in enumerate(groups, 1):
        more = f" and {len(group.names) - 1} more" if len(group.names) > 1 else ""
        signature = group.failure.signature if group.failure else "matches the pattern"
        emit(Note(f"bug {number}", f"{group.names[0]}{more}: {signature}"))


class _Run:
    """Reduces one failure, and writes its bundle however that ends."""

    def __init__(
        self,
        baseline: Baseline,
        settings: Settings,
        progress: Progress,
        folder: BundleFolder,
        groups: tuple[Group, ...],
    ) -> None:
        self._baseline, self._settings, self._folder, self._groups = (
            baseline,
            settings,
            folder,
            groups,
        )
        checkpoint = Checkpoint(folder, baseline.case.flags)
        self._shrinker = Shrinker(baseline.oracle, settings.jobs, progress, checkpoint)

    def bundle(self, route: Route, stopped: str | None) -> Reduction:
        shrinker, progress = self._shrinker, self._shrinker.progress
        stopped = stopped or self._reduce(route)
        if stopped:
            shrinker.recall(route.program)
        if not shrinker.subjects:
            shrinker.offer(route.program)
        dispatch = route.group.dispatches[0] if route.group else None
        findings = unconfirmed(self._baseline, shrinker, dispatch)
        findings = replace(findings, stopped=stopped, groups=self._groups)
        try:
            if stopped != "interrupted":
                progress.begin("confirm with repro.sh")
                findings = confirm(findings, shrinker, self._folder)
            if findings.confirmed and stopped:
                findings = replace(findings, failing_pass=FailingPass(reason=_OUT_OF_TIME))
            elif findings.confirmed:
                extras = add_extras(findings, self._baseline, shrinker, self._settings)
                with contextlib.closing(extras):
                    for fuller in extras:
                        findings = fuller
                        if progress.is_late():
                            break
        except KeyboardInterrupt:
            findings = replace(findings, stopped="interrupted", confirmed=False)
        except TriageError as error:
            if not findings.confirmed:
                raise
            emit(Note("left out", f"{progress.stage}: {error}"))
        progress.begin("write the bundle")
        findings = replace(findings, compiles=progress.compiles, seconds=progress.seconds)
        fits_a_gist = write_bundle(self._folder, findings)
        return Reduction(findings, self._folder.path, tuple(shrinker.history), fits_a_gist)

    def _reduce(self, route: Route) -> str | None:
        try:
            follow(route, self._shrinker, self._settings.level)
        except OutOfTime:
            return "time-limit"
        except KeyboardInterrupt:
            return "interrupted"
        return None
