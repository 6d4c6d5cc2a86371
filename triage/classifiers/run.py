"""One compile, or one run of a compiled program, as far as a log shows it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from triage.classifiers.cause import Form
from triage.classifiers.evidence import Evidence
from triage.classifiers.failure import Kind
from triage.classifiers.lines import Line

# A pattern may match every line of a log, and memory must not grow with the log.
_MAX_WATCHED_LINES = 32


@dataclass
class Run:
    """What a log holds of one compile or one execution, with evidence for each root cause.

    `typed` is the compile command shown before the output, and `reported` is one shown after it, as
    in a crash report. If the compiled program failed, `executed` is the command that ran it.
    """

    causes: list[Evidence] = field(default_factory=lambda: [Evidence()])
    typed: str = ""
    reported: str = ""
    executed: str = ""
    blamed: bool = False  # a runner says that the typed command failed

    @property
    def latest(self) -> Evidence:
        """The evidence that new clues are added to."""
        return self.causes[-1]

    @property
    def failed(self) -> bool:
        """Whether it surely failed. A mere hint may be another program's, or a repetition."""
        seen = self.latest
        if seen.has_cause or seen.watched or seen.passes_before or Form.FOLLOW_ON in seen.hints:
            return True
        failure = seen.failure()
        return failure is not None and (
            self.blamed or bool(self.reported) or failure.kind is Kind.HANG
        )


def failed_runs(runs: Iterable[Run]) -> Iterator[Run]:
    """The runs that surely failed, or if there is none, the one with the best hint of a failure."""
    best: list[Run] = []
    is_found = False
    for run in runs:
        if run.failed:
            is_found = True
            yield run
        else:
            best = [min([*best, run], key=_vagueness)]
    if not is_found:
        yield from best


def _vagueness(run: Run) -> tuple[bool, bool]:
    """A sort key: a known kind is best, and an exit status alone is worst."""
    failure = run.latest.failure()
    is_unknown = failure is None or failure.kind is Kind.UNKNOWN
    return is_unknown, not run.latest.hints.keys() - {Form.EXIT}


def with_watched(watched: list[str], line: Line) -> list[str]:
    """The lines that matched the caller's patterns, with this one added if there is room."""
    return [*watched, line.raw][:_MAX_WATCHED_LINES]
