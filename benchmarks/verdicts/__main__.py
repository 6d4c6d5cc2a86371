"""The benchmark's command line. See --help."""

import fnmatch
import json
import random
import shutil
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import click

from . import scoring
from .build import build_subject
from .cases import read_cases
from .judges import judge_case
from .programs import all_programs
from .values import FLOAT_TYPES

_CACHE = click.Path(file_okay=False, resolve_path=True, path_type=Path)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
def main() -> None:
    """Measure how often `triage check --run` catches seeded faults and accepts right results.

    \b
    Build the cases once, then judge them as often as you like:
      python -m benchmarks.verdicts build CACHE
      python -m benchmarks.verdicts judge CACHE --split tune --json results.json

    A fault's size is its largest distance from the float64 truth over that of the right build, in
    the result where that ratio is largest. The target counts faults of size 10 or more.
    """


@main.command()
@click.argument("cache", type=_CACHE)
@click.option(
    "--program", "glob", default="*", help="A glob for PROGRAM-TYPE, such as 'jax_*-f16'."
)
@click.option("--faults", type=click.IntRange(0, 5), default=3, help="For each program and type.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Of the data and the faults.")
@click.option("--force", is_flag=True, help="Make again what is already there.")
def build(cache: Path, glob: str, faults: int, seed: int, force: bool) -> None:
    """Export, compile and store the cases in the folder CACHE.

    This needs the extra [benchmark], and downloads three small models. It can be stopped and
    started again. The cases are for this machine's CPU, and for the installed IREE wheels.
    """
    warnings.simplefilter("ignore")  # the exporters have many
    for program in all_programs():
        for element_type in FLOAT_TYPES:
            name = f"{program.name}-{element_type}"
            if fnmatch.fnmatchcase(name, glob):
                record = build_subject(cache, program, element_type, faults, seed, force)
                click.echo("\n  ".join([f"{name}: {record['cases']} cases", *record["notes"]]))
    click.echo(f"{cache} has {len(read_cases(cache))} cases")


@main.command()
@click.argument("cache", type=_CACHE)
@click.option("--triage", help="The command to measure.  [default: the one beside this Python]")
@click.option("--case", "glob", default="*", help="A case's name, or a glob.")
@click.option("--side", type=click.Choice(["right", "faults"]), help="Only this side.")
@click.option("--split", type=click.Choice(["tune", "held-out"]), help="Only these programs.")
@click.option("--sample", type=click.IntRange(min=1), help="Only so many cases, drawn at random.")
@click.option("--seed", default=0, help="Of the sample.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), default=1, help="Cases at once.")
@click.option("--timeout", type=click.IntRange(min=1), default=600, help="Seconds for one verdict.")
@click.option(
    "--json",
    "json_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file for each case's result.",
)
def judge(
    cache: Path,
    triage: str | None,
    glob: str,
    side: str | None,
    split: str | None,
    sample: int | None,
    seed: int,
    jobs: int,
    timeout: int,
    json_file: Path | None,
) -> None:
    """Give the cases of CACHE to triage and its two peers, and print how each did.

    The peers are `iree-run-module --expected_output` and `torch.testing.assert_close`, with their
    defaults. A case is named PROGRAM-TYPE-KIND, and a fault's name ends with what went wrong.

    \b
    Kinds of right cases, by their reference:
      truth         the float64 results, rounded
      framework     what PyTorch, JAX or ONNX Runtime gives in that type
      build         another honest build, as --good-flags
      alone         none is named, so the peers cannot judge it
    Kinds of faults, by where they are:
      bad-expected  in the expected outputs
      bad-compiler  in the compiled program, with the real compiler as --good-compiler
    """
    command = shutil.which(triage or Path(sys.executable).with_name("triage"))
    if command is None:
        raise click.UsageError(f"{triage or 'triage'} is not a command that can be run")
    cases = read_cases(cache, glob, side, split)
    if not cases:
        raise click.UsageError(f"{cache} has no such case")
    if sample and sample < len(cases):
        cases = sorted(random.Random(seed).sample(cases, sample), key=lambda case: case.name)

    results, program = [], Path(command).absolute()
    with ThreadPoolExecutor(jobs) as pool:
        for result in pool.map(lambda case: judge_case(cache, case, program, timeout), cases):
            results.append(result)
            progress = f"[{len(results)}/{len(cases)}] {result.name}"
            click.echo(f"{progress}: {result.verdict}, {result.seconds:.1f} s", err=True)
            if json_file:  # after each case, so that a run that is stopped keeps its results
                json_file.write_text(json.dumps([asdict(x) for x in results], indent=2) + "\n")
    missed = scoring.misses(results)
    lines = [*scoring.table(results), "", *scoring.summary(results), ""]
    click.echo("\n".join([*lines, f"Cases that triage missed: {len(missed)}", *missed]))


if __name__ == "__main__":
    main()
