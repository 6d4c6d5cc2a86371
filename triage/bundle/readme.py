"""The issue text, under the headings of IREE's bug template, and the command that posts it."""

import re
import shlex
from collections.abc import Collection, Iterator
from pathlib import Path

from triage import __version__
from triage.bundle.contents import ReductionResult
from triage.bundle.files import (
    DESCRIPTIONS,
    IR,
    ISSUE_CHARACTERS,
    OUTPUT,
    README,
    RUN_FLAGS,
    repro_name,
)
from triage.bundle.privacy import private_name
from triage.bundle.scripts import MODULE, RUNTIME, command_line
from triage.classifiers import Failure, Kind, Owner, component, meaning
from triage.classifiers.kinds import verbs
from triage.system.escaping import code_block, code_span, one_line

# The parts that can be long are cut so that the whole stays within an issue's limit.
_IR_CHARACTERS = ISSUE_CHARACTERS * 2 // 5
_ERROR_LINES = 12
_LINES_BEFORE_STACK = 4
_MAX_LISTED_FILES = 10
_STACK_STARTS = re.compile(r"^(?:Please report issues|PLEASE submit|Stack dump|\s*#0 )", re.M)


def title(result: ReductionResult) -> str:
    """The issue's title as plain text: the pass, the kind, the op and the cause."""
    failure = result.failure
    if failure is None:
        spec = result.symptom.spec()
        seen = f"prints {spec['match']}" if "match" in spec else "gives an unexpected result"
        return one_line(f"{result.repro.tool} {seen}" + (f" for {result.op}" if result.op else ""))
    cause = re.sub(r"^.*?\berror: ", "", failure.message)
    if failure.kind is Kind.LEGALIZATION:  # the message may blame a constant for the op at fault
        cause = failure.signature.partition(": ")[2]
    where = f"[{failure.pass_name}] " if failure.pass_name else ""
    names_onnx_op = failure.kind is Kind.LEGALIZATION and "(onnx." in cause
    adds_op = result.op and result.op not in cause[:80] and not names_onnx_op
    op = f" on {result.op}" if adds_op else ""
    # Two bugs of one op differ in the attributes that they need.
    needed = result.fields.get("compiles_without") or {}
    settings = ", ".join(f"{name.rpartition('.')[2]} = {value}" for name, value in needed.items())
    with_settings = f", with {settings}" if settings else ""
    return one_line(f"{where}{failure.kind.value}{op}: {cause}{with_settings}", 200)


def sizes(result: ReductionResult) -> str:
    """The counts of ops, as in `46 ops to 25`.

    IR that the compiler dumped can have more ops than the whole input, so it is named as such.
    """
    dumped = result.fields.get("dumped")
    after = f"a {dumped} of {result.ops_after} ops" if dumped else result.ops_after
    return f"{result.ops_before} ops to {after}"


def commands(result: ReductionResult) -> str:
    """What a reader types in the bundle's folder to see the failure."""
    if own := next((part.commands for part in result.parts if part.commands), None):
        return own
    packed = result.pack(result.repro)
    if result.runtime is None:
        return command_line(packed, repro_name(packed.tool))
    return f"{command_line(packed, IR, MODULE)}\n{RUNTIME} --module={MODULE} --flagfile={RUN_FLAGS}"


def readme(
    result: ReductionResult,
    output: str,
    files: Collection[str],
    too_big: list[str],
    binary: list[str],
) -> str:
    """The bundle's README, which is also the text of the issue.

    `too_big` and `binary` are those of the `files` that a gist cannot take.
    """
    sections = {
        "What happened?": _what_happened(result, output),
        "Steps to reproduce your issue": _steps(result),
        "What component(s) does this issue relate to?": _component(result),
        "Version information": [code_block(result.repro.toolchain.version_text[:2000])],
        "Additional context": [
            *_context(result),
            _table(result, files),
            *_why_no_gist(too_big, binary),
        ],
    }
    paragraphs = [f"# {code_span(title(result))}"]
    for heading, body in sections.items():
        paragraphs += [f"### {heading}", *body]
    return "\n\n".join(paragraphs) + "\n"


def _what_happened(result: ReductionResult, output: str) -> Iterator[str]:
    if result.doubt:
        yield (
            "**Not confirmed:** `repro.sh` was not seen to reproduce this failure, because "
            f"{result.doubt}."
        )
    if result.failure:
        yield from _failure(result, result.failure, output)
    if pattern := result.symptom.spec().get("match"):
        matches = "matches" if result.confirmed else "was earlier seen to match"
        yield f"The output of `{result.repro.tool}` {matches} {code_span(pattern)}."
        if found := re.search(pattern, output, re.MULTILINE):
            line = output[output.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
            yield code_block(one_line(line, 600), "text")
    for part in result.parts:
        yield from part.happened


def _failure(result: ReductionResult, failure: Failure, output: str) -> Iterator[str]:
    where = f" in the pass {code_span(failure.pass_name)}" if failure.pass_name else ""
    what = "The compiled module" if result.runtime else f"`{result.repro.tool}`"
    if failure.kind is Kind.FILECHECK:
        what = "The test"
    does, to_do = verbs(failure) or (f"fails{where}", f"to fail{where}")
    if not result.confirmed:
        does = f"was earlier seen {to_do}"
    said = f"{what} {does}. The kind of failure is `{failure.kind.value}`."
    # Advice on the import names a cause, which the kind's usual one would contradict.
    yield said if result.fields.get("advice") else f"{said} {meaning(failure)}"
    lines = [failure.message, *(f"  at {frame}" for frame in failure.frames)]
    if failure.kind is Kind.CRASH:
        lines[:0] = [line for line in _lines_before_stack(output) if line not in failure.message]
    yield code_block("\n".join(one_line(line, 600) for line in lines[:_ERROR_LINES]), "text")
    if failure.kind is Kind.HANG:
        yield (
            f"It had not finished after {result.limits.seconds:g} seconds. "
            "It was then sent SIGABRT, to show where it was."
        )
    if failure.kind is Kind.OUT_OF_MEMORY and result.limits.memory:
        yield f"It was stopped at {result.limits.memory >> 20} MiB."


def _lines_before_stack(output: str) -> list[str]:
    """What the compiler printed just before it crashed, which often names the cause."""
    stack = _STACK_STARTS.search(output)
    said = output[: stack.start()].splitlines() if stack else []
    return [line for line in said if line.strip()][-_LINES_BEFORE_STACK:]


def _steps(result: ReductionResult) -> Iterator[str]:
    repro, packed = result.repro, result.pack(result.repro)
    file = repro_name(repro.tool)
    is_private = file in result.fields.get("private_files", ())
    if repro.ir.size <= _IR_CHARACTERS:
        yield f"Without its weights, `{file}` is:" if is_private else f"Save this as `{file}`:"
        yield code_block(packed.relocated(repro.ir.text()), "mlir" if file == IR else "text")
    elif is_private:
        yield f"`{file}` is too long to show here."
    else:
        yield f"`{file}` is too long to show here; it is in the bundle."
    for name in packed.encoded[:_MAX_LISTED_FILES]:
        yield f"Decode {code_span(name + '.base64')} with `base64 -d`; `repro.sh` does so itself."
    yield "Run:"
    yield code_block(commands(result)[:6000], "sh")
    for part in result.parts:
        yield from part.steps


def _component(result: ReductionResult) -> Iterator[str]:
    if result.failure and result.failure.kind is Kind.RUNTIME_ERROR:
        yield "Runtime"
        return
    yield "Compiler"
    may_be_no_bug = result.fields.get("advice") or (result.fields.get("run") or {}).get("caution")
    if result.failure is None or may_be_no_bug:
        return
    owner = result.owner
    part = code_span(component(result.failure, owner, result.made_by))
    yield f"The bug probably belongs to [{owner.project}]({owner.tracker}) (component: {part})."
    if owner is Owner.LLVM and not (result.fields.get("llvm") or {}).get("reproduces"):
        yield (
            "The failure is inside LLVM, but LLVM's own tools have not been seen to reproduce it. "
            f"If they do not, report it to [IREE]({Owner.IREE.tracker}) first."
        )


def _context(result: ReductionResult) -> Iterator[str]:
    yield (
        f"triage {__version__} reduced {code_span(private_name(result.source.name))} from "
        f"{sizes(result)}, in {result.compiles} compiles. {result.origin}"
    )
    if result.stopped:
        yield "The reduction was stopped early, so files may be missing, and the input may shrink."
    if reason := result.fields.get("no_pass_repro"):
        yield f"There is no `repro-pass.sh`: {code_span(reason)}."
    for part in result.parts:
        yield from part.context


def _table(result: ReductionResult, files: Collection[str]) -> str:
    own = {name: file.description for name, file in result.files.items() if file.description}
    if result.stopped == "interrupted":
        own[OUTPUT] = (
            "What the compiler printed earlier. The reduction was interrupted before "
            "`repro.sh` was run to its end"
        )
    rows = ["| File | Content |", "|---|---|"]
    for name, description in {**DESCRIPTIONS, **own}.items():
        if name in files and name != README:
            rows.append("| `{}` | {} |".format(name, description.replace("|", "\\|")))
    return "\n".join(rows)


def _why_no_gist(too_big: list[str], binary: list[str]) -> Iterator[str]:
    listed = ", ".join(map(code_span, (too_big or binary)[:_MAX_LISTED_FILES]))
    if too_big:
        yield f"This bundle is too big for a gist, because of {listed}. Use the zip."
    elif binary:
        yield f"A gist takes no binary file, such as {listed}. Use the zip."


def gist_command(bundle: Path, names: Collection[str]) -> str:
    """The command that posts these files. It names each, as the folder may hold others too."""
    folder = f"./{bundle}" if str(bundle).startswith("-") else str(bundle)
    return shlex.join(["gh", "gist", "create", *(f"{folder}/{name}" for name in names)])
