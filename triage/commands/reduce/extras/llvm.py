"""Hands a back-end failure over to LLVM: the module, an `llc` command, and `llvm-reduce`."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from triage.bundle.contents import BundleFile, Part
from triage.bundle.scripts import script
from triage.bundle.side_files import Packed
from triage.classifiers import Failure, Kind, classify
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.oracle import Oracle
from triage.compiler.case import QUICK_STACKS, Case
from triage.compiler.flags import flag_name
from triage.compiler.launch import Trust, run_on_input
from triage.compiler.launch.needs import Needs
from triage.compiler.targets import ROCM, chip_of
from triage.compiler.toolchain import query
from triage.compiler.trial import NO_THREADS
from triage.errors import TriageError
from triage.system.escaping import code_block
from triage.system.process import Limits
from triage.system.scratch import scratch_dir
from triage.system.storage import write_whole

_DUMP_FOLDER = "triage-llvm"
# `llvm-reduce` writes each improvement as it goes, so it is simply ended after this long.
_REDUCE_SECONDS = 20
# What an `llc` prints that is too old for the module.
_UNREADABLE = r"repro\.ll:\d+:\d+: error|not a recognized processor|get target for|Broken module"
# IREE's flags that set one of llc's.
_LLC_FLAGS = {"llvm-global-isel": "-global-isel"}
# From LLVM 24 on, AMDGPU triples name the chip, and an older `llc` knows no such architecture.
_NEW_AMDGPU = re.compile(r"\bamdgpu[\d.a-z]*(?=-amd-)")


@dataclass(frozen=True)
class LLVMRepro:
    """An LLVM module and the `llc` flags for it.

    `status` says in full sentences what was checked. If `module` is a reduction, `unreduced` is the
    module that it came from.
    """

    module: str
    llc_flags: tuple[str, ...]
    status: str
    trust: Trust
    reproduces: bool = False
    unreduced: str | None = None


def _report_part(reduced: Reduced) -> Part | None:
    failure = reduced.result.failure
    if failure is None or not _is_in_llvm(failure):
        return None
    repro = extract_llvm_repro(reduced.quickest_case, reduced.oracle, reduced.llvm_bin)
    if repro is None:
        return None
    run_line = " ".join(["llc", *repro.llc_flags, "%s", "-o", "/dev/null"])
    runs_llc = script(Packed("llc", repro.llc_flags), "repro.ll")
    files = [
        BundleFile("repro.ll", f"; RUN: {run_line}\n{repro.module}"),
        BundleFile("repro-llc.sh", runs_llc),
    ]
    if repro.unreduced:
        files.append(BundleFile("unreduced.ll", repro.unreduced))
    return Part(
        tuple(files),
        {"llvm": {"reproduces": repro.reproduces, "status": repro.status}},
        steps=(
            f"`repro.ll` is the module that LLVM's back end was given. {repro.status}",
            code_block(shlex.join(["llc", *repro.llc_flags, "repro.ll"])[:4000], "sh"),
        ),
        summary=(("llvm", repro.status.replace("`", "")),),
    )


EXTRA = Extra("extract the LLVM module", _report_part)


def _is_in_llvm(failure: Failure) -> bool:
    """Whether LLVM reports the failure, or the compile is stuck in the pass that runs LLVM."""
    is_stuck = failure.kind in (Kind.HANG, Kind.RESOURCE_LIMIT)
    in_back_end = "serialize" in (failure.pass_name or "")
    return failure.kind is Kind.LLVM_BACKEND or (is_stuck and in_back_end)


def extract_llvm_repro(case: Case, oracle: Oracle, llvm_bin: Path | None) -> LLVMRepro | None:
    """Get the module that LLVM was given, try it with `llc`, and reduce it if it fails there too.

    `None` if the compiler fails before it writes an LLVM module.
    """
    module = _dump_module(case, oracle)
    if module is None:
        return None
    repro = LLVMRepro(module, _llc_flags(module, case), "", case.trust)
    llc = find_tool("llc", llvm_bin)
    if llc is None or oracle.failure is None:
        return replace(repro, status="Not checked: no `llc` is installed.")
    name = f"`llc` {_version(llc)}"
    older = replace(
        repro,
        module=_NEW_AMDGPU.sub("amdgcn", module),
        llc_flags=tuple(_NEW_AMDGPU.sub("amdgcn", flag) for flag in repro.llc_flags),
    )
    for attempt in [repro] if older == repro else [repro, older]:
        seen, output = _run_llc(llc, attempt, oracle.runner.limits)
        if seen and seen.signature == oracle.failure.signature:
            attempt = replace(attempt, reproduces=True, status=f"It reproduces with {name}.")
            return _reduce(attempt, llc, seen, oracle.runner.jobs, oracle.runner.limits)
    if seen is None:
        return replace(repro, status=f"It does not reproduce with {name}, which compiles it.")
    if re.search(_UNREADABLE, output):
        return replace(repro, status=f"Not checked: {name} is too old to read this module.")
    return replace(repro, status=f"It does not reproduce with {name}, which fails in another way.")


def find_tool(name: str, llvm_bin: Path | None) -> Path | None:
    """The one in `llvm_bin`, else the newest on `PATH`, where Debian calls it `llc-19`."""
    if llvm_bin is not None:
        found = shutil.which(name, path=llvm_bin)
        return Path(found).absolute() if found else None
    numbered = [
        path
        for folder in os.get_exec_path()
        for path in Path(folder).glob(f"{name}-[0-9]*")
        if path.name.rpartition("-")[2].isdigit()
    ]
    newest = max(numbered, key=lambda path: int(path.name.rpartition("-")[2]), default=None)
    options = [Path(found) for found in (shutil.which(name), newest) if found]
    return max(options, key=lambda path: int(_version(path).partition(".")[0] or 0), default=None)


def _dump_module(case: Case, oracle: Oracle) -> str | None:
    """Compile the case, and return the LLVM module that the back end was working on."""
    with scratch_dir() as folder:
        flag = f"--iree-hal-dump-executable-intermediates-to={_DUMP_FOLDER}"
        oracle.run(case.adding(flag, NO_THREADS), folder)
        # Without threads, what was written last is what code generation was working on.
        dumps = [path for path in (folder / _DUMP_FOLDER).glob("*.ll") if path.stat().st_size]
        last = max(dumps, key=lambda p: (p.stat().st_mtime_ns, "optimized" in p.name), default=None)
        return last.read_text("utf-8", errors="replace") if last else None


def _llc_flags(module: str, case: Case) -> tuple[str, ...]:
    """The `llc` flags for the same target and back-end options, read from the IR and the flags."""
    described = f"{module}\n{case.ir.text()}\n{' '.join(case.flags)}"
    patterns = {
        "-mtriple": r'target triple = "([^"]+)"',
        "-mcpu": r'(?:"target-cpu"=|\barch = |\bcpu = )"([^"]+)"',
        "-mattr": r'(?:"target-features"=|cpu_features = )"([^"]+)"',
    }
    values = {}
    for flag, pattern in patterns.items():
        if found := re.search(pattern, described):
            values[flag] = found[1]
    amd_chip = chip_of(case.flags, ROCM)
    if amd_chip.startswith("gfx"):  # llc knows no product names
        values.setdefault("-mcpu", amd_chip)
    flags = [f"{flag}={value}" for flag, value in values.items()]
    for flag in case.flags:
        if not flag.endswith(("=false", "=0")):
            flags += [llc for own, llc in _LLC_FLAGS.items() if flag_name(flag).endswith(own)]
        if flag_name(flag).startswith(("amdgpu-", "x86-", "aarch64-", "verify-machineinstrs")):
            flags.append(flag)
    return ("-O3", *flags)


def _run_llc(llc: Path, repro: LLVMRepro, limits: Limits) -> tuple[Failure | None, str]:
    with scratch_dir() as folder:
        write_whole(folder / "repro.ll", repro.module)
        argv = [str(llc), *repro.llc_flags, "repro.ll", "-o", "repro.s"]
        outcome = run_on_input(repro.trust, argv, folder, limits, Needs((llc,)))
    return classify(outcome.output, outcome.status, outcome.exceeded), outcome.output


def _reduce(repro: LLVMRepro, llc: Path, seen: Failure, jobs: int, limits: Limits) -> LLVMRepro:
    """Run `llvm-reduce` for a short time, and keep its result if that has the same signature."""
    reducer = find_tool(llc.name.replace("llc", "llvm-reduce"), llc.parent)
    if reducer is None:
        return replace(
            repro, status=f"{repro.status} It is not reduced: no `llvm-reduce` is there."
        )
    # The script only needs to be close: the result is held to the signature below.
    words = re.split(r"0x\w+|%\d\S*|\d+|\(in function.*", seen.message)
    pattern = ".*".join(re.sub(r"[^\w %:]", ".", word) for word in words)
    with scratch_dir() as folder:
        command = shlex.join([str(llc), *repro.llc_flags, "-o", os.devnull])
        script = f'#!/bin/sh\n{command} "$1" 2>&1 | grep -q -e {shlex.quote(pattern)}\n'
        write_whole(folder / "test.sh", script, executable=True)
        write_whole(folder / "repro.ll", repro.module)
        argv = [str(reducer), f"-j={jobs}", "--test=./test.sh", "repro.ll", "-o", "reduced.ll"]
        short, needs = replace(limits, seconds=_REDUCE_SECONDS), Needs((reducer, llc))
        run_on_input(repro.trust, argv, folder, short, needs, QUICK_STACKS)
        result = folder / "reduced.ll"
        smaller = replace(repro, module=result.read_text("utf-8") if result.exists() else "")
    again = _run_llc(llc, smaller, limits)[0]
    if again is None or again.signature != seen.signature:
        return replace(repro, status=f"{repro.status} `llvm-reduce` did not keep the failure.")
    return replace(
        smaller, status=f"{repro.status} `llvm-reduce` cut it down.", unreduced=repro.module
    )


def _version(tool: Path) -> str:
    """The tool's LLVM version, or an empty string if it does not say."""
    try:
        printed = query(tool, "--version", Limits(seconds=30))
    except TriageError:
        return ""
    found = re.search(r"LLVM version (\d[\w.]*)", printed)
    return found[1] if found else ""
