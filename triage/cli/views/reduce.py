"""What `triage reduce` prints at its end: the answer, and then what to do next."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.table import Table

from triage.bundle.contents import ReductionResult
from triage.bundle.files import ATTACHMENT_BYTES
from triage.bundle.readme import sizes
from triage.bundle.writing import Posting
from triage.classifiers import Owner
from triage.cli import terminal
from triage.commands.reduce.progress import Progress
from triage.system.escaping import one_line


def show_result(result: ReductionResult, bundle: Path, posting: Posting | None) -> None:
    if result.failure:
        terminal.show_failure(result.failure)
    _line("reduced", f"{sizes(result)}, in {result.compiles} compiles and {result.seconds:.1f} s")
    _line("bundle", f"{bundle} ({_confirmation(result)})")
    if result.doubt:
        _line("reason", f"repro.sh was not seen to reproduce the failure, because {result.doubt}")
    if result.stopped:
        _line("stopped", f"{result.stopped}; the same command resumes from here")
    for part in result.parts:
        for label, text in part.summary:
            _line(label, text)
    is_said = any(label == "owner" for part in result.parts for label, _ in part.summary)
    if result.owner is not Owner.IREE and not is_said:
        _line("owner", f"probably {result.owner.project}: {result.owner.tracker}")
    if result.confirmed and posting:
        show_posting(bundle, posting)


def _confirmation(result: ReductionResult) -> str:
    if not result.confirmed:
        return "NOT confirmed"
    rate = result.fields.get("failure_rate")
    return f"confirmed, in {rate:.0%} of runs" if rate else "confirmed"


def show_other_bugs(result: ReductionResult) -> None:
    """List the other ways in which the input's dispatches fail."""
    others = result.to_json()["groups"][1:]
    for group in others:
        signature = group["failure"]["signature"] if group["failure"] else ""
        _line("other bug", f"{group['dispatches'][0]}: {signature}")
    if others:
        terminal.show_next("run the command again with --all to get a bundle for each bug")


def show_stats(progress: Progress) -> None:
    """Show the tables of `--stats`: what each reducer tried, and the time of each stage."""
    progress.begin("")
    reducers = Table(
        "reducer", "trials", "kept", "errors", "in trials", "editing", box=None, highlight=False
    )
    for name, stats in sorted(progress.reducers.items(), key=lambda item: -item[1].trial_seconds):
        times = (f"{seconds:.2f} s" for seconds in (stats.trial_seconds, stats.editing_seconds))
        reducers.add_row(name, str(stats.trials), str(stats.accepted), str(stats.errors), *times)
    stages = Table("stage", "wall time", box=None, highlight=False)
    for name, seconds in progress.stages.items():
        if seconds >= 0.005:  # the others had nothing to do
            stages.add_row(name, f"{seconds:.2f} s")
    for table in (reducers, stages):
        for column in table.columns[1:]:
            column.justify = "right"
        terminal.err.print(table)


def show_posting(bundle: Path, posting: Posting) -> None:
    archive = Path(f"{bundle}.zip")
    terminal.line("next", "to report the bug, post the bundle and then open the link:")
    if posting.gist:
        terminal.line("gist", posting.gist, "bold green")
    elif archive.exists() and archive.stat().st_size > ATTACHMENT_BYTES:
        _line(
            "attach", f"{archive} is too big for a gist or an attachment: host it, and link to it"
        )
    else:
        _line("attach", f"{archive}; the bundle is too big for a gist")
    terminal.line("issue", posting.issue, "bold green")


def _line(label: str, text: str) -> None:
    terminal.line(label, one_line(text, 400))


def show_blockers(documents: Sequence[dict[str, Any]]) -> None:
    """Show a table of the ops that stop a model from compiling. Other inputs get none.

    `documents` has the JSON of each reduction.
    """
    coverage = documents[0].get("coverage")
    if coverage is None:
        return
    rows: list[tuple[str, ...]] = [("op", "nodes", "first", "failure", "bundle")]
    for document in documents:
        nodes = document["source"]
        op, place = (nodes[0]["op"], _place(nodes[0])) if nodes else ("?", "?")
        cells = (op, str(len(nodes)), place, _cause(document), document["bundle"])
        rows.append(tuple(one_line(cell, 200) for cell in cells))
    # Not a table of rich's, which would fold a node's name to fit the screen.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    terminal.out.print()
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        terminal.out.print(line.rstrip(), style="bold" if row is rows[0] else None)
    terminal.line("coverage", _coverage(**coverage))
    if sum(len(document["source"]) for document in documents) < coverage["blocked"]:
        terminal.line(
            "stopped", "the other failing nodes have no row yet; the same command resumes"
        )


def _place(node: dict[str, Any]) -> str:
    return node["name"] or (f"{node['file']}:{node['line']}" if node["line"] else "unnamed")


def _cause(document: dict[str, Any]) -> str:
    """The kind of a blocker's failure, and the attributes without which the node compiles."""
    if document.get("advice"):
        return "caused by the import: see the advice above"
    names = [name.rpartition(".")[2] for name in document["compiles_without"]]
    kind = document["failure"]["kind"]
    return f"{kind}; compiles without {' or '.join(names)}" if names else str(kind)


def _coverage(nodes: int, compile: int, blocked: int) -> str:
    text = f"{compile} of {nodes} nodes are known to compile, and {blocked} to fail"
    unknown = nodes - compile - blocked
    return (
        f"{text}; {unknown} could not be tested, because they depend on the failing nodes"
        if unknown
        else text
    )
