"""Tries flags that may get a failing input through, from our catalogue and the user's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from platformdirs.unix import Unix

from triage.classifiers import Failure, Kind
from triage.commands.bisect.searched import is_setup
from triage.commands.bisect.trials import TrialCache
from triage.compiler.case import Case
from triage.compiler.flag_names import (
    explain_unknown_flag,
    known_flags,
    translate_flags,
    unknown_flags,
)
from triage.compiler.flags import Flags, flag_name, flag_value
from triage.compiler.phases import PHASES, first_phase
from triage.compiler.targets import BACKENDS, backends_in_ir, backends_of
from triage.compiler.toolchain import Toolchain
from triage.symptoms.symptom import Symptom, Verdict
from triage.system.pool import local_pool
from triage.system.process import Limits
from triage.system.yaml_file import Entry, load_yaml

FORMAT = 1
BUILT_IN = Path(__file__).with_name("workarounds.yaml")


@dataclass(frozen=True)
class Workaround:
    """Flags to add to a command, in place of any with the same names.

    It is tried only for `targets`, if there are any, and only where `phase` still has to run.
    It is tried early for a failure of one of its `kinds`.
    """

    flags: tuple[str, ...]
    note: str = ""
    disables_check: bool = False
    targets: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    phase: str = "end"


def load_catalogues(toolchain: Toolchain, given: Sequence[Path] = ()) -> list[list[Workaround]]:
    """The `given` catalogues, the user's own and the package's, with the flags this build has.

    The last two serve many builds, so only in a `given` one is an unknown flag a mistake.
    """
    users_own = Unix("triage").user_config_path / "workarounds.yaml"
    standing = [path for path in (users_own, BUILT_IN) if path.is_file()]
    return [
        *(_load(path, toolchain, strict=True) for path in given),
        *(_load(path, toolchain, strict=False) for path in standing),
    ]


def _load(path: Path, toolchain: Toolchain, *, strict: bool) -> list[Workaround]:
    root = load_yaml(path)
    root.require_version(FORMAT)
    fields = root.mapping(allowed=("version", "workarounds"), required=("workarounds",))
    entries = [_read(entry, toolchain, strict) for entry in fields["workarounds"].sequence()]
    return [entry for entry in entries if not unknown_flags(entry.flags, toolchain)]


def _read(entry: Entry, toolchain: Toolchain, strict: bool) -> Workaround:
    keys = ("flags", "note", "disables_check", "targets", "kinds", "phase")
    fields = entry.mapping(allowed=keys, required=("flags",))
    if not fields["flags"].sequence():
        raise fields["flags"].error("there are no flags", "list one, as in [--iree-opt-level=O1]")
    for item in fields["flags"].sequence():
        flag = item.text()
        if not flag.startswith("-"):
            raise item.error(f"{flag} is not a flag", "write each as --name or --name=value")
        if strict and unknown_flags([flag], toolchain):
            hint = explain_unknown_flag(flag, toolchain) or "see `iree-compile --help-hidden`"
            raise item.error(f"the compiler does not know {flag}", hint)

    def listed(key: str, allowed: Sequence[str]) -> tuple[str, ...]:
        items = fields[key].sequence() if key in fields else []
        return tuple(_one_of(item, allowed) for item in items)

    return Workaround(
        flags=translate_flags(fields["flags"].texts(), toolchain),
        note=fields["note"].text() if "note" in fields else "",
        disables_check="disables_check" in fields and fields["disables_check"].boolean(),
        targets=listed("targets", BACKENDS),
        kinds=listed("kinds", [kind.value for kind in Kind]),
        phase=_one_of(fields["phase"], PHASES) if "phase" in fields else "end",
    )


def _one_of(entry: Entry, allowed: Sequence[str]) -> str:
    if entry.text() not in allowed:
        raise entry.error(f"unknown value {entry.text()}", f"use {', '.join(allowed)}")
    return entry.text()


Catalogues = Sequence[Sequence[Workaround]]

_ON = ("", "true", "1")
_CHECK_OFF = re.compile(r"[\w-]*-(verify|check|fail-on)\b[\w-]*=(false|0)")
_ONLY_PRINTS = re.compile(r"\b(print|dump|timing|statistics)\b")
# Flags that bring in the user's own transformations, and do nothing when empty.
_BRINGS_IN = re.compile(r"tuning-spec-path|preprocessing-.*(pipeline|filename)|dialect-library")


def find_workarounds(case: Case, symptom: Symptom, limits: Limits, jobs: int) -> list[Workaround]:
    """Every candidate that compiles, best first. Those that only turn a check off come last."""
    with local_pool(jobs) as pool:
        trials = TrialCache(
            pool, symptom, limits, adapt=limits.seconds == Limits.seconds, quiet=True
        )
        ranked = candidates(case, symptom.failure, load_catalogues(case.toolchain), case.flags)
        return sorted(try_each(case, ranked, trials), key=lambda found: found.disables_check)


def try_each(case: Case, ranked: Sequence[Workaround], trials: TrialCache) -> Iterator[Workaround]:
    """The candidates under which the case compiles to the end, wherever it was told to stop."""
    whole = replace(case, flags=case.flags.without("compile-to"))
    ranked = [entry for entry in ranked if Flags(entry.flags).value("compile-to") is None]
    trials.start(whole.adding(*candidate.flags) for candidate in ranked)
    found: list[set[str]] = []
    for candidate in ranked:
        if any(fewer <= set(candidate.flags) for fewer in found):
            continue
        trial = trials.trial(whole.adding(*candidate.flags), " ".join(candidate.flags))
        if trial.outcome.succeeded and trials.judge(trial) is Verdict.PASSES:
            found.append(set(candidate.flags))
            yield candidate


def candidates(
    case: Case, failure: Failure | None, catalogues: Catalogues, suspects: Sequence[str]
) -> list[Workaround]:
    """What is worth a compile, in order: undoing a suspect flag, then each catalogue."""
    if case.tool != "iree-compile":
        return []
    kind = failure.kind.value if failure else None
    targets = _targets(case)
    ranked = [undone for flag in suspects if (undone := _undoing(flag, case))]
    for catalogue in catalogues:
        ranked += [
            entry
            for entry in sorted(catalogue, key=lambda entry: kind not in entry.kinds)
            if PHASES.index(entry.phase) > first_phase(case.flags)
            and (not targets or not entry.targets or targets & set(entry.targets))
            and not _already_set(entry, case)
        ]
    unique: dict[tuple[str, ...], Workaround] = {}
    for entry in ranked:
        unique.setdefault(entry.flags, with_label(entry, catalogues))
    return list(unique.values())


def with_label(workaround: Workaround, catalogues: Catalogues) -> Workaround:
    """Marked as turning a check off if any catalogue says so of one of its flags."""
    names = set(map(flag_name, workaround.flags))
    for entry in (entry for catalogue in catalogues for entry in catalogue):
        if entry.disables_check and names >= set(map(flag_name, entry.flags)):
            return replace(workaround, disables_check=True, note=entry.note or workaround.note)
    turns_off = any(_CHECK_OFF.fullmatch(flag) for flag in workaround.flags)
    return replace(workaround, disables_check=True) if turns_off else workaround


def _undoing(flag: str, case: Case) -> Workaround | None:
    name, value = flag_name(flag), flag_value(flag).lower()
    if is_setup(flag) or _ONLY_PRINTS.search(name):
        return None
    if known_flags(case.toolchain).get(name) is False:
        opposite = "false" if value in _ON else "true"
        return Workaround((f"--{name}={opposite}",), f"Undoes {flag}.")
    if value and _BRINGS_IN.search(name):
        return Workaround((f"--{name}=",), f"The same as leaving out --{name}.")
    return None


def _already_set(entry: Workaround, case: Case) -> bool:
    return all(case.flags.value(flag_name(f)) == flag_value(f) for f in entry.flags)


def _targets(case: Case) -> set[str]:
    """The back ends that the flags name, else those that the IR names."""
    named = backends_of(case.flags) or backends_in_ir(case.ir.start().decode(errors="replace"))
    return set(named)
