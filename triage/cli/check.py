"""`triage check`."""

from typing import TYPE_CHECKING, Any

import click

from triage.cli import options, symptoms
from triage.cli.options import CaseOptions, CompilerCommand, shown_command, typed_again
from triage.commands.symptom_table import entry_for, refuse_idle_good_side
from triage.commands.symptom_table.output_match import MATCH
from triage.commands.symptom_table.request import SymptomOptions
from triage.commands.symptom_table.run_options import DEVICE, RUN, RUNTIME
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.compiler.trial import Trial

# What `git bisect run` takes for good, bad, and a commit that cannot be judged.
GOOD, BAD, SKIP = 0, 1, 125
_BISECT_USAGE = "write `triage check --git-bisect BUNDLE --compiler BUILD_DIR`"
_NOT_FOR_PROFILE = (*symptoms.parameter_names("check"), "jobs", "timeout", "as_json")
# Under --git-bisect the bundle says what to look for. These are the ones that `replay` takes too.
_TAKEN_WITH_BUNDLE = ("match", "run", "device", "runtime", "good_compiler")
_DECIDED_BY_BUNDLE = (
    *(name for name in symptoms.parameter_names("check") if name not in _TAKEN_WITH_BUNDLE),
    "opset_version",
    "no_raise_opset",
)


class _Skipped(click.UsageError):
    exit_code = SKIP


class _CheckCommand(CompilerCommand):
    """Turns every error under --git-bisect into "skip", so that none marks a commit as bad."""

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
@symptoms.options_for("check")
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
    given: CaseOptions,
    symptom_options: SymptomOptions,
    jobs: int | None,
    bundle: str | None,
    as_json: bool,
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
        raise SystemExit(_judge_commit(bundle, given, symptom_options, as_json))

    from triage.cli.display import showing_progress
    from triage.cli.views import check as view
    from triage.frontends.provenance import Provenance, trace
    from triage.frontends.rejection import reject

    refuse_idle_good_side(symptom_options)
    symptom, limits = symptoms.symptom_asked_for(symptom_options, given.source), given.limits
    case = given.load()
    with showing_progress():
        trial = symptom.investigate(case, limits)
    reject(trial, case)
    findings = entry_for(symptom).findings(symptom, trial)
    if trial.doubt and findings.verdict is None:  # there is nothing else to show
        raise trial.doubt
    if findings.source is None:
        provenance = trace(case, trial.failure, limits)
    else:
        provenance = Provenance(case.model, findings.source)
    following = _next_command(trial) if findings.is_reducible else findings.remedy
    if as_json:
        view.show_json(trial, findings, provenance, following)
    else:
        view.show(case.name, trial, findings, provenance, following)
    if trial.failure or findings.is_reducible:
        raise SystemExit(1)
    raise SystemExit(trial.doubt.status if trial.doubt else 0)


def _judge_commit(
    bundle: str, given: CaseOptions, symptom_options: SymptomOptions, as_json: bool
) -> int:
    from triage.cli.replay import replay_and_show, with_run
    from triage.commands.replay.staging import Choices
    from triage.compiler.toolchain import find_toolchain
    from triage.symptoms.symptom import Verdict

    if given.pasted is not None or given.target or bool(bundle) == bool(given.source):
        raise TriageError("--git-bisect takes one bundle and no other input", _BISECT_USAGE)
    if typed := options.first_typed(_DECIDED_BY_BUNDLE):
        raise TriageError(
            f"{typed} does not go with --git-bisect: the bundle decides that", "leave it out"
        )
    toolchain, good = (
        find_toolchain(given.compiler, given.limits),
        symptom_options.good_build(given.limits),
    )
    choices = Choices(
        toolchain, given.flags, given.timeout, given.memory_limit, symptom_options[MATCH], good
    )
    choices = with_run(
        choices, symptom_options[RUN], symptom_options[DEVICE], symptom_options[RUNTIME]
    )
    verdict = replay_and_show(bundle or given.source or "", choices, as_json)
    return {Verdict.PASSES: GOOD, Verdict.SAME: BAD}.get(verdict, SKIP)


def _next_command(trial: "Trial") -> str:
    """The command to suggest: `profile` for a compile that is merely slow, and else `reduce`."""
    if trial.is_moving:
        return typed_again("profile", _NOT_FOR_PROFILE)
    return shown_command("reduce", click.get_current_context().meta["args"])
