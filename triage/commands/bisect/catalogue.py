"""Reads catalogues of flags that may get an input through: the package's and the user's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from platformdirs.unix import Unix

from triage.classifiers import Kind
from triage.compiler.flag_names import explain_unknown_flag, translate_flags, unknown_flags
from triage.compiler.phases import PHASES
from triage.compiler.toolchain import Toolchain
from triage.system.yaml_file import Entry, load_yaml

FORMAT = 1
BUILT_IN = Path(__file__).with_name("workarounds.yaml")
TARGETS = ("llvm-cpu", "rocm", "cuda", "vulkan-spirv", "metal-spirv", "vmvx")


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
        targets=listed("targets", TARGETS),
        kinds=listed("kinds", [kind.value for kind in Kind]),
        phase=_one_of(fields["phase"], PHASES) if "phase" in fields else "end",
    )


def _one_of(entry: Entry, allowed: Sequence[str]) -> str:
    if entry.text() not in allowed:
        raise entry.error(f"unknown value {entry.text()}", f"use {', '.join(allowed)}")
    return entry.text()
