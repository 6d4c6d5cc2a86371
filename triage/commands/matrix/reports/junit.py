"""Writes a matrix as JUnit XML, with a suite for each flag set and a test for each input."""

from xml.etree import ElementTree

from triage.commands.matrix.reports.report import Report
from triage.commands.matrix.results import CellResult
from triage.system.escaping import one_line, printable


def render(report: Report) -> str:
    """Write the report so that it agrees with the exit status.

    A test has a `failure` if its cell makes the status 1, and an `error` if it makes the status 3.
    """
    root = ElementTree.Element("testsuites", name="triage matrix")
    for flag_set in report.matrix.plan.flag_sets.sets:
        suite = _add(root, "testsuite", name=flag_set)
        for name, row in report.matrix.rows.items():
            test = _add(suite, "testcase", classname=flag_set, name=name, time="0")
            if result := row[flag_set]:
                _describe(test, result, report)
            else:
                _add(test, "skipped", message="the sweep was interrupted")
        _add_totals(suite)
    _add_totals(root)
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    # XML has no way to write these two, and `printable` lets them through.
    text = text.replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _describe(test: ElementTree.Element, result: CellResult, report: Report) -> None:
    measurement, change = result.measurement, report.change(result)
    test.set("time", f"{measurement.seconds:.3f}")
    if measurement.dispatches is not None:
        _add(_add(test, "properties"), "property", name="dispatches", value=measurement.dispatches)
    bugs = [change.bug] if change and change.bug else report.unknown_bugs(result) or result.bugs
    problem = bugs[0].failure.message if bugs else "; ".join(result.unmet)
    if report.counts_against(result):
        kind = bugs[0].failure.kind.value if bugs else result.outcome
        if change and change.direction == "worse" and not change.bug:
            kind = change.reason
        message = "; ".join(filter(None, [change.detail if change else None, problem]))
        failure = _add(test, "failure", type=kind, message=message)
        failure.text = printable(f"{result.cell.command}\n{measurement.excerpt}")
    elif report.is_in_doubt(result):
        _add(test, "error", type=result.outcome, message=result.doubt)
    elif problem or result.doubt:
        is_known = bugs and not report.unknown_bugs(result)
        excuse = "a known bug" if is_known else "no worse than the baseline"
        _add(test, "skipped", message=f"{excuse}: {problem or result.doubt}")


def _add(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    texts = {name: one_line(str(value), 2000) for name, value in attributes.items()}
    return ElementTree.SubElement(parent, tag, texts)


def _add_totals(element: ElementTree.Element) -> None:
    for total, tag in (
        ("tests", "testcase"),
        ("failures", "failure"),
        ("skipped", "skipped"),
        ("errors", "error"),
    ):
        element.set(total, str(sum(1 for _ in element.iter(tag))))
    seconds = sum(float(test.attrib["time"]) for test in element.iter("testcase"))
    element.set("time", f"{seconds:.3f}")
