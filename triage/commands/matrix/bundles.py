"""One reduced bundle for each group of failures."""

import re
from dataclasses import replace
from pathlib import Path

from triage.bundle.folder import claim
from triage.classifiers import Kind
from triage.commands.matrix.results import BundleResult, Group
from triage.commands.reduce import Interrupted, Settings, reduce_case
from triage.commands.reduce.checkpoint import identity
from triage.commands.reduce.progress import Progress
from triage.errors import TriageError
from triage.frontends.models import format_of

_SUFFIX = re.compile(r"\.(mlir|onnx).*", re.IGNORECASE)


def bundle_group(
    group: Group, folder: Path, settings: Settings, progress: Progress
) -> BundleResult:
    """A group that cannot be reduced must not cost the others their bundles."""
    if group.failure.kind is Kind.INVALID_INPUT:
        return BundleResult(problem="invalid input is not a compiler bug")
    cell = group.smallest.cell
    if not group.in_plain_sight:
        return BundleResult(problem=f"another failure hides it; reduce {cell.input} with --all")
    name = f"{_SUFFIX.sub('', Path(cell.input).name)}-{cell.flag_set}"
    name = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).lstrip("-")[:120]
    try:
        case = cell.case
        if group.smallest.measurement.run:
            from triage.commands.matrix.running import with_test_data

            settings = replace(settings, symptom=with_test_data(cell.symptom, Path(cell.input)))
        if model_format := format_of(case.name):
            case = model_format.load(case, cell.opset, settings.limits)
        # This finds the cell's unfinished bundle, or else the next free number.
        run_id = identity(case, settings.symptom, settings.level)
        with claim(folder / f"{name}-repro", run_id, False, False, []) as free:
            output = free.path
        reduction = reduce_case(case, replace(settings, output=output), progress)[0]
    except Interrupted as stop:
        return BundleResult(stop.reductions[0].bundle, interrupted=True)
    except TriageError as error:
        return BundleResult(problem=str(error))
    report = reduction.to_json()
    return BundleResult(
        reduction.bundle,
        confirmed=report["confirmed"],
        failure_rate=report["failure_rate"],
        has_private_files=bool(report["private_files"]),
    )
