"""Parses, verifies and prints IR with the build under test, which alone knows its dialects."""

from dataclasses import replace
from pathlib import Path

from triage.compiler.case import OUTPUT_NAME, SPLIT, Case, run_case
from triage.compiler.flags import NO_FLAGS, Flags, flag_name
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir

GENERIC = ("--mlir-print-op-generic", "--mlir-print-local-scope")
# Between these two phases no pass runs, so `iree-compile` only parses, verifies and prints.
_NO_PASSES = ("--compile-from=vm", "--compile-to=end", "--output-format=vm-asm")
# What decides whether IR parses: for both tools, and for `iree-opt` alone.
_PARSER_FLAGS = (SPLIT, "iree-plugin", "iree-load-plugin", "load", "allow-unregistered-dialect")
_OPT_PARSER_FLAGS = (
    "irdl-file",
    "load-dialect-plugin",
    "no-implicit-module",
    "mlir-very-unsafe-disable-verifier-on-parsing",
)
# `iree-compile` ignores an attribute of a dialect that it lacks, such as the `sdy` ones that JAX
# writes, where `iree-opt` refuses it. An op of such a dialect is invalid for both.
_FOREIGN_ATTRIBUTE = "attribute created with unregistered dialect"


def print_to(case: Case, workdir: Path, *flags: str, limits: Limits | None = None) -> Outcome:
    """Verify the case's IR and print it to `OUTPUT_NAME` in `workdir`. `flags` may add passes."""
    names = _PARSER_FLAGS + (_OPT_PARSER_FLAGS if case.tool == "iree-opt" else ())
    kept = [flag for flag in case.flags if flag_name(flag) in names]
    # The two tools split a file by different rules.
    compiler_splits = case.tool == "iree-compile" and case.flags.value(SPLIT) is not None
    case = replace(case, shortcuts=NO_FLAGS)
    if case.toolchain.opt is None or compiler_splits:
        printer = replace(case, tool="iree-compile", flags=Flags((*kept, *_NO_PASSES, *flags)))
    else:
        printer = replace(case, tool="iree-opt", flags=Flags((*kept, *flags)))
    limits = limits or case.toolchain.limits
    outcome = run_case(printer, limits, workdir)
    if case.tool == "iree-compile" and _FOREIGN_ATTRIBUTE in outcome.output:
        return run_case(printer.adding("--allow-unregistered-dialect"), limits, workdir)
    return outcome


def reprint(case: Case, *flags: str, limits: Limits | None = None) -> str | None:
    """The IR as the build prints it under `flags`, or `None` if it is not valid."""
    with scratch_dir() as folder:
        printed = folder / OUTPUT_NAME
        if not print_to(case, folder, *flags, limits=limits).succeeded or not printed.exists():
            return None
        return printed.read_text("utf-8", errors="surrogateescape")


def as_posted(case: Case) -> Case | None:
    """The case as a bundle would hold it, or `None` if its IR is not valid.

    Its IR is in the usual form, which other releases are most likely to read, and it has no
    shortcuts. A file is taken as it is.
    """
    case = replace(case, shortcuts=NO_FLAGS)
    if case.ir.path:
        return case
    text = reprint(case)
    return None if text is None else case.with_ir(text)


def verify(case: Case) -> Outcome:
    """Parse and verify alone. Weights are not printed, so this is quick for a large model."""
    with scratch_dir() as folder:
        return print_to(case, folder, *elide_larger_than(16))


def elide_larger_than(elements: int) -> tuple[str, ...]:
    """The flags that keep constants with more elements than this out of printed IR."""
    return (
        f"--mlir-elide-elementsattrs-if-larger={elements}",
        f"--mlir-elide-resource-strings-if-larger={elements * 8}",
    )
