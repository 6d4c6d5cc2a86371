"""The state from which an unfinished reduction resumes, kept in its bundle."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from triage.commands.reduce.settings import Settings
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.errors import TriageError
from triage.formats.bundle.folder import RESUME_FILE, RESUME_FORMAT, BundleFolder
from triage.formats.bundle.privacy import scrub
from triage.formats.bundle.scripts import with_run_line
from triage.ir.model import Module
from triage.ir.parser import parse


def identity(case: Case, settings: Settings) -> str:
    """Equal for runs of one command on one input."""
    asked = (
        case.flags,
        case.tool,
        settings.symptom.spec().get("match"),
        settings.level,
        settings.symptom.spec().get("script"),
    )
    digest = hashlib.sha256(json.dumps(asked).encode())
    for chunk in case.ir.chunks():
        digest.update(chunk)
    return digest.hexdigest()


class Checkpoint:
    """What is read back is only a suggestion: it is compiled again before it is used."""

    def __init__(self, folder: BundleFolder, flags: Flags) -> None:
        self._folder, self._flags = folder, flags
        self._stages = self._read()
        self._was_resumed = bool(self._stages)

    def stages(self) -> list[str]:
        return list(self._stages)

    def saved(self, stage: str) -> tuple[Module, Flags] | None:
        try:
            entry = self._stages[stage]
            # Flags are stored by position, so that no path of this machine is in the bundle.
            flags = [self._flags[at] if isinstance(at, int) else at for at in entry["flags"]]
            if any(
                isinstance(at, str) and not at.startswith("--compile-from=")
                for at in entry["flags"]
            ):
                return None
            return parse(entry["ir"]), Flags(flags)
        except (LookupError, TypeError, ValueError, TriageError):
            return None

    def forget(self, stage: str) -> None:
        self._stages.pop(stage, None)

    def save(self, states: Iterable[ReductionState], best: ReductionState) -> None:
        if best.blobs:
            return
        for state in states:
            flags = [self._flags.index(f) if f in self._flags else f for f in state.case.flags]
            known = self._stages.get(state.stage)
            if not isinstance(known, dict) or len(state.best.text) <= len(known.get("ir", "")):
                self._stages[state.stage] = {"ir": scrub(state.best.text), "flags": flags}
        stored = {
            "format": RESUME_FORMAT,
            "identity": self._folder.identity,
            "stages": self._stages,
        }
        self._folder.write(RESUME_FILE, json.dumps(stored))
        # A resumed run starts larger than it had got.
        sizes = [len(e.get("ir", "")) for e in self._stages.values() if isinstance(e, dict)]
        if len(best.best.text) <= min(sizes) or not self._was_resumed:
            self._folder.write("repro.mlir", scrub(with_run_line(best.best.text, best.case)))

    def _read(self) -> dict[str, Any]:
        try:
            stored = json.loads((self._folder.path / RESUME_FILE).read_text("utf-8"))
            is_ours = (
                stored["format"] == RESUME_FORMAT and stored["identity"] == self._folder.identity
            )
            return dict(stored["stages"]) if is_ours else {}
        except (OSError, LookupError, TypeError, ValueError):
            return {}
