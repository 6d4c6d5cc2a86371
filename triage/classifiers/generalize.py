"""Removes from a message what changes as the IR shrinks, and keeps what tells bugs apart."""

import re

# An op in generic form at the end of a message:
#   , but got %0 = "arith.addf"(%1, %2)
PRINTED_OP = r"(?::|, got|, but got)? *(?:%[\w#:, ]+ = )?\"\w+\.[\w.]+\"\(.*"

_MAX_CHARACTERS = 240
_MLIR_TYPE = r"(?:tensor|memref|vector|tuple|complex|index|none|[su]?i\d+|[bt]?f\d+\w*)\b|[!(]"

# These are applied in order, after everything in brackets has been removed.
_REPLACEMENTS = (
    (PRINTED_OP, ""),
    # A path, as in /tmp/a/model.mlir, and then a file name alone, as in model.mlir:3:7
    (r"(?:[A-Za-z]:)?(?<![\w.~-])[\w.~$-]*[/\\][^\s'\"`]*[/\\.][^\s'\"`]*\w", "FILE"),
    (r"(?<![\w$.-])[\w$.-]+\.(?:mlir|mlirbc|irpa|vmfb|onnx|bc|ll|o|so|py)\b(?::\d+)*", "FILE"),
    (r"@(?:\"[^\"]*\"|[\w$.-]*[\w$])(?:::@[\w$.-]*[\w$])*", "@NAME"),
    (r"%(?!llvm\.)[\w$.-]*\w(?:#\d+)?", "%VALUE"),
    (r"\^bb\d+", "^BLOCK"),
    (r"(?<![\w$.-])[\w$.-]*dispatch_\d+[\w$]*", "NAME"),
    # A quoted name after a word that announces it, as in: function 'main'
    (
        r"\b(function|symbol|global|callee|export|variable|named|executable|entry point):? "
        rf"(['\"`])(?!{_MLIR_TYPE})[^'\"`]*\2",
        r"\1 NAME",
    ),
    # Addresses and shapes, as in 0x3ab2c570 and 4x8xf32, and then any other number
    (r"\b0x[0-9a-fA-F]{4,}\b|\b(?:\d+x)+\w+", "N"),
    (r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?:-?(?:th|st|nd|rd)\b)?", "N"),
    (r"\b([ds])\d+\b", r"\1N"),  # dimensions and symbols of affine maps
    (r"(?<![^ ('])('?[\w!.?]+'?)(?:, ?\1(?![\w.]))+", r"\1"),  # a list is as long as a rank
    (r"\s+", " "),
)


def generalize(text: str) -> str:
    """The message without numbers, names, paths and shapes.

    For example, `operand #2 has type 'tensor<4xf32>'` becomes `operand #N has type 'tensor'`.
    """
    text = _without_brackets(text)[: 4 * _MAX_CHARACTERS]
    for pattern, replacement in _REPLACEMENTS:
        text = re.sub(pattern, replacement, text)
    return text[:_MAX_CHARACTERS].strip(" .:,;")


def _without_brackets(text: str) -> str:
    """Remove shapes, layouts and attributes, which are in brackets that may never close."""
    kept, depth = [], 0
    for piece in re.split(r"(->| [<>]=? |[<>\[\]{}])", text):
        if piece in ("<", "[", "{"):
            depth += 1
        elif piece in (">", "]", "}"):
            depth = max(depth - 1, 0)
        elif not depth:
            kept.append(piece)
    return "".join(kept)
