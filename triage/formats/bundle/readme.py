"""The issue text, under the headings of IREE's bug template."""

import re
import shlex
from collections.abc import Iterator

from triage import __version__
from triage.classifiers import Kind, component, meaning
from triage.formats.bundle.findings import Findings
from triage.formats.bundle.limits import ISSUE_CHARACTERS
from triage.formats.bundle.privacy import private_name
from triage.formats.bundle.scripts import command_line
from triage.formats.bundle.side_files import pack
from triage.system.inert import code_block, code_span, one_line

# The parts that can be long are cut so that the whole stays within an issue's limit.
_IR_CHARACTERS = ISSUE_CHARACTERS * 2 // 5
_ERROR_LINES = 12
_LISTED = 10

_FILES = {
    "repro.mlir": "The reduced input",
    "repro.sh": "Runs the failing command from any directory",
    "stderr.txt": "What the compiler printed",
    "original.mlir": "The input before reduction, to check a fix against",
    "program.mlir": "The same failure from a program, which other compiler versions can read",
    "dispatch.mlir": "The same failure from the dispatch alone",
    "before-pass.mlir": "The IR before the failing pass, with a `RUN` line for a test",
    "repro-pass.sh": "Runs `iree-opt` on that",
    "after-pass.mlir": "The invalid IR after the pass",
    "repro.ll": "The LLVM module",
    "unreduced.ll": "The LLVM module before `llvm-reduce`",
    "repro-llc.sh": "Runs `llc` on `repro.ll`",
    "ir-dump.txt": "The IR after every pass",
    "test-script.txt": "The script that judged each candidate",
    "report.json": "This report for scripts and for `triage replay`",
}


def title(findings: Findings) -> str:
    """Plain text."""
    failure = findings.failure
    if failure is None:
        return f"{findings.repro.tool}: unexpected result"
    message = re.sub(r"^.*?\berror: ", "", failure.message)
    if failure.kind is Kind.CRASH and failure.frames:
        message = f"in {failure.frames[0]}"
    where = f"[{failure.pass_name}] " if failure.pass_name else ""
    return one_line(f"{where}{failure.kind.value}: {message}", 160)


def readme(findings: Findings, files: list[str], too_big: list[str]) -> str:
    sections = {
        "What happened?": _what_happened(findings),
        "Steps to reproduce your issue": _steps(findings),
        "What component(s) does this issue relate to?": _component(findings),
        "Version information": [code_block(findings.repro.toolchain.version_text[:2000])],
        "Additional context": _context(findings, files, too_big),
    }
    paragraphs = [f"# {code_span(title(findings))}"]
    for heading, body in sections.items():
        paragraphs += [f"### {heading}", *body]
    return "\n\n".join(paragraphs) + "\n"


def _what_happened(findings: Findings) -> Iterator[str]:
    failure, tool = findings.failure, findings.repro.tool
    if not findings.confirmed:
        why = "the run was interrupted" if findings.stopped == "interrupted" else "it did not fail"
        yield f"**Not confirmed:** `repro.sh` has not been seen to reproduce this, as {why}."
    if findings.test:
        yield f"The script {code_span(findings.test.name)} shows a symptom for the input below."
    elif failure is None:
        yield f"The output of `{tool}` matches {code_span(findings.match or '')}."
    if failure is None:
        return
    where = f" in the pass {code_span(failure.pass_name)}" if failure.pass_name else ""
    yield f"`{tool}` fails{where}, with a failure of the kind `{failure.kind.value}`. " + meaning(
        failure
    )
    lines = [failure.message, *(f"  at {frame}" for frame in failure.frames)]
    yield code_block("\n".join(one_line(line, 600) for line in lines[:_ERROR_LINES]), "text")
    if failure.kind is Kind.HANG:
        yield (
            f"It had not finished after {findings.limits.seconds:g} seconds. "
            "It was then sent SIGABRT, to show where it was."
        )
    if failure.kind is Kind.OUT_OF_MEMORY and findings.limits.memory:
        yield f"It was stopped at {findings.limits.memory >> 20} MiB."
    if flaky := findings.flakiness:
        yield (
            f"The failure is flaky: the input failed in {flaky.rate:.0%} of {flaky.runs} runs, and "
            f"in {flaky.rate_without_threads:.0%} with `--mlir-disable-threading`."
        )


def _steps(findings: Findings) -> Iterator[str]:
    repro = findings.repro
    if repro.ir.size <= _IR_CHARACTERS:
        yield "Save this as `repro.mlir`:"
        yield code_block(repro.ir.text(), "mlir")
    else:
        yield "`repro.mlir` is too long to show here; it is in the bundle."
    for name in pack(repro).encoded[:_LISTED]:
        yield f"Decode {code_span(name + '.base64')} with `base64 -d`; `repro.sh` does so itself."
    yield "Run:"
    yield code_block(command_line(repro, "repro.mlir")[:6000], "sh")
    for control in findings.controls:
        yield f"It compiles {code_span(control.label, 2000)}."
    if failing := findings.failing_pass.repro:
        yield "`iree-opt` fails in the same way on the IR before the pass:"
        yield code_block(command_line(failing, "before-pass.mlir")[:6000], "sh")
    if llvm := findings.llvm:
        yield f"`repro.ll` is the module that LLVM's back end was given. {llvm.status}"
        yield code_block(shlex.join(["llc", *llvm.llc_flags, "repro.ll"])[:4000], "sh")


def _component(findings: Findings) -> Iterator[str]:
    yield "Compiler"
    if findings.failure:
        project, part = component(findings.failure)
        if project == "LLVM" and not (findings.llvm and findings.llvm.reproduces):
            yield (
                f"The failure is inside LLVM ({code_span(part)}), but `llc` has not been seen to "
                "reproduce it, so it starts with IREE."
            )
        else:
            yield f"This probably belongs to {project}: {code_span(part)}."


def _context(findings: Findings, files: list[str], too_big: list[str]) -> Iterator[str]:
    yield (
        f"triage {__version__} took {code_span(private_name(findings.source.name))} from "
        f"{findings.ops_before} ops to {findings.ops_after}, in {findings.compiles} compiles. "
        + findings.origin
    )
    if findings.stopped:
        yield "The reduction was stopped early, so the input may shrink further."
    if findings.failing_pass.reason and findings.confirmed:
        yield f"There is no `repro-pass.sh`: {code_span(findings.failing_pass.reason)}."
    if len(findings.groups) > 1:
        yield f"The dispatches of the input fail in {len(findings.groups)} ways:"
        yield "\n".join(
            f"- {code_span(group.failure.signature if group.failure else 'a match')} in "
            + code_span(", ".join(group.names))
            for group in findings.groups[:_LISTED]
        )
    yield from _workarounds(findings)
    roles = {
        **_FILES,
        **{
            n: f"Another failure seen on the way: {_cell(f.signature)}"
            for n, f in findings.other_failures
        },
    }
    rows = [f"| `{name}` | {role} |" for name, role in roles.items() if name in files]
    yield "\n".join(["| File | Content |", "|---|---|", *rows])
    if too_big:
        listed = ", ".join(map(code_span, too_big[:_LISTED]))
        yield f"This bundle is too big for a gist, because of {listed}. Use the zip."


def _workarounds(findings: Findings) -> Iterator[str]:
    if findings.workarounds is None:
        return
    if not any(not each.disables_check for each in findings.workarounds):
        yield "No flag in the catalogue of workarounds gets the original input through."
    if findings.workarounds:
        yield "The original input compiles with any one of these:"
        yield "\n".join(
            f"- {code_span(shlex.join(each.flags))}"
            + (" (this only turns a check off)" if each.disables_check else "")
            for each in findings.workarounds[:_LISTED]
        )


def _cell(text: str) -> str:
    return code_span(text, 200).replace("|", "\\|")
