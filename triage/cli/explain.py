"""`triage explain`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli import options, symptoms
from triage.cli.options import CaseOptions
from triage.commands.symptom_table import symptom_of_bundle
from triage.commands.symptom_table.output_match import MATCH
from triage.commands.symptom_table.request import SymptomOptions
from triage.commands.symptom_table.run_options import DEVICE, RUN, RUNTIME
from triage.errors import NothingToDo, TriageError

if TYPE_CHECKING:
    from triage.commands.explain.subject import Subject
    from triage.compiler.case import Case
    from triage.symptoms.symptom import Symptom

# Dumps around every pass grow with the input. Past these sizes, which are judgements, reducing it
# first costs less than it saves.
_MAX_OPS, _MAX_BYTES = 400, 200_000
_TAKEN_WITH_BUNDLE = ("match", "run", "device", "runtime", "good_compiler", "good_flags")


@click.command("explain", cls=options.CompilerCommand)
@options.case
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder for the IR that the evidence needs [INPUT-cause].",
)
@options.iree_source
@options.llvm_bin
@options.jobs
@symptoms.options_for("check")
@options.as_json
def command(
    given: CaseOptions,
    symptom_options: SymptomOptions,
    output: Path | None,
    iree_source: Path | None,
    llvm_bin: Path | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Find the pass, and the pattern in it, that made the IR wrong.

    INPUT is anything that `triage check` takes, or a bundle. A large input is reduced first. A
    build that has the fix tells the most.

    \b
    Examples:
      triage explain model-repro
      triage explain model-repro --good-compiler ~/iree-build --iree-source ~/iree
      triage explain model.mlir --run --input @x.npy -- --iree-hal-target-backends=llvm-cpu
    """
    from triage.cli import terminal
    from triage.cli.display import showing_progress
    from triage.cli.views import explain as view
    from triage.commands.explain.commits import Checkout
    from triage.commands.explain.folder import choose_folder, write_folder
    from triage.commands.explain.steps import explain
    from triage.system.cancellation import Cancellation
    from triage.system.pool import default_jobs

    if iree_source:
        Checkout(iree_source)  # which refuses a wrong folder now, and not after the work
    folder = choose_folder(output, given.source or "input")
    with showing_progress():
        if _is_bundle(given):
            subject = _from_bundle(given.source or "", given, symptom_options)
        else:
            subject = _from_input(given, symptom_options, folder, jobs)
        subject = replace(subject, iree_source=iree_source, llvm_bin=llvm_bin)
        with Cancellation.current().child(jobs or default_jobs()).bound():
            cause = explain(subject)
    document = view.document(subject.failure, cause, folder)
    if cause.evidence:
        files = {
            **subject.shell.copies,
            **(subject.run.files if subject.run else {}),
            **cause.files,
        }
        write_folder(folder, files, document)
    if as_json:
        terminal.show_json(document)
    else:
        view.show(subject.failure, cause, folder)


def _is_bundle(given: CaseOptions) -> bool:
    from triage.bundle.files import REPORT
    from triage.bundle.reading import read_report
    from triage.system.archive import is_zip

    path = Path(given.source or "")
    if given.source is None or given.pasted is not None:
        return False
    if path.is_file() and path.name == REPORT:
        return True
    return (path.is_dir() or (path.is_file() and is_zip(path))) and read_report(path) is not None


def _from_input(
    given: CaseOptions, symptom_options: SymptomOptions, folder: Path, jobs: int | None
) -> "Subject":
    from triage.commands.explain.start import subject_for
    from triage.symptoms.fails import case_to_search

    symptom = symptoms.symptom_asked_for(symptom_options, given.source)
    case, good = given.load(), symptom_options.good_side(given.limits)
    case = case_to_search(case, symptom, given.limits)
    if _is_large(case):
        bundle = _reduce(case, symptom, given, symptom_options, folder, jobs)
        return _from_bundle(str(bundle), replace(given, flags=()), symptom_options, case)
    control = good.control_for(case.flags, case.toolchain) if good else None
    return subject_for(case, symptom, control, given.limits)


def _is_large(case: "Case") -> bool:
    from triage.compiler.loading import load

    if case.importer or case.test:
        return False
    if case.ir.size > _MAX_BYTES:
        return True
    module = load(case) if case.ir.size > _MAX_OPS * 10 else None  # no op is shorter than that
    return module is not None and module.count_ops() > _MAX_OPS


def _reduce(
    case: "Case",
    symptom: "Symptom",
    given: CaseOptions,
    symptom_options: SymptomOptions,
    folder: Path,
    jobs: int | None,
) -> Path:
    """Write a bundle into the folder, and return its path."""
    from triage.commands.explain.folder import REDUCTION
    from triage.commands.reduce import Settings, reduce_case
    from triage.system.events import note
    from triage.system.pool import default_jobs

    settings = Settings(
        output=folder / REDUCTION,
        jobs=jobs or default_jobs(),
        limits=given.limits,
        force=True,
        symptom=symptom,
        good=symptom_options.good_side(given.limits),
        extras=(),
    )
    reduction = reduce_case(case, settings)[0]
    note(f"to {reduction.result.ops_after} ops, in {reduction.bundle}", "reduced")
    return reduction.bundle


def _from_bundle(
    path: str, given: CaseOptions, symptom_options: SymptomOptions, reduced: "Case | None" = None
) -> "Subject":
    """`reduced` is the user's case, if the bundle has just been made of it."""
    from triage.bundle.reading import read_bundle
    from triage.cli import terminal
    from triage.cli.replay import with_run
    from triage.commands.explain.start import subject_for
    from triage.commands.replay.judging import limits_for
    from triage.commands.replay.staging import Choices, stage
    from triage.compiler.control import Control
    from triage.compiler.toolchain import find_toolchain

    bundle, good = read_bundle(path), symptom_options.good_side(given.limits)
    toolchain = reduced.toolchain if reduced else find_toolchain(given.compiler, given.limits)
    if reduced is None:
        _refuse_what_the_bundle_decides()
        terminal.show_toolchain(toolchain)
    match, good_build = symptom_options[MATCH], good.toolchain if good else None
    choices = Choices(toolchain, given.flags, given.timeout, given.memory_limit, match, good_build)
    runs = symptom_options[RUN] or bool(reduced and bundle.report.run)
    choices = with_run(choices, runs, symptom_options[DEVICE], symptom_options[RUNTIME])
    staged = stage(bundle, choices)
    case, control = staged.case, None
    if good is not None:
        control = good.control_for(case.flags, toolchain)
    elif own := [each for _, each in staged.controls if each is not None]:
        # Another build tells more than other flags do.
        best = min(own, key=lambda each: each.toolchain == toolchain)
        control = Control(best.flags, best.toolchain)
    limits = limits_for(bundle.report, given.timeout, given.memory_limit)
    symptom = symptom_of_bundle(staged, choices)
    try:
        subject = subject_for(case, symptom, control, limits, is_good_optional=good is None)
    except NothingToDo as error:
        if bundle.report.compiler in (None, toolchain.version):
            raise
        hint = f"give --compiler the build that the bundle was made with: {bundle.report.compiler}"
        raise NothingToDo(str(error), hint) from None
    return replace(subject, is_steady=subject.is_steady and bundle.report.failure_rate is None)


def _refuse_what_the_bundle_decides() -> None:
    decided = {*symptoms.parameter_names("check"), "target", "opset_version", "no_raise_opset"}
    if typed := options.first_typed(decided.difference(_TAKEN_WITH_BUNDLE)):
        raise TriageError(f"{typed} does not go with a bundle, which decides that", "leave it out")
