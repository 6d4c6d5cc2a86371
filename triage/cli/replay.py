"""`triage replay`."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from triage.cli import options, symptoms
from triage.commands.symptom_table.output_match import MATCH
from triage.commands.symptom_table.run_options import require_run_extra
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.bundle.reading import Bundle
    from triage.commands.replay.judging import Replay
    from triage.commands.replay.staging import Choices
    from triage.symptoms.symptom import Verdict

_CONTROL_RESULTS = {
    "passes": "still passes",
    "same": "now fails in the same way",
    "other": "fails in another way, so it cannot confirm the bug",
    None: "not tried; name that build with --good-compiler",
}


@click.command("replay", cls=options.CompilerCommand)
@click.argument("bundle", type=click.Path(readable=False))
@options.compiler
@options.build_option("--good-compiler", "The build for a control that names another one.")
@click.option("--run", is_flag=True, help="Run the bundle's code too, confined.")
@click.option("--device", metavar="URI", help="Where to run [the bundle's].")
@click.option(
    "--runtime", type=click.Path(), help="The iree-run-module to use [the one beside the compiler]."
)
@options.timeout
@options.memory_limit
@symptoms.declared(MATCH)
@symptoms.for_replay
@options.jobs
@options.as_json
def command(
    bundle: str,
    flags: tuple[str, ...],
    compiler: str | None,
    good_compiler: str | None,
    run: bool,
    device: str | None,
    runtime: str | None,
    timeout: float | None,
    memory_limit: int | None,
    match: str | None,
    settings: dict[str, Any],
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
    from triage.commands.replay.staging import Choices
    from triage.compiler.toolchain import find_toolchain
    from triage.symptoms.symptom import Verdict

    limits = options.limits(timeout, memory_limit)
    good = find_toolchain(good_compiler, limits) if good_compiler else None
    choices = Choices(find_toolchain(compiler, limits), flags, timeout, memory_limit, match, good)
    choices = with_run(replace(choices, settings=settings), run, device, runtime)
    raise SystemExit(0 if replay_and_show(bundle, choices, as_json) is Verdict.SAME else 1)


def with_run(choices: "Choices", run: bool, device: str | None, runtime: str | None) -> "Choices":
    if not run:
        if device or runtime:
            raise TriageError(
                "an option that you gave applies only when the program is run", "add --run"
            )
        return choices
    require_run_extra()
    from triage.compiler.runtime import named_runtime

    return replace(
        choices, run=True, device=device, runtime=named_runtime(runtime) if runtime else None
    )


def replay_and_show(path: str, choices: "Choices", as_json: bool) -> "Verdict":
    from triage.bundle.reading import read_bundle
    from triage.cli import terminal
    from triage.cli.display import showing_progress
    from triage.commands.replay.judging import replay
    from triage.symptoms.symptom import Verdict

    bundle = read_bundle(path)
    terminal.show_toolchain(choices.toolchain)
    with showing_progress():
        result = replay(bundle, choices)
    if not as_json:
        _show(bundle, result)
        return result.verdict
    terminal.show_json(
        {
            "reproduces": result.verdict is Verdict.SAME,
            "verdict": result.verdict.value,
            "failure": result.trial.failure and result.trial.failure.to_json(),
            "expected": bundle.failure and bundle.failure.to_json(),
            "attempts": result.attempts,
            "compiler": choices.toolchain.version,
            "bundle_compiler": bundle.report.compiler,
            "controls": [
                {"flags": each.flags, "compiler": each.compiler, "verdict": seen and seen.value}
                for each, seen in result.controls
            ],
        }
    )
    return result.verdict


def _show(bundle: "Bundle", result: "Replay") -> None:
    from triage.cli import terminal
    from triage.symptoms.symptom import Verdict
    from triage.system.escaping import one_line

    def say(label: str, text: str, style: str = "bold") -> None:
        terminal.line(label, one_line(text), style)

    name, report = bundle.name, bundle.report
    times = f" ({result.attempts} compiles)" if result.attempts > 1 else ""
    is_contradicted = any(seen is Verdict.SAME for _, seen in result.controls)
    if result.verdict is Verdict.SAME:
        say("reproduces", f"{name} still fails in the same way{times}", "bold green")
    elif result.verdict is Verdict.PASSES:
        does = result.symptom.describe_absence(result.trial)
        say("gone", f"{name} does not reproduce: it {does}{times}", "bold yellow")
    elif is_contradicted:
        say("differs", f"{name} fails, but so does a control: it may be another bug", "bold yellow")
    else:
        say("differs", f"{name} does not reproduce: it fails in another way{times}", "bold yellow")
    if result.trial.failure:
        terminal.show_failure(result.trial.failure)
    if result.verdict is Verdict.SAME or is_contradicted:
        for control, seen in result.controls:
            added = shlex.join(flag for flag in control.flags if flag not in report.flags)
            label = control.label or added or control.compiler
            say("control", f"{label}: {_CONTROL_RESULTS[seen.value if seen else None]}")
    else:
        say("expected", report.match or (report.failure.signature if report.failure else ""))
    if result.trial.outcome.exceeded == "time":
        is_replaced = report.timeout not in (None, result.limits.seconds)
        recorded = f"; the bundle's is {report.timeout:g} s" if is_replaced else ""
        say("limit", f"{result.limits.seconds:g} s{recorded}")
    if report.test:
        say("note", "a --test script judged this bundle, and only the compiler was run here")
