"""Screens the flags and variables in someone else's file, before the compiler gets them.

They may not load code, run a program, or write outside the scratch folder. The rules go by patterns
of names, so that they also cover releases and builds not seen yet.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from triage.compiler.flags import flag_name, flag_value, writes_files
from triage.errors import TriageError
from triage.ir.syntax import unescape

# Names of flags, for `iree-compile`, `iree-opt` and the LLVM inside them.
_LOADS_CODE = re.compile(r"^load$|load-(.*-)?plugin|plugin-(path|lib|file)")
_RUNS_PROGRAM = re.compile(
    r"linker-(path|flags|args)|ptxas|preprocess-executables-with|^exec-|^print-changed-.*-path$"
    r"|-(tool|program|command|symbolizer|lld|llc|clang)-path$|interactive-channel|debugger-hook"
    r"|^(?!iree-|torch-)(.*-)?view(bfi)?(-|$)"  # LLVM opens a graph viewer
)
_DIFF_TOOL = re.compile(r"-+print-changed=.*(diff|dot)")
# Names of passes, which can be anywhere in a pipeline.
PASS_THAT_RUNS_PROGRAM = re.compile(r"preprocess-executables-with|gpu-module-to-binary")
_FLAG = re.compile(r"--?\w[\w.+-]*(=|\Z)")
_OUTSIDE_PATH = re.compile(r"(?<![\w.+-])(/|\.\.(?![\w.+-]))")
# Flags that name a file which is only read. Any other path may be one that is written.
_ONLY_READS = re.compile(
    r"spec-(path|filename)$|dialect-library$|-file-name$|bitcode$|bc-dir$|search-path$|irdl-file$"
    r"|parameter-import$|import-parameters$|substitute-executable-"
)
_OPTION_THAT_READS = re.compile(
    r"(?<![^{ ])(?:(?:transform-)?library-(?:paths?|file-name)|link-module|patterns-file"
    r"|(?:transform|tuning)-spec-path)=[^\s{}()'\"]*"
)
_HARMLESS_VARIABLE = re.compile(
    r"IREE_COMPILER_(TASK_COUNT|DEBUG_CONSTEVAL)|LLVM_DISABLE_(SYMBOLIZATION|CRASH_REPORT)"
    r"|MALLOC_(PERTURB_|CHECK_|ARENA_MAX)|\w+_(VISIBLE_DEVICES|NUM_THREADS)|LANG|LC_ALL|NO_COLOR"
    r"|(A|UB|T|M|L)SAN_OPTIONS"
)
# No value holds a path. Sanitizer options that name a file or a program are left out too.
_HARMLESS_VALUE = re.compile(r"(?!.*(path|include|suppress|dir|symbolizer))[\w.,:= -]*")
_PLAIN_PATH = re.compile(r"(?!-)[\w.+/-]+")


def hazard(flag: str) -> str | None:
    """Say why a stranger's flag must not be used, or return `None` if it is safe.

    Dump flags are safe, because `run_case` points them into the scratch folder.
    """
    name, value = flag_name(flag), flag_value(flag)
    if not _FLAG.match(flag) or "\0" in flag:
        return "is not a flag"
    if _LOADS_CODE.search(name):
        return "loads a plugin"
    if _RUNS_PROGRAM.search(name) or _DIFF_TOOL.match(flag) or PASS_THAT_RUNS_PROGRAM.search(flag):
        turns_ptxas_off = name.endswith("ptxas") and value in ("false", "0")
        return None if turns_ptxas_off else "runs another program"
    if name == "run-reproducer":
        return "runs a pipeline that cannot be checked"
    is_understood = name == "o" or writes_files(flag) or _ONLY_READS.search(name)
    if not is_understood and leads_outside(_OPTION_THAT_READS.sub("", value)):
        return "may write outside the scratch folder"
    return None


def script_runs_program(path: Path) -> bool:
    """Whether an MLIR file, as text or bytecode, names a pass that runs a program."""
    with path.open("rb") as file:
        overlap = b""
        while block := file.read(1 << 20):
            if PASS_THAT_RUNS_PROGRAM.search(unescape(overlap + block).decode("latin-1")):
                return True
            overlap = block[-256:]
    return False


def refuse_odd_names(objects: Iterable[str], name: str) -> None:
    """Raise if an object file's name is not plain, since IREE hands it to a shell unquoted."""
    for path in objects:
        if not _PLAIN_PATH.fullmatch(path):
            raise TriageError(
                f"{name} names a file that a shell could take for a command: {path}",
                "rename it, or if you trust it, pass the flags yourself after `--`",
            )


def leads_outside(text: str) -> bool:
    """Whether `text` holds an absolute path or a `..`, also as one option among many."""
    return bool(_OUTSIDE_PATH.search(text))


def is_harmless_variable(name: str, value: str) -> bool:
    return bool(_HARMLESS_VARIABLE.fullmatch(name) and _HARMLESS_VALUE.fullmatch(value))
