"""Asserts, fatal errors and crashes in LLVM's code generation."""

import re

from triage.classifiers.cause import ERRORS, Cause, Form
from triage.classifiers.failure import Kind
from triage.classifiers.generalize import generalize
from triage.classifiers.kinds import assertion, crash
from triage.classifiers.rule import ANYTHING, Classifier, Rule

# The folders of LLVM's code generation. MLIR and Clang have folders of these names too.
#   llvm/lib/Target/AMDGPU/SIISelLowering.cpp
_FOLDERS = r"(?<!mlir/)(?<!clang/)\b(?:lib/+(?:Target|CodeGen|MC)|llvm/+(?:CodeGen|MC))/"
# Names of classes and of their files: macOS prints an assert's file without its folder.
_NAMES = (
    r"(?:AMDGPU(?!To[A-Z]|Dialect|Ops|Distribute|Chained|Emulate)"  # those are MLIR's and IREE's
    r"|GCN|R600|SI(?=[A-Z][a-z])|X86|AArch64|ARM(?=[A-Z])|RISCV|NVPTX|WebAssembly"
    r"|Machine[A-Z]|SelectionDAG|DAGCombiner|DAGTypeLegalizer|ScheduleDAG|InstrEmitter|SlotIndex"
    r"|Legalize(?:DAG|Types|\w+Types|VectorOps|rHelper)|InstructionSelect|IRTranslator|RegAlloc"
    r"|RAGreedy|RegisterCoalescer|RegisterScaveng|RegBankSelect|Live(?:Interval|Range|Variables)"
    r"|VirtRegMap|SplitKit|InlineSpiller|TwoAddress|PrologEpilog|CodeGenPrepare"
    r"|Target(?:Lowering|RegisterInfo|InstrInfo))"
)
# What follows `LLVM ERROR:` when a back end gives up:
#   Do not know how to split the result of this operator!
_FATAL_ERRORS = (
    r"(?i)cannot select|unable to (?:legalize|translate|map) instruction|machine code errors"
    r"|do not know how to (?:\w+ ){1,4}(?:operator|result|operand)|cannot scavenge register"
    r"|error while trying to spill|unsupported (?:calling convention|libcall|library call)"
    r"|failed to find free scratch register|unhandled SGPR spill|couldn't allocate \w+ reg"
    r"|invalid register (?:class|name)|unsupported expression in static initializer"
    r"|scalarization of scalable vectors|invalid size request on a scalable vector"
)
# LLVM reports these through its diagnostic handler and carries on.
_DIAGNOSED = (
    r"illegal (?:VGPR to SGPR|SGPR to VGPR|copy)"
    r"|^in function .*\): |intrinsic not supported on subtarget"
    r"|instruction not supported on this GPU"
)


def _in_code_generation(cause: Cause) -> bool:
    path = cause.source_file
    if re.search(_FOLDERS, path) or ("/" not in path and re.match(_NAMES, path)):
        return True
    # Only code generation still uses the pass manager that prints names in single quotes.
    if cause.llvm_pass.startswith(("'", '"amdgpu-')):
        return True
    return any(
        re.match(rf"(?:llvm::)?{_NAMES}\w*(?<!Pass)::|llvm::MachineFunctionPass", frame.function)
        or re.search(_FOLDERS, frame.place.replace("\\", "/"))
        for frame in cause.stack
    )


def _unselectable_node(cause: Cause) -> str:
    """`f32 = Constant`: the node and what it yields, without its address, width or operands."""
    found = re.search(r"(\S+) = (?:<<)?([\w:]+(?: Node #\d+)?)", cause.text)
    if not found:
        return generalize(cause.text)
    types = re.sub(r"v\d+", "vN", found[1])
    return f"Cannot select: {types} = {found[2]}"


def _unusable_instruction(cause: Cause) -> str:
    """A signature with only the opcode of the instruction that GlobalISel prints in full."""
    what, _, instruction = cause.text.partition(": ")
    opcode = re.search(r"\b[A-Z][A-Z0-9]*_\w+|\b(?:COPY|PHI)\b|^[a-z]+", instruction)
    intrinsic = re.search(r"@(llvm\.[\w.]+)", instruction)
    return " ".join(filter(None, [f"{what}:", opcode and opcode[0], intrinsic and intrinsic[1]]))


def _diagnosed(cause: Cause) -> str:
    return generalize(re.sub(r"^in function .*\): ", "", cause.text))


_FATAL = (Form.FATAL,)

CLASSIFIER = Classifier(
    Kind.LLVM_BACKEND,
    "LLVM could not turn IREE's output into machine code. Either its back end has a bug, "
    "or the code needs an instruction that this chip lacks.",
    (
        Rule(r"Cannot select: (?:target )?intrinsic %?[a-z0-9_.]*[a-z0-9]", r"\g<0>", _FATAL),
        Rule(r"Cannot select: ", _unselectable_node, _FATAL),
        # What follows these words is the type and the name of the user's function.
        Rule(r"^unable to lower (?:arguments|function)\b", r"\g<0>", _FATAL, corrects=True),
        Rule(r"^(?:unable to \w+ instruction|cannot select): ", _unusable_instruction, _FATAL),
        Rule(r"^Bad machine code", forms=_FATAL),
        Rule(_FATAL_ERRORS, forms=_FATAL),
        Rule(_DIAGNOSED, _diagnosed, (*ERRORS, Form.FATAL, Form.FOREIGN)),
        Rule(ANYTHING, assertion.identify_assert, (Form.ASSERT,), _in_code_generation),
        Rule(ANYTHING, assertion.identify_fatal_error, _FATAL, _in_code_generation),
        Rule(ANYTHING, crash.identify_crash, (Form.SIGNAL,), _in_code_generation),
    ),
)
