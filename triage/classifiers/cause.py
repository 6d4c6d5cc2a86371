"""One thing that went wrong, as a line of output or an exit status says it.

A `Cause` has no kind yet. It is an error if the compiler reported it and carried on to a normal
exit, and a death if the process ended there, by an assert, a fatal error or a signal.
"""

from dataclasses import dataclass
from enum import Enum, auto

from triage.classifiers.failure import Location
from triage.classifiers.stack import Frame

# The numbers of Linux, and macOS's SIGBUS: a log may come from another machine.
_SIGNALS = {
    **{4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 9: "SIGKILL"},
    **{10: "SIGBUS", 11: "SIGSEGV", 15: "SIGTERM", 24: "SIGXCPU"},
}
_SIGNAL_DESCRIPTIONS = {
    "segmentation fault": "SIGSEGV",
    "segfault": "SIGSEGV",
    "exc_bad_access": "SIGSEGV",
    "0xc0000005": "SIGSEGV",
    "abort": "SIGABRT",
    "iot instruction": "SIGABRT",
    "floating point exception": "SIGFPE",
    "0xc0000094": "SIGFPE",
    "illegal instruction": "SIGILL",
    "bus error": "SIGBUS",
}
# `timeout` from coreutils exits with this when the time is up.
_TIMEOUT_COMMAND_STATUS = 124


class Form(Enum):
    """How a cause was printed."""

    DIAGNOSTIC = auto()  # MLIR's `file:1:2: error: …`
    FOLLOW_ON = auto()  # a diagnostic that only passes an earlier one up
    PLAIN = auto()  # any other complaint, which counts if a rule knows it
    FOREIGN = auto()  # an error from another tool, such as a C++ compiler
    ASSERT = auto()  # also UNREACHABLE
    FATAL = auto()  # `LLVM ERROR`, an uncaught exception
    EXCEPTION = auto()  # the traceback of the ONNX importer
    SIGNAL = auto()  # a stack dump, a Windows exception, a sanitizer report
    EXIT = auto()  # word from whatever ran the compiler that it failed


ERRORS = (Form.DIAGNOSTIC, Form.FOLLOW_ON, Form.PLAIN)
DEATHS = (Form.ASSERT, Form.FATAL, Form.EXCEPTION, Form.SIGNAL)


@dataclass(frozen=True)
class Cause:
    """One error or death, with what the rest of the output adds to it.

    `line` is as printed. `text` is what it says, without the location or the word "error". `former`
    is how release 0.1.0 read the line, where that differs; stored signatures come from that
    reading.
    """

    form: Form
    line: str
    text: str
    location: Location | None = None
    source_file: str = ""  # of an assert
    function: str = ""  # of an assert
    status: int | None = None  # of an exit
    details: tuple[str, ...] = ()  # notes, and the lines that follow it and them
    stack: tuple[Frame, ...] = ()
    llvm_pass: str = ""  # from LLVM's `Running pass` lines
    earlier_error: str = ""  # of a death
    leftover: str | None = None  # see `Evidence`
    in_pass: bool = False  # the output shows that a pass was running
    from_shell: bool = False  # the shell's notice of a signal
    former: "Cause | None" = None

    @property
    def is_banner(self) -> bool:
        """Whether this is LLVM's request for a bug report, which does not name the signal."""
        return self.form is Form.SIGNAL and not self.text


def cause_of_exit(status: int, line: str = "") -> Cause:
    """The cause that an exit status implies: a signal, a Windows exception, a timeout or none.

    For signal n, Python gives -n, a shell 128+n, and pip's launcher 256-n.
    """
    name = next((_SIGNALS[n] for n in (-status, status - 128, 256 - status) if n in _SIGNALS), "")
    unsigned = status % (1 << 32)
    if unsigned >> 28 in (0x8, 0xC):
        name = f"exception 0x{unsigned:08X}"
    if name:
        return Cause(Form.SIGNAL, line, name)
    if status == _TIMEOUT_COMMAND_STATUS:
        return Cause(Form.EXIT, line or f"exit status {status}", "timed out")
    said = f"exit status {status} and no error message"
    return Cause(Form.EXIT, line or said, said)


def signal_name(text: str) -> str:
    """One name for a signal, however the platform describes it."""
    return next(
        (name for words, name in _SIGNAL_DESCRIPTIONS.items() if words in text.lower()), text
    )
