"""The function on which LLVM's back end failed, and the LLVM pass that was running."""

import re

from triage.classifiers.details.detail import Detail

# A stack dump's line, from either of LLVM's pass managers. The innermost pass comes last.
_RUNNING = re.compile(r"""Running pass ['"](.+?)['"] on (\w+) ['"]@?"?(.*?)"?['"]\.?$""", re.M)
_IN_MESSAGE = re.compile(r"\(in function: (.+)\)$|\bin function (\S+) ")
_BELOW_MESSAGE = re.compile(r"^(?:In function:|- function:) +(.+)$", re.MULTILINE)
_END_OF_REPORT = re.compile(r"\n(?:Stack dump without|LLVM ERROR| *#0 )")
# GlobalISel exits without a stack dump, but each of these messages comes from one pass only.
_GLOBAL_ISEL_PASSES = {
    "unable to lower arguments": "IRTranslator",
    "unable to lower function": "IRTranslator",
    "unable to translate": "IRTranslator",
    "unable to legalize instruction": "Legalizer",
    "unable to map instruction": "RegBankSelect",
    "cannot select: ": "InstructionSelect",
}


def read(from_message: str, output: str) -> list[Detail]:
    message = from_message.partition("\n")[0]
    # Other threads may fail too, so only the report that follows this message is read.
    end = _END_OF_REPORT.search(from_message)
    report = from_message[: end.start()] if end else from_message
    named = _IN_MESSAGE.search(message) or _BELOW_MESSAGE.search(report)
    function = next(filter(None, named.groups())) if named else None
    running = _RUNNING.findall(report) or _RUNNING.findall(output)  # Windows prints them first
    on_functions = [(name, unit) for name, kind, unit in running if kind == "function"]
    if function is None and len({unit for _, unit in on_functions}) == 1:
        function = on_functions[0][1]
    passes = [name for name, unit in on_functions if unit == function]
    if not on_functions:
        passes = [name for name, _, _ in running]
        passes += [name for words, name in _GLOBAL_ISEL_PASSES.items() if words in message]
    details = [Detail("function", function)] if function else []
    return details + [Detail("llvm pass", name) for name in passes[-1:]]
