"""Controls: the flags and builds with which an input does not show its failure."""

import shlex
from dataclasses import dataclass, replace

from triage.compiler.case import Case
from triage.compiler.flag_names import translate_flags
from triage.compiler.flags import Flags
from triage.compiler.printing import as_posted
from triage.compiler.targets import Target, names_target
from triage.compiler.toolchain import Toolchain
from triage.compiler.trial import run_trial
from triage.system.process import Limits


@dataclass(frozen=True)
class Control:
    """A whole list of flags, and a build, with which the user's input passes.

    `label` finishes the sentence "It compiles …".
    """

    flags: Flags
    toolchain: Toolchain
    label: str = ""

    def applied_to(self, case: Case) -> Case:
        return replace(case, flags=self.flags, toolchain=self.toolchain)

    def passes(self, case: Case, limits: Limits) -> bool:
        """Whether the case's IR compiles under this control, without printing an error."""
        # Another release may not read the generic form, so it gets the IR as a user would.
        posted = as_posted(case)
        if posted is None:
            return False
        trial = run_trial(self.applied_to(posted), limits)
        return trial.outcome.succeeded and not trial.printed_error


@dataclass(frozen=True)
class GoodSide:
    """What `--good-flags` and `--good-compiler` say. `None` means the same as the failing side.

    `target` is from a `--target` among the good flags. Each build has its own flags for it.
    """

    flags: Flags | None = None
    toolchain: Toolchain | None = None
    target: Target | None = None

    def control_for(self, flags: Flags, toolchain: Toolchain) -> Control:
        """The control for a failing command with these flags and this build.

        This is the one meaning of good flags, in every command. Those that name a target, or are
        empty, are the whole list. Any others are added, and replace the flags of the same name.
        """
        build, words = self.toolchain or toolchain, []
        good = self.target.flags(build).adding(*self.flags or ()) if self.target else self.flags
        if good is not None:
            is_whole_list = not good or names_target(good)
            flags = good if is_whole_list else flags.adding(*good)
            words.append(f"with {shlex.join(good) or 'no flags'} instead")
        if self.toolchain is not None:
            words.append(f"on version {self.toolchain.version}")
        if build != toolchain:  # flags are renamed from release to release
            flags = translate_flags(flags, build)
        return Control(flags, build, " ".join(words))

    def applied_to(self, case: Case) -> Case:
        return self.control_for(case.flags, case.toolchain).applied_to(case)
