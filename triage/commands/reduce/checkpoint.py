"""The state from which an unfinished reduction resumes, kept in its bundle."""

import contextlib
import hashlib
import json
from collections.abc import Iterable
from typing import Annotated

import msgspec

from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.compiler.loading import points_to_blobs
from triage.errors import TriageError
from triage.formats.bundle.files import IR
from triage.formats.bundle.folder import BundleFolder
from triage.formats.bundle.privacy import scrub
from triage.formats.bundle.scripts import with_run_line
from triage.formats.bundle.side_files import SideFiles
from triage.ir.model import Module
from triage.ir.parser import parse
from triage.properties.property import Property


def identity(case: Case, symptom: Property, level: str) -> str:
    """Equal for runs of one command on one input."""
    spec = symptom.spec()
    asked = (case.flags, case.tool, spec.get("match"), level, spec.get("script"))
    digest = hashlib.sha256(json.dumps(asked).encode())
    for chunk in case.ir.chunks():
        digest.update(chunk)
    return digest.hexdigest()


class _Saved(msgspec.Struct):
    """The input's own flags are stored by position, so that no local path is in the bundle."""

    ir: str
    flags: list[int | Annotated[str, msgspec.Meta(pattern="^--compile-from=")]]


class Checkpoint:
    """What is read back is only a suggestion: it is compiled again before it is used."""

    def __init__(self, folder: BundleFolder, flags: Flags) -> None:
        self._folder, self._flags = folder, flags
        self._stages: dict[str, _Saved] = {}
        for stage, saved in folder.saved_stages().items():
            with contextlib.suppress(msgspec.ValidationError):
                self._stages[stage] = msgspec.convert(saved, _Saved)
        self._was_resumed = bool(self._stages)

    def stages(self) -> list[str]:
        return list(self._stages)

    def saved(self, stage: str, has_blobs: bool) -> tuple[Module, Flags] | None:
        with contextlib.suppress(LookupError, ValueError, TriageError):
            saved = self._stages[stage]
            flags = Flags(self._flags[at] if isinstance(at, int) else at for at in saved.flags)
            if has_blobs or not points_to_blobs(saved.ir):
                return parse(saved.ir), flags
        return None

    def forget(self, stage: str) -> None:
        self._stages.pop(stage, None)

    def save(self, states: Iterable[ReductionState], best: ReductionState) -> None:
        """Weights that were set aside are not saved: the IR points into the input's print."""
        for state in states:
            known = self._stages.get(state.stage)
            if known is None or len(state.best.text) <= len(known.ir):
                flags = [self._flags.index(f) if f in self._flags else f for f in state.case.flags]
                self._stages[state.stage] = _Saved(scrub(state.best.text), flags)
        self._folder.save_stages(msgspec.to_builtins(self._stages))
        # A resumed run starts larger than it had got.
        least = min(len(saved.ir) for saved in self._stages.values())
        if not best.blobs and (len(best.best.text) <= least or not self._was_resumed):
            packed = SideFiles().pack(best.case)
            self._folder.write(IR, scrub(with_run_line(best.best.text, packed)))
