"""What a verdict costs, beside one plain compile and run of the same program. See --help."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click
import psutil
from measure import installed_script

from triage.compiler.runtime import find_runtime
from triage.compiler.toolchain import find_toolchain

_SAMPLE_SECONDS = 0.01


@dataclass(frozen=True)
class Cost:
    """Processor time and peak memory, of a process together with all that it starts."""

    seconds: float
    megabytes: float


def _cost_of(argv: Sequence[str | Path], output: Path) -> Cost:
    with output.open("w") as file:
        process = psutil.Process(subprocess.Popen(argv, stdout=file, stderr=subprocess.DEVNULL).pid)
    peak = 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(psutil.Error):
            tree = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in tree))
        time.sleep(_SAMPLE_SECONDS)
    usage = ended[2]
    return Cost(usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss << 10) / 1e6)


@click.command()
@click.argument("program", type=click.Path(exists=True, dir_okay=False))
@click.argument("flags", nargs=-1)
@click.option("--input", "inputs", multiple=True, help="As for iree-run-module.")
@click.option("--expected-output", "expected", multiple=True, help="Likewise.")
def main(
    program: str, flags: tuple[str, ...], inputs: tuple[str, ...], expected: tuple[str, ...]
) -> None:
    """Measure `triage check --run` on PROGRAM, which is MLIR with a function `main`."""
    toolchain, values = find_toolchain(), [f"--input={each}" for each in inputs]
    with tempfile.TemporaryDirectory() as scratch:
        module, printed = Path(scratch, "module.vmfb"), Path(scratch, "printed")
        compiling = _cost_of([toolchain.compile, program, *flags, "-o", module], printed)
        argv = [find_runtime(toolchain), f"--module={module}", "--function=main", *values]
        running = _cost_of([*argv, *(f"--expected_output={each}" for each in expected)], printed)
        argv = [installed_script("triage"), "check", program, "--run", "--json", *values]
        argv += [f"--expected-output={each}" for each in expected]
        judging = _cost_of([*argv, "--", *flags], printed)
        run = json.loads(printed.read_text())["run"]
    plain = Cost(compiling.seconds + running.seconds, max(compiling.megabytes, running.megabytes))
    click.echo(f"{run['verdict']}: {run['reason']}")
    click.echo(f"a plain compile and run: {plain.seconds:.1f} s, {plain.megabytes:.0f} MB")
    click.echo(
        f"the verdict: {judging.seconds:.1f} s, {judging.megabytes:.0f} MB, which is "
        f"{judging.seconds / plain.seconds:.1f} and "
        f"{judging.megabytes / plain.megabytes:.1f} times that"
    )


if __name__ == "__main__":
    main()
