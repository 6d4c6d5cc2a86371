"""Chooses the frames of a stack that identify a bug.

From the top, a stack has the signal handler, then shared helpers such as `llvm::cast`, then the
code that is at fault, and then the drivers that run patterns and passes. Only the third part tells
one bug from another. The patterns below are matched against qualified names.
"""

import re
from collections import Counter
from collections.abc import Sequence

from triage.classifiers.stack import Frame

# The module or source file of a frame in the C library, the C++ library or a sanitizer:
#   /lib/x86_64-linux-gnu/libc.so.6+0x42520
_SYSTEM_LIBRARY = (
    r"(?i)\blib(?:c|pthread|stdc\+\+|c\+\+|c\+\+abi|gcc_s|system_\w+|dyld|[atm]san|ubsan)[.-]"
    r"|\b(?:ucrtbased?|ntdll|kernel32|kernelbase|vcruntime\w+|msvcp\w+)\.dll|\bdyld\b|linux-vdso"
    r"|\bsysdeps/|\bnptl/|\./(?:stdlib|assert|malloc|libio|intl|csu|string|signal)/|compiler-rt/"
)

# How a process dies. Everything above the last of these is the signal handler.
_DYING = (
    r"PrintStackTrace|SignalHandler|HandleAbort|CrashRecovery|^_sigtramp|^__restore_rt"
    r"|^_*(?:GI_+)?(?:raise|gsignal|abort|pthread_kill\w*|assert\w*|wassert|cxa_\w+|cxxabiv1::.*)$"
    r"|report_fatal_|reportFatal|report_bad_alloc|llvm_unreachable_internal|^std::(?:__)?terminate"
    r"|^__(?:asan|ubsan|tsan|msan|sanitizer|interceptor)|^common_assert|^std::__throw_"
)

# Code that every pass calls: it crashes because of what its caller handed it.
_HELPERS = (
    r"^(?:std|__gnu_cxx)::|^_*(?:GI_+|libc_|int_)?(?:mem|str)(?:cpy|move|set|cmp|len)"
    r"|^_*(?:GI_+|libc_|int_)?(?:c?free|[mc]alloc|realloc)|^operator$|^(?:new|delete)\b",
    r"^llvm::(?:detail|hashing|support|adl_detail|sys)::|^llvm::[a-z]+(?:_[a-z0-9]+)*$",
    r"^llvm::(?:Small|Dense|Mutable|Pointer|String|Cast|Default|Nullable|ConstStrip|AP[IFS])\w*::",
    r"^llvm::(?:ArrayRef|SetVector|MapVector|BitVector|TypeSwitch|Twine|FailureOr|[a-z_]+)::",
    r"^llvm::(?:Value|Use|User|Type|Optional|Expected|ValueIsPresent|IRBuilder\w*|DisplayGraph)\b",
    r"^mlir::(?:Op|OpState|OpBuilder|ImplicitLocOpBuilder|Builder|Operation|OperationState)::",
    r"^mlir::(?:OperationName|RegisteredOperationName|Block|Region|Dialect|MLIRContext)::",
    r"^mlir::(?:Value|OpResult|OpOperand|IROperand|IRObjectWithUseList|BlockArgument|IRMapping)::",
    r"^mlir::(?:\w*(?:Type|Attr|Attribute|Range|Iterator|Rewriter|Loc|Location)|RewriterBase)::",
    r"^mlir::(?:Affine\w*(?:Map|Expr)|OpFoldResult|NamedAttrList|StorageUniquer|TypeID)::",
    r"^mlir::(?:detail::(?!OpToOp)|OpTrait::|op_definition_impl::|OpInterface::)",
    r"^mlir::(?:getConstant\w+|isConstant\w+|getAsOpFoldResult|getValueOrCreate\w+|matchPattern)$",
    r"^mlir::(?:getElementTypeOrSelf|getMixedValues|dispatchIndexOp\w+|is(?:Zero|One)Integer)$",
    r"Op(?:Interface)?::(?:build|create|classof|inferReturnTypes|[gs]et[A-Z]\w*|populate\w+)$",
    r"InterfaceTraits::|^buildGenericRegion$|^(?:build|fill)StructuredOp|ParametricStorageUniquer",
)

# Code that runs patterns and passes. Frames beyond it are the same for a great many bugs.
_DRIVERS = (
    r"PatternApplicator|PatternRewriteDriver|applyPatterns|applyOpPatterns|OperationLegalizer"
    r"|OperationConverter|apply\w*Conversion$|^mlir::\w*(?:Conversion|Rewrite)Pattern(?:Base)?::"
    r"|OpToOpPassAdaptor|PassManager|MachineFunctionPass::|PassModel::|ThreadPool|^llvm::thread"
    r"|^mlir::(?:failableP|p)arallelFor|^ireeCompiler|^ireeOpt|runIreecMain|MlirOptMain"
    r"|^(?:main|_start|start|start_thread|_*clone3?|__libc_start\w+|_pthread_start|thread_start)$"
)
_ENTRY_POINT = r"::(?:matchAndRewrite|runOnOperation|runOnMachineFunction)$"
# The namespaces before a class or a function:
#   mlir::iree_compiler::IREE::HAL::
_NAMESPACES = (
    r"^(?:(?:[a-z_][a-z_0-9]*|IREE::\w+|Torch|ConstEval|Preprocessing"
    r"|DispatchCreation|GlobalOptimization|InputConversion)::)+"
)

_SHOWN_FRAMES = 8
# Signatures are stored, so the numbers below cannot change.
_SIGNATURE_FRAMES = 3
# LLVM prints at most 256 frames. A stack has overflowed if it is nearly that deep, and the
# functions that recur this often make up its cycle.
_MIN_OVERFLOW_FRAMES = 200
_MIN_CYCLE_REPEATS = 20
# Frames without names can lie between those of the signal handler and the C library.
_MAX_HANDLER_GAP = 4


def meaningful(stack: Sequence[Frame]) -> list[str]:
    """Names of the top frames that say something, innermost first."""
    labels = [name for name in _labels(stack) if not re.search(_DRIVERS, name)]
    own = [name for name in labels if not _is_helper(name)]
    return list(dict.fromkeys(map(_short, own or labels)))[:_SHOWN_FRAMES]


def identifying(stack: Sequence[Frame]) -> list[str]:
    """The few frames that make a signature: past the helpers, up to the pattern or the pass."""
    labels = _labels(stack)
    if cycle := _recursion(labels):
        return cycle
    chosen: list[str] = []
    for name in labels:
        if re.search(_DRIVERS, name):
            if chosen:
                break
        elif not _is_helper(name):
            if _short(name) not in chosen:
                chosen.append(_short(name))
            if len(chosen) == _SIGNATURE_FRAMES or re.search(_ENTRY_POINT, name):
                break
    return chosen or meaningful(stack)[:_SIGNATURE_FRAMES]


def caller(stack: Sequence[Frame]) -> str:
    """The name of the function that called the failing helper, or offsets if frames lack names."""
    frames = identifying(stack)
    return next((name for name in frames if "0x" not in name), " < ".join(frames))


def in_words(stack: Sequence[Frame]) -> str:
    """`in helper, called from caller`: where it happened, as far as the frames have names."""
    top = [_short(name) for name in _labels(stack)[:1]]
    names = [name for name in dict.fromkeys(top + meaningful(stack)[:1]) if "0x" not in name]
    return f"in {', called from '.join(names)}" if names else ""


def _recursion(labels: list[str]) -> list[str]:
    """The functions in the cycle of an overflowed stack, whose top frame is a matter of chance."""
    counts = Counter(name for name in labels if not re.search(_DRIVERS, name))
    if len(labels) < _MIN_OVERFLOW_FRAMES:
        return []
    cycle = [name for name, count in counts.items() if count >= _MIN_CYCLE_REPEATS]
    own = [name for name in cycle if not _is_helper(name)]
    return sorted(map(_short, own or cycle))[:_SIGNATURE_FRAMES]


def _labels(stack: Sequence[Frame]) -> list[str]:
    """A name or an offset for each of the compiler's frames below the signal handler."""
    start = 0
    for index, frame in enumerate(stack):
        if index > start + _MAX_HANDLER_GAP:
            break
        if re.search(_DYING, frame.function) or _in_system_library(frame):
            start = index + 1
    # A short stack ends in the C library too.
    below = stack[start:] or [frame for frame in stack if not re.search(_DYING, frame.function)]
    own = [frame for frame in below if not _in_system_library(frame)]
    origin = next((frame for frame in stack if not _in_system_library(frame)), None)
    return [label for frame in own if (label := frame.function or _offset(frame, origin))]


def _offset(frame: Frame, origin: Frame | None) -> str:
    """A label for a frame without a name. Addresses vary, but not distances within a module."""
    if printed := re.search(r"\+0x\w+$", frame.place):
        return printed[0]
    if origin and origin.place == frame.place and frame.address and origin.address:
        return f"{frame.address - origin.address:+#x}"
    return ""


def _in_system_library(frame: Frame) -> bool:
    return re.search(_SYSTEM_LIBRARY, frame.place) is not None


def _is_helper(name: str) -> bool:
    return any(re.search(pattern, name) for pattern in _HELPERS)


def _short(name: str) -> str:
    """The name without namespaces, which move between releases, and which some debuggers omit."""
    return re.sub(_NAMESPACES, "", name)
