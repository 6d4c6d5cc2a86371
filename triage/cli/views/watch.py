"""What `triage watch` prints once the command has ended."""

import linecache
import signal
from typing import Any

from triage.cli import terminal
from triage.cli.views.reduce import show_posting, show_result
from triage.commands.watch.findings import Bug, CallSite, Findings, Outcome, Remark
from triage.frontends.captured import Capture
from triage.system.escaping import one_line
from triage.system.plurals import counted

_LABELS = {
    Outcome.REFUSED: ("refused", "IREE rightly refused {call}"),
    Outcome.INCONCLUSIVE: ("unsure", "cannot tell whether IREE is at fault in {call}"),
    Outcome.NOT_EXAMINED: ("skipped", "did not examine {call}"),
    Outcome.NOT_REDUCED: ("no bundle", "IREE is at fault in {call}, but it could not be reduced"),
}
_MAX_SHOWN_REMARKS = 20


def as_json(findings: Findings, capture: Capture, status: int) -> dict[str, Any]:
    return {
        "status": status,
        "calls": {"compiles": capture.compile_count, "runs": capture.run_count},
        "reductions": [{**bug.reduction.to_json(), "tests": bug.tests} for bug in findings.bugs],
        "examined_runs": findings.examined_runs,
        "remarks": [remark.to_json() for remark in findings.remarks],
        "notices": list(capture.notices),
        "interrupted": findings.is_interrupted,
    }


def show_findings(findings: Findings, capture: Capture, status: int) -> None:
    """Show each bundle, then what was left open, and last the answer."""
    for bug in findings.bugs:
        terminal.out.print()
        _show_bug(bug)
    terminal.out.print()
    _line("watched", _calls(findings, capture, status))
    for notice in capture.notices:
        _line("warning", notice)
    for remark in findings.remarks[:_MAX_SHOWN_REMARKS]:
        _show_remark(remark)
    if more := findings.remarks[_MAX_SHOWN_REMARKS:]:
        _line("", f"and {len(more)} more, which --json lists")
    _show_tests(findings, capture)
    terminal.line("result", _answer(findings, capture, status), "bold")


def _show_bug(bug: Bug) -> None:
    reduction = bug.reduction
    show_result(reduction.result, reduction.bundle, posting=None)
    for source in reduction.result.fields.get("source", [])[:1]:
        if (source["file"] or "").endswith(".py"):
            _show_code("your line", source["file"], source["line"])
    site = bug.sites[0]
    if site.file and site.line:
        _show_code("called at", site.file, site.line)
    if reduction.result.confirmed and reduction.posting:
        show_posting(reduction.bundle, reduction.posting)


def _show_code(label: str, file: str, line: int) -> None:
    """Show a line of the user's Python. It is never written into a bundle."""
    _line(label, f"{file}:{line}")
    if code := linecache.getline(file, line).strip():
        terminal.line("", one_line(code, 200))


def _calls(findings: Findings, capture: Capture, status: int) -> str:
    text = f"{counted(capture.compile_count, 'compile')} and {counted(capture.run_count, 'run')}"
    if left := max(capture.run_count - findings.examined_runs, 0):
        text += f"; {counted(left, 'run')} {'was' if left == 1 else 'were'} not examined"
    if status < 0:
        return f"{text}; the command died of {_signal_name(-status)}"
    return f"{text}; the command exited with status {status}"


def _signal_name(number: int) -> str:
    return next((each.name for each in signal.Signals if each == number), f"signal {number}")


def _show_remark(remark: Remark) -> None:
    label, text = _LABELS[remark.outcome]
    _line(label, f"{text.format(call=remark.call)}{_where(remark.site)}: {remark.reason}")


def _where(site: CallSite) -> str:
    if site.test:
        return f" ({site.test})"
    return f" ({site.file}:{site.line})" if site.file else ""


def _show_tests(findings: Findings, capture: Capture) -> None:
    """List each test that failed or shows a bug, with its bundles under it."""
    with_bugs = (test for bug in findings.bugs for test in bug.tests)
    for test in dict.fromkeys([*capture.failed_tests, *with_bugs]):
        _line("test", test)
        bugs = [bug for bug in findings.bugs if test in bug.tests]
        for bug in bugs:
            _line("", f"{bug.reduction.bundle} ({_in_brief(bug)})")
        if not bugs:
            is_open = findings.is_interrupted or any(
                each.site.test == test and each.outcome is not Outcome.REFUSED
                for each in findings.remarks
            )
            _line("", "no bundle; see above" if is_open else "no fault of IREE was seen")


def _in_brief(bug: Bug) -> str:
    failure, source = bug.reduction.failure, bug.reduction.result.fields.get("source")
    kind = failure.kind.value if failure else "failure"
    return f"{kind} of {source[0]['op']}" if source else kind


def _answer(findings: Findings, capture: Capture, status: int) -> str:
    if findings.bugs:
        bundles = ", ".join(str(bug.reduction.bundle) for bug in findings.bugs)
        stopped = ", before triage was stopped" if findings.is_interrupted else ""
        return f"found {counted(len(findings.bugs), 'failure')} of IREE{stopped}: {bundles}"
    if findings.is_interrupted:
        return "triage was stopped before it had examined the calls"
    outcomes = {remark.outcome for remark in findings.remarks}
    if Outcome.NOT_REDUCED in outcomes:
        return "IREE is at fault, but no bundle could be made"
    if capture.notices or outcomes - {Outcome.REFUSED}:
        return "no bundle was made, but the lines above leave open whether IREE is at fault"
    answer = "IREE did nothing wrong that we could see"
    if not capture.compile_count and not capture.run_count:
        return f"{answer}: no call of it was captured (Python's -I, -E and -S turn capture off)"
    if findings.references:
        answer += f"; its results agree with {' and '.join(sorted(findings.references))}"
    return answer


def _line(label: str, text: str) -> None:
    terminal.line(label, one_line(text, 600))
