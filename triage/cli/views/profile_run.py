"""The table of `triage profile --run`."""

from collections.abc import Sequence

from triage.cli import terminal
from triage.cli.views.profile import show_row
from triage.commands.profile_run import RunProfile
from triage.commands.symptom_table.slow_run_findings import results_line, timed_line
from triage.compiler.blame import SourceOp
from triage.symptoms.timing.losses import Loss, culprit_among
from triage.symptoms.timing.wording import choice_lines
from triage.system.durations import duration
from triage.system.escaping import one_line
from triage.system.plurals import counted

_MAX_ROWS = 8
_MAX_OPS = 3
# A smaller remainder is within the noise of timing the dispatches.
_MIN_HOST_SHARE = 0.2
# The choices of the two sides are shown, and `reduce` is offered, from this ratio on. Two builds
# of like speed were seen to differ by up to this much on a busy machine.
NOTABLE_RATIO = 1.5


def show_run_profile(profile: RunProfile) -> None:
    answer = f"{duration(profile.seconds)} a call"
    if profile.good_seconds:
        ratio, good = profile.seconds / profile.good_seconds, duration(profile.good_seconds)
        answer += f", {ratio:.3g} times the good side's {good}"
    terminal.line("time", answer, "bold green")
    terminal.line(*timed_line(profile.side, profile.has_generated_inputs))
    if profile.good_seconds:
        terminal.line(*results_line(one_line(profile.caveat)))
    terminal.out.print()
    if not profile.rows:
        terminal.line("dispatch", "none: this function does all of its work on the host")
    elif profile.good_seconds:
        _show_losses(profile.losses, profile.seconds, profile.good_seconds)
    else:
        _show_times(profile)


def _show_times(profile: RunProfile) -> None:
    total = max(profile.seconds, sum(row.seconds for row in profile.rows))
    for at, row in enumerate(profile.rows[:_MAX_ROWS]):
        share = row.seconds / total
        show_row("" if at else "dispatch", f"{duration(row.seconds)} {share:4.0%}", share, row.name)
        _show_under(_spell(row.source))
    _show_rest([row.seconds for row in profile.rows[_MAX_ROWS:]], "take")
    host_share = 1 - sum(row.seconds for row in profile.rows) / total
    if host_share >= _MIN_HOST_SHARE:
        figure = f"{duration(host_share * total)} {host_share:4.0%}"
        show_row("host", figure, host_share, "outside the dispatches, as for allocating memory")


def _show_losses(losses: Sequence[Loss], seconds: float, good_seconds: float) -> None:
    most = max(losses[0].lost_seconds, seconds)  # so a bar is a share of the whole call
    for at, loss in enumerate(losses[:_MAX_ROWS]):
        lost = ("+" if loss.lost_seconds >= 0 else "") + duration(loss.lost_seconds)
        name = " + ".join(loss.own) or f"only on the good side: {' + '.join(loss.good)}"
        show_row("" if at else "lost", lost, max(loss.lost_seconds, 0) / most, name)
        good = duration(loss.good_seconds) if loss.good else "no such dispatch"
        _show_under(f"{duration(loss.seconds)} against {good}; {_spell(loss.source)}")
    _show_rest([loss.lost_seconds for loss in losses[_MAX_ROWS:]], "lose")
    culprit = culprit_among(losses, seconds - good_seconds)
    if culprit and seconds >= NOTABLE_RATIO * good_seconds:
        terminal.out.print()
        terminal.line("dispatch", one_line(culprit.name))
        for label, text in choice_lines(culprit.choices, culprit.good_choices):
            terminal.line(label, one_line(text))


def _show_under(text: str) -> None:
    show_row("", "", 0, f"  {text}")


def _show_rest(seconds: Sequence[float], verb: str) -> None:
    if seconds:
        rest = f"{counted(len(seconds), 'more row')} {verb} {duration(sum(seconds))} in all"
        terminal.line("", f"{rest}; --json lists every one")


def _spell(source: Sequence[SourceOp]) -> str:
    more = f"; and {len(source) - _MAX_OPS} more" if len(source) > _MAX_OPS else ""
    return "; ".join(map(str, source[:_MAX_OPS])) + more if source else "no source op is known"
