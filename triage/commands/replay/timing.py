"""Builds the symptom of a bundle about slow generated code, from its report and `run.flags`."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from triage.bundle.files import REPORT, RUN_FLAGS
from triage.bundle.screening import screen_run_flags
from triage.commands.replay.staging import Choices, Staged
from triage.compiler.case import Case
from triage.compiler.program_data import DataSet, ProgramData
from triage.compiler.trial import Trial
from triage.errors import Inconclusive, TriageError
from triage.frontends.run_command import RunCommand
from triage.frontends.run_values import read_values
from triage.symptoms.running.settings import RunSettings
from triage.symptoms.timing.slow_run import SlowRun
from triage.system.process import Limits


class _Stored(msgspec.Struct):
    ratio: Annotated[float, msgspec.Meta(gt=1, le=1e6)]


@dataclass(frozen=True)
class _Replayed(SlowRun):
    """A timing that decides nothing ends the replay, as it is neither a pass nor another bug."""

    def investigate(self, case: Case, limits: Limits) -> Trial:
        trial = super().investigate(case, limits)
        if trial.doubt:
            raise trial.doubt
        return trial


def symptom_of(staged: Staged, choices: Choices, other_ratio: float | None) -> SlowRun:
    bundle = staged.bundle
    assert bundle.report.symptom is not None
    if bundle.report.timing is None:
        raise Inconclusive(
            f"{bundle.name} is unfinished, and lacks the {RUN_FLAGS} with which to time it",
            "run the `triage reduce` command again, which resumes it",
        )
    try:
        ratio = msgspec.convert(bundle.report.symptom.settings, _Stored).ratio
    except msgspec.ValidationError as error:
        raise TriageError(
            f"{REPORT} in {bundle.name} is damaged: {error}", "download the bundle again"
        ) from None
    flags, folder = bundle.stage_run()
    command = RunCommand(screen_run_flags(flags, f"{RUN_FLAGS} in {bundle.name}"), folder)
    inputs = tuple(v for v in read_values(command.values("input"), folder) if v is not None)
    data = ProgramData(
        command.flags.value("function"),
        (DataSet(inputs),) if inputs else (),
        tuple(command.parameters()),
    )
    device = choices.device or next(iter(command.values("device")), None)
    settings = RunSettings(data, device, choices.runtime, command.runtime_flags())
    return _Replayed(settings, other_ratio or ratio, staged.good_side())
