"""The commands and links with which the user can post a bundle. Nothing here uploads."""

import shlex
from pathlib import Path
from urllib.parse import urlencode

from triage.classifiers import TRACKERS
from triage.formats.bundle.contents import ReductionResult
from triage.formats.bundle.limits import URL_CHARACTERS
from triage.formats.bundle.privacy import without_weights
from triage.formats.bundle.readme import commands, title
from triage.system.inert import code_block, one_line


def gist_command(bundle: Path) -> str:
    folder = f"./{bundle}" if str(bundle).startswith("-") else str(bundle)
    return f"gh gist create {shlex.quote(folder)}/*"


def issue_link(result: ReductionResult) -> str:
    """The keys are the ids of the fields in IREE's bug report form."""
    failure = result.failure
    fields = {
        "template": "bug_report.yml",
        "title": title(result),
        "version": result.repro.toolchain.version,
        "what-happened": code_block(one_line(without_weights(failure.message))) if failure else "",
        "reproducing": code_block(commands(result)),
    }
    while True:
        query = urlencode({key: result.scrub(text) for key, text in fields.items()})
        link = f"{TRACKERS['IREE']}/new?{query}"
        if len(link) <= URL_CHARACTERS:
            return link
        fields.popitem()
