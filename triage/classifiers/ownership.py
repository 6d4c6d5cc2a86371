"""Which project owns the code that failed, and so should get the report."""

import re
from enum import Enum

from triage.classifiers.failure import Failure, Kind

PASS_THAT_RUNS_LLVM = "iree-hal-serialize-target-executables"


class Owner(str, Enum):
    """A project whose code is part of the compiler. The values are those of `owner` in JSON."""

    IREE = "iree"
    LLVM = "llvm"
    MLIR = "mlir"
    TORCH_MLIR = "torch-mlir"
    STABLEHLO = "stablehlo"

    @property
    def project(self) -> str:
        """The name as the project itself writes it."""
        return _PROJECTS[self][0]

    @property
    def tracker(self) -> str:
        return f"https://github.com/{_PROJECTS[self][1]}/issues"


_PROJECTS = {
    Owner.IREE: ("IREE", "iree-org/iree"),
    Owner.LLVM: ("LLVM", "llvm/llvm-project"),
    Owner.MLIR: ("MLIR", "llvm/llvm-project"),
    Owner.TORCH_MLIR: ("torch-mlir", "llvm/torch-mlir"),
    Owner.STABLEHLO: ("StableHLO", "openxla/stablehlo"),
}
# Passes by their flags, or by their classes as a stack gives them. All others are IREE's.
_PASSES = {
    Owner.TORCH_MLIR: r"(?:convert-)?torch-(?!iree-|to-iree)|ConvertTorch(?!Unstructured)"
    r"|DecomposeComplexOps|RecomposeComplexOps|ScalarizeShapes|FinalizingBackendTypeConversion",
    Owner.STABLEHLO: r"(?:stablehlo|chlo|vhlo)-|shape-legalize-to-stablehlo|ChloLegalize"
    r"|VhloLegalize",
    Owner.MLIR: r"Tosa(?:To(?!LinalgExt)|Valid)|convert-\w+-to-"
    r"|(?:affine|amdgpu|arith|arm|buffer|bufferization|gpu|linalg|memref|scf|spirv|tosa)-"
    r"|one-shot-bufferize|lower-affine|expand-strided-metadata|fold-memref-alias-ops|symbol-dce"
    r"|loop-invariant-code-motion|reconcile-unrealized-casts|resolve-[a-z-]+-result-dims"
    r"|eliminate-empty-tensors|empty-tensor-to-alloc-tensor|sccp",
}
# These run the patterns and folders of every dialect, so they say nothing of whose code failed.
_SHARED_PASSES = r"(?i)(?:iree-\w+-)?(?:canonicalize|cse$|inliner?(?:pass)?$)|CSEPass"
# The C++ namespaces of rewrite patterns. The first that fits wins.
_NAMESPACES = {
    Owner.IREE: r"mlir::iree_compiler::",
    Owner.TORCH_MLIR: r"mlir::torch::",
    Owner.STABLEHLO: r"mlir::(?:stablehlo|chlo|vhlo)::",
    Owner.MLIR: r"^mlir::",
}
_IMPORTER_CRASH = r"crash: \w*(?:Error|Exception|Iteration)\b[^<]* in \S+$"
_BACK_ENDS = {
    "AMDGPU": r"AMDGPU|amdgcn|\bSI[A-Z][a-z]|\bGCN|[sv]gpr|SGPR|VGPR",
    "NVPTX": r"NVPTX|nvvm",
    "X86": r"X86|llvm\.x86",
    "AArch64": r"AArch64|aarch64",
    "RISC-V": r"RISCV|riscv",
    "WebAssembly": r"WebAssembly|wasm",
}
_FRONT_ENDS = r"(?i)torch|onnx|stablehlo|mhlo|tosa"


def owner_of(
    failure: Failure,
    made_by: str | None = None,
    pattern: str | None = None,
    *,
    in_llvm: bool = False,
) -> Owner | None:
    """The project that owns the guilty pass, or `None` if nothing shows which that is.

    `made_by` is the MLIR pass that made the IR wrong, and `pattern` the rewrite pattern in it.
    Without them, the pass in which the failure shows is taken for the guilty one.
    `in_llvm` says that LLVM was seen to be at work when the compile ended, which the output of a
    hang need not show.
    """
    if made_by in (None, PASS_THAT_RUNS_LLVM):
        # LLVM only reports a limit of the hardware. It is IREE that asked for too much.
        in_llvm = in_llvm and failure.kind is not Kind.RESOURCE_LIMIT
        if in_llvm or failure.kind is Kind.LLVM_BACKEND or _is_in_llvm_optimizer(failure):
            return Owner.LLVM
        if re.match(_IMPORTER_CRASH, failure.signature):
            return Owner.TORCH_MLIR
    name = made_by or failure.pass_name
    if name and not re.match(_SHARED_PASSES, name):
        return next((owner for owner in _PASSES if re.match(_PASSES[owner], name)), Owner.IREE)
    if pattern:
        # A pattern of one project may be a template, used with the ops of another.
        own_name = pattern.partition("<")[0]
        return next((each for each in _NAMESPACES if re.search(_NAMESPACES[each], own_name)), None)
    return Owner.TORCH_MLIR if "'torch." in failure.signature else None


def component(failure: Failure, owner: Owner, made_by: str | None = None) -> str:
    """The part of the owner's code to name in a report. IREE's are those of its bug report form."""
    name = made_by or failure.pass_name
    if owner is Owner.IREE:
        in_front_end = re.search(_FRONT_ENDS, f"{name} {failure.signature}")
        return "Frontends, Compiler" if in_front_end else "Compiler"
    if owner is Owner.LLVM:
        if made_by and made_by != PASS_THAT_RUNS_LLVM:
            return made_by
        if _is_in_llvm_optimizer(failure):
            return "Optimizer"
        evidence = " ".join([failure.message, *failure.frames])
        target = next((name for name, sign in _BACK_ENDS.items() if re.search(sign, evidence)), "")
        return f"{target} back end" if target else "Code generation"
    if re.match(_IMPORTER_CRASH, failure.signature):
        return "ONNX importer"
    if owner is Owner.TORCH_MLIR and (not name or re.match(_SHARED_PASSES, name)):
        return "Torch dialect"
    return name or owner.project


def _is_in_llvm_optimizer(failure: Failure) -> bool:
    return re.search(r"llvm[/\\]lib[/\\](?:Transforms|Analysis)", failure.message) is not None
