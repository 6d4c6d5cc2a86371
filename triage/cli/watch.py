"""`triage watch`."""

import contextlib
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from triage.cli import options, reduce
from triage.commands.symptom_table import options_of
from triage.commands.symptom_table.request import Option, SymptomOptions
from triage.commands.symptom_table.run_options import ATOL, DEVICE, HOW_TO_RUN, RTOL, RUNTIME
from triage.errors import TriageError

_HOW_TO_JUDGE = (RTOL, ATOL, DEVICE, RUNTIME)
# The options of `reduce` that say what the input is. Here the records say that.
_ABOUT_THE_INPUT = ("source", "pasted", "target", "opset_version", "no_raise_opset", "output")


def _options_of_reduce() -> list[click.Parameter]:
    choose_symptom = {option.name for option in options_of("reduce") if option not in _HOW_TO_JUDGE}
    left_out = {*_ABOUT_THE_INPUT, *choose_symptom}
    return [each for each in reduce.command.params if each.name not in left_out]


@click.command(
    "watch", params=_options_of_reduce(), context_settings={"allow_interspersed_args": False}
)
@click.option(
    "-o",
    "--output",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    default="triage-repros",
    help="The folder that gets a bundle for each failure [triage-repros].",
)
@click.argument("argv", metavar="-- COMMAND...", nargs=-1, type=click.UNPROCESSED)
def command(
    argv: tuple[str, ...],
    folder: Path,
    compiler: str | None,
    timeout: float | None,
    memory_limit: int | None,
    good_flags: str | None,
    good_compiler: str | None,
    stats: bool,
    as_json: bool,
    **as_given: Any,
) -> None:
    """Run COMMAND as it is, and write a bundle for each failure of IREE in it.

    Compiles and runs from Python are captured with no change to the script, and results are
    compared with PyTorch's or XLA's. The exit status is that of COMMAND.

    \b
    Examples:
      triage watch -- python train.py
      triage watch -o bugs --time-limit 60 -- python -m pytest tests/
    """
    from triage.cli import terminal
    from triage.cli.display import showing_progress
    from triage.cli.views import watch as summary
    from triage.cli.views.reduce import show_stats
    from triage.commands.watch.command import run_watched
    from triage.commands.watch.examination import Examination, WatchSettings
    from triage.compiler.toolchain import find_toolchain

    if not argv:
        raise TriageError("no command to watch", "write it last: triage watch -- python train.py")
    # Every option is checked now, since the command may take hours.
    _require_writable(folder)
    limits = options.limits(timeout, memory_limit)
    values: dict[Option, Any] = dict.fromkeys(HOW_TO_RUN)
    values.update({option: () for option in HOW_TO_RUN if option.settings.get("multiple")})
    values.update({option: as_given.pop(option.name) for option in _HOW_TO_JUDGE})
    judging = SymptomOptions("reduce", values, good_flags, good_compiler)
    settings = WatchSettings(
        folder,
        reduce.settings_from(limits=limits, good=judging.good_side(limits), **as_given),
        judging,
        find_toolchain(compiler, limits) if compiler else None,
    )

    ending, capture = run_watched(argv, to_stderr=as_json)
    status = ending.status if ending.status >= 0 else 128 - ending.status
    examination = Examination(capture, settings, has_failed=status != 0)
    if ending.signals & {signal.SIGTERM, signal.SIGHUP}:  # whoever sent it wants us to end too
        examination.findings.is_interrupted = True
    else:
        if signal.SIGINT in ending.signals and capture.records:
            terminal.progress("stopped", "its calls are examined now; Ctrl-C again skips that")
        with showing_progress():
            examination.carry_out()
    for progress in examination.progresses if stats else ():
        show_stats(progress)
    with contextlib.redirect_stdout(sys.stderr):  # standard output is the command's alone
        summary.show_findings(examination.findings, capture, ending.status)
    if as_json:
        terminal.show_json(summary.as_json(examination.findings, capture, status))
    raise SystemExit(status)


def _require_writable(folder: Path) -> None:
    existing = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        message = f"cannot write bundles to {folder}"
        raise TriageError(message, "choose another folder with -o") from error
