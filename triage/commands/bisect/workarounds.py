"""Tries flags that may let a failing input compile.

The candidates come from catalogues, which are YAML files: our `workarounds.yaml`, and the user's.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from platformdirs.unix import Unix

from triage.classifiers import Failure, Kind
from triage.commands.bisect.searched_flags import is_setup
from triage.commands.bisect.trials import TrialCache
from triage.compiler.case import Case
from triage.compiler.flag_names import (
    explain_unknown_flag,
    known_flags,
    translate_flags,
    unknown_flags,
)
from triage.compiler.flags import Flags, flag_name, flag_setting, flag_value
from triage.compiler.phases import PHASES, first_phase
from triage.compiler.targets import BACKENDS, backends_in_ir, backends_of
from triage.compiler.toolchain import Toolchain
from triage.compiler.trial import Trial
from triage.system.yaml_file import Entry, load_yaml

FORMAT = 1
BUILT_IN = Path(__file__).with_name("workarounds.yaml")


@dataclass(frozen=True)
class Workaround:
    """Flags to add to a command, in place of any with the same names.

    If there are `targets`, it is tried only for those back ends. It is tried only if `phase` still
    has to run, and not for a failure before its `first_phase`, where that is known. It is tried
    early for a failure of one of its `kinds`. `disables_check` marks flags that silence the error
    without removing its cause. One that `may_hang` ran out of time on a part of the input.
    """

    flags: tuple[str, ...]
    note: str = ""
    disables_check: bool = False
    targets: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    phase: str = "end"
    first_phase: str | None = None
    may_hang: bool = False

    @property
    def settings(self) -> "_Settings":
        """What the flags set, however they are spelled."""
        return frozenset(map(flag_setting, self.flags))


def load_catalogues(toolchain: Toolchain, given: Sequence[Path] = ()) -> list[list[Workaround]]:
    """Load the `given` catalogues, the one in the user's config folder, and ours, in that order.

    The last two serve many builds, so their entries with flags that this build lacks are skipped.
    In a `given` catalogue, such a flag is an error.
    """
    users_own = Unix("triage").user_config_path / "workarounds.yaml"
    defaults = [path for path in (users_own, BUILT_IN) if path.is_file()]
    return [
        *(_load_catalogue(path, toolchain, strict=True) for path in given),
        *(_load_catalogue(path, toolchain, strict=False) for path in defaults),
    ]


def _load_catalogue(path: Path, toolchain: Toolchain, *, strict: bool) -> list[Workaround]:
    root = load_yaml(path)
    root.require_version(FORMAT)
    fields = root.mapping(allowed=("version", "workarounds"), required=("workarounds",))
    entries = [
        _read_workaround(entry, toolchain, strict) for entry in fields["workarounds"].sequence()
    ]
    return [entry for entry in entries if not unknown_flags(entry.flags, toolchain)]


def _read_workaround(entry: Entry, toolchain: Toolchain, strict: bool) -> Workaround:
    keys = ("flags", "note", "disables_check", "targets", "kinds", "phase", "first_phase")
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

    def phase(key: str) -> str | None:
        return _one_of(fields[key], PHASES) if key in fields else None

    return Workaround(
        flags=translate_flags(fields["flags"].texts(), toolchain),
        note=fields["note"].text() if "note" in fields else "",
        disables_check="disables_check" in fields and fields["disables_check"].boolean(),
        targets=listed("targets", BACKENDS),
        kinds=listed("kinds", [kind.value for kind in Kind]),
        phase=phase("phase") or "end",
        first_phase=phase("first_phase"),
    )


def _one_of(entry: Entry, allowed: Sequence[str]) -> str:
    if entry.text() not in allowed:
        raise entry.error(f"unknown value {entry.text()}", f"use {', '.join(allowed)}")
    return entry.text()


Catalogues = Sequence[Sequence[Workaround]]
_Settings = frozenset[tuple[str, str | bool]]

_DISABLES_CHECK = re.compile(r"[\w-]*-(verify|check|fail-on)\b[\w-]*=(false|0)")
_ONLY_PRINTS = re.compile(r"\b(print|dump|timing|statistics)\b")
# Flags that add the user's own transformations, and do nothing when their value is empty.
_ADDS_TRANSFORMS = re.compile(
    r"tuning-spec-path|preprocessing-.*(pipeline|filename)|dialect-library"
)


def try_each(
    case: Case, ranked: Sequence[Workaround], trials: TrialCache, failed: Trial | None
) -> Iterator[Workaround]:
    """Yield the candidates under which the case compiles to the end, ignoring `--compile-to`.

    Those that may hang start only when the others have ended, since any compile that passes lowers
    the time limit of those that start after it. If none did, the case's own trial, which `failed`,
    sets their limit.
    """
    whole = replace(case, flags=case.flags.without("compile-to"))
    ranked = [entry for entry in ranked if Flags(entry.flags).value("compile-to") is None]
    found: list[_Settings] = []
    for may_hang in (False, True):
        group = [candidate for candidate in ranked if candidate.may_hang == may_hang]
        if may_hang and failed:
            trials.expect_hangs(failed)
        trials.start(whole.adding(*candidate.flags) for candidate in group)
        for candidate in group:
            if any(fewer <= candidate.settings for fewer in found):
                continue  # some of these flags are already known to be enough
            if trials.passes_to_the_end(whole.adding(*candidate.flags), " ".join(candidate.flags)):
                found.append(candidate.settings)
                yield candidate


def candidates(
    case: Case, failure: Failure | None, catalogues: Catalogues, suspects: Sequence[str]
) -> list[Workaround]:
    """List the workarounds to try, in order: the opposite of each suspect, then each catalogue."""
    if case.tool != "iree-compile":
        return []
    kind = failure.kind.value if failure else None
    targets = _targets(case)
    opposites = (_opposite_of(flag, case) for flag in suspects)
    ranked = [_with_known_phase(undone, catalogues) for undone in opposites if undone]
    for catalogue in catalogues:
        for entry in sorted(catalogue, key=lambda entry: kind not in entry.kinds):
            phase_runs = PHASES.index(entry.phase) > first_phase(case.flags)
            fits_target = not targets or not entry.targets or targets & set(entry.targets)
            if phase_runs and fits_target and not _already_set(entry, case):
                ranked.append(entry)
    unique: dict[_Settings, Workaround] = {}
    for entry in ranked:
        unique.setdefault(entry.settings, mark_if_disabling_check(entry, catalogues))
    return list(unique.values())


def mark_if_disabling_check(workaround: Workaround, catalogues: Catalogues) -> Workaround:
    """Set `disables_check` if a catalogue says so of its flags, or if a flag's name does."""
    names = set(map(flag_name, workaround.flags))
    for entry in (entry for catalogue in catalogues for entry in catalogue):
        if entry.disables_check and names >= set(map(flag_name, entry.flags)):
            return replace(workaround, disables_check=True, note=entry.note or workaround.note)
    turns_off = any(_DISABLES_CHECK.fullmatch(flag) for flag in workaround.flags)
    return replace(workaround, disables_check=True) if turns_off else workaround


def _opposite_of(flag: str, case: Case) -> Workaround | None:
    """Return a workaround that cancels `flag`, if it is a switch or adds transformations."""
    name, value = flag_name(flag), flag_value(flag)
    if is_setup(flag) or _ONLY_PRINTS.search(name):
        return None
    if known_flags(case.toolchain).get(name) is False:
        opposite = "false" if Flags([flag]).is_on(name) else "true"
        return Workaround((f"--{name}={opposite}",), f"Undoes {flag}.")
    if value and _ADDS_TRANSFORMS.search(name):
        return Workaround((f"--{name}=",), f"The same as leaving out --{name}.")
    return None


def _with_known_phase(workaround: Workaround, catalogues: Catalogues) -> Workaround:
    """Take `first_phase` from a catalogue's entry for the same flags, whatever their values."""
    names = Flags(workaround.flags).names
    entries = (entry for catalogue in catalogues for entry in catalogue)
    known = (entry.first_phase for entry in entries if Flags(entry.flags).names == names)
    return replace(workaround, first_phase=next(known, None))


def _already_set(entry: Workaround, case: Case) -> bool:
    return entry.settings <= dict(map(flag_setting, case.flags)).items()


def _targets(case: Case) -> set[str]:
    """The back ends that the flags name, else those that the IR names."""
    named = backends_of(case.flags) or backends_in_ir(case.ir.start().decode(errors="replace"))
    return set(named)
