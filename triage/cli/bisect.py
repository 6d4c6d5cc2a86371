"""`triage bisect`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli import options

if TYPE_CHECKING:
    from triage.bisect.bench import Bench
    from triage.compiler.case import Case

_INTERRUPTED = 130


@click.command("bisect", cls=options.CompilerCommand)
@options.source
@click.option(
    "--flag",
    "searched",
    metavar="FLAG",
    multiple=True,
    help="A flag to search, or its values: --x=1..64, '--x={a,b}'. [those after --]",
)
@click.option("--workarounds", is_flag=True, help="Also try flags that may get INPUT through.")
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
@options.command
@options.compiler
@options.match
@options.jobs
@options.timeout
@options.memory_limit
@options.as_json
def command(
    source: str | None,
    flags: tuple[str, ...],
    searched: tuple[str, ...],
    workarounds: bool,
    catalogues: tuple[Path, ...],
    versions: str | None,
    pasted: str | None,
    compiler: str | None,
    match: str | None,
    jobs: int | None,
    timeout: float | None,
    memory_limit: int | None,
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
    """
    from triage.bisect.bench import Bench
    from triage.bisect.display import show_trial
    from triage.errors import TriageError
    from triage.inputs import load_case
    from triage.report import terminal
    from triage.trials.pool import default_jobs, local_pool

    workarounds = workarounds or bool(catalogues)
    if versions is not None and (searched or workarounds):
        raise TriageError(
            "--versions cannot be combined with --flag or --workarounds",
            "run one search at a time, and put the compiler's flags after `--`",
        )
    case = load_case(source, flags, command=pasted, compiler=compiler)
    terminal.show_toolchain(case.toolchain)
    limits = options.limits(timeout, memory_limit)
    with local_pool(jobs or default_jobs()) as pool:
        # How long one release takes says little about another.
        adapt = timeout is None and versions is None
        bench = Bench(pool, limits, match=match, adapt=adapt, listener=show_trial)
        if versions is None:
            status = _flags(case, searched, bool(flags), workarounds, catalogues, bench, as_json)
        else:
            status = _versions(case, versions, bench, as_json)
    raise SystemExit(status)


def _flags(
    case: "Case",
    given: tuple[str, ...],
    explicit_base: bool,
    workarounds: bool,
    catalogues: tuple[Path, ...],
    bench: "Bench",
    as_json: bool,
) -> int:
    from dataclasses import replace

    from triage.bisect.catalogue import load_catalogues
    from triage.bisect.display import show_flag_report
    from triage.bisect.flag_search import bisect_flags
    from triage.bisect.searched import parse_searched
    from triage.report import terminal

    searched = parse_searched(given) if given else None
    if searched and not explicit_base:  # a RUN line or a pasted command holds the suspects too
        case = replace(case, flags=tuple(f for f in case.flags if f not in searched.flags))
    known = load_catalogues(case.toolchain, catalogues)
    report = bisect_flags(case, searched, bench, known, workarounds)
    if as_json:
        terminal.show_json(report.to_json())
    else:
        show_flag_report(report)
    return _status(report.failing is not None, report.interrupted, case, bench)


def _versions(case: "Case", versions: str, bench: "Bench", as_json: bool) -> int:
    from triage.bisect.display import show_version_report
    from triage.bisect.releases import parse_builds
    from triage.bisect.version_search import bisect_versions
    from triage.bisect.wheel_cache import WheelCache
    from triage.report import terminal

    cache = WheelCache(terminal.progress)
    report = bisect_versions(case, parse_builds(versions, cache.versions), bench, cache)
    if as_json:
        terminal.show_json(report.to_json())
    else:
        show_version_report(report)
    return _status(report.source is not None, report.interrupted, case, bench)


def _status(found_failure: bool, interrupted: bool, case: "Case", bench: "Bench") -> int:
    from triage.report import terminal

    if interrupted:
        terminal.show_error("interrupted", "the result above is as far as the search got")
        return _INTERRUPTED
    if found_failure:
        return 0
    if bench.target.match is None:
        problem = f"no trial of {case.name} showed a failure to work on"
        terminal.show_error(problem, "pass the flags of the failing command after `--`")
    else:
        problem = f"no trial's output matches {bench.target.match!r}"
        terminal.show_error(problem, "see what the compiler prints with `triage check`")
    return 1
