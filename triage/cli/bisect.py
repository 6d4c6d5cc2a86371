"""`triage bisect`."""

import shlex
from dataclasses import replace
from pathlib import Path

import click

from triage.cli import options, symptoms
from triage.cli.options import CaseOptions, CompilerCommand, typed_options
from triage.commands.symptom_table import lacks_good_side, refuse_idle_good_side
from triage.commands.symptom_table.request import SymptomOptions
from triage.commands.symptom_table.run_options import RUN
from triage.errors import INTERRUPTED, TriageError

# The options that `triage reduce` does not take, or that the flags after `--` stand for.
_NOT_FOR_REDUCE = ("suspects", "workarounds", "catalogues", "versions", "pasted", "target", "jobs")


@click.command("bisect", cls=CompilerCommand)
@options.case
@click.option(
    "--flag",
    "suspects",
    metavar="FLAG",
    multiple=True,
    help="A flag to search. Its value may be a range, 1..64, or a list, {a,b}.",
)
@click.option(
    "--workarounds", is_flag=True, help="Also look for flags with which the input compiles."
)
@click.option(
    "--catalogue",
    "catalogues",
    metavar="FILE.yaml",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Workarounds of your own, tried first. Implies --workarounds.",
)
@click.option(
    "--versions", metavar="A..B", help="Search releases and local builds in place of flags."
)
@symptoms.options_for("bisect")
@options.jobs
@options.as_json
def command(
    given: CaseOptions,
    symptom_options: SymptomOptions,
    suspects: tuple[str, ...],
    workarounds: bool,
    catalogues: tuple[Path, ...],
    versions: str | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Find the flags or the release behind a failure, or a workaround.

    Flags after -- are in every trial, and the --flag ones are searched. With no --flag, those
    after -- are searched.

    \b
    Examples:
      triage bisect model.mlir --workarounds -- --iree-hal-target-device=vulkan --iree-opt-level=O3
      triage bisect model.mlir --flag='--iree-opt-level={O0,O1,O2,O3}' -- FLAGS
      triage bisect model.mlir --versions 3.1.0..3.14.0 -- FLAGS
      triage bisect model.mlir --run --workarounds --target cpu
    """
    from triage.cli import terminal
    from triage.cli.display import showing_progress
    from triage.cli.views import bisect as display
    from triage.commands.bisect.flag_search import FlagReport, bisect_flags
    from triage.commands.bisect.searched_flags import parse_searched
    from triage.commands.bisect.trials import TrialCache
    from triage.commands.bisect.version_search import VersionReport, bisect_versions
    from triage.commands.bisect.workarounds import load_catalogues
    from triage.compiler.flags import Flags
    from triage.compiler.releases.cache import WheelCache
    from triage.compiler.releases.versions import parse_builds
    from triage.frontends.flag_files import expand_flag_files
    from triage.symptoms.fails import case_to_search
    from triage.system.cancellation import Cancellation
    from triage.system.pool import default_jobs, local_pool

    workarounds = workarounds or bool(catalogues)
    if versions is not None and (suspects or workarounds):
        raise TriageError(
            "--versions cannot be combined with --flag or --workarounds",
            "run one search at a time, and put the compiler's flags after `--`",
        )
    refuse_idle_good_side(symptom_options)
    builds = None if versions is None else parse_builds(versions, WheelCache().versions)
    implied = []
    if builds and lacks_good_side(symptom_options):  # it is then the first release of the range
        with showing_progress():
            first = WheelCache().toolchain(builds[0], with_runtime=symptom_options.has(RUN))
        symptom_options = replace(symptom_options, good_compiler=str(first.compile))
    elif suspects and given.flags and lacks_good_side(symptom_options):  # or the other flags
        symptom_options = replace(symptom_options, good_flags=shlex.join(given.flags))
        implied.append(f"--good-flags={symptom_options.good_flags}")
    symptom = symptoms.symptom_asked_for(symptom_options, given.source)
    searched = parse_searched(expand_flag_files(suspects, Path.cwd())) if suspects else None
    case = given.load()
    case = case_to_search(case, symptom, given.limits)
    if case.test and builds is None and searched is None:
        if not workarounds:
            raise TriageError(
                f"no compile of {case.name} fails, and its CHECK lines need the flags that it has",
                "name other flags with --flag, or releases with --versions",
            )
        searched = parse_searched([])
    if searched and not given.flags:  # a RUN line or a pasted command holds the suspects too
        case = replace(case, flags=Flags(f for f in case.flags if f not in searched.flags))

    report: FlagReport | VersionReport
    # One release's time says little of another's.
    adapt = given.timeout is None and versions is None
    jobs = jobs or default_jobs()
    with Cancellation.current().child(jobs).bound(), local_pool(jobs) as pool, showing_progress():
        trials = TrialCache(pool, symptom, given.limits, adapt=adapt)
        if builds is None:
            known = load_catalogues(case.toolchain, catalogues)
            report = bisect_flags(case, searched, trials, known, workarounds)
        else:
            report = bisect_versions(case, builds, trials)

    if as_json:
        terminal.show_json(report.to_json())
    elif isinstance(report, VersionReport):
        display.show_version_report(report, case)
    else:
        display.show_flag_report(report, [*typed_options(_NOT_FOR_REDUCE), *implied])
    if report.interrupted:
        terminal.show_error("interrupted", "the result above is as far as the search got")
        raise SystemExit(INTERRUPTED)
    if not report.found_failure:
        doubt = next((trial.doubt for trial in trials.seen.values() if trial.doubt), None)
        absent = doubt or symptom.absent(case.name)
        said = doubt or f"no trial of {case.name} showed a failure to work on"
        terminal.show_error(str(said), absent.hint)
        raise SystemExit(absent.status)
