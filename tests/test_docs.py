"""Runs the commands in the docs' `console` blocks, and follows the docs' links."""

import re
import runpy
import shlex
import shutil
import subprocess

import pytest
from support import ROOT, SAMPLES, needs_filecheck, triage
from watching import needs_pytorch

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), SAMPLES / "README.md"]
# Addresses and times differ from run to run, and the number of compiles depends on the cores.
VARIES = re.compile(r"0x\w+|\d+\.\d+ s\b|\d+ compiles")


def sessions(page):
    """Returns each `$` command of a page, with the lines shown under it."""
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    steps = (step for block in blocks for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:])
    return [(step.splitlines()[0], step.splitlines()[1:]) for step in steps]


def plain(text):
    return " ".join(VARIES.sub("N", text).split())


def output_of(command, folder):
    program, *arguments = shlex.split(command)
    if program == "triage":
        done = triage(*arguments, cwd=folder, env={"COLUMNS": "100"})
        assert done.returncode in (0, 1), done.stderr
        return done.stderr + done.stdout
    assert program in ("cat", "ls")
    return subprocess.check_output([program, *arguments], cwd=folder, text=True)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if sessions(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_commands_print_what_the_page_shows(page, tmp_path):
    """A page may leave out lines, and `…` stands for text that it leaves out of a line."""
    if "samples/lit/" in str(sessions(page)) and needs_filecheck.args[0]:
        pytest.skip(needs_filecheck.kwargs["reason"])
    if "samples/python/" in str(sessions(page)) and needs_pytorch.args[0]:
        pytest.skip(needs_pytorch.kwargs["reason"])
    shutil.copytree(SAMPLES, tmp_path / "samples")
    for command, shown in sessions(page):
        printed = plain(output_of(command, tmp_path))
        if command.startswith("ls "):  # its order depends on the locale
            assert sorted(printed.split()) == sorted(" ".join(shown).split())
            continue
        for line in shown:
            for part in re.split(r"…|\.\.\.", line):
                assert plain(part) in printed, f"{command} no longer prints {line!r}:\n{printed}"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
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
