"""Decides whether a clue in a log belongs to the failure before it, or starts another.

A log seldom says where one compile's output ends. But one compile prints its errors one after
another, all about the same input, and dies at most once. So a clue starts another run if it comes
after the compiler has died, is about another input, or follows lines that no compiler prints
("foreign" lines). Within one run, an error at another location starts another root cause.
"""

import re
from collections.abc import Callable
from pathlib import PureWindowsPath

from triage.classifiers import kinds
from triage.classifiers.cause import DEATHS, Cause, Form
from triage.classifiers.evidence import Evidence, is_error
from triage.classifiers.failure import Kind
from triage.classifiers.passes import FailedPass
from triage.classifiers.scanner import Clue
from triage.classifiers.stack import Frame

# Stacks and Python tracebacks have lines of no known form, so after a death this many foreign lines
# may come before the exit status.
_LINES_AROUND_A_DEATH = 10
# An error that repeats an earlier one at another location, such as
#   'func.func' op failed to distribute
_ABOUT_ENCLOSING_OP = r"^'(?:\w+\.func|builtin\.module|hal\.executable[\w.]*)' op |illegal op still"


def starts_run(
    seen: Evidence, clue: Clue, count_foreign: Callable[[], int], has_command: bool
) -> bool:
    """Whether the clue is from another process than the evidence `seen`.

    `count_foreign` gives the number of other programs' lines since the last line of this run. It is
    a function because counting is slow. `has_command` says that a crash has reported its command.
    """
    has_died = bool(seen.death or not seen.error)
    if isinstance(clue, FailedPass):
        return has_died or count_foreign() > 0
    if isinstance(clue, Frame):
        return not has_died and not seen.stack and count_foreign() > 0
    if not isinstance(clue, Cause):
        return False
    if is_error(clue):
        return (
            has_died or _is_in_another_input(seen, clue) or _is_set_apart(seen, clue, count_foreign)
        )
    if clue.form is Form.EXIT or clue.from_shell:
        return count_foreign() > (_LINES_AROUND_A_DEATH if has_died else 0)
    if clue.form not in DEATHS:
        return False
    if has_died:
        return _is_another_death(seen, clue, count_foreign, has_command)
    return count_foreign() > 0


def starts_cause(seen: Evidence, clue: Clue) -> bool:
    """Whether the clue is a further root cause in the same compile.

    One compile can fail in several functions or dispatches, and prints the errors of each.
    """
    if not (isinstance(clue, Cause) and is_error(clue) and seen.error):
        return False
    first, later = seen.error.location, clue.location
    if seen.followed_up:
        return True
    if first is None or later is None:
        return kinds.identify(clue)[0] is not kinds.identify(seen.error)[0] and not seen.passed_up
    return first != later and not re.search(_ABOUT_ENCLOSING_OP, clue.text)


def names_file_of(seen: Evidence, command: str) -> bool:
    """Whether the command names the input that the evidence's error is in."""
    name = _input_name(seen.error)
    return bool(name and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.])", command))


def is_about_another_file(seen: Evidence, command: str) -> bool:
    """The command that crashed has an input, and it is not the one that the error is in."""
    has_both = bool(seen.death and _input_name(seen.error))
    return has_both and ".mlir" in command and not names_file_of(seen, command)


def _input_name(error: Cause | None) -> str | None:
    """The name of the IR file that an error is in; `None` if it points at Python or the like."""
    file = error.location.file if error and error.location else ""
    return PureWindowsPath(file).name if file.endswith((".mlir", ".mlirbc")) else None


def _is_in_another_input(seen: Evidence, error: Cause) -> bool:
    first, later = seen.error and seen.error.location, error.location
    are_inputs = _input_name(seen.error) and _input_name(error)
    return bool(are_inputs and first and later and first.file != later.file)


def _is_set_apart(seen: Evidence, error: Cause, count_foreign: Callable[[], int]) -> bool:
    """Whether other output lies between two errors. A linker's own lines do not count."""
    is_linking = kinds.identify(error)[0] is Kind.LINK and not starts_cause(seen, error)
    return not is_linking and count_foreign() > 0


def _is_another_death(
    seen: Evidence, later: Cause, count_foreign: Callable[[], int], has_command: bool
) -> bool:
    """Whether a later assert, fatal error or signal is that of another process.

    Threads die together, and a debugger or a sanitizer reports one death more than once.
    """
    first = seen.death
    if later.line.startswith("SUMMARY: "):  # a sanitizer's last line
        return False
    if first is None or seen.stack:  # the stack is the last thing that a dying process prints
        return True
    if later.form is Form.SIGNAL:
        return has_command and later.is_banner and count_foreign() > 0
    if first.form is Form.SIGNAL:
        return has_command and not first.text
    if first.text.startswith("Bad machine code"):  # LLVM lists these, and then counts them
        return "machine code" not in later.text
    return has_command or kinds.identify(first) != kinds.identify(later) or count_foreign() > 0
