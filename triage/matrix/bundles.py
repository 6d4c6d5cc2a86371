"""One reduced bundle for each group of failures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from triage.classifiers import Kind
from triage.compiler.process import Limits
from triage.errors import TriageError
from triage.matrix.results import CellResult, Group


@dataclass(frozen=True)
class Bundled:
    """The bundle made from `source`, or the `problem` that left its group without one."""

    source: CellResult
    path: Path | None = None
    problem: str | None = None


def smallest_cell(group: Group) -> CellResult:
    """The shortest input, under the fewest flags."""
    return min(
        group.results,
        key=lambda result: (Path(result.cell.case.ir).stat().st_size, len(result.cell.case.flags)),
    )


def bundle_group(
    group: Group, folder: Path, jobs: int, limits: Limits, time_limit: float | None
) -> Bundled:
    """A group that cannot be reduced must not cost the others their bundles."""
    from triage.reduction import Settings, reduce_case

    source = smallest_cell(group)
    if group.failure.kind is Kind.INVALID_INPUT:
        return Bundled(source, problem="invalid input is not a compiler bug")
    output = next(path for path in _bundle_paths(source, folder) if _is_free(path))
    settings = Settings(output=output, jobs=jobs, limits=limits, time_limit=time_limit)
    try:
        return Bundled(source, reduce_case(source.cell.case, settings)[0].bundle)
    except TriageError as error:
        return Bundled(source, problem=str(error))


def _bundle_paths(source: CellResult, folder: Path) -> Iterator[Path]:
    name = f"{Path(source.cell.input).name.partition('.mlir')[0]}-{source.cell.flag_set}"
    name = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).lstrip("-")[:120]
    for number in count(1):
        yield folder / f"{name}-repro{'' if number == 1 else f'-{number}'}"


def _is_free(path: Path) -> bool:
    return not path.exists() and not path.with_name(f"{path.name}.zip").exists()
