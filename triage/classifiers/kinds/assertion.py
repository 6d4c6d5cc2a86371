"""Asserts, UNREACHABLE and fatal errors outside LLVM's back ends."""

import re

from triage.classifiers import frames
from triage.classifiers.cause import Cause, Form
from triage.classifiers.failure import Kind
from triage.classifiers.generalize import generalize
from triage.classifiers.kinds import crash
from triage.classifiers.rule import ANYTHING, Classifier, Rule

# Shared code that checks its callers. A great many bugs trip each of its asserts, so the signature
# must name the caller too.
_GENERIC_FOLDERS = r"/llvm/(?:ADT|Support)/|/mlir/(?:lib/)?(?:IR|Support)/|/include/c\+\+/"
_GENERIC_FILES = (
    r"(?:Casting|Small\w+|ArrayRef|STL\w*Extras|Dense(?:Map|Set)|Optional|AP(?:Int|Float)|ilist\w*"
    r"|BitVector|TypeSwitch|Pointer\w+|LogicalResult|StorageUniquer\w*|UseDefLists|Operation\w*"
    r"|Value|Types|Attributes|Block|Region|Builders|Builtin\w+|Affine(?:Map|Expr)|OpDefinition"
    r"|PatternMatch|IRMapping|InterfaceSupport|TypeRange|DialectConversion|Instructions)\.\w+"
)
_GENERIC_FATAL_ERRORS = r"still has uses|SmallVector (?:unable|capacity)|terminat|Failed to infer"
# The signal handler, the C library and the failed check itself are all within this many frames.
_TOP_FRAMES = 16


def identify_assert(cause: Cause) -> str:
    """The signature of an assert: its file and condition, and its caller if the file is shared.

    Line numbers change between releases, and MSVC prints no function, so neither is used.
    """
    file = cause.source_file.rpartition("/")[2]
    if cause.text == "UNREACHABLE":
        condition = f"UNREACHABLE {generalize(' '.join(cause.details))}".strip()
    else:
        condition = re.sub(r'" *"', "", " ".join(cause.text.split()))[:300]
    identity = f"{file}: {condition}" if file else condition
    if not (re.search(_GENERIC_FOLDERS, cause.source_file) or re.match(_GENERIC_FILES, file)):
        return identity
    if "verify" in condition and cause.earlier_error:  # the verifier has said what is wrong
        return f"{identity} after {generalize(cause.earlier_error)}"
    caller = frames.caller(cause.stack)
    types = _cast_types(cause) if file == "Casting.h" or not caller else ""
    if types:
        identity += f" [{types}]"
    return f"{identity} in {caller}" if caller else identity


def identify_fatal_error(cause: Cause) -> str:
    """The signature of a fatal error: its message, and its caller if many bugs share that."""
    caller = re.search(_GENERIC_FATAL_ERRORS, cause.text) and frames.caller(cause.stack)
    return generalize(cause.text) + (f" in {caller}" if caller else "")


def _cast_types(cause: Cause) -> str:
    """The two types of a failed cast, which GCC, Clang and a stack each spell differently."""
    types = re.findall(r"\b(?:To|From|X|Y|T|U|ConcreteT) = (?:const )?([\w:]+)", cause.function)
    types = types or _cast_types_on_stack(cause)
    return ", ".join(name.rpartition("::")[2] for name in types[:2])


def _cast_types_on_stack(cause: Cause) -> list[str]:
    for frame in cause.stack[:_TOP_FRAMES]:
        if cast := re.search(r"llvm::(?:dyn_)?cast<([^()]*)>\(", frame.printed):
            plain = re.sub(r"<[^<>]*>|\b(?:class|struct|const) ", "", cast[1])
            return re.findall(r"[\w:]*\w", plain)
    return []


def _stack_shows_assert(cause: Cause) -> bool:
    """Whether the stack goes through an assert, for a paste that has lost the message."""
    asserting = r"^_*(?:GI_+)?w?assert(?:_|$)|llvm_unreachable_internal|report_fatal_"
    return any(re.search(asserting, frame.function) for frame in cause.stack[:_TOP_FRAMES])


CLASSIFIER = Classifier(
    Kind.ASSERTION,
    "An internal check of the compiler failed. That is a compiler bug, whatever the input.",
    (
        Rule(ANYTHING, identify_assert, (Form.ASSERT,)),
        Rule(ANYTHING, identify_fatal_error, (Form.FATAL,)),
        Rule(ANYTHING, crash.identify_crash, (Form.SIGNAL,), _stack_shows_assert),
    ),
)
