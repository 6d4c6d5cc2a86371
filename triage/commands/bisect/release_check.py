"""Checks other releases, to tell whether a bug is already fixed or is a regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from triage.commands.bisect.trials import TrialCache
from triage.commands.bisect.version_search import BuildResult, BuildSearch, VersionReport
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.flags import NO_FLAGS
from triage.compiler.releases.cache import WheelCache
from triage.compiler.releases.installer import InstallError
from triage.compiler.releases.versions import PACKAGE, Build, LocalBuild, Version, release_of
from triage.compiler.trial import Trial
from triage.symptoms.symptom import Symptom, Verdict
from triage.symptoms.wrappers import Wrapper
from triage.system.pool import local_pool
from triage.system.process import Limits

# Each trial can be a download, so only a few may go to releases that give no answer.
_MAX_MISSES = 3
_UNVERSIONED_BUILD = "this build"


@dataclass(frozen=True)
class ReleaseCheck:
    """What other releases say about a bug. `summary` is a sentence for the user and the issue.

    `release` is the first that is fixed, or the last before the regression. The input passes there,
    so `controls` holds that release, with the flags as it spells them.
    """

    status: Literal["fixed", "regression", "neither", "unknown"]
    summary: str
    release: str | None = None
    controls: tuple[Control, ...] = ()
    compiles: int = 0


@dataclass(frozen=True)
class _WithoutErrors(Wrapper):
    """Does not count a trial as passing if it printed an error, even though it exited with 0."""

    def judge(self, trial: Trial) -> Verdict:
        verdict = self.inner.judge(trial)
        is_false_pass = verdict is Verdict.PASSES and trial.printed_error
        return Verdict.OTHER if is_false_pass else verdict


def check_releases(case: Case, symptom: Symptom, limits: Limits) -> ReleaseCheck:
    """Look for a newer release that passes, then for an older one. `symptom` is the case's bug."""
    try:
        releases = WheelCache().versions(PACKAGE, nightlies=False)
    except InstallError as error:
        return ReleaseCheck("unknown", f"No other release was tried: {error}.")
    own = release_of(case.toolchain)
    older = [release for release in releases if own is None or release < own]
    newer = [release for release in releases if own is not None and release > own]
    with local_pool(1) as pool:
        trials = TrialCache(pool, _WithoutErrors(symptom), limits)
        found = _check(replace(case, shortcuts=NO_FLAGS), own, older, newer, trials)
    # A model may pass on another release only because that release imports it differently. Such a
    # release is no control for the IR that this build imported.
    controls = [each for each in found.controls if not case.model or each.passes(case, limits)]
    return replace(found, controls=tuple(controls), compiles=trials.compiles)


def _check(
    case: Case,
    own: Version | None,
    older: Sequence[Version],
    newer: Sequence[Version],
    trials: TrialCache,
) -> ReleaseCheck:
    this = LocalBuild(str(own or _UNVERSIONED_BUILD), case.toolchain)
    later = _search(case, [this, *newer], this, trials)
    newest = later.in_order[-1]
    if change := later.fixed:
        summary = f"Already fixed: release {change.newer.name} is the first seen to pass"
        if newest.verdict is Verdict.OTHER:
            summary += f", though {newest.name} gives no answer"
        return _passing_on(change.newer, "fixed", summary)
    earlier = _search(case, [*older, this], this, trials)
    if change := earlier.broke:
        good, bad = change.older.name, change.newer.name
        if own is None and bad == _UNVERSIONED_BUILD:
            summary = f"Release {good} passes. This build has no version, and may be older or newer"
            return _passing_on(change.older, "unknown", summary)
        summary = f"A regression: release {good} passes, and {bad} is the first seen to fail"
        return _passing_on(change.older, "regression", summary)
    tried = [*earlier.in_order[:-1], *later.in_order[1:]]
    same = ", ".join(each.name for each in tried if each.verdict is Verdict.SAME)
    other = ", ".join(each.name for each in tried if each.verdict is Verdict.OTHER)
    summary = "No release that was tried passes."
    if same:
        summary += f" The failure is the same on {same}."
    if other:
        summary += f" It fails otherwise, or cannot be tried, on {other}."
    return ReleaseCheck("unknown" if newest.verdict is Verdict.OTHER else "neither", summary)


def _search(case: Case, builds: list[Build], this: Build, trials: TrialCache) -> VersionReport:
    """Search `builds`, of which `this` is the user's own and is known to fail."""
    known = {builds.index(this): BuildResult(str(this), Verdict.SAME)}
    search = BuildSearch(case, VersionReport(trials, builds, known, source=str(this)))
    # Most regressions are recent, and the release before is the likeliest to read the input.
    has_previous = builds[-1] == this and len(builds) > 1
    if not has_previous or search.ask(len(builds) - 2) is not Verdict.PASSES:
        search.bisect(_MAX_MISSES)
    return search.report


def _passing_on(
    tried: BuildResult, status: Literal["fixed", "regression", "unknown"], summary: str
) -> ReleaseCheck:
    """Make the result for a release on which the input passes."""
    assert tried.case
    control = Control(tried.case.flags, tried.case.toolchain, f"with release {tried.name}")
    return ReleaseCheck(status, f"{summary}.", tried.name, (control,))
