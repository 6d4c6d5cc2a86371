"""Screens every command of a test, which may come from a stranger, before any of them runs."""

import os
import re
from dataclasses import replace
from pathlib import Path

from triage.compiler.flags import Flags, confine_outputs, flag_name, flag_value
from triage.compiler.lit.programs import KNOWN_PROGRAMS
from triage.compiler.lit.script import COMPILERS, FILECHECK, Command, LitTest
from triage.errors import TriageError
from triage.frontends import safety
from triage.frontends.invocation import Invocation, made_safe, refuse_scripts_that_run_programs

# The flags of IREE's other tools whose value may name a file anywhere, as it is only read.
_ONLY_READS = re.compile(r"module|parameters|input|expected_output|link-module|library-path")
# These have the runtime load a library, or read flags that were not screened.
_LOADS_CODE = re.compile(r"executable_plugin|flagfile|\w+_path")
_NATIVE_MODULE = re.compile(r"--module=.*\.(so|dylib|dll)\b")
# How `iree-run-mlir` is given a flag for its compiler.
_FOR_COMPILER = re.compile(r"-+Xcompiler,-*")


def screened(test: LitTest, folder: Path, origin: str) -> LitTest:
    """The test with its outputs kept in the scratch folder. Raises for a flag that is not safe."""

    def screen(command: Command) -> Command:
        if command.program not in KNOWN_PROGRAMS:
            return command  # it is never run
        flags = command.words if command.program in COMPILERS else Flags()
        safe = made_safe(Invocation("iree-opt", flags, folder, origin, env=command.env))
        if command.program in COMPILERS:
            refuse_scripts_that_run_programs(safe.flags, folder, origin)
            words, output = confine_outputs(safe.flags), _in_scratch_folder(command.output)
            return replace(command, words=words, output=output, env=safe.env)
        hazard = _filecheck_hazard if command.program == FILECHECK else _hazard
        for word in command.words:
            if word.startswith("@"):
                reason: str | None = "reads more flags from a file"
            else:
                reason = hazard(word, folder)
            if reason:
                raise TriageError(
                    f"{origin} has a flag that {reason}: {word}",
                    "if you trust it, run it with lit, or pass a compiler's flags after `--`",
                )
        return replace(command, env=safe.env)

    return test.with_commands(screen)


def _in_scratch_folder(output: str | None) -> str | None:
    if output is None or output == os.devnull or not safety.leads_outside(output):
        return output
    return Path(output).name.strip(".") or "output"


def _filecheck_hazard(word: str, folder: Path) -> str | None:
    """FileCheck quotes what it reads, and its output goes into bundles."""
    for path in Command(FILECHECK, Flags([word])).files(folder):
        if not path.resolve().is_relative_to(folder.resolve()):
            return "reads a file outside the test's folder"
    return None


def _hazard(word: str, folder: Path) -> str | None:
    """Why a word of a tool other than the two compilers must not be used, if it must not."""
    if word == "--":
        return None
    if not word.startswith("-") or word == "-":  # an input, or the value of `-o`
        is_beside = os.path.isfile(folder / word)  # noqa: PTH113 - never raises
        is_outside = safety.leads_outside(word) and word != os.devnull and not is_beside
        return "may write outside the scratch folder" if is_outside else None
    flag = _FOR_COMPILER.sub("--", word)
    name = flag_name(flag)
    if _LOADS_CODE.fullmatch(name) or _NATIVE_MODULE.match(flag):
        return "may load a plugin"
    if _ONLY_READS.fullmatch(name):
        return None
    if safety.leads_outside(flag_value(flag)) and flag_value(flag) != os.devnull:
        return "may write outside the scratch folder"
    return safety.hazard(flag)
