"""Reduces one cell of each group of failures to a bundle, for `triage matrix --reduce`."""

import re
from dataclasses import replace
from pathlib import Path

from triage.bundle.folder import claim
from triage.classifiers import Kind
from triage.commands.matrix.results import BundleResult, Group
from triage.commands.reduce import Interrupted, Settings, reduce_case
from triage.commands.reduce.checkpoint import identity
from triage.commands.reduce.progress import Progress
from triage.commands.symptom_table import entry_for
from triage.compiler.case import Case
from triage.compiler.dispatches import split_into_dispatches
from triage.errors import TriageError
from triage.frontends.models import format_of
from triage.system.process import Limits

_SUFFIX = re.compile(r"\.(mlir|onnx).*", re.IGNORECASE)
# This leaves room for suffixes within the 255 bytes that file systems allow.
_MAX_NAME_CHARACTERS = 120


def bundle_group(
    group: Group, folder: Path, settings: Settings, progress: Progress
) -> BundleResult:
    """Reduce the group's smallest cell to a bundle below `folder`.

    A problem is returned and not raised, so that the other groups still get their bundles.
    """
    if group.failure.kind is Kind.INVALID_INPUT:
        return BundleResult(problem="invalid input is not a compiler bug")
    cell = group.smallest.cell
    # A bug in a dispatch is reduced from that dispatch, if another failure hides it in the program.
    dispatches = [] if group.unmasked else group.dispatches[cell.place]
    if not group.unmasked and not dispatches:
        return BundleResult(problem=f"another failure hides it; reduce {cell.input} with --all")
    name = f"{_SUFFIX.sub('', Path(cell.input).name)}-{cell.flag_set}"
    name = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).lstrip("-")[:_MAX_NAME_CHARACTERS]
    try:
        case = cell.case
        if group.smallest.measurement.looked_for_symptom:
            symptom = entry_for(cell.symptom).for_input(cell.symptom, Path(cell.input))
            settings = replace(settings, symptom=symptom)
        if model_format := format_of(case.name):
            case = model_format.load(case, cell.opset, settings.limits)
        if dispatches:
            case = _smallest_dispatch(case, dispatches, settings.limits)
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


def _smallest_dispatch(program: Case, names: list[str], limits: Limits) -> Case:
    for dispatch in split_into_dispatches(program, limits) or []:
        if dispatch.name in names:
            return dispatch
    raise TriageError(f"{program.name} no longer has the dispatch {names[0]}")
