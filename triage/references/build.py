"""A compiler with its flags: the build under test, or one that it is compared with."""

import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from triage.compiler.case import OUTPUT_NAME
from triage.compiler.flags import NO_FLAGS, Flags, flag_name, flag_value
from triage.compiler.program import Program
from triage.compiler.runtime import Executable, ModuleFile, find_runtime
from triage.compiler.targets import VMVX, backends_of, implied_device
from triage.compiler.toolchain import Toolchain
from triage.compiler.trial import Trial, run_trial
from triage.numerics.verdict import Origin
from triage.references.lowering import lower
from triage.references.reference import Reference, RunScope, Unsupported
from triage.system.scratch import new_scratch_dir, scratch_dir

_EXPORTS_PARAMETERS = re.compile(r"parameter-export$|export-parameters$")


@dataclass(frozen=True)
class Build(Reference):
    """A compiler with its flags, and the runtime and the device for what it makes."""

    label: str
    flags: Flags
    toolchain: Toolchain
    runtime: Path
    device: str
    origin = Origin.BUILD

    def like(self, flags: Flags, toolchain: Toolchain | None = None, label: str = "") -> "Build":
        """Return a build with other flags, keeping this one's runtime and device if they suit."""
        toolchain = toolchain or self.toolchain
        runtime = self.runtime if toolchain == self.toolchain else find_runtime(toolchain)
        is_alike = implied_device(flags) == implied_device(self.flags)
        device = self.device if is_alike else implied_device(flags)
        return Build(label or self.label, flags, toolchain, runtime, device)

    def prepare(self, program: Program, scope: RunScope) -> Executable | Unsupported:
        trial, executable = self.compile(program, scope)
        cause = f": {trial.failure.message}" if trial.failure else ""
        return executable or Unsupported(f"it does not compile the program{cause}")

    def known_fault(self, program: Program, scope: RunScope) -> str | None:
        if VMVX not in backends_of(self.flags):
            return None
        lowered = lower(program, self.flags, self.toolchain, scope)
        ops = () if isinstance(lowered, Unsupported) else lowered.module.walk()
        truncates = any(op.name.startswith("arith.fpto") for op in ops)
        return "it rounds where arith.fptosi must truncate" if truncates else None

    def compile(self, program: Program, scope: RunScope) -> tuple[Trial, Executable | None]:
        """Compile the program, at most once in a scope. The executable is `None` if that fails."""
        key = self.flags, self.toolchain
        trial, module = scope.compiled(program, key, lambda: self._compile(program, scope))
        if module is None:
            return trial, None
        command = [str(self.runtime), f"--device={self.device}", f"--function={program.name}"]
        command += [*scope.runtime_flags, *self._exported_parameters(module.path.parent)]
        types = program.arguments, program.results
        return trial, Executable(module, command, *types, scope.run_limits, program.case.trust)

    def _compile(self, program: Program, scope: RunScope) -> tuple[Trial, ModuleFile | None]:
        folder = new_scratch_dir()
        with scratch_dir() as weights:
            case = program.case_in(weights)
            # Only the user's own command runs in their folder.
            in_place = case.in_place and self.flags == case.flags
            case = replace(case, flags=self.flags, toolchain=self.toolchain, shortcuts=NO_FLAGS)
            trial = run_trial(replace(case, in_place=in_place), scope.limits, folder)
        scope.compiles += trial.compiles
        if not trial.outcome.succeeded:
            shutil.rmtree(folder, ignore_errors=True)
            return trial, None
        return trial, ModuleFile(folder / OUTPUT_NAME)

    def _exported_parameters(self, folder: Path) -> list[str]:
        """Return runtime flags for the weights that the compile has moved out of the module."""
        found = []
        for flag in self.flags:
            scope, equals, path = flag_value(flag).rpartition("=")
            file = folder / Path(path).name
            if _EXPORTS_PARAMETERS.search(flag_name(flag)) and file.is_file():
                found.append(f"--parameters={scope}{equals}{file}")
        return found
