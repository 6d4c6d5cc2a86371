"""The one table that `triage reduce --all` prints for a model."""

from collections.abc import Sequence
from typing import Any

from triage.cli import terminal
from triage.system.inert import one_line


def show_blockers(documents: Sequence[dict[str, Any]]) -> None:
    """`documents` are the reductions' JSON. Nothing is shown for an input that is no model."""
    coverage = documents[0].get("coverage")
    if coverage is None:
        return
    rows: list[tuple[str, ...]] = [("op", "nodes", "first", "failure", "bundle")]
    for document in documents:
        nodes = document["source"]
        op, place = (nodes[0]["op"], _place(nodes[0])) if nodes else ("?", "?")
        cells = (op, str(len(nodes)), place, _why(document), document["bundle"])
        rows.append(tuple(one_line(cell, 200) for cell in cells))
    # Not a table of rich's, which would fold a node's name to fit the screen.
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    terminal.out.print()
    for row in rows:
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        terminal.out.print(line.rstrip(), style="bold" if row is rows[0] else None)
    terminal.out.print(terminal.labelled("coverage", _coverage(**coverage)))


def _place(node: dict[str, Any]) -> str:
    return node["name"] or (f"{node['file']}:{node['line']}" if node["line"] else "unnamed")


def _why(document: dict[str, Any]) -> str:
    if document.get("advice"):
        return "the import: see the advice"
    names = [name.rpartition(".")[2] for name in document["compiles_without"]]
    kind = document["failure"]["kind"]
    return f"{kind}, through {' or '.join(names)}" if names else str(kind)


def _coverage(nodes: int, compile: int, blocked: int) -> str:
    text = f"{compile} of {nodes} nodes are known to compile, and {blocked} to fail"
    unknown = nodes - compile - blocked
    return f"{text}; {unknown} cannot be tried without those" if unknown else text
