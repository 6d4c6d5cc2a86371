"""`triage bisect --versions`: finds the first release that fails, or the first that is fixed."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from triage.classifiers import Failure, Kind
from triage.commands.bisect.boundaries import Boundary, boundaries, search_line
from triage.commands.bisect.trials import TrialCache, is_rejection
from triage.compiler.case import Case
from triage.compiler.flag_names import translate_flags
from triage.compiler.releases.cache import WheelCache
from triage.compiler.releases.versions import Build, LocalBuild
from triage.compiler.toolchain import Toolchain
from triage.compiler.trial import Trial
from triage.errors import TriageError
from triage.frontends.models import reimported
from triage.frontends.rejection import reject
from triage.symptoms.symptom import Verdict

_COMPARE_URL = "https://github.com/iree-org/iree/compare"
# How many trials may fail to narrow the search. Each can be a download, so if both ends pass, only
# a few are spent on looking for a failure between them.
_MAX_MISSES = 20
_MAX_MISSES_WITHOUT_FAILURE = 3


@dataclass(frozen=True)
class BuildResult:
    """The verdict on one build. If it could not be tried, `problem` says why."""

    name: str
    verdict: Verdict
    trial: Trial | None = None
    case: Case | None = None
    problem: str = ""

    @property
    def failure(self) -> Failure | None:
        if self.trial is None:  # never `None`, which a script reads as "compiles"
            return Failure(Kind.UNKNOWN, "unknown: not installed", self.problem)
        return self.trial.failure

    @property
    def commit(self) -> str | None:
        found = self.case and re.search(r"@ ([0-9a-f]{7,40})\b", self.case.toolchain.version)
        return found[1] if found else None


@dataclass(frozen=True)
class VersionBoundary:
    """Two builds with different verdicts, and the builds between them that gave no answer."""

    older: BuildResult
    newer: BuildResult
    unknown: tuple[str, ...]

    @property
    def commits(self) -> str | None:
        older, newer = self.older.commit, self.newer.commit
        return f"{older}..{newer}" if older and newer and older != newer else None

    @property
    def url(self) -> str | None:
        return self.commits and f"{_COMPARE_URL}/{self.commits.replace('..', '...')}"

    def to_json(self) -> dict[str, Any]:
        return {
            "from": self.older.name,
            "to": self.newer.name,
            "unknown": self.unknown,
            "commits": self.commits,
            "url": self.url,
        }


@dataclass
class VersionReport:
    """The result of a search over builds.

    The keys of `tried` are positions in `builds`. `source` names the build that first showed the
    bug.
    """

    trials: TrialCache
    builds: Sequence[Build]
    tried: dict[int, BuildResult] = field(default_factory=dict)
    source: str | None = None
    interrupted: bool = False

    @property
    def in_order(self) -> list[BuildResult]:
        return [self.tried[at] for at in sorted(self.tried)]

    @property
    def found_failure(self) -> bool:
        return self.source is not None

    @property
    def broke(self) -> VersionBoundary | None:
        """The latest change from compiling to failing."""
        return self._last_change([b for b in self._boundaries if b.passes < b.fails])

    @property
    def fixed(self) -> VersionBoundary | None:
        """The change from failing to compiling, unless it broke again."""
        return self._last_change([b for b in self._boundaries[-1:] if b.fails < b.passes])

    @property
    def _boundaries(self) -> list[Boundary]:
        return boundaries({at: tried.verdict for at, tried in self.tried.items()})

    def _last_change(self, found: list[Boundary]) -> VersionBoundary | None:
        if not found:
            return None
        older, newer = sorted([found[-1].passes, found[-1].fails])
        unknown = tuple(str(self.builds[at]) for at in found[-1].between)
        return VersionBoundary(self.tried[older], self.tried[newer], unknown)

    def to_json(self) -> dict[str, Any]:
        broke, fixed, failure = self.broke, self.fixed, self.trials.symptom.failure
        return {
            "failure": failure and failure.to_json(),
            "versions": [
                {
                    "version": tried.name,
                    "failure": tried.failure and tried.failure.to_json(),
                    "verdict": tried.verdict.value,
                    "commit": tried.commit,
                    "flags": tried.case and tried.case.flags,
                }
                for tried in self.in_order
            ],
            "last_good": broke and broke.older.name,
            "first_bad": broke and broke.newer.name,
            "last_bad": fixed and fixed.older.name,
            "first_fixed": fixed and fixed.newer.name,
            "broke": broke and broke.to_json(),
            "fixed": fixed and fixed.to_json(),
            "interrupted": self.interrupted,
            "compiles": self.trials.compiles,
        }


def bisect_versions(case: Case, builds: Sequence[Build], trials: TrialCache) -> VersionReport:
    """Search `builds`, oldest first, for where the bug appears and where it goes.

    The bug is the failure on the case's own compiler. If that passes, it is the first failure that
    a build shows.
    """
    search = BuildSearch(case, VersionReport(trials, builds))
    try:
        search.run()
    except KeyboardInterrupt:
        search.report.interrupted = True
    return search.report


@dataclass(frozen=True)
class BuildSearch:
    """Tries one case on the report's builds, with the flags renamed as each build spells them."""

    case: Case
    report: VersionReport
    _cases: dict[Toolchain, Case] = field(default_factory=dict)

    def run(self) -> None:
        trials, builds = self.report.trials, self.report.builds
        # The user's own compile runs while the two ends are installed.
        own = self._start(self.case.toolchain)
        for end in (builds[-1], builds[0]):
            self._start(self._toolchain(end))
        self._compile(own, f"your compiler ({own.toolchain.version.partition(' ')[0]})")
        ends = [self.ask(len(builds) - 1), self.ask(0)]
        if all(is_rejection(trial.failure) for trial in trials.seen.values()):
            reject(trials.seen[own], own)
        nothing_fails = trials.symptom.failure is None and Verdict.OTHER not in ends
        self.bisect(_MAX_MISSES_WITHOUT_FAILURE if nothing_fails else _MAX_MISSES)

    def bisect(self, max_misses: int) -> None:
        def search(ask: Callable[[int], Verdict]) -> None:
            search_line(len(self.report.builds), ask, max_misses, self._rejected_alike)

        self.report.trials.search(search, self.ask, self._prepare)

    def ask(self, at: int) -> Verdict:
        """Return the verdict on the build at this position, installing and trying it if needed."""
        if at not in self.report.tried:
            self.report.tried[at] = self._try(self.report.builds[at])
        return self.report.tried[at].verdict

    def _rejected_alike(self, older: int, newer: int) -> bool:
        """Tell whether two releases lack the same flag or syntax, as those between them will."""
        tried = self.report.tried
        one, other = (tried[at].failure if at in tried else None for at in (older, newer))
        return bool(one and other and is_rejection(one) and one.bug.matches(other.bug))

    def _prepare(self, at: int) -> None:
        """Try a build that the search may ask about. No release is downloaded on a guess."""
        build, trials = self.report.builds[at], self.report.trials
        needs_runtime = trials.symptom.traits.runs_program
        if isinstance(build, LocalBuild) or WheelCache().at_hand(build, with_runtime=needs_runtime):
            with contextlib.suppress(TriageError):  # `ask` meets it again, and reports it
                trials.prepare(self._adapted(self._toolchain(build)), in_full=True)

    def _try(self, build: Build) -> BuildResult:
        try:
            case = self._start(self._toolchain(build))
        except TriageError as error:
            return BuildResult(str(build), Verdict.OTHER, problem=str(error))
        trial = self._compile(case, str(build))
        return BuildResult(str(build), self._judge(trial, case.toolchain), trial, case)

    def _judge(self, trial: Trial, toolchain: Toolchain) -> Verdict:
        """Judge a trial. If this build lacks the bug's pass, the signature decides alone."""
        symptom = self.report.trials.symptom
        bug_pass = symptom.failure and symptom.failure.pass_name
        if trial.failure and bug_pass:
            known_passes = toolchain.pass_names()
            if known_passes and bug_pass not in known_passes:
                trial = replace(trial, failure=replace(trial.failure, pass_name=None))
        return symptom.judge(trial)

    def _toolchain(self, build: Build) -> Toolchain:
        runs_program = self.report.trials.symptom.traits.runs_program
        return WheelCache().toolchain(build, with_runtime=runs_program)

    def _adapted(self, toolchain: Toolchain) -> Case:
        """The case for that build. It is made once, since a model has to be imported again."""
        if toolchain not in self._cases:
            flags = translate_flags(self.case.flags, toolchain)
            case = replace(self.case, toolchain=toolchain, flags=flags)
            if toolchain != self.case.toolchain:
                case = reimported(case, toolchain.limits)
            self._cases[toolchain] = case
        return self._cases[toolchain]

    def _start(self, toolchain: Toolchain) -> Case:
        """Adapt the case to a build, and start its trial in the background."""
        case = self._adapted(toolchain)
        # In full, so that IR which this release cannot read is not taken for the bug.
        self.report.trials.start([case], in_full=True)
        return case

    def _compile(self, case: Case, name: str) -> Trial:
        trials = self.report.trials
        trial = trials.trial(case, name, in_full=True)
        if self.report.source is None and trials.select_bug(case):
            self.report.source = name
        return trial
