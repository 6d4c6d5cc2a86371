"""Hands a failure over to LLVM: the module, a command of `llc` or `opt`, and `llvm-reduce`."""

import os
import re
import shlex
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers import Failure, Kind, classify
from triage.compiler.case import QUICK_STACKS, Case
from triage.compiler.flags import flag_name
from triage.compiler.launch import run_on_input
from triage.compiler.launch.needs import Needs
from triage.compiler.llvm.spelling import AMDGPU_TRIPLE, is_refusal, respelled
from triage.compiler.llvm.tools import LLVMTool, find_llvm_tool
from triage.compiler.llvm.tracing import Trace, stuck_seconds
from triage.compiler.targets import CPU, CUDA, ROCM, chip_of
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir
from triage.system.storage import write_whole

MODULE_NAME = "repro.ll"
# `llvm-reduce` writes each improvement as it goes, so it is simply ended after this long.
_REDUCE_SECONDS = 20
# Left to itself, `llvm-reduce` repeats 45 kinds of edit until none helps, and starts `llc` for each
# try. These few remove nearly as much in a quarter of the tries, the largest pieces first.
_DELTA_PASSES = (
    "strip-debug-info,functions,function-bodies,simplify-conditionals-true,"
    "simplify-conditionals-false,basic-blocks,simplify-cfg,instructions,simplify-instructions,"
    "instructions,arguments,global-variables,functions,attributes,metadata,named-metadata,module-data"
)
# IREE's flags that set one of llc's.
_LLC_FLAGS = {"llvm-global-isel": "-global-isel"}
_LLVMS_OWN_FLAGS = ("amdgpu-", "x86-", "aarch64-", "riscv-", "nvptx-", "verify-machineinstrs")
# A line of LLVM's stack dump. The optimizer's adds the pass's options to its flag.
_RUNNING_PASS = re.compile(r"""Running pass (?:'(.*)'|"([\w-]+).*") on """)


@dataclass(frozen=True)
class LLVMRepro:
    """An LLVM module, and the command that should fail on it.

    `tool` is `llc`, or `opt` for a failure in the optimizer. `status` says in full sentences what
    was checked. If `module` is a reduction, `unreduced` is the module that it came from. `program`
    is the tool with which it `reproduces`.
    """

    module: str
    tool: str
    flags: tuple[str, ...]
    status: str = ""
    reproduces: bool = False
    unreduced: str | None = None
    program: Path | None = None

    @property
    def text(self) -> str:
        """The module under a `RUN` line, as LLVM's own tests have it."""
        command = shlex.join([self.tool, *self.flags, "%s", "-o", os.devnull])
        return f"; RUN: {command}\n{self.module}"

    @property
    def command(self) -> str:
        return shlex.join([self.tool, *self.flags, MODULE_NAME, "-o", os.devnull])

    def saying(self, sentence: str) -> "LLVMRepro":
        return replace(self, status=f"{self.status} {sentence}".strip())


@dataclass(frozen=True)
class Handoff:
    """Tries LLVM's tools on the module of a `trace` that shows the `failure`.

    `folder` is where the user says that the tools are.
    """

    trace: Trace
    failure: Failure
    limits: Limits
    folder: Path | None = None
    jobs: int = 1

    def unchecked(self) -> LLVMRepro | None:
        """The module as the compiler wrote it, and its command. `None` if none was written."""
        module, name = self.trace.module, "llc" if self.trace.is_optimized else "opt"
        if module is None:
            return None
        return LLVMRepro(module, name, tool_flags(name, module, self.trace.case))

    def repro(self) -> LLVMRepro | None:
        """The module as far as it could be checked, and reduced if LLVM's tool fails on it too."""
        original = self.unchecked()
        if original is None:
            return None
        name, module = original.tool, original.module
        tool = find_llvm_tool(name, self.trace.case.toolchain, self.folder)
        if tool is None:
            return original.saying(f"Not checked: no `{name}` is installed.")
        readable, outcome = _respell_for(lambda text: self._run(tool, original, text), module)
        if not self._is_the_failure(outcome):
            return original.saying(self._why_not(tool, outcome))
        repro = replace(original, module=readable, reproduces=True, program=tool.path)
        after = ", after respelling it for that version" if readable != module else ""
        if outcome.exceeded:
            seen = f"{tool} is still in the same pass after {outcome.seconds:.0f} seconds{after}."
            return repro.saying(seen).saying("It is not reduced, as each try would take as long.")
        return self._reduced(repro.saying(f"It reproduces with {tool}{after}."), tool, outcome)

    def _run(self, tool: LLVMTool, repro: LLVMRepro, module: str) -> Outcome:
        limits = self.limits
        if self.failure.kind is Kind.HANG:
            limits = limits.within(2 * stuck_seconds(limits))
        with scratch_dir() as folder:
            write_whole(folder / MODULE_NAME, module)
            argv = [str(tool.path), *repro.flags, MODULE_NAME, "-o", "output"]
            return self._launch(argv, folder, limits, [tool])

    def _launch(
        self, argv: list[str], folder: Path, limits: Limits, tools: Sequence[LLVMTool]
    ) -> Outcome:
        needs = Needs(tuple(tool.path for tool in tools))
        return run_on_input(self.trace.case.trust, argv, folder, limits, needs, QUICK_STACKS)

    def _is_the_failure(self, outcome: Outcome) -> bool:
        """Whether the tool failed with the compiler's message, or if that had none, in its pass."""
        if outcome.succeeded or is_refusal(outcome.output):
            return False
        if self.failure.kind is Kind.HANG:
            return outcome.exceeded == "time" and self._is_in_the_same_pass(outcome)
        if self._died_silently:
            assert self.trace.outcome
            is_alike = outcome.status == self.trace.outcome.status and not outcome.exceeded
            return is_alike and self._is_in_the_same_pass(outcome)
        seen = classify(outcome.output, outcome.status, outcome.exceeded)
        return seen is not None and seen.signature == self.failure.signature

    @property
    def _died_silently(self) -> bool:
        """Whether the compiler left only a stack, whose frames differ from build to build."""
        ended = self.trace.outcome
        return bool(ended and ended.status < 0 and ended.status != -signal.SIGABRT)

    def _is_in_the_same_pass(self, outcome: Outcome) -> bool:
        run, found = self.trace.pass_behind(self.failure), _RUNNING_PASS.findall(outcome.output)
        return bool(run and found and "".join(found[-1]) in (run.title, run.flag))

    def _why_not(self, tool: LLVMTool, outcome: Outcome) -> str:
        is_older = tool.is_older_than(self.trace.case.toolchain)
        if is_refusal(outcome.output):
            why = "is too old to read" if is_older else "cannot read"
            return f"Not checked: {tool} {why} this module."
        does = "compiles it" if outcome.succeeded else "fails in another way"
        said = f"It does not reproduce with {tool}, which {does}."
        return f"{said} That is older than IREE's LLVM, so it clears nothing." if is_older else said

    def _reduced(self, repro: LLVMRepro, tool: LLVMTool, failed: Outcome) -> LLVMRepro:
        """Run `llvm-reduce` for a short time, and keep its result if that has the same failure."""
        toolchain = self.trace.case.toolchain
        reducer = find_llvm_tool("llvm-reduce", toolchain, self.folder)
        if reducer is None:
            return repro.saying("It is not reduced: no `llvm-reduce` is there.")
        command = shlex.join([str(tool.path), *repro.flags, "-o", os.devnull])
        pattern = shlex.quote(self._sign_of(failed))
        with scratch_dir() as folder:
            script = f'#!/bin/sh\n{command} "$1" 2>&1 | grep -q -e {pattern}\n'
            write_whole(folder / "test.sh", script, executable=True)
            result = folder / "reduced.ll"
            options = [f"-j={self.jobs}", "--test=./test.sh", MODULE_NAME, "-o", result.name]
            options += [f"--delta-passes={_DELTA_PASSES}", "--max-pass-iterations=1"]

            def reduce(module: str) -> Outcome:
                write_whole(folder / MODULE_NAME, module)
                limits = replace(self.limits, seconds=_REDUCE_SECONDS)
                return self._launch([str(reducer.path), *options], folder, limits, [reducer, tool])

            # A build that has `llc` may lack `llvm-reduce`, and then a packaged one must read it.
            _, outcome = _respell_for(reduce, repro.module)
            smaller = result.read_text("utf-8", errors="replace") if result.exists() else None
        if smaller is None and is_refusal(outcome.output):
            return repro.saying(f"It is not reduced: {reducer} cannot read it.")
        if smaller is None or not self._is_the_failure(self._run(tool, repro, smaller)):
            return repro.saying("`llvm-reduce` did not keep the failure.")
        return replace(repro, module=smaller, unreduced=repro.module).saying(
            "`llvm-reduce` cut it down."
        )

    def _sign_of(self, failed: Outcome) -> str:
        """A pattern for `grep`. It only needs to be close, as the result is checked afterwards."""
        if self._died_silently:
            return "Running pass ." + _loosely("".join(_RUNNING_PASS.findall(failed.output)[-1]))
        seen = classify(failed.output, failed.status)
        assert seen
        # Addresses, registers and types change as the module shrinks.
        words = re.split(r"0x\w+|%\d\S*(?: x \w+>\))?|\b[sif]?\d+|\(in function.*", seen.message)
        return ".*".join(map(_loosely, words))


def _loosely(text: str) -> str:
    return re.sub(r"[^\w %:]", ".", text)


def _respell_for(run: Callable[[str], Outcome], module: str) -> tuple[str, Outcome]:
    """Run a tool on the module, and respell it for as long as that may help the tool to read it."""
    outcome = run(module)
    while is_refusal(outcome.output) and (changed := respelled(module, outcome.output)):
        module, outcome = changed, run(changed)
    return module, outcome


def tool_flags(tool: str, module: str, case: Case) -> tuple[str, ...]:
    """The flags of `llc` or `opt` for what the compiler sets outside the module."""
    described = f"{case.ir.text()}\n{module}"
    flags = ["-O3", "-relocation-model=pic"] if tool == "llc" else ["-O2"]
    chip = _chip(module, described, case)
    if chip:
        flags.append(f"-mcpu={chip}")
    if features := _features(chip, described, case):
        flags.append(f"-mattr={features}")
    for flag in case.flags:
        if tool == "llc" and case.flags.is_on(flag_name(flag)):
            flags += [llc for own, llc in _LLC_FLAGS.items() if flag_name(flag).endswith(own)]
        if flag_name(flag).startswith(_LLVMS_OWN_FLAGS):
            flags.append(flag)
    return tuple(flags)


def _chip(module: str, described: str, case: Case) -> str:
    """The processor, by a name that LLVM knows, which a product's such as `mi300x` is not."""
    triple = AMDGPU_TRIPLE.search(module)
    if triple and triple["major"]:
        return f"gfx{triple['major']}{triple['minor']}"
    if found := re.search(r'^; opt .* -mcpu=(\w+)|\b(?:arch|cpu) = "([\w-]+)"', described, re.M):
        return found[1] or found[2]
    for gpu, prefix in ((ROCM, "gfx"), (CUDA, "sm_")):
        if (chip := chip_of(case.flags, gpu)).startswith(prefix):
            return chip
    cpu = chip_of(case.flags, CPU)
    return "native" if cpu == "host" else cpu


def _features(chip: str, described: str, case: Case) -> str:
    if chip.startswith("gfx9"):
        return "-fma-mix-insts"  # IREE turns these instructions off
    if chip.startswith("gfx"):
        is_wide = re.search(r"subgroup_size = 64\b|@__oclc_wavefrontsize64 = .* i8 1", described)
        return "+wavefrontsize64" if is_wide else ""
    found = re.search(r'cpu_features = "([^"]+)"', described)
    given = case.flags.value("iree-llvmcpu-target-cpu-features") or ""
    return found[1] if found else given.removeprefix("host")
