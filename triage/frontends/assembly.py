"""Builds a `Case` from IR and a command, and screens whatever the user did not write.

Every front end ends here, so that none can skip the checks on a stranger's flags and files.
"""

from dataclasses import replace

from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags, flag_name
from triage.compiler.launch import Trust
from triage.compiler.launch.confining import confinement_for
from triage.compiler.targets import retargeted
from triage.frontends.input_files import FoundInput, is_bundle
from triage.frontends.invocation import (
    Invocation,
    find_side_files,
    made_safe,
    refuse_scripts_that_run_programs,
)
from triage.frontends.ir_file import IrFile
from triage.frontends.reproducer import TRAILER
from triage.frontends.request import Request
from triage.frontends.safety import refuse_odd_names
from triage.system.events import note

ZERO_FILL = "--iree-util-zero-fill-elided-attrs"


def build_case(ir: IrFile, invocation: Invocation, request: Request) -> Case:
    """The case that compiles `ir` with the command, and with the user's own flags and target."""
    found, toolchain, own_flags = request.input.file, request.input.toolchain, request.own_flags
    if request.target is not None:
        if ir.is_executable or ir.names_its_device:
            note(f"{found.name} names its own target, which --target does not change")
        flags = retargeted(invocation.flags, request.target, toolchain)
        invocation = replace(invocation, flags=flags)
    path, origin = ir.with_trailer or ir.path, invocation.origin
    if ir.pipeline and invocation.flags.adding(*own_flags).is_on("run-reproducer"):
        # As flags, the pipeline can be screened and reduced.
        path, origin = ir.path, f"{TRAILER} of {found.name}"
        pipeline = made_safe(Invocation("iree-opt", Flags(ir.pipeline), found.folder, origin)).flags
        flags = invocation.flags.without("run-reproducer").adding(*pipeline)
        invocation = replace(invocation, flags=flags)
        own_flags = own_flags.without("run-reproducer")
    invocation = made_safe(invocation, own_flags)
    flags = find_side_files(invocation.flags, invocation.folder, found.folder)
    if not invocation.trusted:
        theirs = flags.without(*own_flags.names)
        refuse_scripts_that_run_programs(theirs, invocation.folder, invocation.origin)
    needs_weights = invocation.tool == "iree-compile" and ir.has_elided_weights
    if needs_weights and flags.value(flag_name(ZERO_FILL)) is None:
        note(f"{found.name} has elided weights, so {ZERO_FILL} is added")
        flags = flags.adding(ZERO_FILL)
    trust = Trust.STRANGER if origin.startswith(TRAILER) else trust_in(found, invocation)
    objects = ir.objects_in(invocation.folder)
    case = Case(
        Source(path),
        flags,
        toolchain,
        found.name,
        invocation.tool,
        invocation.folder,
        invocation.env,
        in_place=trust is Trust.USER,
        objects=objects,
        trust=trust,
        origin=origin,
    )
    if trust is Trust.STRANGER:
        refuse_odd_names(objects, found.name)
        confinement_for(case.needs)  # says now, before any thread is muted, if there is none
    return case


def trust_in(found: FoundInput, invocation: Invocation) -> Trust:
    """Whose input this is. A bundle is a stranger's under any flags, as its IR can name files."""
    return Trust.USER if invocation.trusted and not is_bundle(found.folder) else Trust.STRANGER
