"""The tables of `triage profile`."""

from collections.abc import Sequence

from rich.text import Text

from triage.cli import terminal
from triage.commands.profile import Profile, slowest_first
from triage.system.escaping import one_line

_MAX_ROWS = 5
_BAR_CHARACTERS = 20
# A shorter time would be printed as 0.00 s.
_MIN_SECONDS = 0.005


def show_profile(profile: Profile) -> None:
    if profile.failure:
        terminal.show_failure(profile.failure)
    passes, total = slowest_first(profile.passes), profile.seconds
    answer = f"{total:.1f} s on one thread"
    if passes:
        answer += f", {passes[0][1] / total:.0%} of it in {passes[0][0]}"
    terminal.line("time", one_line(answer), "bold green")
    _show_times("phase", slowest_first(profile.phases), total)
    _show_times("pass", passes, total)
    _show_times("dispatch", slowest_first(profile.dispatches), total)
    if profile.growth:
        terminal.out.print()
        terminal.line("growth", one_line(f"lines of IR in {profile.grown}"))
        most = max(step.after - step.before for step in profile.growth)
        for step in profile.growth:
            added = step.after - step.before
            show_row("", f"{step.before} > {step.after}", added / most, step.pass_name)


def _show_times(title: str, times: Sequence[tuple[str, float]], total: float) -> None:
    shown = [(name, seconds) for name, seconds in times[:_MAX_ROWS] if seconds >= _MIN_SECONDS]
    for at, (name, seconds) in enumerate(shown):
        if at == 0:
            terminal.out.print()
        share = min(seconds / total, 1)
        show_row("" if at else title, f"{seconds:.2f} s {share:4.0%}", share, name)


def show_row(label: str, figure: str, share: float, name: str) -> None:
    bar = ("#" if terminal.out.options.ascii_only else "█") * round(share * _BAR_CHARACTERS)
    row = terminal.labelled(label, f"{figure:>13} ")
    terminal.out.print(Text.assemble(row, (f"{bar:<{_BAR_CHARACTERS}} ", "cyan"), one_line(name)))
