"""Times each command and the Python interface, at a usual size and at ten times that."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import click
import measure
from programs import write_layers_with_a_wrong_one
from sweep_speed import Decoder

from triage.compiler.targets import Target
from triage.compiler.toolchain import find_toolchain

LOGS = Path(__file__).resolve().parent.parent / "samples/logs"
VMVX = ["--iree-hal-target-backends=vmvx"]
CPU = ["--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=x86-64-v3"]
# The last one breaks the decoder.
SUSPECTS = [
    "--iree-opt-strip-assertions",
    "--iree-opt-const-expr-hoisting=false",
    "--iree-opt-outer-dim-concat",
    "--iree-hal-memoization=false",
    "--iree-rocm-llvm-global-isel",
]
COMPILING_SCRIPT = """
import sys, iree.compiler
iree.compiler.compile_file(sys.argv[1], extra_args=sys.argv[2:])
"""


@dataclass(frozen=True)
class Inputs:
    """Generated inputs of one size. At `scale` 1, the decoder has one layer."""

    folder: Path
    scale: int

    def decoder(self, *, fails: bool) -> Path:
        path = self.folder / ("failing.mlir" if fails else "passing.mlir")
        path.write_text(Decoder().text(self.scale, with_argmax=fails))
        return path

    def flags(self, chip: str = "gfx942") -> list[str]:
        return list(Target.named(chip).flags(find_toolchain()))

    def seconds(self, *argv: str | Path, fails: bool = False) -> float:
        return measure.median_seconds(
            list(map(str, argv)), 3 if self.scale == 1 else 1, fails=fails
        )

    def compile_seconds(self, ir: Path, flags: Sequence[str], *, fails: bool = False) -> float:
        compiler, module = measure.installed_script("iree-compile"), self.folder / "module.vmfb"
        return self.seconds(compiler, ir, *flags, "-o", module, fails=fails)

    @cached_property
    def failing_seconds(self) -> float:
        return self.compile_seconds(self.decoder(fails=True), self.flags(), fails=True)

    @cached_property
    def passing_seconds(self) -> float:
        return self.compile_seconds(self.decoder(fails=False), self.flags())

    @cached_property
    def layers(self) -> Path:
        """A small network whose middle layer is wrong on vmvx."""
        write_layers_with_a_wrong_one(path := self.folder / "layers.mlir", 150 * self.scale)
        return path

    def compile_and_run_seconds(self, flags: Sequence[str]) -> float:
        compiling = self.compile_seconds(self.layers, flags)
        runtime = measure.installed_script("iree-run-module")
        call = ["--function=forward", "--input=4x16xf32=1", "--input=16x16xf32=1"]
        return compiling + self.seconds(runtime, f"--module={self.folder / 'module.vmfb'}", *call)


@dataclass(frozen=True)
class Job:
    """Arguments for triage, the status that they must give, and the time that they cannot avoid."""

    arguments: Sequence[str | Path]
    status: int
    unavoidable_seconds: float
    code: str = measure.COMMAND_LINE


def on_failing(*command: str, status: int = 0) -> Callable[[Inputs], Job]:
    return lambda at: Job(
        [*command, at.decoder(fails=True), "--", *at.flags()], status, at.failing_seconds
    )


def on_passing(*command: str) -> Callable[[Inputs], Job]:
    return lambda at: Job(
        [*command, at.decoder(fails=False), "--", *at.flags()], 0, at.passing_seconds
    )


def on_wrong_layer(command: str, status: int) -> Callable[[Inputs], Job]:
    return lambda at: Job(
        [command, at.layers, "--run", "--", *VMVX], status, at.compile_and_run_seconds(VMVX)
    )


def from_python(function: str) -> Callable[[Inputs], Job]:
    code = f"import triage; assert triage.{function}(sys.argv[1], sys.argv[2:])"
    return lambda at: Job([at.decoder(fails=True), *at.flags()], 0, at.failing_seconds, code)


def bisect(at: Inputs) -> Job:
    model = at.decoder(fails=False)
    failing = at.compile_seconds(model, [*at.flags(), *SUSPECTS], fails=True)
    searched = [f"--flag={flag}" for flag in SUSPECTS]
    return Job(["bisect", model, *searched, "--", *at.flags()], 0, failing + at.passing_seconds)


def matrix(at: Inputs) -> Job:
    model = at.decoder(fails=False)
    seconds = at.passing_seconds + at.compile_seconds(model, at.flags("gfx1100"))
    return Job(["matrix", model, "--target=gfx942", "--target=gfx1100"], 0, seconds)


def replay(at: Inputs) -> Job:
    measure.run_cold(["reduce", at.decoder(fails=True), "-o", "kept", "--", *at.flags()], at.folder)
    return Job(["replay", "kept"], 0, at.seconds("sh", at.folder / "kept/repro.sh", fails=True))


def like_speeds(at: Inputs) -> Job:
    good = f"--good-flags={' '.join(CPU)} --iree-opt-strip-assertions"
    arguments = ["check", at.layers, "--run", "--slower=2", good, "--", *CPU]
    return Job(arguments, 0, 2 * at.compile_and_run_seconds(CPU))


def watch(at: Inputs) -> Job:
    script = [sys.executable, "-c", COMPILING_SCRIPT, at.decoder(fails=False), *at.flags()]
    return Job(["watch", "--", *script], 0, at.seconds(*script))


def classify(at: Inputs) -> Job:
    """A log of 20 MB at scale 1, beside a loop in Python that only looks at each line."""
    filler = b"[ 42%] Building CXX object compiler/src/iree/compiler/Passes.cpp.o\n" * 300_000
    log = at.folder / "build.log"
    log.write_bytes((filler + (LOGS / "crash.log").read_bytes()) * at.scale)
    reading = "import sys; sum('error' in line for line in open(sys.argv[1]))"
    return Job(["classify", log], 0, at.seconds(sys.executable, "-c", reading, log))


JOBS: dict[str, Callable[[Inputs], Job]] = {
    "check, passes": on_passing("check"),
    "check, fails": on_failing("check", status=1),
    "triage.check()": from_python("check"),
    "reduce": on_failing("reduce"),
    "triage.reduce()": from_python("reduce"),
    "explain": on_failing("explain"),
    "replay": replay,
    "bisect": bisect,
    "bisect --workarounds": on_failing("bisect", "--workarounds"),
    "matrix": matrix,
    "profile": on_passing("profile"),
    "check --run": on_wrong_layer("check", status=1),
    "reduce --run": on_wrong_layer("reduce", status=0),
    "check --run --slower": like_speeds,
    "watch": watch,
    "classify": classify,
}


def cells(job: Job, folder: Path) -> list[str]:
    run = measure.run_cold(job.arguments, folder, job.code)
    if run.status != job.status:
        click.echo(run.stderr, err=True)
        return ["", f"**ended with status {run.status}**", ""]
    for bundle in filter(Path.is_dir, folder.glob("*-repro*")):
        shutil.rmtree(bundle)
    ratio = f"{run.seconds / job.unavoidable_seconds:.1f}"
    if run.confirmed_seconds:
        ratio += f" (confirmed at {run.confirmed_seconds / job.unavoidable_seconds:.1f})"
    own = f"{run.own_seconds:.1f} s, {run.own_memory / 10**6:.0f} MB"
    return [f"{job.unavoidable_seconds:.2f} s", ratio, own]


@click.command(context_settings={"show_default": True})
@click.option("--job", "names", multiple=True, type=click.Choice(list(JOBS)), help="Default: all.")
@click.option("--scale", "scales", multiple=True, default=(1, 10), help="The decoder's layers.")
def main(names: tuple[str, ...], scales: tuple[int, ...]) -> None:
    """Print each job's time on two cores, over that of the compiles and runs that it cannot avoid.

    Those go through pip's launchers, as a user's do. "Own" is the processor time and the peak
    memory of the triage process alone. Each job starts with an empty cache.
    """
    click.echo(measure.prepare_machine(2, find_toolchain()), err=True)
    rows = []
    with tempfile.TemporaryDirectory() as root:
        sizes = [Inputs(Path(tempfile.mkdtemp(dir=root)), scale) for scale in scales]
        for name in names or JOBS:
            rows.append(
                [name, *(cell for at in sizes for cell in cells(JOBS[name](at), at.folder))]
            )
            click.echo(rows[-1], err=True)
    titles = ("Unavoidable", "Ratio", "Own")
    header = ["Job", *(f"{title}, {scale}x" for scale in scales for title in titles)]
    click.echo(measure.markdown_table(header, rows))


if __name__ == "__main__":
    main()
