"""`triage reduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli import options, symptoms
from triage.cli.options import CaseOptions
from triage.commands.symptom_table.request import SymptomOptions
from triage.commands.symptom_table.user_script import TEST

if TYPE_CHECKING:
    from triage.commands.reduce import Reduction, Settings


@click.command("reduce", cls=options.CompilerCommand)
@options.case
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder for the bundle [INPUT-repro].",
)
@click.option("--force", is_flag=True, help="Replace a bundle that is already there.")
@click.option(
    "--level",
    type=click.Choice(["auto", "program", "dispatch"]),
    default="auto",
    help="Reduce the program or its failing dispatch [auto: the program, where possible].",
)
@click.option(
    "--all",
    "all_failures",
    is_flag=True,
    help="Write a bundle for each bug in the input, not only for the first.",
)
@click.option(
    "--check-releases",
    is_flag=True,
    help="Install other releases, to see whether the bug is fixed or is a regression.",
)
@symptoms.options_for("reduce")
@click.option(
    "--workarounds", is_flag=True, help="Also look for flags with which the input compiles."
)
@click.option(
    "--reducers",
    metavar="NAMES",
    help="Use only these reducers. Write `no-NAME` to leave one out instead.",
)
@options.include_data
@click.option("--no-smallest", is_flag=True, help="Do not write smallest.mlir, which saves time.")
@click.option(
    "--ir-dump", is_flag=True, help="Add the reduced input's IR after every pass to the bundle."
)
@click.option(
    "--explain", is_flag=True, help="Also find the pass that made the IR wrong, as `explain` does."
)
@options.iree_source
@options.llvm_bin
@click.option(
    "--attempts",
    metavar="N",
    type=click.IntRange(min=1),
    help="Compile up to N times to see a flaky failure [as many as fit in 2 s].",
)
@options.jobs
@click.option(
    "--time-limit",
    type=options.SECONDS,
    metavar="SECONDS",
    help="Stop reducing after this time, and bundle the smallest program so far.",
)
@click.option("--stats", is_flag=True, help="Show where compiles and time went.")
@options.as_json
def command(
    given: CaseOptions,
    symptom_options: SymptomOptions,
    stats: bool,
    as_json: bool,
    **as_given: Any,
) -> None:
    """Shrink INPUT to a small valid program that fails the same way, and write a bundle.

    With no compiler flags, they come from INPUT's `// RUN:` line, or else from what it is.

    \b
    Examples:
      triage reduce dispatch.mlir
      triage reduce model.onnx --all --target gfx942
      triage reduce --command @build.log
      triage reduce model.mlir --run --input @x.npy -- --iree-hal-target-backends=llvm-cpu
    """
    from triage.cli.display import showing_progress
    from triage.cli.views import reduce as summary
    from triage.commands.reduce import Interrupted, reduce_case
    from triage.commands.reduce.progress import Progress
    from triage.errors import INTERRUPTED

    symptom = symptoms.symptom_asked_for(symptom_options, given.source)
    case = given.load()
    pasted = given.pasted or ""
    named = (given.source, symptom_options[TEST], pasted[1:] if pasted.startswith("@") else None)
    settings = settings_from(
        limits=given.limits,
        symptom=symptom,
        good=symptom_options.good_side(given.limits),
        protected=tuple(Path(path) for path in named if path),
        **as_given,
    )
    status, progress = 0, Progress()
    with showing_progress():
        try:
            reductions = reduce_case(case, settings, progress)
        except Interrupted as interrupted:
            reductions, status = interrupted.reductions, INTERRUPTED
    if stats:
        summary.show_stats(progress)
    _show(reductions, as_json, settings.all_failures)
    raise SystemExit(status)


def settings_from(
    jobs: int | None,
    reducers: str | None,
    workarounds: bool,
    ir_dump: bool,
    explain: bool,
    no_smallest: bool,
    **as_given: Any,
) -> "Settings":
    """Turn the options that `reduce` shares with `watch` into settings."""
    from triage.commands.explain.commits import Checkout
    from triage.commands.reduce import Settings
    from triage.errors import TriageError
    from triage.reducers import named_reducers
    from triage.system.pool import default_jobs

    if as_given["iree_source"]:
        if not explain:
            raise TriageError("--iree-source goes only with --explain", "add --explain")
        Checkout(as_given["iree_source"])  # which refuses a wrong folder before the work starts
    extras = {
        "workarounds": workarounds,
        "ir-dump": ir_dump,
        "explain": explain,
        "smallest": not no_smallest,
    }
    return Settings(
        jobs=jobs or default_jobs(),
        extras=[name for name, is_wanted in extras.items() if is_wanted],
        reducers=None if reducers is None else named_reducers(reducers),
        **as_given,
    )


def _show(reductions: "list[Reduction]", as_json: bool, all_failures: bool) -> None:
    from triage.cli import terminal
    from triage.cli.views import reduce as summary

    if as_json:
        documents = [reduction.to_json() for reduction in reductions]
        terminal.show_json({**documents[0], **({"reductions": documents} if all_failures else {})})
        return
    for reduction in reductions:
        summary.show_result(reduction.result, reduction.bundle, reduction.posting)
    if all_failures:
        summary.show_blockers([reduction.to_json() for reduction in reductions])
    else:
        summary.show_other_bugs(reductions[0].result)
