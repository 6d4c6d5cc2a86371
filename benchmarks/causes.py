"""Does `triage explain` name the pass and the pattern that a real fix changed? See --help."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from causes_cases import CauseCase, read_corpus, read_folder
from measure import installed_script, markdown_table, met

from triage.compiler.releases.cache import WheelCache
from triage.compiler.releases.versions import Version
from triage.compiler.toolchain import Toolchain

_FIELDS = ("made_by", "pattern", "phase")
_MIN_PASS_SHARE, _MIN_PATTERN_SHARE, _MAX_PLAIN_COMPILES = 0.8, 0.75, 20
_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    processor_seconds: float


@dataclass(frozen=True)
class Result:
    """One run of `explain`, and one plain compile of the same input through pip's launcher."""

    case: CauseCase
    has_good: bool
    cause: dict[str, Any]
    cost: Cost
    plain: Cost

    def grade(self, field: str) -> str:
        """`right`, `wrong` or `null`; nothing if the case has no answer and none was given."""
        got, answers = self.cause.get(field), self.case.answers[field]
        if answers is None or (got is None and not answers):
            return ""
        if got is None:
            return "null"
        # A pattern's label may leave out its namespace and its template arguments.
        names = {got, got.partition("<")[0].rpartition("::")[2]}
        return "right" if names.intersection(answers) else "wrong"

    @property
    def fix_rank(self) -> int | None:
        commits = [each["commit"] for each in self.cause.get("commits") or ()]
        return commits.index(self.case.fix) + 1 if self.case.fix in commits else None


def _timed(argv: Sequence[str], folder: Path, **variables: str) -> tuple[str, Cost]:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started, before = time.perf_counter(), used()
    run = subprocess.run(
        argv,
        cwd=folder,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
    )
    return run.stdout, Cost(time.perf_counter() - started, used() - before)


def _release(version: str, case: CauseCase) -> Toolchain:
    parsed = Version.parse(version)
    assert parsed is not None
    return WheelCache().toolchain(parsed, with_runtime=bool(case.options))


def _explain(case: CauseCase, source: Path, has_good: bool) -> Result:
    faulty = _release(case.compiler, case)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "input.mlir").write_text(case.input_text(source))
        argv = [sys.executable, "-m", "triage", "explain", "input.mlir", "--json", *case.options]
        argv += ["--compiler", str(faulty.compile)]
        if has_good:
            argv += ["--good-compiler", str(_release(case.fixed_in, case).compile)]
            argv += ["--iree-source", str(source)]
        printed, cost = _timed([*argv, "--", *case.flags], folder)
        plain = [installed_script(case.tool), "input.mlir", *case.flags, "-o", os.devnull]
        _, plain_cost = _timed(plain, folder, IREE_TOOL_PATH=str(faulty.compile.parent))
    document = json.loads(printed or "{}")
    cause = document.get("cause") or {"limits": [document.get("error", "no output")]}
    return Result(case, has_good, cause, cost, plain_cost)


def _row(label: str, results: Sequence[Result]) -> list[str]:
    def share(field: str) -> str:
        graded = [each.grade(field) for each in results if each.case.answers[field]]
        return f"{graded.count('right')} of {len(graded)}"

    wrong = sum(each.grade(field) == "wrong" for each in results for field in _FIELDS)
    listed = [each for each in results if each.cause.get("commits") is not None]
    found = f"{sum(each.fix_rank is not None for each in listed)} of {len(listed)}"
    wall = statistics.median(each.cost.wall_seconds / each.plain.wall_seconds for each in results)
    processor = statistics.median(
        each.cost.processor_seconds / each.plain.processor_seconds for each in results
    )
    shares = map(share, _FIELDS)
    return [label, *shares, str(wrong), found if listed else "", f"{wall:.1f}", f"{processor:.1f}"]


def _targets(results: Sequence[Result]) -> list[str]:
    """The targets, for the runs in which every case but those of one pass has a good build."""
    chosen = [each for each in results if each.has_good != each.case.is_one_pass]
    lines = []
    for field, least in (("made_by", _MIN_PASS_SHARE), ("pattern", _MIN_PATTERN_SHARE)):
        if graded := [each.grade(field) for each in chosen if each.case.answers[field]]:
            share = graded.count("right") / len(graded)
            lines.append(
                f"{field} is right in {share:.0%} (at least {least:.0%}): {met(share >= least)}"
            )
    wrong = sum(each.grade(field) == "wrong" for each in results for field in _FIELDS)
    lines.append(f"{wrong} answers are wrong (none): {met(not wrong)}")
    if ratios := [each.cost.wall_seconds / each.plain.wall_seconds for each in chosen]:
        ratio = statistics.median(ratios)
        is_met = met(ratio <= _MAX_PLAIN_COMPILES)
        lines.append(
            f"the median takes {ratio:.1f} plain compiles (at most {_MAX_PLAIN_COMPILES}): {is_met}"
        )
    return lines


_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("source", type=_FOLDER)
@click.option(
    "--cases", "folder", type=_FOLDER, help="Use these case.json folders, not the corpus."
)
@click.option("--only", multiple=True, metavar="TEXT", help="Only cases with this in their name.")
@click.option("--good/--no-good", default=None, help="Only with, or only without, the good build.")
def main(source: Path, folder: Path | None, only: tuple[str, ...], good: bool | None) -> None:
    """Explain each known cause, with and without the release that fixes it, and grade the answers.

    SOURCE is a clone of iree-org/iree, from which the inputs are read. Releases are installed into
    triage's cache as they are needed. A name is GROUP/CASE, and a group is tuning or held-out.
    """
    cases = read_folder(folder) if folder else read_corpus()
    results = []
    for case in cases:
        if only and not any(text in case.name for text in only):
            continue
        for has_good in (True, False) if good is None else (good,):
            result = _explain(case, source.absolute(), has_good)
            results.append(result)
            told = [
                f"{f} {result.grade(f)} ({result.cause.get(f)})" for f in _FIELDS if result.grade(f)
            ]
            limits = result.cause["limits"] if "null" in map(result.grade, _FIELDS) else []
            told += [f"the fix is commit {result.fix_rank}"] if result.fix_rank else []
            side = "good build" if has_good else "alone"
            click.echo(f"{case.name}, {side}: {'; '.join([*told, *limits])}", err=True)
    rows = []
    for group in dict.fromkeys(each.case.group for each in results):
        for has_good, side in ((True, "with the good build"), (False, "without it")):
            if own := [r for r in results if (r.case.group, r.has_good) == (group, has_good)]:
                rows.append(_row(f"{group}, {side}", own))
    header = ["Cases", "Pass", "Pattern", "Phase", "Wrong", "Fix among the commits"]
    click.echo(markdown_table([*header, "Plain compiles, wall", "The same, processor"], rows))
    click.echo("\n".join(_targets(results)))


if __name__ == "__main__":
    main()
