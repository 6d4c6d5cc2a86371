"""Turns a stranger's bundle into cases that are safe to compile, in a scratch folder."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from triage.bundle.files import IR
from triage.bundle.reading import Bundle
from triage.bundle.report import ControlRecord, Report
from triage.bundle.screening import screen_env, screen_files, screen_flags
from triage.compiler.case import Case, Source
from triage.compiler.control import Control
from triage.compiler.flag_names import translate_flags
from triage.compiler.flags import Flags, flag_name, map_side_files, side_files
from triage.compiler.importers import IMPORTERS
from triage.compiler.releases.cache import WheelCache
from triage.compiler.releases.versions import Version
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.frontends.flag_files import expand_flag_files
from triage.frontends.invocation import find_side_files
from triage.frontends.ir_file import prepare
from triage.system.scratch import new_scratch_dir

# Each control costs a compile, and no bundle of ours has nearly so many.
_MOST_CONTROLS = 16


@dataclass(frozen=True)
class Choices:
    """What the user says on top of the bundle. Unlike the bundle, it is trusted.

    `settings` has the value of each of the symptoms' `replay_options` that was given, by its flag.
    """

    toolchain: Toolchain
    flags: Sequence[str] = ()
    timeout: float | None = None
    memory_limit: int | None = None
    match: str | None = None
    good_toolchain: Toolchain | None = None
    run: bool = False
    device: str | None = None
    runtime: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Staged:
    """A bundle that has passed the screen, as cases in a scratch folder.

    A control has no case if it needs a build that is not at hand.
    """

    bundle: Bundle
    case: Case
    controls: tuple[tuple[ControlRecord, Case | None], ...]

    def good_side(self) -> Control:
        """The first control, for a symptom that is a comparison with it."""
        record, case = next(iter(self.controls), (None, None))
        if case is None:
            version = f": {record.compiler}" if record else ""
            raise TriageError(
                f"{self.bundle.name} is compared with a build that is not at hand",
                f"name it with --good-compiler{version}",
            )
        return Control(case.flags, case.toolchain)


def stage(bundle: Bundle, choices: Choices) -> Staged:
    """Screen the bundle's flags, variables and files, and copy them to a scratch folder."""
    report, name = bundle.report, str(Path(bundle.name) / IR)
    if importer := IMPORTERS.get(report.tool):  # which takes no flags
        model = Source(bundle.copy_out(importer.repro_name, new_scratch_dir()))
        name = str(Path(bundle.name) / importer.repro_name)
        return Staged(bundle, Case(model, Flags(), choices.toolchain, name, report.tool), ())
    if len(report.controls) > _MOST_CONTROLS:
        raise TriageError(
            f"{bundle.name} has more than the limit of {_MOST_CONTROLS} controls",
            "delete some from its report.json",
        )
    env = tuple(report.env.items())
    screen_env((pair for pair in env if os.environ.get(pair[0]) != pair[1]), bundle.name)
    folder = bundle.stage([*report.flags, *(f for each in report.controls for f in each.flags)])
    if (cleaned := prepare(folder / IR, name)).path != folder / IR:
        screen_flags(cleaned.pipeline, f"the trailer of {name}")
        cleaned.path.replace(folder / IR)
    bare = Case(Source(folder / IR), Flags(), choices.toolchain, name, report.tool, folder, env)
    own = Flags.parse(expand_flag_files(choices.flags, Path.cwd()))
    bare = replace(bare, readable=(folder, *side_files(own, Path.cwd())))

    def case_with(recorded: Sequence[str], build: Toolchain) -> Case:
        # The user's flags leave alone those that make a control what it is.
        mine = own.without(*map(flag_name, set(recorded) ^ set(report.flags)))
        flags = Flags.parse(recorded).without("run-reproducer", *mine.names)
        screen_flags(flags, bundle.name)
        if report.tool == "iree-compile":  # even at one version: local builds all have the same
            flags = Flags(translate_flags(flags, build))
        if "--run-reproducer" in recorded:
            flags = flags.adding(*cleaned.pipeline)
        # The user's paths start from the working directory, not from the bundle.
        flags = _found_in(folder, flags).adding(*map_side_files(mine, Path.cwd(), str))
        return replace(bare, flags=flags, toolchain=build)

    case = case_with(report.flags, choices.toolchain)
    controls = []
    for record in report.controls:
        build = _build_for(record, report, choices)
        control = case_with(record.flags, build or choices.toolchain)
        controls.append((record, control if build else None))
    screen_files(case, bundle.name)
    return Staged(bundle, case, tuple(controls))


def _found_in(folder: Path, flags: Flags) -> Flags:
    try:
        return Flags(find_side_files(flags, folder, folder))
    except TriageError as error:
        raise TriageError(str(error), "replay the zip: a large side file is only there") from None


def _build_for(control: ControlRecord, report: Report, choices: Choices) -> Toolchain | None:
    """The build on which to try a control, if it is at hand. No release is installed for it."""
    # Local builds all have one version, so only the flags tell that this is another build.
    if control.compiler == report.compiler:
        return choices.toolchain if control.flags != report.flags else choices.good_toolchain
    if choices.good_toolchain:
        return choices.good_toolchain
    if control.compiler == choices.toolchain.version:
        return choices.toolchain
    return _release_at_hand(control.compiler)


def _release_at_hand(version: str) -> Toolchain | None:
    """The cached release with this version, which is that of the nightly that became it."""
    if (nightly := Version.parse(version.partition(" ")[0])) is None:
        return None
    builds = map(WheelCache().at_hand, (replace(nightly, final=True, nightly=0), nightly))
    return next((build for build in builds if build and build.version == version), None)
