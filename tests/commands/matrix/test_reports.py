"""Reports are read back with real parsers, after markup was put wherever a user's text goes."""

import json
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from triage.classifiers import Failure, Kind
from triage.commands.matrix.baseline import BaselineCell, compare
from triage.commands.matrix.flag_sets import FlagSets, WrittenFlags
from triage.commands.matrix.measure import Measurement
from triage.commands.matrix.plan import Cell, Plan
from triage.commands.matrix.reports import grid, junit, markdown
from triage.commands.matrix.reports.report import Report
from triage.commands.matrix.results import CellResult, Matrix
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags

PIECES = ["<img src=x>", '"><b id=x>', "`", "```", "|", "\\", "\n", "\r", "[link=x]y", "[a](b)", "]]>", "&amp;", "\x1b]0;x\x07", "\x1b[31m", "\x01", "\uffff", "\u202e", "$(x)"]  # fmt: skip
HOSTILE = "".join(PIECES)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.shape, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.shape.append((tag, [name for name, _ in attrs]))

    def handle_data(self, data):
        self.text += data


def rendered(text):
    return Page(MarkdownIt("commonmark").enable("table").render(text))


def report_of(text, toolchain, rows=1, baseline=True):
    """Each row fails under one set and compiles under the other. `text` is in every field."""
    failure = Failure(Kind.VERIFIER, text, text, text)
    sets = {f"{name}{text}": WrittenFlags((f"--x={text}",)) for name in "ab"}
    results = []
    for row in range(rows):
        for name, found in zip(sets, (failure, None), strict=True):
            cell = Cell(
                f"{row}{text}", name, Case(Source(Path("x")), Flags(sets[name].words), toolchain)
            )
            results.append(CellResult(cell, Measurement(found, 2, 0.5, 0, text), False, ()))
    plan = Plan(tuple(result.cell for result in results), FlagSets(sets=sets), toolchain)
    matrix = Matrix(plan, tuple(results), 1.0)
    earlier = {result.place: BaselineCell(None, 2) for result in results}
    return Report(matrix, compare(matrix, earlier) if baseline else None)


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from([*PIECES, "\udcff"]), max_size=6).map("".join))
def test_no_text_changes_the_shape_of_a_report(toolchain, text):
    plain, marked = report_of("x", toolchain), report_of(f"x{text}", toolchain)
    assert Page(grid.render(marked)).shape == Page(grid.render(plain)).shape
    assert rendered(markdown.render(marked)).shape == rendered(markdown.render(plain)).shape
    trees = (ElementTree.fromstring(junit.render(report).encode()) for report in (plain, marked))
    one, other = ([(node.tag, node.keys()) for node in tree.iter()] for tree in trees)
    assert one == other


def test_markup_in_names_flags_and_compiler_output_stays_text(ir, here, matrix):
    located = ir.failing.replace("to tensor<8xi8>", 'to tensor<8xi8> loc("<img src=y>\\1B[2J":1:1)')
    (here / f"{HOSTILE}.mlir").write_text(located)
    sets = {"sets": {HOSTILE.replace("\uffff", ""): [f"--iree-llvmcpu-target-abi={HOSTILE[:-9]}"]}}
    (here / "sets.yaml").write_text(json.dumps(sets))
    files = ("--html", "out/r.html", "--markdown", "out/r.md", "--junit", "out/r.xml")
    result = matrix(".", "--flag-sets", "sets.yaml", *files)
    html, comment, xml = ((here / name).read_text("utf-8") for name in files[1::2])

    assert result.exit_code == 1
    for text in (result.stdout, result.stderr, html, comment, xml):
        assert not set(text) & set("\x1b\x07\x01\u202e")
    assert "[link=x]y" in result.stdout
    for page in (Page(html), rendered(comment)):
        assert "<img src=x>" in page.text and "<img src=y>" in page.text
        assert not any(tag in ("img", "script", "link") for tag, _ in page.shape)
    assert "<img src=y>" in ElementTree.fromstring(xml).find(".//failure").get("message")


@pytest.mark.parametrize("baseline", [False, True])
def test_junit_totals(toolchain, baseline):
    root = ElementTree.fromstring(junit.render(report_of("x", toolchain, 3, baseline)))
    assert [(e.get("tests"), e.get("failures")) for e in (root, *root)] == [
        ("6", "3"),
        ("3", "3"),
        ("3", "0"),
    ]
    assert root.find(".//property").attrib == {"name": "dispatches", "value": "2"}


def test_junit_skips_a_failure_that_the_baseline_has(toolchain):
    matrix = report_of("x", toolchain).matrix
    same = {result.place: BaselineCell(result.failure, 2) for result in matrix.results}
    root = ElementTree.fromstring(junit.render(Report(matrix, compare(matrix, same))))
    assert (root.get("failures"), root.get("skipped")) == ("0", "1")


def test_a_large_comment_is_cut_to_fit(toolchain):
    text = markdown.render(report_of("x" * 40, toolchain, rows=500))
    assert markdown.GITHUB_COMMENT_CHARACTERS / 2 < len(text) <= markdown.GITHUB_COMMENT_CHARACTERS
    assert "500 of 1000 cells compiled" in text and "more inputs" in text


def test_the_grid_needs_no_other_file(toolchain):
    html = grid.render(report_of("x", toolchain))
    assert html.count("href=") == html.count('href="#') > 0
    assert not any(word in html for word in ("src=", "url(", "@import", "<script"))
