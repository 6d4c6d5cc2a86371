"""The link that opens a new issue, filled in, at the project that owns the failure."""

from collections.abc import Callable
from urllib.parse import urlencode

from triage.bundle.contents import Part, ReductionResult
from triage.bundle.files import URL_CHARACTERS
from triage.bundle.readme import commands, title
from triage.classifiers import Owner
from triage.system.escaping import code_block, code_span, one_line

# These two have a form, `bug_report.yml`, with fields of the same names. The others take a blank
# issue, which has only a title and a body.
_HAVE_A_FORM = (Owner.IREE, Owner.STABLEHLO)
_HEADINGS = {
    "version": "Version",
    "what-happened": "What happened",
    "reproducing": "Steps to reproduce",
}


def issue_link(result: ReductionResult, redact: Callable[[str], str]) -> str:
    """The link, with as many parts of the report as fit."""
    owner, parts = result.owner, _parts(result)
    while True:
        query = urlencode({key: redact(text) for key, text in _query(owner, parts).items()})
        link = f"{owner.tracker}/new?{query}"
        if len(link) <= URL_CHARACTERS:
            return link
        parts.popitem()  # the last part is the least important


def _parts(result: ReductionResult) -> dict[str, str]:
    """What the issue says, by the names of the fields in IREE's form."""
    owner, failure = result.owner, result.failure
    version = result.repro.toolchain.version
    happened = code_block(one_line(failure.message)) if failure else ""
    if result.made_by:
        happened += f"\n\nThe pass at fault is {code_span(result.made_by)}."
    return {
        "title": _title_for(owner, result),
        "version": version if owner is Owner.IREE else f"The {owner.project} in IREE {version}",
        "what-happened": happened,
        "reproducing": code_block(_commands_for(owner, result)),
    }


def _title_for(owner: Owner, result: ReductionResult) -> str:
    """Another project's title names its own pass, and not the one of IREE's in which it shows."""
    if owner is Owner.IREE:
        return title(result)
    guilty = result.made_by or (result.fields.get("llvm") or {}).get("pass")
    own = title(result.adding(Part(pass_name=guilty)))
    return f"[mlir] {own}" if owner is Owner.MLIR else own  # MLIR shares LLVM's tracker


def _commands_for(owner: Owner, result: ReductionResult) -> str:
    """LLVM's maintainers have no IREE, so they get the command of LLVM's own tool if that fails."""
    llvm = result.fields.get("llvm") or {}
    if owner is Owner.LLVM and llvm.get("reproduces") and llvm.get("command"):
        return str(llvm["command"])
    return commands(result)


def _query(owner: Owner, parts: dict[str, str]) -> dict[str, str]:
    if owner in _HAVE_A_FORM:
        return {"template": "bug_report.yml", **parts}
    sections = [f"### {_HEADINGS[name]}\n\n{parts[name]}" for name in _HEADINGS if name in parts]
    return {"title": parts.get("title", ""), "body": "\n\n".join(sections)}
