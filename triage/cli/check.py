"""`triage check`."""

import click

from triage.cli import options


@click.command("check", cls=options.CompilerCommand)
@options.source
@options.command
@options.compiler
@options.timeout
@options.memory_limit
@options.as_json
def command(
    source: str | None,
    flags: tuple[str, ...],
    pasted: str | None,
    compiler: str | None,
    timeout: float | None,
    memory_limit: int | None,
    as_json: bool,
) -> None:
    """Compile INPUT once and name the failure.

    \b
    Example:
      triage check model.mlir -- --iree-hal-target-device=hip --iree-rocm-target=gfx942
    """
    from triage.inputs import load_case
    from triage.report import terminal
    from triage.trials.target import reject_bad_input
    from triage.trials.trial import diagnose

    case = load_case(source, flags, command=pasted, compiler=compiler)
    terminal.show_toolchain(case.toolchain)
    trial = diagnose(case, options.limits(timeout, memory_limit))
    reject_bad_input(trial, case.name)
    if as_json:
        terminal.show_json({"failure": trial.failure and trial.failure.to_json()})
    elif trial.failure:
        terminal.show_failure(trial.failure)
    else:
        terminal.out.print(terminal.labelled("ok", f"{case.name} compiles", "bold green"))
    raise SystemExit(1 if trial.failure else 0)
