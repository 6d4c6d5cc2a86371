"""Splits a log into compiles and runs of compiled programs, so that no two failures blend.

The log is read once, a window at a time. A fast search for marker strings finds the few lines that
may matter. Each is offered first to the `ExecutionReader`, which takes what is about a compiled
program, and otherwise goes to the `CompileReader`. A line that one reader takes can end what the
other was reading. Each finished `Run` is yielded at once, so memory does not grow with the log.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from triage.classifiers.cause import DEATHS, Cause, Form
from triage.classifiers.compiles import (
    COMPILE_COMMAND,
    COMPILED_WITH,
    MAX_PARALLEL_COMMANDS,
    REPORT_MARKERS,
    CompileReader,
    is_heading,
)
from triage.classifiers.evidence import Evidence, is_error
from triage.classifiers.executions import RUN_COMMAND, START_MARKERS, ExecutionReader
from triage.classifiers.lines import Line, Window
from triage.classifiers.logged_commands import joined, lines_of_command
from triage.classifiers.passes import FailedPass
from triage.classifiers.quoting import is_source_line
from triage.classifiers.run import Run, with_watched
from triage.classifiers.run_messages import RUN_MARKERS
from triage.classifiers.scanner import FAILURE_MARKERS, NOTE_MARKERS, TORCH_MARKERS, Clue, clue_in
from triage.classifiers.torch_leftovers import LAST_TORCH_PASS

_COMMAND_MARKERS = ("iree-compile", re.compile("iree-opt(?!-)"))  # but not `--iree-opt-level`
# pytest ends with a summary that repeats each failure in fewer words.
_SUMMARY = "short test summary info"
_SUMMARY_END_MARKERS = (" failed in ", " failed, ")
# The summary ends with its totals, as in `2 failed, 5 passed in 3.1s`, or with the next command.
_SUMMARY_END = r"\d failed\b.* in \d|^[$+]+ iree-"
# pytest can also show the failures that it expected, in a section of their own.
_EXPECTED_FAILURES = "= XFAILURES ="
_SECTION = "====="


def split_runs(
    windows: Iterable[Window], watched: Sequence[re.Pattern[str]] = (), *, alone: bool = False
) -> Iterator[Run]:
    """Each run with any sign of failure. Lines that match `watched` are kept with its evidence.

    `alone` says that the text is known to be one program's output, with one root cause.
    """
    splitter = _Splitter(watched, alone)
    for window in windows:
        for line in window.lines_at(splitter.places_in(window)):
            splitter.read(line)
            yield from splitter.ended
            splitter.ended.clear()
    splitter.finish()
    yield from splitter.ended


class _Splitter:
    """Gives each line to the right reader. `ended` has the runs that are over, in their order."""

    def __init__(self, watched: Sequence[re.Pattern[str]], alone: bool) -> None:
        self.ended: list[Run] = []
        self._watched, self._alone = watched, alone
        self._executions = ExecutionReader()
        self._compiles = CompileReader(self.ended, self._executions, alone)
        self._has_failed_execution = self._is_in_summary = self._is_in_xfails = False

    def places_in(self, window: Window) -> list[int]:
        """The offsets of the lines to read. A log can hold gigabytes of IR or of commands."""
        seen = self._compiles.run.latest
        places = window.find((*FAILURE_MARKERS, *REPORT_MARKERS, *self._watched))
        commands = sorted(window.find(_COMMAND_MARKERS))
        if not self._alone:
            places += window.find((*RUN_MARKERS, _SUMMARY, *_SUMMARY_END_MARKERS, _SECTION))
            places += window.find(START_MARKERS)
        if seen.in_torch_dump or (places and window.find([LAST_TORCH_PASS])):
            places += window.find(TORCH_MARKERS)
        if places or seen.has_cause:
            return places + commands + window.find(NOTE_MARKERS)
        # Nothing fails in this window, so only its last commands can still fail later. An earlier
        # one matters only if a later run loads the module that it wrote.
        if window.find([".vmfb"]):
            for line in window.lines_at(commands[:-MAX_PARALLEL_COMMANDS]):
                command = joined(lines_of_command(line)) if line.raw.endswith("\\") else line.raw
                self._compiles.module_commands.note(command)
        return commands[-MAX_PARALLEL_COMMANDS:]

    def read(self, line: Line) -> None:
        if line.end_offset <= self._compiles.read_up_to or self._is_in_repeated_summary(line):
            return
        if _SECTION in line.raw:
            self._is_in_xfails = _EXPECTED_FAILURES in line.raw
        if self._is_in_xfails:
            return
        clue = clue_in(line)
        if self._alone or not self._read_as_execution(line, clue):
            self._read_as_compile(line, clue)

    def finish(self) -> None:
        self._end_execution()
        self._compiles.end()

    def _is_in_repeated_summary(self, line: Line) -> bool:
        """Whether the line is in pytest's summary of failed runs that were already read in full."""
        if _SUMMARY in line.raw:
            self._end_execution()
            self._is_in_summary, self._has_failed_execution = self._has_failed_execution, False
        elif self._is_in_summary:
            self._is_in_summary = not re.search(_SUMMARY_END, line.text)
        return self._is_in_summary

    def _read_as_compile(self, line: Line, clue: Clue | None) -> None:
        if is_heading(line):
            self._end_execution()
        self._compiles.read(line, clue, self._is_watched(line))

    def _read_as_execution(self, line: Line, clue: Clue | None) -> bool:
        """Read the line if it starts, ends or belongs to a compiled program's run, and say so."""
        executions, compiles = self._executions, self._compiles
        may_be_command = not clue and not is_source_line(line)
        compiler_died = bool(compiles.run.latest.death or compiles.run.latest.stack)
        if may_be_command and re.search(COMPILE_COMMAND, line.text):
            if not (executions.current and line.before == COMPILED_WITH):
                self._start_compile(line)
                return True
            executions.current.compile_command = compiles.take_command(line)
        elif may_be_command and re.search(RUN_COMMAND, line.text):
            executions.read_command(line, compiles.take_command(line))
        elif not executions.takes(line, clue, compiler_died=compiler_died):
            if _is_from_compiler(clue):
                self._end_execution()
            if executions.current is None or not self._is_watched(line):
                return False
        if not compiles.run.latest.has_cause:  # the compile passed, whatever a runner says
            compiles.run = Run()
        compiles.end()
        self._collect_executions()
        if self._is_watched(line):
            self._watch(line)
        return True

    def _start_compile(self, line: Line) -> None:
        self._end_execution()
        self._read_as_compile(line, None)
        command = self._compiles.run.typed
        if re.search(RUN_COMMAND, command):  # as in `iree-compile … && iree-run-module …`
            self._executions.start(line, command).compile_command = command

    def _end_execution(self) -> None:
        self._executions.end()
        self._collect_executions()

    def _collect_executions(self) -> None:
        """Turn each execution that is over into a `Run`, with the compile that made its module."""
        for execution in self._executions.ended:
            causes = [Evidence(of_run=failure) for failure in execution.found] or [Evidence()]
            causes[0].watched = execution.watched
            typed = execution.compile_command
            typed = typed or self._compiles.module_commands.for_run(execution.command)
            self.ended.append(Run(causes, typed, executed=execution.command))
            self._has_failed_execution = True
        self._executions.ended.clear()

    def _is_watched(self, line: Line) -> bool:
        return any(pattern.search(line.raw) for pattern in self._watched)

    def _watch(self, line: Line) -> None:
        """Keep the line with the current execution, or else with the one that it has just ended."""
        last = self.ended[-1].latest if self.ended and self.ended[-1].latest.of_run else None
        owner = self._executions.current or last or self._compiles.run.latest
        owner.watched = with_watched(owner.watched, line)


def _is_from_compiler(clue: Clue | None) -> bool:
    if isinstance(clue, Cause):
        return clue.form in DEATHS or clue.form is Form.FOLLOW_ON or is_error(clue)
    return isinstance(clue, FailedPass)
