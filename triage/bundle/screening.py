"""Refuses a stranger's bundle that would make a tool reach outside its scratch folder."""

import re
from collections.abc import Iterable
from pathlib import Path

from triage.compiler.case import OUTPUT_NAME, Case
from triage.compiler.flags import RUN_SETUP_FLAG, Flags, flag_name, flag_value, writes_files
from triage.compiler.printing import GENERIC, elide_larger_than, print_to
from triage.errors import TriageError
from triage.frontends import safety
from triage.frontends.ir_file import read_start
from triage.frontends.reproducer import find_reproducer
from triage.ir.syntax import unescape
from triage.system import size_limits as limits
from triage.system.events import note
from triage.system.scratch import scratch_dir

_OWN_RISK = "if you trust the bundle, pass that flag yourself after `--`"
_READ_IT_FIRST = "if you trust the bundle, read its repro.sh and run that yourself"
# How parameters, bitcode, objects and SPIR-V begin. None of them can be taken for MLIR.
_DATA_MAGIC = (b"IRPA", b"GGUF", b"BC\xc0\xde", b"\x7fELF", b"\x03\x02\x23\x07")
# A string in IR. A line number after it shows it to be the file of a location.
_STRING = re.compile(rb'"([^"\\\n]*(?:\\.[^"\\\n]*)*)"(:\d)?')
# IR in which a string can be a pass's options, or a file to read or write.
_TAKES_PATHS = re.compile(
    r"apply_registered_pass|pass_pipeline|static_library_output|executable\.object"
)
# The flags of `iree-run-module` that only say what to run, on what, and what to expect.
_RUN_FLAG = re.compile(rf"device|function|input|expected_\w+|equality_mode|{RUN_SETUP_FLAG}")


def screen_run_flags(flags: Iterable[str], name: str) -> Flags:
    """The flags of `run.flags` to pass on. Any that is not known to be harmless is refused.

    Paths of drivers are dropped, since they are those of the reporter's machine.
    """
    kept = []
    for flag in flags:
        if not _RUN_FLAG.fullmatch(flag_name(flag)):
            raise TriageError(
                f"{name} has a flag that replay does not pass on: {flag}", _READ_IT_FIRST
            )
        if flag_name(flag).endswith("_path"):
            note(f"{flag} from {name} is left out, so this machine's own driver is used")
        else:
            kept.append(flag)
    return Flags(kept)


def screen_flags(flags: Iterable[str], name: str) -> None:
    """Refuse a compiler flag that runs other code, or names a path outside the bundle."""
    for flag in flags:
        reason = safety.hazard(flag)
        if flag.startswith("@"):
            reason = "reads more flags from a file"
        elif not reason and safety.leads_outside(flag_value(flag)):
            writes = writes_files(flag) or flag_name(flag) == "o"
            reason = "writes outside the scratch folder" if writes else "reads outside the bundle"
        if reason:
            hint = _OWN_RISK if flag.startswith("-") else _READ_IT_FIRST
            raise TriageError(f"{name} has a flag that {reason}: {flag}", hint)


def screen_env(env: Iterable[tuple[str, str]], name: str) -> None:
    """Refuse an environment variable that could load or run other code."""
    for variable, value in env:
        if not safety.is_harmless_variable(variable, value):
            raise TriageError(
                f"{name} sets a variable that could load or run other code: {variable}={value}",
                "if you trust the bundle, export it yourself with that value",
            )


def screen_files(case: Case, name: str) -> None:
    """Refuse IR or a side file that names such a pass or path, as a transform script can."""
    for file in sorted(case.folder.iterdir()):
        if read_start(file).startswith(_DATA_MAGIC):
            continue
        where = f"{file.name} in {name}"
        written = _content(file, where)
        if reproducer := find_reproducer(written):
            screen_flags(reproducer.flags, f"the trailer of {where}")
        # The compiler's own print has no comments, locations, aliases or bytecode to hide behind.
        with scratch_dir() as folder:
            printer = case.with_ir(file)
            parsed = print_to(printer, folder, *GENERIC, *elide_larger_than(16)).succeeded
            parsed = parsed and (folder / OUTPUT_NAME).exists()
            printed = _content(folder / OUTPUT_NAME, where) if parsed else None
        reason = _unparsed_hazard(written) if printed is None else _ir_hazard(printed)
        if reason:
            raise TriageError(f"{where} {reason}", _READ_IT_FIRST)


def _content(file: Path, where: str) -> bytes:
    if file.stat().st_size > limits.SCREENED_FILE_BYTES:
        raise limits.too_large(where, limits.SCREENED_FILE_BYTES, _READ_IT_FIRST)
    return file.read_bytes()


def _ir_hazard(printed: bytes) -> str | None:
    """Why IR in generic form is unsafe to compile, or `None`."""
    takes_paths = _TAKES_PATHS.search(printed.decode(errors="replace"))
    for literal, is_location in dict.fromkeys(_STRING.findall(printed)):
        if is_location:
            continue
        text = unescape(literal).decode(errors="replace")
        if safety.PASS_THAT_RUNS_PROGRAM.search(text):
            return f"names a pass that runs another program: {text}"
        # Any symbol can become part of a dump's file name.
        if "../" in text or (takes_paths and safety.leads_outside(text)):
            return f"names a path outside the bundle: {text}"
    return None


def _unparsed_hazard(written: bytes) -> str | None:
    """Why a file that does not parse is unsafe, or `None`.

    The compile may still parse it, as it does not verify a library. So its raw text is searched.
    """
    text = unescape(written).decode(errors="replace")
    if found := safety.PASS_THAT_RUNS_PROGRAM.search(text) or _TAKES_PATHS.search(text):
        return f"holds {found[0]} and does not parse, so it cannot be checked"
    return "holds ../ and does not parse, so it cannot be checked" if "../" in text else None
