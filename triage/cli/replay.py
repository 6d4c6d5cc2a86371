"""`triage replay`."""

from typing import TYPE_CHECKING

import click

from triage.cli import options

if TYPE_CHECKING:
    from triage.commands.replay import Replay
    from triage.formats.bundle.reading import Bundle
    from triage.properties.property import Verdict


@click.command("replay", cls=options.CompilerCommand)
@click.argument("bundle", type=click.Path(readable=False))
@options.compiler
@options.timeout
@options.memory_limit
@options.match
@options.jobs
@options.as_json
def command(
    bundle: str,
    flags: tuple[str, ...],
    compiler: str | None,
    timeout: float | None,
    memory_limit: int | None,
    match: str | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """See whether BUNDLE, a folder or a zip, still reproduces.

    The compiler is run from report.json and repro.mlir, never from the bundle's script. The exit
    status is 0 if the failure is the same, and 1 if it is gone or another.

    \b
    Example:
      triage replay model-repro.zip --compiler ~/iree-build
    """
    from triage.properties.property import Verdict

    verdict = replay_and_show(bundle, flags, compiler, timeout, memory_limit, match, as_json)
    raise SystemExit(0 if verdict is Verdict.SAME else 1)


def replay_and_show(
    path: str,
    flags: tuple[str, ...],
    compiler: str | None,
    timeout: float | None,
    memory_limit: int | None,
    match: str | None,
    as_json: bool,
) -> "Verdict":
    from triage.cli import terminal
    from triage.commands import replay as run
    from triage.compiler.toolchain import find_toolchain
    from triage.formats.bundle.reading import read_bundle
    from triage.properties.property import Verdict
    from triage.system.inert import one_line

    def show_attempt(attempt: int, most: int) -> None:
        if most > 1:
            terminal.progress("flaky", f"compile {attempt} of at most {most}")

    bundle, toolchain = read_bundle(path), find_toolchain(compiler)
    terminal.show_toolchain(toolchain)
    if not run.same_version(bundle, toolchain):
        made_with = one_line(bundle.compiler or "")
        terminal.progress("note", f"the bundle was made with another version: {made_with}")
    case = run.case_of(bundle, toolchain, flags)
    result = run.replay(
        bundle,
        case,
        timeout=timeout,
        memory_limit=memory_limit,
        match=match,
        on_attempt=show_attempt,
    )
    if as_json:
        terminal.show_json(
            {
                "reproduces": result.verdict is Verdict.SAME,
                "verdict": result.verdict.value,
                "failure": result.trial.failure and result.trial.failure.to_json(),
                "expected": bundle.failure and bundle.failure.to_json(),
                "attempts": result.attempts,
                "compiler": toolchain.version,
                "bundle_compiler": bundle.compiler,
            }
        )
    else:
        _show(bundle, result)
    return result.verdict


def _show(bundle: "Bundle", result: "Replay") -> None:
    from triage.cli import terminal
    from triage.properties.property import Verdict
    from triage.system.inert import one_line

    def say(label: str, text: str, style: str = "bold") -> None:
        terminal.out.print(terminal.labelled(label, one_line(text), style))

    name, times = bundle.name, f" ({result.attempts} compiles)" * (result.attempts > 1)
    if result.verdict is Verdict.SAME:
        say("reproduces", f"{name} fails as it did{times}", "bold green")
    elif result.verdict is Verdict.PASSES:
        say("gone", f"{name} does not reproduce: it compiles{times}", "bold yellow")
    else:
        say("differs", f"{name} does not reproduce: it fails in another way{times}", "bold yellow")
    if result.trial.failure:
        terminal.show_failure(result.trial.failure)
    if result.verdict is not Verdict.SAME:
        say("expected", bundle.match or (bundle.failure.signature if bundle.failure else ""))
    if result.trial.outcome.exceeded == "time":
        recorded = f"; the bundle's is {bundle.timeout:g} s" if bundle.timeout else ""
        differs = bundle.timeout != result.limits.seconds
        say("limit", f"{result.limits.seconds:g} s{recorded * differs}")
    if bundle.test:
        say("note", "a --test script judged this bundle, and only the compiler was run here")
