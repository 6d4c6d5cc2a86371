"""What `triage reduce` prints at its end: the answer, and then what to do next."""

import shlex
from pathlib import Path

from rich.table import Table

from triage.cli import terminal
from triage.commands.reduce.progress import Progress
from triage.formats.bundle.findings import Findings
from triage.formats.bundle.limits import ATTACHMENT_BYTES
from triage.formats.bundle.posting import gist_command, issue_link
from triage.system.inert import one_line, printable


def show_findings(findings: Findings, bundle: Path, fits_a_gist: bool) -> None:
    if findings.failure:
        terminal.show_failure(findings.failure)
    _line(
        "reduced",
        f"{findings.ops_before} ops to {findings.ops_after}, "
        f"in {findings.compiles} compiles and {findings.seconds:.1f} s",
    )
    _line("bundle", f"{bundle} ({'confirmed' if findings.confirmed else 'NOT confirmed'})")
    if findings.stopped:
        _line("stopped", f"{findings.stopped}; the same command resumes from here")
    if findings.llvm:
        _line("llvm", findings.llvm.status.replace("`", ""))
    for name, failure in findings.other_failures:
        _line("also saw", f"{failure.signature} ({bundle / name})")
    if findings.workarounds is not None:
        usable = [each for each in findings.workarounds if not each.disables_check]
        for text in [shlex.join(each.flags) for each in usable] or ["none found"]:
            _line("workaround", text)
    if findings.confirmed:
        _show_posting(findings, bundle, fits_a_gist)


def show_other_bugs(findings: Findings) -> None:
    for group in findings.groups[1:]:
        signature = group.failure.signature if group.failure else ""
        _line("other bug", f"{group.names[0]}: {signature}")
    if len(findings.groups) > 1:
        terminal.show_next("add --all for a bundle of each bug")


def show_stats(progress: Progress) -> None:
    progress.begin("")
    reducers = Table("reducer", "trials", "kept", "in trials", "editing", box=None, highlight=False)
    for name, stats in sorted(progress.reducers.items(), key=lambda item: -item[1].trial_seconds):
        times = (f"{seconds:.2f} s" for seconds in (stats.trial_seconds, stats.editing_seconds))
        reducers.add_row(name, str(stats.trials), str(stats.accepted), *times)
    stages = Table("stage", "wall time", box=None, highlight=False)
    for name, seconds in progress.stages.items():
        stages.add_row(name, f"{seconds:.2f} s")
    for table in (reducers, stages):
        for column in table.columns[1:]:
            column.justify = "right"
        terminal.err.print(table)


def _show_posting(findings: Findings, bundle: Path, fits_a_gist: bool) -> None:
    archive = Path(f"{bundle}.zip")
    if fits_a_gist:
        terminal.out.print(terminal.labelled("gist", gist_command(bundle), "bold green"))
    elif archive.exists() and archive.stat().st_size > ATTACHMENT_BYTES:
        _line(
            "attach", f"{archive} is too big for a gist or an attachment: host it, and link to it"
        )
    else:
        _line("attach", f"{archive}; the bundle is too big for a gist")
    terminal.out.print(terminal.labelled("issue", printable(issue_link(findings)), "bold green"))


def _line(label: str, text: str) -> None:
    terminal.out.print(terminal.labelled(label, one_line(text, 400)))
