"""One thing that went wrong, as the output tells it, before it is given a kind."""

from dataclasses import dataclass
from enum import Enum, auto

from triage.classifiers.failure import Location
from triage.classifiers.stack import Frame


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
    """`line` is as printed. `text` is what it says, without the place or the word "error".

    `former` is how release 0.1.0 read the line, where that differs.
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
        """LLVM's words above a stack, which do not name the signal."""
        return self.form is Form.SIGNAL and not self.text
