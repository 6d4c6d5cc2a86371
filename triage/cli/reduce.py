"""`triage reduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli import options, symptoms
from triage.cli.run_options import RunOptions, run_options

if TYPE_CHECKING:
    from triage.commands.reduce import Reduction


@click.command("reduce", cls=options.CompilerCommand)
@options.source
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The bundle [INPUT-repro].",
)
@click.option("--force", is_flag=True, help="Replace a bundle that is already there.")
@options.command
@options.target
@options.compiler
@options.opset
@click.option(
    "--level",
    type=click.Choice(["auto", "program", "dispatch"]),
    default="auto",
    help="Reduce the program or its failing dispatch [auto: the program, if a slice fails].",
)
@click.option("--all", "all_failures", is_flag=True, help="Write a bundle for each bug in a model.")
@click.option(
    "--good-flags", metavar="FLAGS", help="Flags with which it passes: a control, or the reference."
)
@click.option("--good-compiler", type=click.Path(), help="A build on which it passes, likewise.")
@click.option(
    "--check-releases",
    is_flag=True,
    help="Install other releases, to see whether the bug is fixed or is a regression.",
)
@options.match
@run_options
@symptoms.slower
@click.option(
    "--test",
    metavar="SCRIPT",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Keep a valid candidate when `SCRIPT CANDIDATE` exits 0.",
)
@click.option("--workarounds", is_flag=True, help="Look for flags that get the input through.")
@click.option(
    "--reducers",
    metavar="NAMES",
    help="Use only these reducers, or with `no-` before each name, all the others.",
)
@click.option("--no-smallest", is_flag=True, help="Save the time that smallest.mlir takes.")
@click.option("--ir-dump", is_flag=True, help="Add the reduced input's IR after every pass.")
@click.option(
    "--llvm-bin",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where llc and llvm-reduce are [on PATH].",
)
@click.option(
    "--attempts",
    metavar="N",
    type=click.IntRange(min=1),
    help="Compile up to N times to see a flaky failure [as many as fit in 2 s].",
)
@options.jobs
@options.timeout
@options.memory_limit
@click.option(
    "--time-limit", type=options.SECONDS, metavar="SECONDS", help="Then bundle the best so far."
)
@click.option("--stats", is_flag=True, help="Show where compiles and time went.")
@options.as_json
def command(
    source: str | None,
    flags: tuple[str, ...],
    pasted: str | None,
    compiler: str | None,
    good_flags: str | None,
    good_compiler: str | None,
    match: str | None,
    run: RunOptions | None,
    slower: float | None,
    test: Path | None,
    jobs: int | None,
    timeout: float | None,
    memory_limit: int | None,
    reducers: str | None,
    no_smallest: bool,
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
    from triage.commands.reduce import Interrupted, Settings, reduce_case
    from triage.commands.reduce.progress import Progress
    from triage.compiler.toolchain import find_toolchain
    from triage.errors import INTERRUPTED
    from triage.reducers import named_reducers
    from triage.system.pool import default_jobs

    limits = options.limits(timeout, memory_limit)
    symptom = symptoms.chosen_symptom(
        source, good_flags, good_compiler, match=match, run=run, slower=slower, test=test
    )
    if run or slower:  # the good build is then the reference, which is more than a control
        good_flags = good_compiler = None
    case = options.load(source, flags, pasted, compiler, limits)
    named = (source, test, pasted[1:] if pasted and pasted.startswith("@") else None)
    settings = Settings(
        jobs=jobs or default_jobs(),
        limits=limits,
        symptom=symptom,
        good_flags=options.typed_flags(good_flags, "--good-flags"),
        good_compiler=find_toolchain(good_compiler, limits) if good_compiler else None,
        protected=tuple(Path(path) for path in named if path),
        smallest=not no_smallest,
        reducers=None if reducers is None else named_reducers(reducers),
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


def _show(reductions: "list[Reduction]", as_json: bool, all_failures: bool) -> None:
    from triage.cli import terminal
    from triage.cli.views import reduce as summary
    from triage.cli.views.blockers import show_blockers

    if as_json:
        documents = [reduction.to_json() for reduction in reductions]
        terminal.show_json({**documents[0], **({"reductions": documents} if all_failures else {})})
        return
    for reduction in reductions:
        summary.show_result(reduction.result, reduction.bundle, reduction.fits_a_gist)
    if all_failures:
        show_blockers([reduction.to_json() for reduction in reductions])
    else:
        summary.show_other_bugs(reductions[0].result)
