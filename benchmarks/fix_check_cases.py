"""The fix check's cases: its own corpus, and folders of further ones."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import click
import yaml
from judge import BenchmarkCase, read_cases

CORPUS = Path(__file__).resolve().parent / "fixes"
TUNING, HELD_OUT = "tuning", "held-out"
_VERSION = 1


@dataclass(frozen=True)
class FixCase:
    """A failure on the release `fails_on`, and the first later release that compiles its input.

    `group` is a split of the corpus, or the name of a further folder. Where no release is known
    to fix the failure, only sizes and times are measured.
    """

    failure: BenchmarkCase
    group: str
    bug: str
    fails_on: str
    fixed_in: str | None

    @property
    def name(self) -> str:
        return f"{self.group}/{self.failure.name}"


def _digest(label: str) -> int:
    return int(hashlib.sha256(label.encode()).hexdigest(), 16)


def split_of(bug: str) -> str:
    """Nobody chooses what is held out, and no bug changes sides as the corpus grows."""
    return HELD_OUT if _digest(bug) % 3 == 0 else TUNING


def read_corpus(folder: Path = CORPUS) -> list[FixCase]:
    path = folder / "cases.yaml"
    listed = yaml.safe_load(path.read_text())
    if listed["version"] > _VERSION:
        raise click.ClickException(f"{path} is in a newer format; update the checkout")
    cases = []
    for split in (TUNING, HELD_OUT):
        for bug, labels in listed[split].items():
            if split_of(bug) != split:
                raise click.ClickException(f"{path}: move {bug} under `{split_of(bug)}`")
            for each in labels["cases"]:
                failure = BenchmarkCase(
                    f"{bug}.{each['input']}.{each['flags']}",
                    folder / f"{each['input']}.mlir",
                    tuple(listed["flags"][each["flags"]].split()),
                    (labels["match"],),
                    is_dispatch=False,
                    is_hang=False,
                )
                cases.append(FixCase(failure, split, bug, each["fails_on"], labels["fixed_in"]))
    return cases


def read_folder(folder: Path) -> list[FixCase]:
    """The folders in `folder` that have an `input.mlir` and a `case.json`."""
    cases = []
    for failure in read_cases(folder):
        labels = json.loads(failure.input.with_name("case.json").read_text())
        group, bug = folder.resolve().name, labels.get("bug", failure.name)
        cases.append(FixCase(failure, group, bug, labels["compiler"], labels.get("fixed_in")))
    if not cases:
        raise click.UsageError(f"no */case.json in {folder}")
    return cases


def sample(cases: list[FixCase], count: int) -> list[FixCase]:
    """The first case of each of `count` bugs, taken in the order of their labels' hashes."""
    first: dict[str, FixCase] = {}
    for case in cases:
        first.setdefault(case.bug, case)
    return [first[bug] for bug in sorted(first, key=_digest)[:count]]
