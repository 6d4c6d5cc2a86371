"""An op cannot be converted, bufferized or translated."""

import re

from triage.classifiers.cause import Cause
from triage.classifiers.failure import Kind
from triage.classifiers.rule import ANYTHING, Classifier, Rule
from triage.classifiers.torch_leftovers import UNNAMED, blames_bystander, leftover_op

# These ops wrap any other op, and the pattern finds its name:
#   torch.operator "onnx.Resize"
_WRAPPED_NAMES = {
    "torch.operator": r'torch\.operator(?: |".*?\bname = )"([\w.]+)"',
    "stablehlo.custom_call": r'(?:call_target_name = "|stablehlo\.custom_call @"?)([\w.$-]+)',
    "stablehlo.composite": r'stablehlo\.composite(?: |".*?\bname = )"([\w.]+)"',
    "tosa.custom": r'operator_name = "([\w.]+)"',
}
_NOT_LEGALIZED = r"failed to legalize operation '([\w.]+)'"


def _not_legalized(op: str, printed: str) -> str:
    found = re.search(_WRAPPED_NAMES[op], printed) if op in _WRAPPED_NAMES else None
    return f"failed to legalize operation '{op}'" + (f" ({found[1]})" if found else "")


def _named_op(cause: Cause) -> str:
    """A signature with the op's name, and for a wrapper, the name of what it wraps."""
    op = re.findall(_NOT_LEGALIZED, cause.text)[0]
    return _not_legalized(op, "\n".join([cause.line, *cause.details[1:], *cause.details[:1]]))


def _leftover(cause: Cause) -> str:
    if cause.leftover is None:
        return UNNAMED
    op = leftover_op(cause.leftover)
    return _not_legalized(op, cause.leftover) if op else _named_op(cause)


def _live_user(cause: Cause) -> str | None:
    """The op that still takes a value of the type that the pass was to get rid of."""
    pattern = r'see existing live user here: (?:%[^=]+= )?"?(\w+\.[\w.]+)'
    return next((found[1] for note in cause.details if (found := re.search(pattern, note))), None)


def _unconverted_user(cause: Cause) -> str:
    """A signature with the op that uses the value. The types depend on the order of operands."""
    return f"failed to legalize an operand of '{_live_user(cause)}'"


CLASSIFIER = Classifier(
    Kind.LEGALIZATION,
    "The compiler has no lowering for an op with these types and shapes on this target.",
    (
        Rule(ANYTHING, _leftover, when=blames_bystander, corrects=True),
        Rule(_NOT_LEGALIZED, _named_op, corrects=True),
        Rule(
            r"failed to legalize unresolved (?:\w+ )?materialization",
            _unconverted_user,
            when=lambda cause: _live_user(cause) is not None,
            corrects=True,
        ),
        Rule(r"failed to legalize operation 'torch\.operator'", _named_op),
        Rule(r"failed to legalize operation '[\w.]+'", r"\g<0>"),
        Rule(r"(?i)(?:failed|unable) to (?:legalize|materialize|convert|lower|translate(?! exec))"),
        Rule(
            r"could not convert type|apply conversion|legalized type|type illegal|lowering failed"
        ),
        Rule(r"(?i)bufferiz(?:e|ed|ation|able)\b(?!\.\w)|not equivalent to the corresponding"),
        Rule(r"^conversion (?:to|from) .* failed"),
        Rule(r"LLVM Translation failed|cannot be converted to LLVM IR|LLVMTranslationDialect"),
        Rule(r"(?i)\billegal (?:op|dialect|type)|marked illegal|(?:ops?|operations?) still remain"),
        Rule(r"(?i)no (?:\w+ )?lowering\b(?! config)|not (?:supported|available) (?:on|for|by) "),
        Rule(r"(?i)no intrinsic match|unhandled (?:op|operation)\b|was not (?:converted|lowered)"),
    ),
)
