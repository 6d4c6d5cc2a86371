"""Part of a failure's fingerprint: the pipeline that code generation chose for the dispatch."""

import re
from dataclasses import dataclass

from triage.properties.property import Verdict
from triage.properties.trial import Trial
from triage.properties.wrapper import Wrapper

# `<Name`, `<pipeline = Name` or `<pipeline = #dialect.pipeline<Name>`, by release.
_PIPELINE = re.compile(r"translation_info<(?:pipeline = )?(?:#[\w.]+<)?(\w+)")


def pipeline_of(trial: Trial) -> str | None:
    """The first that the error's notes or the IR after the failure name."""
    found = _PIPELINE.search(trial.outcome.output)
    return found[1] if found else None


@dataclass(frozen=True)
class InPipeline(Wrapper):
    """One message from two pipelines is two bugs: they share little but the pass that checks."""

    pipeline: str

    def judge(self, trial: Trial) -> Verdict:
        verdict = self.inner.judge(trial)
        has_left = verdict is Verdict.SAME and pipeline_of(trial) != self.pipeline
        return Verdict.OTHER if has_left else verdict
