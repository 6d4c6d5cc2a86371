"""Lowers a program to `linalg.generic` with a build's front end, for the interpreter.

The weights stay behind in their file, so the cost does not grow with them. Each lowered op's
location names the op of the program that it came from.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from triage.classifiers import classify
from triage.compiler.case import OUTPUT_NAME, run_case
from triage.compiler.flags import NO_FLAGS, Flags, flag_name
from triage.compiler.loading import (
    RESOURCE_HEADER_BYTES,
    parse_printed,
    points_to_blobs,
    with_blobs,
)
from triage.compiler.program import Program
from triage.compiler.toolchain import Toolchain
from triage.dialects import Role, role
from triage.ir.model import Module, Op
from triage.ir.printer import print_module
from triage.ir.types import shaped
from triage.references.reference import RunScope, Unsupported
from triage.system.scratch import scratch_dir

# These flags say what the program means or where it starts, so a reference must have them too.
OF_PROGRAM = re.compile(
    r"iree-(input|torch|execution-model|plugin|load-plugin|util-zero-fill)"
    r"|.*(parameter-import|import-parameter)|compile-from|allow-unregistered"
)
_OF_FRONT_END = re.compile(r"iree-(input|torch|plugin|load-plugin)|allow-unregistered")
_DEMOTES_DOUBLES, _DEMOTES_SINGLES = "iree-input-demote-f64-to-f32", "iree-input-demote-f32-to-f16"
_PASSES = "convert-elementwise-to-linalg,linalg-generalize-named-ops"
_LOWERING = (
    "--compile-to=preprocessing",
    f"--iree-preprocessing-pass-pipeline=builtin.module({_PASSES})",
    f"--{_DEMOTES_DOUBLES}=false",
    "--mlir-print-op-generic",
    "--mlir-print-debuginfo",
)
_DENSE = re.compile(r"dense(_resource)?<(.*?)> : (.*)")


@dataclass(frozen=True)
class Lowered:
    """A lowered module. `weights` has the text and the header size of each omitted resource."""

    module: Module
    weights: Mapping[str, tuple[str, int]]


def lower(
    program: Program, flags: Flags, toolchain: Toolchain, scope: RunScope
) -> Lowered | Unsupported:
    """Lower the program, using only those `flags` that affect the front end.

    Floats keep their types. `demotions` says what the flags would have made of them.
    """
    kept = Flags(flag for flag in flags if _OF_FRONT_END.match(flag_name(flag)))
    flags = kept.without(_DEMOTES_SINGLES).adding(*_LOWERING)

    def make() -> Lowered | Unsupported:
        light, weights = _without_weights(program.module)
        lowered = _compile(program, light, flags, toolchain, scope)
        if isinstance(lowered, Unsupported) and weights:  # some op needs a constant's values
            lowered, weights = _compile(program, program.module, flags, toolchain, scope), {}
        return lowered if isinstance(lowered, Unsupported) else Lowered(lowered, weights)

    # The locations name ops by their ids, which two modules with one text need not share.
    return scope.compiled(program, (flags, toolchain, program.module.root), make)


def demotions(flags: Flags) -> dict[str, str]:
    """Map each float type that a build with these flags narrows to the type that it computes in."""
    single = "f16" if flags.is_on(_DEMOTES_SINGLES) else "f32"
    demoted = {"f32": single} if single != "f32" else {}
    if flags.value(_DEMOTES_DOUBLES) is None or flags.is_on(_DEMOTES_DOUBLES):
        demoted["f64"] = single
    return demoted


def _compile(
    program: Program, module: Module, flags: Flags, toolchain: Toolchain, scope: RunScope
) -> Module | Unsupported:
    with scratch_dir() as folder:
        case = program.case.with_ir(
            with_blobs(print_module(module, traced=True), program.blobs, folder)
        )
        case = replace(case, flags=flags, toolchain=toolchain, shortcuts=NO_FLAGS)
        outcome = run_case(case, scope.limits, folder)
        scope.compiles += 1
        if failure := classify(outcome.output, outcome.status, outcome.exceeded):
            return Unsupported(f"it cannot lower the program to linalg: {failure.message}")
        return parse_printed((folder / OUTPUT_NAME).read_text("utf-8", errors="surrogateescape"))


def _without_weights(module: Module) -> tuple[Module, dict[str, tuple[str, int]]]:
    """Copy the module with an empty resource for each weight, and return the weights beside it."""
    copy = module.copy()[0]
    resources = module.resources.get("dialect_resources", {}).get("builtin", {})
    weights: dict[str, tuple[str, int]] = {}
    for op in list(copy.walk()):
        for attribute, text in op.entries():
            found = _DENSE.fullmatch(text)
            blob = found and (resources.get(found[2], "") if found[1] else found[2])
            if not found or not blob or not points_to_blobs(blob):
                continue
            name = f"triage_weight_{len(weights)}"
            if op.name == "util.global":
                op.set(attribute, f"dense_resource<{name}> : {found[3]}")
            elif not _replace_constant(op, name):
                continue
            weights[name] = blob, RESOURCE_HEADER_BYTES if found[1] else 0
    return copy, weights


def _replace_constant(op: Op, resource: str) -> bool:
    """Replace a constant by a resource, behind a barrier that stops folding. Say if that worked."""
    shape = shaped(op.results[0].type) if role(op) is Role.CONSTANT else None
    # Only Torch's own cast can give an integer a sign.
    if shape is None or None in shape.sizes or (not shape.is_torch and shape.element[0] in "su"):
        return False
    type = str(replace(shape, prefix="tensor<", element=shape.element.lstrip("su"), suffix=">"))
    value = {"value": f"dense_resource<{resource}> : {type}"}
    ops = [Op("arith.constant", (), [type], value)]
    ops.append(Op("util.optimization_barrier", ops[0].results, [type]))
    if shape.is_torch:
        ops.append(Op("torch_c.from_builtin_tensor", ops[1].results, [op.results[0].type]))
    op.insert_before(*ops)
    op.results[0].replace_uses(ops[-1].results[0])
    op.erase()
    return True
