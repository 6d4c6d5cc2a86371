"""An op cannot be converted, bufferized or translated."""

import re

from triage.classifiers.cause import Cause
from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier, Rule


def _wrapped_operator(cause: Cause) -> str:
    """`torch.operator` stands for any ONNX op. The note names it, and so does the source line."""
    evidence = "\n".join([cause.text, *cause.details[1:], *cause.details[:1]])
    found = re.search(r'torch\.operator(?: |".*?\bname = )"([\w.]+)"', evidence)
    return "failed to legalize operation 'torch.operator'" + (f" ({found[1]})" if found else "")


CLASSIFIER = Classifier(
    Kind.LEGALIZATION,
    "An op has no lowering for these types, shapes or this target.",
    (
        Rule(r"failed to legalize operation 'torch\.operator'", _wrapped_operator),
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
