"""A limit of the hardware or of the configuration, whether IREE or LLVM finds it exceeded."""

from triage.classifiers.cause import ERRORS, Form
from triage.classifiers.failure import Kind
from triage.classifiers.rule import Classifier, Rule

_ANYWHERE = (*ERRORS, Form.FATAL, Form.FOREIGN)

CLASSIFIER = Classifier(
    Kind.RESOURCE_LIMIT,
    "The generated code needs more memory or registers than the target allows, "
    "usually because the compiler chose its tile sizes or fusions badly.",
    (
        Rule(r"bytes of shared memory|shared memory.* exceed", "shared memory exceeds the limit"),
        Rule(r"allocation size overflows"),
        Rule(
            r"exceeded stack allocation limit|size of stack allocation",
            "stack allocation exceeds the limit",
        ),
        Rule(r"large vector sizes", "large vector sizes"),
        Rule(
            r"(stack (?:frame )?size|local memory|(?:addressable )?(?:scalar|vector) registers)"
            r"(?: \(\d+\) exceeds limit| limit(?: of \d+)? exceeded)",
            r"\1 exceeds the limit",
            _ANYWHERE,
        ),
        Rule(r"ran out of registers|uses too much shared data", r"\g<0>", _ANYWHERE),
        Rule(r"^'[\w.]+' op .*\bexceed(?:s|ed) .*(?:limit|max)"),
        Rule(r"bank overflow|spilling entire \w+ register|too large for|iteration count exceeded"),
        Rule(r"workgroup size dimensions not exceeding|total invocation count"),
        Rule(
            r"(?i)\bexceed(?:s|ed|ing)? (?:[\w-]+ ){0,4}(?:limit|maximum|max)\b|limit exceeded",
            forms=(Form.DIAGNOSTIC, Form.FATAL),
        ),
    ),
)
