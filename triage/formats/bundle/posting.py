"""The commands and links with which the user can post a bundle. Nothing here uploads."""

import shlex
from pathlib import Path
from urllib.parse import urlencode

from triage.formats.bundle.contents import ReductionResult
from triage.formats.bundle.limits import URL_CHARACTERS
from triage.formats.bundle.privacy import scrub
from triage.formats.bundle.readme import title
from triage.formats.bundle.scripts import command_line
from triage.system.inert import code_block, one_line

_NEW_ISSUE = "https://github.com/iree-org/iree/issues/new"


def gist_command(bundle: Path) -> str:
    folder = f"./{bundle}" if str(bundle).startswith("-") else str(bundle)
    return f"gh gist create {shlex.quote(folder)}/*"


def issue_link(result: ReductionResult) -> str:
    """The keys are the ids of the fields in IREE's bug report form."""
    fields = {
        "template": "bug_report.yml",
        "title": title(result),
        "version": result.repro.toolchain.version,
        "what-happened": code_block(one_line(result.failure.message)) if result.failure else "",
        "reproducing": code_block(command_line(result.repro, "repro.mlir")),
    }
    while True:
        link = f"{_NEW_ISSUE}?{urlencode({key: scrub(text) for key, text in fields.items()})}"
        if len(link) <= URL_CHARACTERS:
            return link
        fields.popitem()
