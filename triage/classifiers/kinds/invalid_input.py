"""The parser's errors. A log cannot tell input that fails to verify from a pass's bad output."""

from triage.classifiers.cause import Cause
from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier, Rule

_PARSER_ERRORS = (
    r"^custom op '",
    r"^expected (?:['\"]\S{1,12}['\"]|operation name|SSA |non-function type"
    r"|attribute (?:value|name)|integer value"
    r"|(?:valid |bare )?(?:keyword|identifier|'@'|string|type|block name|location)"
    r"|constant integer|floating point|element literal|function type|bare id|dimension)",
    r"^expected \d+ (?:operand|result) types? but had|^\d+ operands present, but expected",
    r"^use of (?:undeclared SSA value|value '%.*expects different type)",
    r"^redefinition of (?:SSA value|block|attribute alias|type alias)",
    r"^(?:undefined symbol alias id|reference to (?:an undefined block|invalid result number))",
    r"^(?:unexpected (?:character|nul or EOF|decimal integer)|unbalanced '|unterminated )",
    r"^operation defines \d+ results but|^cannot name an operation with no results",
    r"^invalid (?:kind of (?:type|attribute) specified|properties|(?:tensor|memref) element type)",
    r"^(?:duplicate key '|integer constant out of range|inferred shape of elements literal)",
    r"^[Dd]ialect [`'].*' (?:not found|is unknown)|being parsed with an unregistered",
    r"^unknown +(?:attribute|type) [`'].* in dialect|^unknown \w+ (?:attribute|type):",
    r"^failed to parse \w+ parameter|^dialect '.*' provides no (?:type|attribute) parsing",
    r"bytecode version|^input buffer is not an MLIR bytecode|^attempting to parse .* bytecode",
)


def _from_parser(cause: Cause) -> bool:
    """Whether the error is the parser's. Passes use some of the same words, but show an op."""
    return not cause.in_pass and not any("see current op" in note for note in cause.details)


CLASSIFIER = Classifier(
    Kind.INVALID_INPUT,
    "The input does not parse or verify. Often another version of the compiler wrote it.",
    (
        *(Rule(pattern, when=_from_parser) for pattern in _PARSER_ERRORS),
        Rule(
            r"^(?:unregistered operation '|redefinition of symbol named)|unregistered dialect",
            when=lambda cause: not cause.in_pass,
        ),
    ),
)
