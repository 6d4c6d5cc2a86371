"""`triage matrix`."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli import options, symptoms
from triage.cli.options import CompilerCommand, typed_options
from triage.commands.symptom_table import lacks_good_side, refuse_idle_good_side
from triage.commands.symptom_table.request import SymptomOptions
from triage.errors import INTERRUPTED, TriageError

if TYPE_CHECKING:
    from triage.commands.matrix.plan import Plan
    from triage.commands.matrix.reports.report import Report
    from triage.commands.matrix.results import Matrix
    from triage.compiler.toolchain import Toolchain
    from triage.system.process import Limits

FILE = click.Path(readable=False, path_type=Path)
# The options that say nothing of a single cell, or that its own arguments stand for.
_NOT_FOR_A_CELL = (
    *("flag_sets", "targets", "baseline", "markdown", "junit", "html", "reduce", "output"),
    *("no_cache", "scheduler", "opset_version", "no_raise_opset", "jobs", "include_data"),
    *("known_folders", "versions", "as_json"),
)


@click.command("matrix", cls=CompilerCommand)
@click.argument(
    "sources", metavar="INPUT|DIR...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option(
    "--flag-sets",
    type=FILE,
    metavar="FILE.yaml",
    help="A file of named flag sets, and of expected dispatch counts.",
)
@click.option(
    "--target",
    "targets",
    metavar="NAME",
    multiple=True,
    help="A column for cpu, gfx942, sm_80, vulkan or the like. Repeat it, or use commas.",
)
@click.option(
    "--baseline",
    type=FILE,
    metavar="RESULT.json",
    help="Compare with this output of an earlier run with --json.",
)
@click.option(
    "--known",
    "known_folders",
    metavar="DIR",
    multiple=True,
    type=FILE,
    help="Set aside the bugs that have a bundle in this folder.",
)
@click.option(
    "--markdown",
    type=FILE,
    metavar="FILE",
    help="Write the results as a comment for a pull request.",
)
@click.option("--junit", type=FILE, metavar="FILE", help="Write the results as JUnit XML.")
@click.option(
    "--html", type=FILE, metavar="FILE", help="Write the grid of results as one HTML page."
)
@click.option("--reduce", is_flag=True, help="Reduce one input for each bug, and write its bundle.")
@click.option("-o", "--output", type=FILE, metavar="DIR", help="Where those bundles go [here].")
@click.option(
    "--time-limit",
    type=options.SECONDS,
    metavar="SECONDS",
    help="Stop each reduction after this time.",
)
@options.include_data
@click.option("--no-cache", is_flag=True, help="Compile everything again, ignoring stored results.")
@click.option("--scheduler", metavar="ADDRESS", help="Compile on this Dask scheduler's workers.")
@click.option(
    "--compiler",
    "compilers",
    multiple=True,
    type=click.Path(),
    help="An iree-compile, the folder of a build, or a release. Repeat it to compare builds.",
)
@click.option(
    "--versions",
    metavar="A,B",
    help="Compare these releases and local builds, given as a list or as a range, A..B.",
)
@options.opset_version
@options.no_raise_opset
@symptoms.options_for("matrix")
@options.jobs
@options.timeout
@options.memory_limit
@options.as_json
def command(
    sources: tuple[str, ...],
    flags: tuple[str, ...],
    flag_sets: Path | None,
    targets: tuple[str, ...],
    baseline: Path | None,
    known_folders: tuple[Path, ...],
    reduce: bool,
    output: Path | None,
    time_limit: float | None,
    include_data: bool,
    no_cache: bool,
    scheduler: str | None,
    compilers: tuple[str, ...],
    versions: str | None,
    opset_version: int | None,
    no_raise_opset: bool,
    symptom_options: SymptomOptions,
    jobs: int | None,
    timeout: float | None,
    memory_limit: int | None,
    as_json: bool,
    **reports: Path | None,
) -> None:
    """Compile each INPUT under each flag set, and compare.

    Exits 1 if a cell fails or misses an expectation; with --baseline, only if one got worse.
    Otherwise it exits 3 if a cell is inconclusive. Bugs that are --known do not count.
    Without --run, a stopped sweep resumes when the same command is run again.

    \b
    Examples:
      triage matrix models/ --target cpu --target gfx942
      triage matrix models/ --target cpu --run
      triage matrix models/ --target gfx942 --compiler build-main --compiler build-branch
      triage matrix samples/matrix --flag-sets samples/matrix/flag-sets.yaml --html grid.html
    """
    from triage.bundle.known import KnownBugs, load_known
    from triage.cli import terminal
    from triage.cli.views import matrix as console
    from triage.commands.matrix.baseline import compare, compare_compilers, load_baseline
    from triage.commands.matrix.flag_sets import FlagSets, load_flag_sets
    from triage.commands.matrix.plan import make_plan
    from triage.commands.matrix.reports import check_destinations, write_reports
    from triage.commands.matrix.reports.next_command import next_command
    from triage.commands.matrix.reports.report import Report
    from triage.compiler.targets import Target

    if (output or time_limit or include_data) and not reduce:
        raise click.UsageError(
            "-o, --time-limit and --include-data need --reduce. For results, see --json."
        )
    refuse_idle_good_side(symptom_options)
    limits, implied = options.limits(timeout, memory_limit), []
    if (versions or len(compilers) > 1) and lacks_good_side(symptom_options):
        if scheduler:
            raise TriageError(
                "workers cannot use one compiler as the good side of another",
                "name the good side with --good-flags, or leave out --scheduler",
            )
        first = next(iter(_builds(compilers, versions, limits, with_runtime=True).values()))
        symptom_options = replace(symptom_options, good_compiler=str(first.compile))
        implied.append(f"--good-compiler={first.compile}")
    if scheduler:
        _refuse_local_files(symptom_options)
    symptom, opset = (
        symptoms.symptom_asked_for(symptom_options, None),
        options.chosen_opset(opset_version, no_raise_opset),
    )
    warn = partial(terminal.progress, "warning")
    known = KnownBugs(bug for folder in known_folders for bug in load_known(folder, warn))
    builds = _builds(compilers, versions, limits, with_runtime=symptom.traits.runs_program)
    for build in builds.values():
        terminal.show_toolchain(build)
    toolchain = next(iter(builds.values()))
    names = [name.strip() for given in targets for name in given.split(",")]
    for name in names:
        terminal.progress("target", f"{name}: {shlex.join(Target.named(name).flags(toolchain))}")
    columns = (load_flag_sets(flag_sets) if flag_sets else FlagSets()).for_targets(names)
    asked = [*symptoms.typed_symptom_options("matrix"), *implied]
    plan = make_plan(sources, columns, flags, toolchain, builds).with_symptom(symptom, opset, asked)
    earlier = load_baseline(baseline, plan) if baseline else None
    destinations = {name: path for name, path in reports.items() if path}
    if destinations:
        check_destinations(destinations, [*plan.files, *filter(None, [flag_sets, baseline])])

    matrix = _sweep(plan, limits, jobs, scheduler, use_cache=not no_cache)
    if earlier is None and plan.compilers:
        report = Report(matrix, compare_compilers(matrix, known), known=known, with_baseline=False)
    else:
        report = Report(matrix, compare(matrix, earlier, known) if earlier else None, known=known)
    if not matrix.interrupted:
        report = _with_counts_explained(report, limits, jobs)
    write_reports(report, destinations)
    interrupted = matrix.interrupted
    if reduce and not interrupted:
        interrupted = _reduce(report, output or Path(), jobs, limits, time_limit, include_data)
        write_reports(report, destinations)
    release = [f"--compiler={toolchain.compile}"] if versions else []
    following = next_command(report, [*typed_options(_NOT_FOR_A_CELL), *implied, *release])
    if as_json:
        terminal.show_json({**report.to_json(), "next": following})
    else:
        console.show(report, following)
    raise SystemExit(INTERRUPTED if interrupted else report.status)


def _builds(
    compilers: Sequence[str], versions: str | None, limits: "Limits", *, with_runtime: bool
) -> "dict[str, Toolchain]":
    """The builds to sweep, by the names that their columns get. Releases come first."""
    from triage.cli.display import showing_progress
    from triage.compiler.releases.cache import WheelCache
    from triage.compiler.releases.versions import parse_builds
    from triage.compiler.toolchain import find_toolchain

    local = {
        given.rstrip("/") or given: find_toolchain(options.path_of_build(given), limits)
        for given in compilers
    }
    if versions is None:
        return local or {"": find_toolchain(None, limits)}
    wheels, builds = WheelCache(), {}
    with showing_progress():
        for build in parse_builds(versions, wheels.versions, at_least=1):
            found = wheels.toolchain(build, with_runtime=with_runtime)
            builds[str(build).rstrip("/")] = find_toolchain(found.compile, limits)
    return builds | local


def _refuse_local_files(given: SymptomOptions) -> None:
    """A cluster's workers are sent only the inputs and the files that compiler flags name."""
    local = [option.flag for option in given.values if option.is_local and given.has(option)]
    if given.good_compiler:
        local.append("--good-compiler")
    if local:
        raise TriageError(
            f"workers cannot use {', '.join(local)}", "leave that out, or --scheduler"
        )


def _sweep(
    plan: "Plan", limits: "Limits", jobs: int | None, scheduler: str | None, *, use_cache: bool
) -> "Matrix":
    from triage.cli import terminal
    from triage.cli.display import showing_progress
    from triage.commands.matrix.cluster import cluster_runner
    from triage.commands.matrix.reports.report import duration
    from triage.commands.matrix.sweep import Sweep, local_runner
    from triage.system.plurals import counted
    from triage.system.pool import default_jobs

    for unused in plan.unused_expectations:
        terminal.progress("warning", f"{unused.where}: this expectation matches no input")
    if scheduler is None:
        runner = local_runner(jobs or default_jobs())
    else:
        runner = cluster_runner(scheduler, plan, jobs)
    with showing_progress():
        matrix = Sweep(plan, limits).run(runner, use_cache=use_cache)
    cells, cached = counted(len(matrix.results), "cell"), sum(r.cached for r in matrix.results)
    terminal.progress("swept", f"{cells} in {duration(matrix.seconds)}, {cached} from the cache")
    return matrix


def _with_counts_explained(report: "Report", limits: "Limits", jobs: int | None) -> "Report":
    from dataclasses import replace

    from triage.commands.matrix.count_changes import explain_counts
    from triage.system.pool import default_jobs

    comparison, differences = explain_counts(
        report.matrix,
        report.comparison,
        limits,
        jobs or default_jobs(),
        with_baseline=report.with_baseline,
    )
    return replace(report, comparison=comparison, column_differences=differences)


def _reduce(
    report: "Report",
    folder: Path,
    jobs: int | None,
    limits: "Limits",
    time_limit: float | None,
    include_data: bool,
) -> bool:
    """Add a bundle for each group to the report, and say whether that was interrupted."""
    from triage.cli.display import showing_progress
    from triage.commands.matrix.bundles import bundle_group
    from triage.commands.reduce import Settings
    from triage.commands.reduce.progress import Progress
    from triage.system.events import Note, emit
    from triage.system.pool import default_jobs

    settings = Settings(
        jobs=jobs or default_jobs(), limits=limits, time_limit=time_limit, include_data=include_data
    )
    try:
        for group in report.matrix.groups:
            if report.known_bundles(group):
                continue
            with showing_progress():
                emit(Note("reducing", f"{group.smallest.label}: {group.failure.kind.value}"))
                bundled = bundle_group(group, folder, settings, Progress())
            report.bundles[group.key] = bundled
            if bundled.interrupted:
                return True
    except KeyboardInterrupt:
        return True
    return False
