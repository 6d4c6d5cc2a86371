"""Which project a failure should be reported to."""

import re

from triage.classifiers.failure import Failure, Kind

TRACKERS = {
    "IREE": "https://github.com/iree-org/iree/issues",
    "torch-mlir": "https://github.com/llvm/torch-mlir/issues",
    "StableHLO": "https://github.com/openxla/stablehlo/issues",
    "MLIR": "https://github.com/llvm/llvm-project/issues",
    "LLVM": "https://github.com/llvm/llvm-project/issues",
}

# Passes by their flags, or by their classes as a stack gives them. All others are IREE's.
_PASSES = {
    "torch-mlir": r"(?:convert-)?torch-(?!iree-)|ConvertTorch(?!Unstructured)|DecomposeComplexOps"
    r"|RecomposeComplexOps|ScalarizeShapes|FinalizingBackendTypeConversion",
    "StableHLO": r"(?:stablehlo|chlo|vhlo)-|shape-legalize-to-stablehlo|ChloLegalize|VhloLegalize",
    "MLIR": r"tosa-|Tosa(?:To(?!LinalgExt)|Valid)|(?:affine|arith|linalg|memref|scf|spirv|arm)-"
    r"|convert-(?:elementwise|complex|scf|linalg)-to-|one-shot-bufferize|lower-affine",
}
# These run the folders of every dialect, so they say nothing of whose code failed.
_SHARED_PASSES = r"(?i)canonicalize|cse|inline"
_BACK_ENDS = {
    "AMDGPU": r"AMDGPU|amdgcn|\bSI[A-Z][a-z]|\bGCN|[sv]gpr|SGPR|VGPR",
    "NVPTX": r"NVPTX|nvvm",
    "X86": r"X86|llvm\.x86",
    "AArch64": r"AArch64|aarch64",
    "RISC-V": r"RISCV|riscv",
    "WebAssembly": r"WebAssembly|wasm",
}
_FRONT_ENDS = r"(?i)torch|onnx|stablehlo|mhlo|tosa"


def component(failure: Failure) -> tuple[str, str]:
    """The project to report to (a key of `TRACKERS`), and its component.

    IREE's components are those of its bug report form.
    """
    if failure.kind is Kind.LLVM_BACKEND:
        evidence = " ".join([failure.message, *failure.frames])
        target = next((name for name, sign in _BACK_ENDS.items() if re.search(sign, evidence)), "")
        return "LLVM", f"{target} back end" if target else "Code generation"
    if re.search(r"llvm[/\\]lib[/\\](?:Transforms|Analysis)", failure.message):
        return "LLVM", "Optimizer"
    if re.match(r"crash: \w*(?:Error|Exception|Iteration)\b[^<]* in \S+$", failure.signature):
        return "torch-mlir", "ONNX importer"
    name = failure.pass_name
    for project, passes in _PASSES.items():
        if name and re.match(passes, name):
            return project, name
    if (not name or re.match(_SHARED_PASSES, name)) and "'torch." in failure.signature:
        return "torch-mlir", "Torch dialect"
    in_front_end = re.search(_FRONT_ENDS, f"{failure.pass_name} {failure.signature}")
    return "IREE", "Frontends, Compiler" if in_front_end else "Compiler"
