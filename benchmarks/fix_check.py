"""Is a reduction still the user's bug? Asks the release that fixed it. See --help."""

import fnmatch
import resource
import shutil
from pathlib import Path
from typing import Any

import click
import measure
from fix_check_cases import HELD_OUT, TUNING, FixCase, read_corpus, read_folder, sample
from fix_check_report import Result, describe, summarize
from fix_check_runs import Reducer, first_error, judge_on
from peers import PEERS

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_SPLITS = {TUNING: [TUNING], HELD_OUT: [HELD_OUT], "all": [TUNING, HELD_OUT], "none": []}


def _choose(split: str, folders: tuple[Path, ...], globs: tuple[str, ...]) -> list[FixCase]:
    cases = [case for case in read_corpus() if case.group in _SPLITS[split]]
    for folder in folders:
        cases += read_folder(folder)
    names: set[str] = set()
    for glob in globs or ["*"]:
        matches = fnmatch.filter([case.failure.name for case in cases], glob)
        if not matches:
            raise click.UsageError(f"no case of this split or these folders is named {glob}")
        names.update(matches)
    return [case for case in cases if case.failure.name in names]


def _mislabelled(case: FixCase) -> str | None:
    failure = case.failure
    if not judge_on(case.fails_on).fails(failure, failure.input, failure.flags):
        return f"does not fail as labelled on {case.fails_on}"
    if case.fixed_in and (error := first_error(case.fixed_in, failure.input, failure.flags)):
        return f"still fails on {case.fixed_in}: {error}"
    return None


def _verify(cases: list[FixCase]) -> None:
    faults = [f"{case.name} {fault}" for case in cases if (fault := _mislabelled(case))]
    if faults:
        raise click.ClickException("\n".join(faults))
    click.echo(f"{len(cases)} cases of {len({case.bug for case in cases})} bugs are as labelled")


def _absolute(program: str) -> str:
    if found := shutil.which(program):
        return str(Path(found).absolute())
    raise click.UsageError(f"{program} is not a program")


def _measure(
    reducer: Reducer, cases: list[FixCase], output: Path | None, keep: Path | None
) -> dict[str, Result]:
    """Run the cases that `output` has no result for yet, and save each result as it comes."""
    saved: dict[str, Any] = measure.load(output) if output and output.exists() else {}
    settings = {**vars(reducer), "options": list(reducer.options)}
    run = saved.setdefault(reducer.tool, {"settings": settings, "cases": {}})
    if run["settings"] != settings:
        raise click.UsageError(f"{output} was measured with {run['settings']}; name another file")
    for case in cases:
        if case.name not in run["cases"]:
            run["cases"][case.name] = reducer.run(case, keep and keep / case.name)
            if output:
                measure.save(output, saved)
        if case.group != HELD_OUT:  # to see which of those drift is to tune on them
            click.echo(describe(case.name, run["cases"][case.name]))
    return {case.name: run["cases"][case.name] for case in cases}


@click.command(context_settings={"show_default": True})
@click.argument("options", nargs=-1, metavar="[-- REDUCE OPTIONS]")
@click.option("--split", default=TUNING, type=click.Choice(list(_SPLITS)), help="Of the corpus.")
@click.option("--folder", "folders", multiple=True, type=_FOLDER, help="Further cases.")
@click.option("--case", "globs", multiple=True, help="A case's name, or a glob. Default: all.")
@click.option("--sample", "count", type=click.IntRange(1), help="One case each of so many bugs.")
@click.option("--triage", metavar="PATH", help="Another build of triage to measure.")
@click.option("--peer", "peers", multiple=True, type=click.Choice(PEERS), help="Not triage.")
@click.option("--shrinkray", metavar="PATH", help="Shrink Ray, where it is not on PATH.")
@click.option("--cap", default=60.0, help="Seconds for one peer on one case.")
@click.option("-j", "--jobs", default=1, help="Compiles at once, within one reduction.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the bundles.")
@click.option("-o", "output", type=click.Path(path_type=Path), help="JSON results; resumed.")
@click.option("--report-only", is_flag=True, help="Run nothing; use the results in -o.")
@click.option("--verify", is_flag=True, help="Reduce nothing; check the cases' labels.")
def main(
    options: tuple[str, ...],
    split: str,
    folders: tuple[Path, ...],
    globs: tuple[str, ...],
    count: int | None,
    triage: str | None,
    peers: tuple[str, ...],
    shrinkray: str | None,
    cap: float,
    jobs: int,
    keep: Path | None,
    output: Path | None,
    report_only: bool,
    verify: bool,
) -> None:
    """Reduce each case on the release that fails it, and compile the result on the one that
    fixed it. A case passes if repro.mlir shows the failure on the first, and the second compiles
    it with the bundle's flags, printing no error. The RUN lines of regression-test.mlir are run in
    bash on both. Releases are installed as they are needed.

    The corpus is benchmarks/fixes/cases.yaml. Of its held-out cases only totals are printed.
    In a further folder, each case is a folder with input.mlir and case.json, which has `flags`,
    `match` (patterns of the failure), `compiler` and, if it is known, `fixed_in`. A case with no
    known fix is measured for size and time alone, its processor time also in plain failing
    compiles through pip's launcher. Processor time is that of triage and all that it starts.

    \b
    Examples:
      python benchmarks/fix_check.py --split all -o results.json --keep bundles
      python benchmarks/fix_check.py --split none --folder cases -- --time-limit 300
      python benchmarks/fix_check.py --sample 10 --peer shrinkray --peer iree-reduce
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    cases = _choose(split, folders, globs)
    if count:
        cases = sample(cases, count)
    if verify:
        _verify(cases)
        return
    if report_only and not (output and output.exists()):
        raise click.UsageError("--report-only needs the -o of an earlier run")
    programs = {"triage": triage or measure.installed_script("triage"), "shrinkray": shrinkray}
    for tool in peers or ["triage"]:
        if report_only:
            saved = measure.load(output).get(tool, {"cases": {}})["cases"]
            results = {case.name: saved[case.name] for case in cases if case.name in saved}
        else:
            program = programs.get(tool)
            reducer = Reducer(tool, program and _absolute(program), jobs, options, cap)
            results = _measure(reducer, cases, output, keep / tool if keep and peers else keep)
        click.echo(f"\n{tool}, in geometric means:\n\n{summarize(results)}")


if __name__ == "__main__":
    main()
