"""The state from which an unfinished reduction resumes, kept in its bundle."""

import contextlib
import functools
import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Annotated

import msgspec

from triage.bundle.files import PRIVATE_RESUME
from triage.bundle.folder import BundleFolder
from triage.bundle.privacy_filter import resume_state, unfinished_repro
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.compiler.loading import points_to_blobs
from triage.dialects.data import data_in
from triage.errors import TriageError
from triage.ir.literals import find_literals
from triage.ir.model import Module
from triage.ir.parser import parse
from triage.symptoms.symptom import Symptom
from triage.system.pool import local_pool


def identity(case: Case, symptom: Symptom, level: str) -> str:
    """A digest of the command and its input, by which a later run knows a bundle as its own."""
    spec = symptom.spec()
    asked = (case.flags, case.tool, spec.get("match"), level, spec.get("script"))
    digest = hashlib.sha256(json.dumps(asked).encode())
    if "symptom" in spec:
        digest.update(json.dumps(spec["symptom"]).encode())
    for chunk in case.ir.chunks():
        digest.update(chunk)
    return digest.hexdigest()


class _Saved(msgspec.Struct):
    """One stage as it is stored.

    A flag is stored as its position among the input's flags, so that no local path is in the
    bundle. `origins` has, for each op, the position of the input's op that it once was, if any.
    """

    ir: str
    flags: list[int | Annotated[str, msgspec.Meta(pattern="^--compile-from=")]]
    origins: list[Annotated[int, msgspec.Meta(ge=0)] | None] = []


class Checkpoint:
    """Saves each stage's smallest IR in the bundle's folder, and reads what an earlier run saved.

    What is read back is only a suggestion: it is compiled again before it is used. `flags`
    and `module` are the input's. If it `spares_bundle`, it leaves the folder's `repro.mlir` alone.
    """

    def __init__(
        self,
        folder: BundleFolder,
        flags: Flags,
        module: Module,
        includes_data: bool,
        spares_bundle: bool,
    ) -> None:
        self._folder, self._flags, self._includes_data = folder, flags, includes_data
        self._input_ids = [op.id for op in module.walk()]
        self._positions = {id: at for at, id in enumerate(self._input_ids)}
        self._spares_bundle = spares_bundle
        if spares_bundle:
            folder.spare_old_bundle()
        self._stages: dict[str, _Saved] = {}
        for stage, saved in folder.saved_stages().items():
            with contextlib.suppress(msgspec.ValidationError):
                self._stages[stage] = msgspec.convert(saved, _Saved)
        self._was_resumed = bool(self._stages)
        self._writer: Executor | None = None
        self._writing: Future[None] | None = None

    def stages(self) -> list[str]:
        return list(self._stages)

    def saved(self, stage: str, has_blobs: bool) -> tuple[Module, Flags] | None:
        """The stage's IR and flags. `None` if they are missing or damaged, or lack the weights."""
        with contextlib.suppress(LookupError, ValueError, TriageError):
            saved = self._stages[stage]
            flags = Flags(self._flags[at] if isinstance(at, int) else at for at in saved.flags)
            if has_blobs or not points_to_blobs(saved.ir):
                module = parse(saved.ir)
                # With their ids back, the ops can still be traced to the user's source.
                for op, at in zip(module.walk(), saved.origins, strict=False):
                    op.id = op.id if at is None else self._input_ids[at]
                return module, flags
        return None

    def save(self, states: Collection[ReductionState], best: ReductionState) -> None:
        """Save these versions: at once, or soon if that is done `in_background`."""
        if self._writer is None:
            self._save(states, best)
            return
        if self._writing and self._writing.done():
            self._writing.result()  # so that a full disk ends the search
        elif self._writing:
            self._writing.cancel()  # if it has not begun, since only the latest is worth writing
        self._writing = self._writer.submit(self._save, tuple(states), best)

    @contextlib.contextmanager
    def in_background(self) -> Iterator[None]:
        """A block in which `save` does not wait for the disk. At its end, all has been saved."""
        with local_pool(1) as self._writer:
            try:
                yield
            finally:
                writing, self._writer, self._writing = self._writing, None, None
                if writing:
                    writing.result()

    def _save(self, states: Collection[ReductionState], best: ReductionState) -> None:
        """Write the state to resume from, and the best IR so far as an unfinished `repro.mlir`.

        A stage whose IR holds the user's data goes to the private folder. Weights that were set
        aside are not saved, since the IR only points to them, and a later run sets them aside
        again.
        """
        for state in states:
            known = self._stages.get(state.stage)
            if known is None or len(state.best.text) <= len(known.ir):
                flags = [self._flags.index(f) if f in self._flags else f for f in state.case.flags]
                origins = [self._positions.get(op.id) for op in state.best.module.walk()]
                self._stages[state.stage] = _Saved(state.best.text, flags, origins)
        # A resumed run starts again from the input, which must not replace a smaller `repro.mlir`.
        least = min(len(saved.ir) for saved in self._stages.values())
        # Each text is searched once, although the best is nearly always a saved one too.
        is_private = functools.cache(lambda text: self._is_private(text, (best, *states)))
        private = {name: each for name, each in self._stages.items() if is_private(each.ir)}
        public = {name: each for name, each in self._stages.items() if name not in private}
        # The public one first, as it is what marks the other files as ours.
        self._write(public, is_private=False)
        if private:
            self._write(private, is_private=True)
        else:
            self._folder.remove(PRIVATE_RESUME)
        is_smallest = len(best.best.text) <= least or not self._was_resumed
        if is_smallest and not best.blobs and not self._spares_bundle:
            text = best.best.text
            self._folder.write(unfinished_repro(best.case, text, is_private(text)))

    def _write(self, stages: dict[str, _Saved], is_private: bool) -> None:
        document = self._folder.state_of(msgspec.to_builtins(stages))
        self._folder.write(resume_state(document, is_private))

    def _is_private(self, text: str, states: Iterable[ReductionState]) -> bool:
        """Whether the IR may hold the user's data, and so must stay out of the public folder.

        IR that an earlier run saved, and that this run has not parsed, is judged by its text alone.
        """
        if self._includes_data:
            return False
        best = next((state.best for state in states if state.best.text == text), None)
        if best:
            return bool(data_in(best.module, text))
        return any(each.may_be_data or each.is_constant for each in find_literals(text))
