"""Runs the commands in the docs' `console` blocks, and follows the docs' links."""

import re
import runpy
import shlex
import shutil

import pytest
from support import ROOT, SAMPLES, triage

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), SAMPLES / "README.md"]
# Times and addresses differ from run to run.
VARIES = re.compile(r"0x\w+|\d+\.\d+ s\b")


def sessions(page):
    """Each `$ triage` command of a page, with the lines shown under it."""
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    steps = (step for block in blocks for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:])
    return [(step.splitlines()[0], step.splitlines()[1:]) for step in steps]


def plain(text):
    return " ".join(VARIES.sub("N", text).split())


@pytest.mark.parametrize(
    "page", [page for page in PAGES if sessions(page)], ids=lambda page: page.name
)
def test_commands_print_what_the_page_shows(page, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "samples")
    for command, shown in sessions(page):
        program, *arguments = shlex.split(command)
        assert program == "triage"
        done = triage(*arguments, cwd=tmp_path)
        assert done.returncode in (0, 1), done.stderr
        printed = plain(done.stderr + done.stdout)
        for line in shown:
            for part in re.split(r"…|\.\.\.", line):
                assert plain(part) in printed, f"{command} no longer prints {line!r}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_option_table_is_that_of_the_commands():
    generated = runpy.run_path(str(ROOT / "docs/generate.py"))["reference"]()
    assert "`--slower RATIO`" in generated
    assert (ROOT / "docs/reference.md").read_text() == generated, "run docs/generate.py"
