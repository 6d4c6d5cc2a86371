"""A case: one question for a judge, stored as a folder with `case.json` and plain files."""

import fnmatch
import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Case:
    """What `case.json` holds. Files are named relative to the case's folder.

    A right case is of one of four kinds, by its reference: `truth` (the float64 results, rounded),
    `framework` (the framework's own results), `build` (other flags), or `alone` (none is named).
    A fault is of the kind `bad-expected` or `bad-compiler`, by where it was seeded.
    """

    name: str
    program: str
    front_end: str
    element_type: str
    kind: str
    source: str  # input.mlir or model.onnx
    compiler: str  # the real one
    runtime: str
    flags: list[str]
    inputs: list[str]
    actual: list[str]  # what module.vmfb, the build under judgement, gives
    reference: list[str]  # the expected outputs, or what the good build gives; empty if `alone`
    build_errors: list[float]  # of the right build, as `relative_errors` gives them
    good_flags: list[str] | None = None
    fault: dict[str, Any] | None = None
    fault_size: float | None = None

    @property
    def side(self) -> str:
        """`right` or `faults`."""
        return "right" if self.fault is None else "faults"

    def write(self, folder: Path) -> None:
        """Store the case in its folder."""
        (folder / "case.json").write_text(json.dumps(asdict(self), indent=2) + "\n")


def stable_hash(text: str) -> int:
    """A number that depends only on the text, in every process and on every machine."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")


def split_of(program: str) -> str:
    """`held-out` for a third of all program names, and `tune` for the rest."""
    return "held-out" if stable_hash(program) % 3 == 0 else "tune"


def case_folder(cache: Path, name: str) -> Path:
    """Where the case of this name is stored."""
    return cache / "cases" / name


def read_cases(
    cache: Path, glob: str = "*", side: str | None = None, split: str | None = None
) -> list[Case]:
    """The cache's cases with a matching name, and of the given side and split, if any."""
    cases = [Case(**json.loads(path.read_text())) for path in cache.glob("cases/*/case.json")]
    return [
        case
        for case in sorted(cases, key=lambda case: case.name)
        if fnmatch.fnmatchcase(case.name, glob)
        and side in (None, case.side)
        and split in (None, split_of(case.program))
    ]
