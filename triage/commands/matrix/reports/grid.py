"""Writes a matrix as one HTML file, which has no script and fetches nothing.

The page is built as a tree of elements, so users' text cannot become markup.
"""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from importlib import resources
from itertools import starmap
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from triage.commands.matrix.baseline import below_common_folder
from triage.commands.matrix.reports.report import (
    DIRECTIONS,
    Report,
    describe_dispatches,
    describe_impact,
    figures,
    tally,
)
from triage.commands.matrix.results import CellResult, Group
from triage.compiler.dispatch_changes import DispatchChange
from triage.system.escaping import printable
from triage.system.plurals import counted

_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def render(report: Report) -> str:
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=_CONTENT_SECURITY_POLICY),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", f"Compile matrix: {report.headline}"),
        _tag("style", resources.files(__package__).joinpath("grid.css").read_text("utf-8")),
    )
    page = _tag("html", head, _tag("body", *_Page(report).body()), lang="en")
    return f"<!doctype html>\n{ElementTree.tostring(page, encoding='unicode', method='html')}\n"


class _Page:
    def __init__(self, report: Report) -> None:
        self._report, self._matrix = report, report.matrix
        self._anchors = {r.place: f"cell-{n}" for n, r in enumerate(report.matrix.results, 1)}
        self._numbers: dict[tuple[str, str], str] = defaultdict(str)
        for number, group in enumerate(report.matrix.groups, 1):
            for result in group.results:
                self._numbers[result.place] += f" #{number}"

    def body(self) -> list[Element]:
        report, matrix = self._report, self._matrix
        parts = [
            _tag("h1", "Compile matrix"),
            _tag("p", report.headline, class_=f"headline {'good' if report.passed else 'bad'}"),
            _tag("p", f"Compiler {matrix.plan.versions}", class_="quiet"),
            _tag("input", type="checkbox", id="notable"),
            _tag("label", " Only inputs with something to report", for_="notable"),
            _tag("div", self._table(), class_="grid"),
        ]
        for direction, title in DIRECTIONS.items():
            changes = [(c.result, c.detail, c.count_change) for c in report.changes_in(direction)]
            parts += self._explained(f"{title} than {report.against_with()}", changes)
        if report.comparison and (missing := report.comparison.missing):
            items = (_tag("li", f"{name} [{flag_set}]") for name, flag_set in missing)
            parts += [_tag("h2", "Only in the baseline"), _tag("ul", *items)]
        parts += self._section(
            "Missed expectations", [(r, "; ".join(r.unmet)) for r in matrix.unmet]
        )
        differences = [
            (each.result, f"against {each.against.cell.flag_set}, {each.counts}", each.change)
            for each in report.column_differences
        ]
        parts += self._explained("Dispatches that differ between columns", differences)
        parts += self._section("Not judged", report.gaps)
        if matrix.groups:
            parts += [_tag("h2", "Failures"), *starmap(self._group, enumerate(matrix.groups, 1))]
        return [
            *parts,
            _tag("h2", "Flag sets"),
            self._flag_sets(),
            *map(self._card, matrix.results),
        ]

    def _table(self) -> Element:
        matrix, sets = self._matrix, self._matrix.plan.flag_sets.sets
        short = below_common_folder(matrix.rows)
        rows = (
            _tag(
                "tr",
                _tag("th", short[name], scope="row", title=name),
                *map(self._cell, row.values()),
                class_="notable" if self._report.is_notable(row) else "plain",
            )
            for name, row in matrix.rows.items()
        )
        titles = (_tag("th", name, scope="col") for name in ("Input", *sets))
        totals = (
            _tag("td", _tag("b", tally(column)), _tag("small", figures(*column)))
            for column in map(matrix.column, sets)
        )
        return _tag(
            "table",
            _tag("thead", _tag("tr", *titles)),
            _tag("tbody", *rows),
            _tag("tfoot", _tag("tr", _tag("th", "Total", scope="row"), *totals)),
        )

    def _cell(self, result: CellResult | None) -> Element:
        if result is None:
            return _tag("td", _tag("small", "not run"))
        change = self._report.change(result)
        link = _tag(
            "a",
            _tag("b", result.word + self._numbers[result.place]),
            _tag("span", change.direction, class_=change.direction) if change else None,
            _tag("small", figures(result)),
            href=f"#{self._anchors[result.place]}",
        )
        return _tag("td", link, class_="failed" if result.failure else result.outcome)

    def _section(self, title: str, notes: list[tuple[CellResult, str]]) -> list[Element]:
        return self._explained(title, [(result, note, None) for result, note in notes])

    def _explained(
        self, title: str, notes: Sequence[tuple[CellResult, str, DispatchChange | None]]
    ) -> list[Element]:
        """A list of cells, each with a note and with the dispatches that changed in it."""
        items = [
            _tag("li", self._link(result), f": {note}", _sentences(change))
            for result, note, change in notes
        ]
        return [_tag("h2", title), _tag("ul", *items)] if items else []

    def _link(self, result: CellResult) -> Element:
        return _tag("a", result.label, href=f"#{self._anchors[result.place]}")

    def _group(self, number: int, group: Group) -> Element:
        failure = group.failure
        in_pass = f" in {failure.pass_name}" if failure.pass_name else ""
        bundled = self._report.bundles.get(group.key)
        known = ", ".join(self._report.known_bundles(group))
        cells = []
        for result in group.results:
            names = group.dispatches[result.place]
            shown_in = f", in {describe_dispatches(names)}" if names else None
            cells.append(_tag("li", self._link(result), shown_in))
        return _tag(
            "section",
            _tag("h3", f"#{number} {failure.kind.value}{in_pass}"),
            _tag("p", describe_impact(group, str)) if group.ops else None,
            _tag("pre", failure.message),
            _tag("p", f"Known: {known}") if known else None,
            _tag("p", f"Bundle: {bundled}") if bundled else None,
            _tag(
                "details",
                _tag("summary", counted(len(group.results), "cell")),
                _tag("ul", *cells),
            ),
        )

    def _flag_sets(self) -> Element:
        flag_sets = self._matrix.plan.flag_sets
        listed = [("base", flag_sets.base)] if flag_sets.base.words else []
        terms = _tag("dl")
        for name, flags in [*listed, *flag_sets.sets.items()]:
            words = [*(["--target", flags.target] if flags.target else []), *flags.words]
            terms.extend([_tag("dt", name), _tag("dd", shlex.join(words) or "adds nothing")])
        return terms

    def _card(self, result: CellResult) -> Element:
        """Build a cell's details, which the style sheet shows while the URL points at them."""
        change = self._report.change(result)
        notes = [f"{result.word}, {figures(result)}", *result.unmet]
        if result.doubt:
            notes.append(result.doubt)
        for bug in result.bugs:
            if bug.dispatches:
                notes.append(f"{bug.failure.kind.value} in {describe_dispatches(bug.dispatches)}")
        if result.not_judged:
            notes.append(result.not_judged)
        if change:
            notes.append(f"{change.direction}: {change.detail}")
        output = result.failure and (result.measurement.excerpt or result.failure.message)
        return _tag(
            "aside",
            _tag("a", "Close", href="#closed", class_="close"),
            _tag("h3", result.label),
            _tag("p", "; ".join(notes)),
            _sentences(change.count_change) if change else None,
            _tag("pre", result.cell.command),
            _tag("pre", output) if output else None,
            id=self._anchors[result.place],
        )


def _sentences(change: DispatchChange | None) -> Element | None:
    return _tag("ul", *(_tag("li", each) for each in change.sentences)) if change else None


def _tag(tag: str, /, *children: Element | str | None, **attributes: str) -> Element:
    """Build an element. A child that is `None` is left out.

    The keywords `class_` and `http_equiv` stand for the attributes `class` and `http-equiv`.
    """
    names = {name.rstrip("_").replace("_", "-"): printable(v) for name, v in attributes.items()}
    element = Element(tag, names)
    for child in children:
        if child is None:
            continue
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = printable(child)
        else:
            element.text = printable(child)
    return element
