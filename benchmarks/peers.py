"""The other reducers, each driven by the same test script."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from judge import COMPILE_TIMEOUT, BenchmarkCase, Judge

from triage.compiler.toolchain import Toolchain

PEERS = ("iree-reduce", "cvise", "shrinkray")
_WIND_DOWN = 5


@dataclass(frozen=True)
class PeerRun:
    """`accepted` has each distinct candidate that passed the test, with its time in seconds."""

    accepted: list[tuple[float, Path]]
    trials: int
    seconds: float
    status: int | None  # `None` if it was still going at the cap


def find_peer(name: str, given: str | None, toolchain: Toolchain) -> list[str] | None:
    """The start of the peer's command line, if it is installed."""
    if program := shutil.which(given or name):
        return [str(Path(program).absolute())]
    if name == "iree-reduce" and not given and toolchain.library:
        shim = Path(__file__).resolve().with_name("iree_reduce.py")
        return [sys.executable, "-S", str(shim), str(toolchain.library)]
    return None


def _arguments(name: str, script: Path, cores: int) -> list[str]:
    if name == "iree-reduce":
        return [str(script), "input.mlir", "-o", "output.mlir"]
    timeout = ["--timeout", str(COMPILE_TIMEOUT)]
    if name == "cvise":
        test = f"{shlex.quote(str(script))} input.mlir"
        return ["--not-c", "-n", str(cores), *timeout, "--tidy", "-c", test, "input.mlir"]
    return [
        *("--ui", "basic", "--no-llm", "--parallelism", str(cores), *timeout),
        *("--formatter", "none", "--no-history", "--assume-deterministic", "--no-restart"),
        *("--input-type", "arg", str(script), "input.mlir"),
    ]


def write_test_script(case: BenchmarkCase, judge: Judge, folder: Path) -> Path:
    """The judge as a quick shell script, which also keeps a copy of what it accepts."""
    (folder / "accepted").mkdir()
    quiet_stacks = case.is_hang or judge.fails(case, case.input, case.flags, symbolize=False)
    opt, trials, accepted = (
        shlex.quote(str(path))
        for path in (judge.toolchain.opt, folder / "trials", folder / "accepted/XXXXXXXX")
    )
    compiler = ["timeout", str(judge.timeout(case)), str(judge.toolchain.compile), *case.flags]
    lines = [
        "#!/bin/sh",
        f"echo >> {trials}",
        f'LLVM_DISABLE_SYMBOLIZATION=1 {opt} "$1" -o /dev/null > /dev/null 2>&1 || exit 1',
        *(["export LLVM_DISABLE_SYMBOLIZATION=1"] if quiet_stacks else []),
        f'output=$({shlex.join(compiler)} "$1" -o /dev/null 2>&1) && exit 1',
        f"[ $? {'-eq' if case.is_hang else '-ne'} 124 ] || exit 1",
        *(
            f"""printf '%s\\n' "$output" | grep -aqP -e {shlex.quote(pattern)} || exit 1"""
            for pattern in case.patterns
        ),
        # The rename keeps out a copy that the peer cut short by ending this script.
        f'copy=$(mktemp {accepted}) && cat "$1" > "$copy" && mv "$copy" "$copy.mlir"',
        "exit 0",
    ]
    script = folder / "test.sh"
    script.write_text("\n".join(lines) + "\n")
    script.chmod(0o755)
    return script


def run_peer(
    name: str,
    program: list[str],
    case: BenchmarkCase,
    judge: Judge,
    folder: Path,
    cores: int,
    cap: float,
) -> PeerRun:
    """Run a peer in the empty `folder`, where its output is left as `log.txt`."""
    script = write_test_script(case, judge, folder)
    shutil.copyfile(case.input, folder / "input.mlir")
    (folder / "trials").touch()
    (folder / "temp").mkdir()
    started = time.time()  # the clock of the files' times
    with (folder / "log.txt").open("wb") as log:
        process = subprocess.Popen(
            [*program, *_arguments(name, script, cores)],
            cwd=folder,
            env={**os.environ, "TMPDIR": str(folder / "temp")},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(cap)
        status, seconds = process.returncode, min(time.time() - started, cap)
        trials = (folder / "trials").stat().st_size
    finally:
        _stop(process)
    copies = [(path.stat().st_mtime - started, path) for path in folder.glob("accepted/*.mlir")]
    first_seen: dict[bytes, tuple[float, Path]] = {}
    for at, path in sorted(copies):
        if at <= cap:
            first_seen.setdefault(path.read_bytes(), (at, path))
    return PeerRun(list(first_seen.values()), trials, seconds, status)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End the peer and all its trials, which would otherwise slow the next tool."""
    tree = []
    if process.poll() is None:
        with contextlib.suppress(psutil.Error):
            tree = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_WIND_DOWN)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    for child in tree:
        with contextlib.suppress(psutil.Error):
            child.kill()
    process.wait()
