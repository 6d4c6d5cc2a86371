"""Follows the executions in a log: the runs of compiled programs.

A runtime status or a mismatch says by its words that an execution failed. A signal, an assert or an
exit status may be the compiler's or the runtime's. It is the runtime's if the line or the stack
below it names the runtime, or else if the runtime is the program that started last.
"""

import re
from dataclasses import dataclass, field
from itertools import islice

from triage.classifiers.cause import DEATHS, Cause, Form
from triage.classifiers.failure import Failure, Kind
from triage.classifiers.lines import Line
from triage.classifiers.run_endings import (
    COMPILER_CODE,
    LINES_TO_A_STACK,
    PROMPT,
    PYTHON_DEATH,
    RUNTIME_CODE,
    STARTED,
    TIDYING,
    TOOL,
    comes_after_the_run,
    end_of_python_stack,
    ending_failure,
    is_compiler_death,
    names_compiler_first,
    runtime_shows_below,
    stack_below,
    stack_from,
)
from triage.classifiers.run_messages import PYTHON_CALL, failure_in
from triage.classifiers.scanner import Clue
from triage.classifiers.stack import Frame

START_MARKERS = ("EXEC @", "-module", "iree-e2e-")

# A tool of the runtime, followed by a flag or a line continuation:
#   iree-run-module --module=model.vmfb
RUN_COMMAND = rf"{TOOL}[\"']?(?:,? +(?:\S+ +)*?[\"']?--(?!help|version)[a-z]| *\\$)"
# Runners print these above the output, and the commands below it.
_HEADING = rf"(?:^|: )Error invoking (?:IREE \w+ tool )?{TOOL}"
_REPORT = r"Run with:|Invoked with:"
_MAX_FAILURES = 32  # of one run, such as a suite of checks
_LINES_OF_ONE_REPORT = 4
_LINES_TO_THE_END = 60  # between a failure and the notice of a shell or Python that it exited


@dataclass
class Execution:
    """One run of a compiled program, with the text of its commands where the log has them."""

    command: str = ""
    compile_command: str = ""
    failures: list[Failure] = field(default_factory=list)
    ending: Failure | None = None  # an exit status, which counts if nothing else does
    watched: list[str] = field(default_factory=list)
    is_running: bool = False  # the log says that the runtime started
    has_called: bool = False  # it printed `EXEC`
    is_in_report: bool = False  # a runner's heading came first, so the commands come last
    is_reported: bool = False  # a runner has said afterwards which command it was
    seen_to: int = 0  # the offset of the end of its last line

    @property
    def found(self) -> list[Failure]:
        """Its failures, or else its exit status."""
        return self.failures or ([self.ending] if self.ending else [])

    def add_ending(self, failure: Failure, is_plain_exit: bool) -> None:
        """Record how the process ended, unless a runtime error has already said why."""
        if is_plain_exit or self.is_in_report:
            self.ending = self.ending or failure
        elif not self.failures or self.failures[-1].kind is Kind.WRONG_RESULT:
            self.failures.append(failure)


class ExecutionReader:
    """Gathers the lines of the `current` execution, and appends each failed one to `ended`."""

    def __init__(self) -> None:
        self.ended: list[Execution] = []
        self.current: Execution | None = None

    def end(self) -> None:
        if self.current and (self.current.found or self.current.watched):
            self.ended.append(self.current)
        self.current = None

    def start(self, line: Line, command: str = "", *, is_running: bool = True) -> Execution:
        self.end()
        self.current = Execution(command, is_running=is_running, seen_to=line.end_offset)
        return self.current

    def read_command(self, line: Line, command: str) -> None:
        """Read a command of the runtime, which either starts an execution or reports the last."""
        current = self.current
        if current and re.search(_REPORT, f"{line.before} {line.text}"):
            current.command, current.is_in_report, current.is_reported = command, False, True
        else:
            self.start(line, command)

    def takes(self, line: Line, clue: Clue | None, *, compiler_died: bool) -> bool:
        """Read the line if it is an execution's, and say whether it is.

        `compiler_died` says that the compile being read has died, so that frames are its own.
        """
        if re.search(_HEADING, line.text):
            execution = self.start(line)
            execution.is_in_report = True
        elif re.match(STARTED, line.text):
            self._read_call(line)
        elif failure := _reported_failure(line, clue, self._is_running_at(line)):
            self._read_failure(line, failure)
        elif isinstance(clue, Cause) and clue.form in (*DEATHS, Form.EXIT):
            if not self._takes_ending(line, clue, compiler_died):
                return False
        elif not isinstance(clue, Frame) or compiler_died or not self._takes_frame(line):
            return False
        if self.current:
            self.current.seen_to = max(self.current.seen_to, line.end_offset)
        return True

    def _read_call(self, line: Line) -> None:
        """Read the runtime's `EXEC @main`, which a log may show after its error."""
        current = self.current
        is_next = current and current.has_called and (current.found or "EXEC" in line.text)
        if not current or is_next or not self._is_near(line):
            current = self.start(line)
        current.is_running = current.has_called = True

    def _read_failure(self, line: Line, failure: Failure) -> None:
        current = self.current
        if current is None or not self._belongs(line, failure, current):
            current = self.start(line, is_running=False)
        failures = current.failures
        if failures and _is_one_report(failures[-1], failure):
            failures[-1] = max(failures[-1], failure, key=lambda each: len(each.message))
        elif len(failures) < _MAX_FAILURES and all(failure.bug != seen.bug for seen in failures):
            failures.append(failure)

    def _belongs(self, line: Line, failure: Failure, current: Execution) -> bool:
        """Whether a failure is the current execution's, and not that of a new one."""
        if current.is_in_report:
            return True
        if PYTHON_CALL in line.text:
            return False
        has_saved = not current.found and re.search(r"--output\b", current.command)
        if has_saved and failure.kind is Kind.WRONG_RESULT:  # a script has compared the files
            return True
        if current.is_running:
            return self._is_near(line)
        return self._is_within(line, _LINES_OF_ONE_REPORT) and any(
            _is_one_report(earlier, failure) for earlier in current.failures
        )

    def _takes_ending(self, line: Line, cause: Cause, compiler_died: bool) -> bool:
        """Read a death or an exit status if it is the runtime's, and say whether it is.

        It is the runtime's on any of four grounds: the line names the runtime, the stack below it
        does, the runtime is still running, or a run has just failed. A death of Python itself needs
        one of the first two. A plain exit status needs more, because the runtime says why before
        it exits with one.
        """
        text, current = line.text, self.current
        is_python = PYTHON_DEATH in text
        in_report = current is not None and current.is_in_report
        stack = [] if cause.from_shell or cause.form is Form.EXIT else list(stack_below(line))
        shown = "\n".join([text, *(frame.printed + frame.place for frame in stack)])

        names_runtime = re.search(TOOL, text) is not None and not names_compiler_first(text)
        belongs_to_compiler = is_compiler_death(line, cause, shown) or (
            compiler_died and not current
        )
        if belongs_to_compiler and not names_runtime:
            return False
        shows_runtime = re.search(RUNTIME_CODE, shown) or runtime_shows_below(line)
        is_running = self._is_running_at(line) and not is_python
        if is_running and current and not names_runtime and not in_report:
            is_running = not comes_after_the_run(line, current.seen_to)
        just_failed = bool(current and current.found and self._is_within(line, _LINES_TO_THE_END))
        if not (names_runtime or shows_runtime or is_running or (just_failed and not is_python)):
            return False

        failure = ending_failure(cause, stack)
        is_plain_exit = failure.signature.startswith(f"{Kind.RUNTIME_ERROR.value}: exit status")
        if cause.form is Form.EXIT and cause.status is None and not failure.message:
            return in_report  # only a runner's heading, with no status
        if is_plain_exit and not (names_runtime or just_failed or in_report):
            return False  # a later step has failed

        # Python's `subprocess` reports the command, as in `Command '[…]' died with …`.
        is_report = names_runtime and not cause.from_shell and "Command " in text
        is_new = is_python or (is_report and current is not None and current.is_reported)
        if current is None or is_new or not (is_running or just_failed):
            current = self.start(line, is_running=names_runtime)
        # A shell's notice has its variables unexpanded, so it only fills in a missing command.
        if names_runtime and re.search(RUN_COMMAND, text) and (is_report or not current.command):
            current.command = line.whole.text
        current.is_reported |= is_report
        current.add_ending(failure, is_plain_exit)
        if is_python:
            current.seen_to = end_of_python_stack(line)
        elif cause.from_shell and not runtime_shows_below(line):
            self.end()
        return True

    def _takes_frame(self, line: Line) -> bool:
        """Read a frame if its stack is the runtime's. People paste stacks without the signal."""
        current = self.current
        if current and current.failures and self._is_within(line, LINES_TO_A_STACK):
            return True
        stack = list(stack_from(line))
        shown = "\n".join(frame.printed + frame.place for frame in stack)
        if len(stack) < 2 or re.search(COMPILER_CODE, shown):
            return False
        if not self._is_running_at(line):
            if not re.search(RUNTIME_CODE, shown):
                return False
            self.start(line, is_running=False)
        assert self.current
        self.current.failures.append(ending_failure(Cause(Form.SIGNAL, "", ""), stack))
        return True

    def _is_running_at(self, line: Line) -> bool:
        return bool(self.current and self.current.is_running and self._is_near(line))

    def _is_near(self, line: Line) -> bool:
        """Whether nothing else has been started since the current run's last line."""
        if self.current is None:
            return False
        between = line.preceding(self.current.seen_to)
        started = (one for one in between if not re.match(TIDYING, one.text))
        return self.current.is_in_report or not any(re.match(PROMPT, one.text) for one in started)

    def _is_within(self, line: Line, lines: int) -> bool:
        """Whether the line is near, and at most `lines` below the current execution's last line."""
        if self.current is None:
            return False
        between = list(islice(line.preceding(self.current.seen_to), lines + 1))
        return len(between) <= lines and self._is_near(line)


def _reported_failure(line: Line, clue: Clue | None, is_running: bool) -> Failure | None:
    """The failed execution that a line reports in words.

    The compiler also runs programs, to fold constants. Errors from those are compile failures.
    """
    if isinstance(clue, Cause) and clue.form in (Form.DIAGNOSTIC, Form.FOLLOW_ON, Form.FATAL):
        return None
    failure = failure_in(line, is_running=is_running)
    if failure is None or is_running:
        return failure
    is_passed_on = re.search(r":\d+: error: .*:$", line.before) or "crash backtrace" in line.after
    return None if is_passed_on else failure


def _is_one_report(first: Failure, later: Failure) -> bool:
    """Whether the later line only adds to the first, or repeats it at greater length."""
    one, two = first.message, later.message
    return one != two and (two in one or two.startswith(one))
