"""The issue text, under the headings of IREE's bug template."""

import re
from collections.abc import Iterator

from triage import __version__
from triage.classifiers import Failure, Kind, component, meaning
from triage.formats.bundle.contents import ReductionResult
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
    "report.json": "This report for scripts and for `triage replay`",
}


def title(result: ReductionResult) -> str:
    """Plain text."""
    failure = result.failure
    if failure is None:
        return f"{result.repro.tool}: unexpected result"
    message = re.sub(r"^.*?\berror: ", "", failure.message)
    if failure.kind is Kind.CRASH and failure.frames:
        message = f"in {failure.frames[0]}"
    where = f"[{failure.pass_name}] " if failure.pass_name else ""
    return one_line(f"{where}{failure.kind.value}: {message}", 160)


def readme(result: ReductionResult, files: list[str], too_big: list[str]) -> str:
    sections = {
        "What happened?": _what_happened(result),
        "Steps to reproduce your issue": _steps(result),
        "What component(s) does this issue relate to?": _component(result),
        "Version information": [code_block(result.repro.toolchain.version_text[:2000])],
        "Additional context": _context(result, files, too_big),
    }
    paragraphs = [f"# {code_span(title(result))}"]
    for heading, body in sections.items():
        paragraphs += [f"### {heading}", *body]
    return "\n\n".join(paragraphs) + "\n"


def _what_happened(result: ReductionResult) -> Iterator[str]:
    failure = result.failure
    if not result.confirmed:
        why = "the run was interrupted" if result.stopped == "interrupted" else "it did not fail"
        yield f"**Not confirmed:** `repro.sh` has not been seen to reproduce this, as {why}."
    if failure:
        yield from _failure(result, failure)
    elif pattern := result.symptom.spec().get("match"):
        yield f"The output of `{result.repro.tool}` matches {code_span(pattern)}."
    for part in result.parts:
        yield from part.happened


def _failure(result: ReductionResult, failure: Failure) -> Iterator[str]:
    tool = result.repro.tool
    where = f" in the pass {code_span(failure.pass_name)}" if failure.pass_name else ""
    yield f"`{tool}` fails{where}, with a failure of the kind `{failure.kind.value}`. " + meaning(
        failure
    )
    lines = [failure.message, *(f"  at {frame}" for frame in failure.frames)]
    yield code_block("\n".join(one_line(line, 600) for line in lines[:_ERROR_LINES]), "text")
    if failure.kind is Kind.HANG:
        yield (
            f"It had not finished after {result.limits.seconds:g} seconds. "
            "It was then sent SIGABRT, to show where it was."
        )
    if failure.kind is Kind.OUT_OF_MEMORY and result.limits.memory:
        yield f"It was stopped at {result.limits.memory >> 20} MiB."


def _steps(result: ReductionResult) -> Iterator[str]:
    repro = result.repro
    if repro.ir.size <= _IR_CHARACTERS:
        yield "Save this as `repro.mlir`:"
        yield code_block(repro.ir.text(), "mlir")
    else:
        yield "`repro.mlir` is too long to show here; it is in the bundle."
    for name in pack(repro).encoded[:_LISTED]:
        yield f"Decode {code_span(name + '.base64')} with `base64 -d`; `repro.sh` does so itself."
    yield "Run:"
    yield code_block(command_line(repro, "repro.mlir")[:6000], "sh")
    for part in result.parts:
        yield from part.steps


def _component(result: ReductionResult) -> Iterator[str]:
    yield "Compiler"
    if result.failure:
        project, part = component(result.failure)
        llvm = result.to_json()["llvm"]
        if project == "LLVM" and not (llvm and llvm["reproduces"]):
            yield (
                f"The failure is inside LLVM ({code_span(part)}), but `llc` has not been seen to "
                "reproduce it, so it starts with IREE."
            )
        else:
            yield f"This probably belongs to {project}: {code_span(part)}."


def _context(result: ReductionResult, files: list[str], too_big: list[str]) -> Iterator[str]:
    yield (
        f"triage {__version__} took {code_span(private_name(result.source.name))} from "
        f"{result.ops_before} ops to {result.ops_after}, in {result.compiles} compiles. "
        + result.origin
    )
    if result.stopped:
        yield "The reduction was stopped early, so the input may shrink further."
    for part in result.parts:
        yield from part.context
    roles = {**_FILES, **{name: file.description for name, file in result.files.items()}}
    rows = [f"| `{name}` | {_cell(role)} |" for name, role in roles.items() if name in files]
    yield "\n".join(["| File | Content |", "|---|---|", *rows])
    if too_big:
        listed = ", ".join(map(code_span, too_big[:_LISTED]))
        yield f"This bundle is too big for a gist, because of {listed}. Use the zip."


def _cell(text: str) -> str:
    return text.replace("|", "\\|")
