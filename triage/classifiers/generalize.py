"""Removes from a message what changes as the IR shrinks, and keeps what tells bugs apart."""

import re

PRINTED_OP = r"(?::|, got|, but got)? *(?:%[\w#:, ]+ = )?\"\w+\.[\w.]+\"\(.*"

_LONGEST = 240
_MLIR_TYPE = r"(?:tensor|memref|vector|tuple|complex|index|none|[su]?i\d+|[bt]?f\d+\w*)\b|[!(]"

# In order. Brackets have been emptied by then.
_REPLACEMENTS = (
    (PRINTED_OP, ""),
    (r"(?:[A-Za-z]:)?(?<![\w.~-])[\w.~$-]*[/\\][^\s'\"`]*[/\\.][^\s'\"`]*\w", "FILE"),
    (r"(?<![\w$.-])[\w$.-]+\.(?:mlir|mlirbc|irpa|vmfb|onnx|bc|ll|o|so|py)\b(?::\d+)*", "FILE"),
    (r"@(?:\"[^\"]*\"|[\w$.-]*[\w$])(?:::@[\w$.-]*[\w$])*", "@NAME"),
    (r"%(?!llvm\.)[\w$.-]*\w(?:#\d+)?", "%VALUE"),
    (r"\^bb\d+", "^BLOCK"),
    (r"(?<![\w$.-])[\w$.-]*dispatch_\d+[\w$]*", "NAME"),
    (
        r"\b(function|symbol|global|callee|export|variable|named|executable|entry point):? "
        rf"(['\"`])(?!{_MLIR_TYPE})[^'\"`]*\2",
        r"\1 NAME",
    ),
    (r"\b0x[0-9a-fA-F]{4,}\b|\b(?:\d+x)+\w+", "N"),
    (r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?:-?(?:th|st|nd|rd)\b)?", "N"),
    (r"\b([ds])\d+\b", r"\1N"),  # dimensions and symbols of affine maps
    (r"(?<![^ ('])('?[\w!.?]+'?)(?:, ?\1(?![\w.]))+", r"\1"),  # a list is as long as a rank
    (r"\s+", " "),
)


def generalize(text: str) -> str:
    """`operand #N has type 'tensor'` for `operand #2 has type 'tensor<4xf32>'`."""
    text = _without_brackets(text)[: 4 * _LONGEST]
    for pattern, replacement in _REPLACEMENTS:
        text = re.sub(pattern, replacement, text)
    return text[:_LONGEST].strip(" .:,;")


def _without_brackets(text: str) -> str:
    """Shapes, layouts and attributes are all in brackets, which a cut line leaves open."""
    kept, depth = [], 0
    for piece in re.split(r"(->| [<>]=? |[<>\[\]{}])", text):
        if piece in ("<", "[", "{"):
            depth += 1
        elif piece in (">", "]", "}"):
            depth = max(depth - 1, 0)
        elif not depth:
            kept.append(piece)
    return "".join(kept)
