"""Judges every dispatch of the cells that failed in code generation.

The compiler stops at its first failure, so each dispatch is compiled again apart from its program.
These compiles are jobs of the sweep like any other, and so are spread over all its workers.

Two things keep that cheap. A dispatch has a key, made of its IR and of all else that code
generation reads, and each key is compiled once for the whole sweep and then cached. And since it
takes as long to start the compiler as to compile a small dispatch, several are joined into one
batch. If a batch compiles, so does each of its members, as in a program. If not, each is compiled
alone, so a failure is never blamed on a dispatch without proof. A batch is as large as the run of
passing dispatches that its cell has shown so far: where most fail, all go alone, and so they do
when there are enough idle workers to take them all at once.
"""

import re
from collections import deque
from dataclasses import dataclass, field, replace

from triage.classifiers import Failure, Kind
from triage.classifiers.failure import REJECTED_KINDS, group_by_bug
from triage.commands.matrix.blockers import Blocker, without_place
from triage.commands.matrix.cache import CellCache
from triage.commands.matrix.fingerprints import Fingerprints, may_single_out_a_dispatch
from triage.commands.matrix.measure import Executable, Measurement, brief
from triage.commands.matrix.plan import Cell
from triage.compiler.dispatches import can_be_joined, dispatch_case, only_codegen
from triage.system.process import Limits

# Starting the compiler is a small share of a batch this large, and little is lost if it fails.
_MAX_BATCH_DISPATCHES = 16
# Stands for a dispatch's name in its key and its stored result, so that equal ones share them.
_ANY_DISPATCH = "triage-matrix-dispatch"
_GENERATED_NAME = re.compile(r".*_dispatch_\d+")


@dataclass(eq=False)
class _SplitCell:
    """A cell whose dispatches are being judged. `keys` has the key of each by its name."""

    key: str
    cell: Cell
    whole: Measurement
    is_cached: bool
    shared_key: str  # for all but the IR
    keeps_names: bool
    keys: dict[str, str] = field(default_factory=dict)
    unanswered: set[str] = field(default_factory=set)
    to_compile_alone: deque[Executable] = field(default_factory=deque)
    to_batch: deque[Executable] = field(default_factory=deque)
    passed: int = 0
    failed: int = 0

    @property
    def timed_out(self) -> bool:
        return _is_hang(self.whole.failure)

    def stand_in(self, name: str) -> str:
        """What a dispatch is called in its key and in its stored result."""
        return name if self.keeps_names or not _GENERATED_NAME.fullmatch(name) else _ANY_DISPATCH


@dataclass(frozen=True)
class DispatchJob:
    """One compile of a dispatch or of a batch. `cell` is a copy that has this compile's case."""

    cell: Cell
    limits: Limits
    members: tuple[Executable, ...]
    owner: _SplitCell

    @property
    def label(self) -> str:
        more = f" and {len(self.members) - 1} more" if len(self.members) > 1 else ""
        return f"{self.cell.label}: {self.members[0].name}{more}"


@dataclass(frozen=True)
class JudgedCell:
    """The final measurement of the cells with this key. If it `is_cached`, nothing was compiled."""

    key: str
    measurement: Measurement
    is_cached: bool


class DispatchQueue:
    """Takes in failed cells, hands out the compiles that they need, and gives them back judged."""

    def __init__(self, limits: Limits, cache: CellCache, fingerprints: Fingerprints) -> None:
        self._limits, self._cache, self._fingerprints = limits, cache, fingerprints
        self._answers: dict[str, Measurement] = {}
        self._compiled: set[str] = set()
        self._waiting_for: dict[str, list[_SplitCell]] = {}
        self._with_work: deque[_SplitCell] = deque()
        self._judged: list[JudgedCell] = []

    def add(
        self, key: str, cell: Cell, whole: Measurement, *, is_cached: bool, use_cache: bool
    ) -> None:
        """Take in a cell, whose `whole` compile gave its executables."""
        shared_key = self._fingerprints.codegen_key(cell)
        split = _SplitCell(
            key, cell, whole, is_cached, shared_key, may_single_out_a_dispatch(cell.case)
        )
        for executable in whole.executables:
            own = split.keys[executable.name] = self._key_of(executable, split)
            if own not in self._answers and use_cache and (known := self._cache.get(own)):
                self._answers[own] = known
            if own in self._answers or own in split.unanswered:
                continue
            split.unanswered.add(own)
            if own not in self._waiting_for:
                is_alone = executable.is_suspect or not can_be_joined(executable.text)
                queue = split.to_compile_alone if is_alone or split.timed_out else split.to_batch
                queue.append(executable)
            self._waiting_for.setdefault(own, []).append(split)
        self._with_work.append(split)
        self._close_if_answered(split)

    def next_job(self) -> DispatchJob | None:
        """The next compile of the cell that has waited longest, if any is needed now."""
        while self._with_work:
            split = self._with_work[0]
            if split.to_compile_alone:
                return self._job(split, (split.to_compile_alone.popleft(),))
            if split.to_batch:
                likely_run = split.passed // (split.failed + 1) + 1
                size = min(likely_run, _MAX_BATCH_DISPATCHES, len(split.to_batch))
                return self._job(split, tuple(split.to_batch.popleft() for _ in range(size)))
            self._with_work.popleft()
        return None

    def finish(self, job: DispatchJob, measured: Measurement) -> None:
        """Take in the result of a job."""
        split = job.owner
        if measured.failure is None:
            split.passed += len(job.members)
        elif not job.members[0].is_suspect:
            split.failed += 1
        if measured.failure and len(job.members) > 1:
            split.to_compile_alone.extend(job.members)
            self._with_work.appendleft(split)
            return
        is_current = self._fingerprints.is_current(split.shared_key)
        for name in (member.name for member in job.members):
            key = split.keys[name]
            self._answers[key] = measured.with_file_renamed(name, split.stand_in(name))
            self._compiled.add(key)
            if is_current:
                self._cache.put(key, self._answers[key])
            for waiting in self._waiting_for.pop(key, []):
                waiting.unanswered.remove(key)
                self._close_if_answered(waiting)

    def take_judged(self) -> list[JudgedCell]:
        """The cells whose dispatches have all been answered since the last call."""
        judged, self._judged = self._judged, []
        return judged

    def _key_of(self, executable: Executable, split: _SplitCell) -> str:
        name = executable.name
        text = re.sub(rf"{re.escape(name)}(?!\d)", lambda _: split.stand_in(name), executable.text)
        # A back end may reject a name for an unusual character, such as `$`.
        unusual = sorted(set(re.findall(r"\W", name)))
        return self._fingerprints.within(split.shared_key, text, unusual, split.timed_out)

    def _job(self, split: _SplitCell, members: tuple[Executable, ...]) -> DispatchJob:
        text = "".join(member.text for member in members)
        case = only_codegen(dispatch_case(split.cell.case, members[0].name, text))
        # A hang in a batch is waited out later, when its dispatch is compiled alone.
        limits = brief(self._limits) if split.timed_out or len(members) > 1 else self._limits
        cell = replace(split.cell, case=case, is_dispatch=True, may_hang=split.timed_out)
        return DispatchJob(cell, limits, members, split)

    def _close_if_answered(self, split: _SplitCell) -> None:
        if split.unanswered:
            return
        failures = {}
        for name, key in split.keys.items():
            if self._answers[key].failure:
                named = self._answers[key].with_file_renamed(split.stand_in(name), name)
                failures[name] = named.failure
        is_cached = split.is_cached and self._compiled.isdisjoint(split.keys.values())
        measurement = with_dispatch_failures(split.whole, {n: f for n, f in failures.items() if f})
        self._judged.append(JudgedCell(split.key, measurement, is_cached))


def with_dispatch_failures(whole: Measurement, failures: dict[str, Failure]) -> Measurement:
    """Complete a cell's measurement, given the failure of each dispatch that has one.

    The first blocker is the failure of the whole compile, with the dispatches that show it. Each
    other bug among the dispatches is a further blocker.
    """
    first = whole.failure
    assert first is not None
    judged = {name: failure for name, failure in failures.items() if _is_verdict(failure, first)}
    if not _is_hang(first):  # one time-out alone does not say that a compile is stuck in its pass
        judged |= {n: replace(f, pass_name=None) for n, f in judged.items() if _is_hang(f)}
    ordered = sorted(judged, key=_in_natural_order)
    groups = group_by_bug(ordered, lambda name: judged[name].bug)
    # With threads, the whole compile can mix up the passes of two dispatches that fail.
    alike = [group for group in groups if judged[group[0]].bug.is_signed_like(first.bug)]
    own = next((g for g in alike if judged[g[0]].bug.matches(first.bug)), alike[0] if alike else [])
    if own:
        first = replace(first, pass_name=judged[own[0]].pass_name or first.pass_name)
    elif _is_hang(first):
        first = replace(first, pass_name=None, frames=())
    shown = first
    if not own and first.pass_name:
        # Threads can also put a follow-on error first. That must not count as one more bug.
        own = next((g for g in groups if judged[g[0]].pass_name == first.pass_name), [])
        shown = without_place(judged[own[0]]) if own else first
    traced = whole.blockers[0] if whole.blockers else Blocker(first)
    blockers = [replace(traced, failure=shown, dispatches=tuple(own))]
    for group in groups:
        if group is not own:
            blockers.append(Blocker(without_place(judged[group[0]]), dispatches=tuple(group)))
    complete = len(judged) == len(failures)
    return replace(
        whole, failure=first, blockers=tuple(blockers), complete=complete, executables=()
    )


def _is_verdict(failure: Failure, of_whole: Failure) -> bool:
    """Whether the failure of a dispatch alone says that it fails in its program.

    One that is rejected was not taken out whole. After a time-out, a dispatch gets less time, so it
    counts as hanging only if it is stuck in the pass in which the whole compile was caught.
    """
    if _is_hang(failure) and _is_hang(of_whole):
        return failure.pass_name is not None and failure.pass_name == of_whole.pass_name
    return failure.kind not in REJECTED_KINDS


def _is_hang(failure: Failure | None) -> bool:
    return failure is not None and failure.kind is Kind.HANG


def _in_natural_order(name: str) -> list[str]:
    """A key that puts `dispatch_2` before `dispatch_10`."""
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
