"""Runs `triage reduce` and every installed peer on a folder of cases. See --help."""

import fnmatch
import importlib.util
import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import click
import measure
from comparison import Row, Run, to_markdown
from judge import BenchmarkCase, Judge, Size, read_cases
from peers import PEERS, find_peer, run_peer

from triage.compiler.toolchain import find_toolchain
from triage.system.storage import write_whole

TOOLS = ("triage", *PEERS)


@dataclass(frozen=True)
class Contest:
    """The conditions that every tool gets. A run works in `folder` and saves its IR as `kept`."""

    judge: Judge
    cores: int
    cap: float
    machine: str

    def run_triage(self, case: BenchmarkCase, folder: Path, kept: Path) -> Run:
        options = ["-j", str(self.cores), "--time-limit", str(self.cap)]
        if case.is_hang:
            options += ["--timeout", str(self.judge.hang_timeout)]
        ir = Path(shutil.copyfile(case.input, folder / "input.mlir"))
        try:
            reduced = measure.reduce_cold(ir, case.flags, options, self.judge.toolchain, folder)
        except measure.RunFailed as error:
            return Run(None, [], 0.0, 0, self.cap, self.machine, str(error))
        report = reduced.report
        shutil.copyfile(reduced.repro, kept)
        size = self.judge.size(reduced.repro)
        if size and not self.judge.fails(case, reduced.repro, report["flags"]):
            size = None
        history = _new_lows([(at, ops) for at, ops, _ in report["history"]])
        note = "" if size else "rejected by the judge"
        run = Run(size, history, reduced.seconds, report["compiles"], self.cap, self.machine, note)
        run = replace(run, confirmed_seconds=reduced.confirmed_seconds)
        smallest = reduced.repro.with_name("smallest.mlir")
        if size and smallest.exists() and self.judge.fails(case, smallest, report["flags"]):
            return replace(run, smallest=self.judge.size(smallest))
        return run

    def run_peer(
        self, name: str, program: list[str], case: BenchmarkCase, folder: Path, kept: Path
    ) -> Run:
        run = run_peer(name, program, case, self.judge, folder, self.cores, self.cap)
        shutil.copyfile(folder / "log.txt", kept.with_suffix(".log"))
        with ThreadPoolExecutor(self.cores) as pool:
            sizes = pool.map(self.judge.size, [path for _, path in run.accepted])
        valid = [(size, *copy) for size, copy in zip(sizes, run.accepted, strict=True) if size]
        confirmed = (each for each in sorted(valid) if self.judge.fails(case, each[2], case.flags))
        size, _, best = next(confirmed, (None, None, None))
        if best:
            shutil.copyfile(best, kept)
        note = "" if size else "no result"
        if run.status:
            note = "crashes" if run.status < 0 else f"exits {run.status}"
        history = _new_lows([(at, seen.ops) for seen, at, _ in valid if size and seen >= size])
        return Run(size, history, run.seconds, run.trials, self.cap, self.machine, note)


def _new_lows(points: list[tuple[float, int]]) -> list[tuple[float, int]]:
    lows: list[tuple[float, int]] = []
    for at, ops in points:
        if not lows or ops < lows[-1][1]:
            lows.append((at, ops))
    return lows


def _measure_input(case: BenchmarkCase, judge: Judge, path: Path, *, time_it: bool) -> bool:
    size = judge.size(case.input)
    if size is None or not judge.fails(case, case.input, case.flags):
        return False
    # Timed only beside triage's own run, so that the ratio is of one machine at one time.
    fields = {"plain_seconds": None, **(measure.load(path) if path.exists() else {})}
    if time_it and not case.is_hang:
        timed = partial(measure.plain_compile_seconds, case.input, case.flags, 3)
        fields |= {"plain_seconds": timed(), "native_seconds": timed(judge.toolchain.compile)}
    measure.save(path, {**fields, "size": asdict(size), "is_dispatch": case.is_dispatch})
    return True


def _saved_row(folder: Path, reference: Size | None) -> Row:
    runs = {}
    for tool in TOOLS:
        if (path := folder / f"{tool}.json").exists():
            fields = measure.load(path)
            sizes = {key: Size(**fields[key]) for key in ("size", "smallest") if fields.get(key)}
            runs[tool] = Run(**{**fields, **sizes})
    measured = measure.load(folder / "input.json")
    return Row(
        folder.name,
        Size(**measured["size"]),
        reference,
        measured["plain_seconds"],
        runs,
        measured["is_dispatch"],
        measured.get("native_seconds"),
    )


def _report(cases: list[BenchmarkCase], references: dict[str, Size], output: Path) -> None:
    folders = [path.parent for case in cases for path in output.glob(f"raw/{case.name}/input.json")]
    rows = [row for at in folders if (row := _saved_row(at, references.get(at.name))).runs]
    if not rows:
        raise click.ClickException(f"no results are saved in {output}")
    tools = [tool for tool in TOOLS if any(tool in row.runs for row in rows)]
    table = to_markdown(rows, tools)
    write_whole(output / "compare.md", table)
    click.echo(table)
    if importlib.util.find_spec("matplotlib") is None:
        click.echo("no plot: install matplotlib, then run with --report-only", err=True)
        return
    from plot import draw

    draw(rows, tools, output / "compare.png")


def _read_references(path: Path | None) -> dict[str, Size]:
    if path is None:
        return {}
    try:
        return {name: Size(**size) for name, size in measure.load(path).items()}
    except (json.JSONDecodeError, TypeError) as error:
        raise click.ClickException(f"{path}: {error}; see --help for its form") from error


@click.command(context_settings={"show_default": True})
@click.argument("cases_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--case", "chosen", multiple=True, help="A case's name, or a glob. Default: all.")
@click.option("--tool", "tools", multiple=True, type=click.Choice(TOOLS), help="Default: all.")
@click.option("--cap", default=120.0, help="Seconds for one tool on one case.")
@click.option("--cores", default=2, help="Cores that every tool is kept to.")
@click.option("--hang-timeout", default=10.0, help="Seconds after which a hang case hangs.")
@click.option("--cvise", metavar="PATH", help="C-Vise, where it is not on PATH.")
@click.option("--shrinkray", metavar="PATH", help="Shrink Ray, where it is not on PATH.")
@click.option(
    "--references",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help='Sizes to compare with, as JSON: {"CASE": {"ops": 10, "bytes": 758}}.',
)
@click.option("--report-only", is_flag=True, help="Run nothing; use the saved results.")
@click.option("-o", "output", type=click.Path(path_type=Path), help="Default: benchmarks/results.")
def main(
    cases_dir: Path,
    chosen: tuple[str, ...],
    tools: tuple[str, ...],
    cap: float,
    cores: int,
    hang_timeout: float,
    cvise: str | None,
    shrinkray: str | None,
    references: Path | None,
    report_only: bool,
    output: Path | None,
) -> None:
    """Compare reducers on CASES_DIR, where each case is a folder with input.mlir and case.json.

    case.json has `flags`, `match` (patterns that the compiler must still print), `level`
    (dispatch or program) and `kind`. Each run is saved under raw/ as it ends. compare.md and
    compare.png cover every saved run, so one tool can be run again alone.

    \b
    Example:
      python benchmarks/compare.py cases --case 'gpu-*' --tool triage
    """
    output, cases, known = (
        output or measure.RESULTS,
        read_cases(cases_dir),
        _read_references(references),
    )
    for glob in chosen or ["*"]:
        if not fnmatch.filter([case.name for case in cases], glob):
            raise click.UsageError(f"no {glob}/case.json in {cases_dir}")
    if report_only:
        _report(cases, known, output)
        return
    toolchain = find_toolchain(measure.installed_script("iree-compile"))
    judge = Judge(toolchain, hang_timeout)
    contest = Contest(judge, cores, cap, measure.prepare_machine(cores, toolchain))
    given = {"cvise": cvise, "shrinkray": shrinkray}
    programs = {}
    for peer in (tool for tool in tools or TOOLS if tool in PEERS):
        if program := find_peer(peer, given.get(peer), toolchain):
            programs[peer] = program
        elif tools or given.get(peer):
            raise click.UsageError(f"{peer} is not installed at {given.get(peer) or 'any of PATH'}")
        else:
            click.echo(f"skipping {peer}, which is not on PATH", err=True)
    with_triage = "triage" in (tools or TOOLS)
    for case in cases:
        if chosen and not any(fnmatch.fnmatch(case.name, glob) for glob in chosen):
            continue
        raw = output / "raw" / case.name
        if not _measure_input(case, judge, raw / "input.json", time_it=with_triage):
            click.echo(f"skipping {case.name}, which does not fail as labelled here", err=True)
            continue
        for tool in ["triage"] * with_triage + list(programs):
            kept = raw / f"{tool}.mlir"
            kept.unlink(missing_ok=True)
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                if tool == "triage":
                    run = contest.run_triage(case, Path(folder), kept)
                else:
                    run = contest.run_peer(tool, programs[tool], case, Path(folder), kept)
            measure.save(raw / f"{tool}.json", asdict(run))
            said = f"{run.size or ''} in {run.seconds:.1f} s, {run.trials} trials {run.note}"
            click.echo(f"{case.name}: {tool}: {said.strip()}", err=True)
    _report(cases, known, output)


if __name__ == "__main__":
    main()
