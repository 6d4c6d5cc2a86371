"""Which project a failure should be reported to."""

import re

from triage.classifiers.failure import Failure, Kind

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
    """The project, "IREE" or "LLVM", and the part of it. IREE's are those of its bug template."""
    if failure.kind is Kind.LLVM_BACKEND:
        evidence = " ".join([failure.message, *failure.frames])
        target = next((name for name, sign in _BACK_ENDS.items() if re.search(sign, evidence)), "")
        return "LLVM", f"{target} back end" if target else "Code generation"
    if re.search(r"llvm[/\\]lib[/\\](?:Transforms|Analysis)", failure.message):
        return "LLVM", "Optimizer"
    in_front_end = re.search(_FRONT_ENDS, f"{failure.pass_name} {failure.signature}")
    return "IREE", "Frontends, Compiler" if in_front_end else "Compiler"
