"""Decides whether a signal, an assert or an exit status is the runtime's, and names it if so."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from triage.classifiers import frames
from triage.classifiers.cause import Cause, Form, cause_of_exit, signal_name
from triage.classifiers.failure import Failure
from triage.classifiers.generalize import generalize
from triage.classifiers.kinds.assertion import identify_assert
from triage.classifiers.kinds.runtime_error import runtime_failure
from triage.classifiers.lines import Line
from triage.classifiers.stack import Frame, parse_frame

TOOL = r"iree-(?:(?:run|benchmark|check)-module|e2e-\w+-test)(?:\.exe)?"
# The start of another command or of pytest's next test:
#   (venv) $ python3 compare.py
#   ____ test_add ____
PROMPT = r"(?:\(\S+\) )?(?:[$+]+|\S+@\S+[$#%]) \S|_{3,} \S.* _{3,}$"
# What a traced script does after a failure, and which cannot be what failed:
#   + rm model.vmfb
TIDYING = (
    r"\++ (?:\w+=\S*$|(?:echo|printf|exit|return|true|false|set|trap|cd|rm|test|'?\['?)(?: |$))"
)
# What the runtime's tools print as they call a function:
#   EXEC @main
STARTED = r"EXEC @|--- (?:TEST|CALL)\["
# Names in a stack that show whose code it is.
RUNTIME_CODE = rf"{TOOL}|runtime/src/iree/|\biree_(?:hal|vm|task|elf|loop)_|_runtime_libs"
COMPILER_CODE = r"\bmlir::|IREECompiler|iree-(?:compile|opt)\b|crash backtrace|^Stack dump"
PYTHON_DEATH = "Fatal Python error: "
# The lines of the stack that Python's fault handler prints.
_PYTHON_STACK = r"$|File \"|(?:Current t|T)hread |Extension modules|<no Python frame>|\.\.\.$"
_PYTHON_IN_RUNTIME = r'File ".*iree[/\\](?:turbine[/\\])?runtime[/\\]'
# The code that calls a dispatch is on the stack of every crash in generated code.
_CALLS_DISPATCH = r"iree_elf_call|issue_call"
_RESULT = r"\[SUCCESS\]|result\[\d+\]: "
LINES_TO_A_STACK = 10


def is_compiler_death(line: Line, cause: Cause, shown: str) -> bool:
    """Whether the death is the compiler's. `shown` is the line with the stack below it.

    Only the compiler prints LLVM's request for a bug report, which directly follows an assert.
    """
    if cause.form is Form.EXCEPTION or cause.is_banner or "LLVM ERROR" in line.text:
        return True
    is_llvm_source = re.search(r"llvm|mlir|/compiler/", cause.source_file) is not None
    return is_llvm_source or bool(re.search(COMPILER_CODE, shown) or "backtrace" in line.after)


def comes_after_the_run(line: Line, since: int) -> bool:
    """Whether the death is that of a program after the run, whose last line ends at `since`.

    It is if the shell names another program, or if other output follows the run's results.
    """
    # As in `run.sh: line 4: 812 Segmentation fault (core dumped) python3 compare.py`.
    named = re.search(r"\d [A-Za-z ]+?(?: *\(core dumped\) +|  +)(\S.*)", line.text)
    if named and not re.search(rf"{TOOL}|\$", named[1]):
        return True
    between = [earlier.raw for earlier in line.preceding(since) if earlier.text]
    has_ended = any(re.search(_RESULT, text) for text in between)
    return has_ended and not re.search(rf"{_RESULT}|\w=", between[0])


def names_compiler_first(text: str) -> bool:
    """Whether the compiler is named before the runtime, as in a notice about a pipeline."""
    found = re.search(rf"(iree-(?:compile|opt)\b)|{TOOL}", text)
    return bool(found and found[1])


def runtime_shows_below(line: Line) -> bool:
    """Whether later lines blame the runtime. Python and ctest name the signal first."""
    if "***Exception" in line.text:
        below = (later.text for later in islice(line.following(), LINES_TO_A_STACK))
        is_started = any(re.match(STARTED, text) for text in below)
        return is_started or re.search(r"/(?:check|e2e)_\w", line.text) is not None
    if PYTHON_DEATH not in line.text:
        return False
    innermost = (one.text for one in _python_stack(line) if "most recent call first" in one.before)
    return any(re.match(_PYTHON_IN_RUNTIME, text) for text in innermost)


def _python_stack(line: Line) -> Iterator[Line]:
    for later in line.following():
        if not re.match(_PYTHON_STACK, later.text):
            return
        yield later


def end_of_python_stack(line: Line) -> int:
    return max(one.end_offset for one in (line, *_python_stack(line)))


def stack_below(line: Line) -> Iterator[Frame]:
    """The frames of a stack that starts within a few lines below this one."""
    for later in islice(line.following(), LINES_TO_A_STACK):
        if re.match(PROMPT, later.text):
            return
        if parse_frame(later.text):
            yield from stack_from(later)
            return


def stack_from(line: Line) -> Iterator[Frame]:
    """The frames from this line on. One other line may lie between two, as gdb shows source."""
    misses = 0
    for later in chain([line], line.following()):
        if frame := parse_frame(later.text):
            misses = 0
            yield frame
            continue
        misses += 1
        if misses > 1 or not later.text or re.match(PROMPT, later.text):
            return


def ending_failure(cause: Cause, stack: list[Frame]) -> Failure:
    """The failure of a runtime that ended in this way.

    If the log says no more than an exit status would, the signature is the one that `run_failure`
    gives, so that a log and a run of triage's own compare as the same bug.
    """
    message = cause.line
    if cause.status is not None:
        cause = cause_of_exit(cause.status, cause.line)
    if cause.form is Form.EXIT:
        if status := re.match(r"exit status -?\d+", cause.text):
            return runtime_failure(status[0], message)
        is_hang = re.search(r"timed out|[Tt]imeout", cause.text)
        return runtime_failure("hang", message if is_hang else "")
    if cause.form is Form.ASSERT:
        identity = identify_assert(cause)
    elif cause.form is Form.FATAL:
        identity = generalize(cause.text)
    else:
        identity = _signal(cause.text)
        inner = next(iter(frames.identifying(stack)), "")
        if inner.startswith("iree_") and not re.search(_CALLS_DISPATCH, inner):
            identity += f" in {inner}"
    failure = runtime_failure(identity, message or f"fatal signal {frames.in_words(stack)}".strip())
    return replace(failure, frames=tuple(frames.meaningful(stack)))


def _signal(text: str) -> str:
    name = signal_name(text)
    if name in ("SIGTERM", "SIGXCPU"):
        return "hang"
    if re.fullmatch(r"(?i)(?:OOM)?killed", name):
        return "SIGKILL"
    return name.replace("SIGBUS", "SIGSEGV") or "fatal signal"
