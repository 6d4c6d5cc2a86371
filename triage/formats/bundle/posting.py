"""The commands and links with which the user can post a bundle. Nothing here uploads."""

import shlex
from pathlib import Path
from urllib.parse import urlencode

from triage.formats.bundle.findings import Findings
from triage.formats.bundle.limits import URL_CHARACTERS
from triage.formats.bundle.privacy import scrub
from triage.formats.bundle.readme import title
from triage.formats.bundle.scripts import command_line
from triage.system.inert import code_block, one_line

_NEW_ISSUE = "https://github.com/iree-org/iree/issues/new"


def gist_command(bundle: Path) -> str:
    folder = f"./{bundle}" if str(bundle).startswith("-") else str(bundle)
    return f"gh gist create {shlex.quote(folder)}/*"


def issue_link(findings: Findings) -> str:
    """The keys are the ids of the fields in IREE's bug report form."""
    fields = {
        "template": "bug_report.yml",
        "title": title(findings),
        "version": findings.repro.toolchain.version,
        "what-happened": code_block(one_line(findings.failure.message)) if findings.failure else "",
        "reproducing": code_block(command_line(findings.repro, "repro.mlir")),
    }
    while True:
        link = f"{_NEW_ISSUE}?{urlencode({key: scrub(text) for key, text in fields.items()})}"
        if len(link) <= URL_CHARACTERS:
            return link
        fields.popitem()
