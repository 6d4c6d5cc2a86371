"""`triage check`."""

import dataclasses
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from triage.cli import options, symptoms
from triage.cli.options import CaseOptions, CompilerCommand, shown_command, typed_again
from triage.cli.symptoms import SymptomOptions
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.compiler.trial import Trial

# What `git bisect run` takes for good, bad, and a commit that cannot be judged.
GOOD, BAD, SKIP = 0, 1, 125
_BISECT_USAGE = "write `triage check --git-bisect BUNDLE --compiler BUILD_DIR`"
_SLOW = "It is slow, but not stuck: the compiler was still moving from pass to pass."
_NOT_FOR_PROFILE = (
    *(field.name for field in dataclasses.fields(SymptomOptions)),
    *("jobs", "timeout", "as_json"),
)
_DECIDED_BY_BUNDLE = (
    *("inputs", "expected", "function", "parameters", "run_command", "rtol", "atol"),
    *("good_flags", "slower", "opset_version", "no_raise_opset"),
)


class _Skipped(click.UsageError):
    exit_code = SKIP


class _CheckCommand(CompilerCommand):
    """Under --git-bisect, no mistake of ours or the user's may mark a commit as bad."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.ClickException as error:
            if any(word.partition("=")[0] == "--git-bisect" for word in ctx.meta["args"]):
                raise _Skipped(error.format_message(), ctx) from error
            raise

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if ctx.params["bundle"] is None:
                raise
            if not isinstance(error, TriageError):
                skipped = TriageError(f"{type(error).__name__}: {error}", "this commit is skipped")
                skipped.status = SKIP
                raise skipped from error
            error.status = SKIP
            raise


@click.command("check", cls=_CheckCommand)
@options.case
@options.jobs
@symptoms.all_options
@click.option(
    "--git-bisect",
    "bundle",
    metavar="BUNDLE",
    is_flag=False,
    flag_value="",
    type=click.Path(readable=False),
    help="For `git bisect run`: exit 0 if BUNDLE compiles, 1 for its failure, else 125.",
)
@options.as_json
def command(
    given: CaseOptions, wanted: SymptomOptions, jobs: int | None, bundle: str | None, as_json: bool
) -> None:
    """Compile INPUT once and name the failure.

    INPUT is IR, an ONNX model, a dump, a zip, a folder that IREE saved, or - for standard input.

    \b
    Examples:
      triage check model.mlir --target gfx942 -- --iree-opt-level=O3
      triage check model.mlir --run --input @x.npy -- --iree-hal-target-backends=llvm-cpu
      triage check --command @build.log
      git bisect run sh -c 'ninja -C ../build iree-compile iree-opt || exit 125
        triage check --git-bisect ../model-repro --compiler ../build'
    """
    if bundle is not None:
        raise SystemExit(_judge_commit(bundle, given, wanted, as_json))

    from triage.cli import terminal
    from triage.cli.display import showing_progress
    from triage.frontends.provenance import trace
    from triage.frontends.rejection import reject
    from triage.symptoms.slower import TimedTrial
    from triage.symptoms.symptom import Verdict

    wanted.refuse_idle_reference()
    symptom, limits = wanted.symptom(given.source), given.limits
    case = given.load()
    with showing_progress():
        trial = symptom.investigate(case, limits)
    reject(trial, case)
    failure = trial.failure
    if wanted.runs:
        from triage.cli.views.run import show_run
        from triage.symptoms.running.runs import report_of

        if report := report_of(trial):
            following = _next_command(trial) if failure else report.remedy or None
            show_run(report, failure, following, as_json)
            if following and not as_json:
                terminal.show_next(following)
            raise SystemExit(1 if failure else trial.doubt.status if trial.doubt else 0)
    if trial.doubt:
        raise trial.doubt
    matches = None if wanted.match is None else symptom.judge(trial) is Verdict.SAME
    provenance = trace(case, failure, limits)
    following = _next_command(trial) if matches or (failure and matches is None) else None
    timed = trial if isinstance(trial, TimedTrial) else None
    if as_json:
        fields: dict[str, Any] = {"matches": matches} if matches is not None else {}
        if wanted.runs:
            fields["run"] = None
        if wanted.slower:
            fields["timing"] = timed and timed.to_json()
        if failure is None and trial.printed_error:
            fields["printed_error"] = trial.printed_error
        fields.update(provenance.to_json(), next=following)
        terminal.show_json({"failure": failure and failure.to_json(), **fields})
    else:
        lines = [("time", timed.describe())] if timed and not failure else []
        if matches is not None:
            verb = "matches" if matches else "does not match"
            lines.append(("match", f"the output {verb} the pattern"))
        _show(case.name, trial, [*lines, *provenance.lines()], bool(provenance.advice), following)
    raise SystemExit(1 if failure or matches else 0)


def _judge_commit(bundle: str, given: CaseOptions, wanted: SymptomOptions, as_json: bool) -> int:
    from triage.cli.replay import replay_and_show, with_run
    from triage.commands.replay import Choices
    from triage.compiler.toolchain import find_toolchain
    from triage.symptoms.symptom import Verdict

    if given.pasted is not None or given.target or bool(bundle) == bool(given.source):
        raise TriageError("--git-bisect takes one bundle and no other input", _BISECT_USAGE)
    context = click.get_current_context()
    for option in context.command.params:
        is_typed = context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
        if is_typed and option.name in _DECIDED_BY_BUNDLE:
            raise TriageError(
                f"{option.opts[0]} does not go with --git-bisect: the bundle decides that",
                "leave it out",
            )
    toolchain, good = find_toolchain(given.compiler, given.limits), wanted.good_build(given.limits)
    choices = Choices(toolchain, given.flags, given.timeout, given.memory_limit, wanted.match, good)
    choices = with_run(choices, wanted.runs, wanted.device, wanted.runtime)
    verdict = replay_and_show(bundle or given.source or "", choices, as_json)
    return {Verdict.PASSES: GOOD, Verdict.SAME: BAD}.get(verdict, SKIP)


def _show(
    name: str, trial: "Trial", lines: list[tuple[str, str]], is_advised: bool, following: str | None
) -> None:
    from triage.classifiers import meaning
    from triage.cli import terminal

    if trial.failure is None:
        terminal.line("ok", f"{name} compiles", "bold green")
    else:
        terminal.show_failure(trial.failure)
        if not is_advised:
            lines = [*lines, ("meaning", _SLOW if trial.is_moving else meaning(trial.failure))]
    for label, text in lines:
        terminal.line(label, text.replace("\n", " "))
    if following:
        terminal.show_next(following)


def _next_command(trial: "Trial") -> str:
    """`reduce` takes every argument that `check` does, and `profile` those that name the case."""
    if trial.is_moving:
        return typed_again("profile", _NOT_FOR_PROFILE)
    return shown_command("reduce", click.get_current_context().meta["args"])
