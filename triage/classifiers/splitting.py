"""Splits a log into the runs of the compiler and of programs, so that no two failures blend."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from triage.classifiers import kinds
from triage.classifiers.cause import DEATHS, Cause, Form
from triage.classifiers.evidence import Evidence, is_error
from triage.classifiers.executions import RUN_COMMAND, START_MARKERS, ExecutionReader
from triage.classifiers.failure import Kind
from triage.classifiers.lines import Line, Window
from triage.classifiers.logged_commands import Builders, joined, lines_of_command
from triage.classifiers.passes import FailedPass
from triage.classifiers.quoting import foreign_lines_before, is_source_line
from triage.classifiers.run_messages import RUN_MARKERS
from triage.classifiers.scanner import FAILURE_MARKERS, NOTE_MARKERS, TORCH_MARKERS, Clue, clue_in
from triage.classifiers.stack import Frame
from triage.classifiers.torch_leftovers import LAST_TORCH_PASS

_PROGRAMS = ("iree-compile", re.compile("iree-opt(?!-)"))  # and not `--iree-opt-level`
_COMMAND = r"iree-(?:compile|opt)(?:\.exe)?[\"']?(?:,? +(?:\S+ +)*?[\"']?(?:-|@|\S+\.mlir)| *\\$)"
# A crash, Python's bindings and `subprocess` each say afterwards which command it was.
_REPORT_MARKERS = ("Program arguments:", "Invoked with:")
_REPORT = rf"{'|'.join(_REPORT_MARKERS)}|Command ['\"]?\["
# Runners say these before they show the output.
_HEADING = r"^FAILED\b|^Error code:|Error invoking"
_COMPILED_WITH = "Compiled with:"
# pytest ends with a list that tells of each failure again, in fewer words.
_SUMMARY = "short test summary info"
_SUMMARY_END = (" failed in ", " failed, ")
# It can also show the failures that were expected, up to its next heading.
_EXPECTED_FAILURES, _SECTION = "= XFAILURES =", "====="
_PARALLEL_COMMANDS = 16
_MOST_WATCHED = 32
# A stack has lines of no known form, as has a Python traceback.
_LINES_AROUND_A_DEATH = 10
_ABOUT_ENCLOSING_OP = r"^'(?:\w+\.func|builtin\.module|hal\.executable[\w.]*)' op |illegal op still"


@dataclass
class Run:
    """What a log holds of one compile, with evidence for each of its root causes.

    `typed` is the text of the command before the output, and `reported` that of one after it.
    Where it is the compiled program that failed, `executed` is the command that ran it.
    """

    causes: list[Evidence] = field(default_factory=lambda: [Evidence()])
    typed: str = ""
    reported: str = ""
    executed: str = ""
    blamed: bool = False  # a runner says that the typed command failed

    @property
    def latest(self) -> Evidence:
        return self.causes[-1]

    @property
    def failed(self) -> bool:
        """False where all that is wrong may be another program's, or told of a second time."""
        seen = self.latest
        if seen.has_cause or seen.watched or seen.passes_before or Form.FOLLOW_ON in seen.hints:
            return True
        failure = seen.failure()
        return failure is not None and (
            self.blamed or bool(self.reported) or failure.kind is Kind.HANG
        )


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
    splitter.end_execution()
    splitter.end_run()
    yield from splitter.ended


def failed_runs(runs: Iterable[Run]) -> Iterator[Run]:
    """The runs that failed. If none surely did, the one that says the most."""
    best: list[Run] = []
    is_found = False
    for run in runs:
        if run.failed:
            is_found = True
            yield run
        else:
            best = [min([*best, run], key=_vagueness)]
    if not is_found:
        yield from best


def _vagueness(run: Run) -> tuple[bool, bool]:
    failure = run.latest.failure()
    is_unknown = failure is None or failure.kind is Kind.UNKNOWN
    return is_unknown, not run.latest.hints.keys() - {Form.EXIT}


class _Splitter:
    def __init__(self, watched: Sequence[re.Pattern[str]], alone: bool) -> None:
        self.ended: list[Run] = []
        self._run = Run()
        self._watched, self._alone = watched, alone
        self._commands: deque[str] = deque(maxlen=_PARALLEL_COMMANDS)
        self._read_up_to = 0  # the end of the last line that was known to be this run's
        self._executions = ExecutionReader()
        self._builders = Builders()
        self._has_failed_execution = self._is_in_summary = self._is_in_xfails = False

    def places_in(self, window: Window) -> list[int]:
        """A log can hold gigabytes of IR or of commands, and few of those lines matter."""
        seen = self._run.latest
        places = window.find((*FAILURE_MARKERS, *_REPORT_MARKERS, *self._watched))
        commands = sorted(window.find(_PROGRAMS))
        if not self._alone:
            places += window.find((*RUN_MARKERS, _SUMMARY, *_SUMMARY_END, _SECTION))
            places += window.find(START_MARKERS)
        if seen.in_torch_dump or (places and window.find([LAST_TORCH_PASS])):
            places += window.find(TORCH_MARKERS)
        if places or seen.has_cause:
            return places + commands + window.find(NOTE_MARKERS)
        if window.find([".vmfb"]):
            for line in window.lines_at(commands[:-_PARALLEL_COMMANDS]):
                self._builders.note(
                    joined(lines_of_command(line)) if line.raw.endswith("\\") else line.raw
                )
        return commands[-_PARALLEL_COMMANDS:]

    def end_run(self) -> None:
        run, self._run = self._run, Run()
        if run.latest.watched or run.latest.failure():
            self.ended.append(run)

    def end_execution(self) -> None:
        self._executions.end()
        self._collect_executions()

    def read(self, line: Line) -> None:
        if line.end_offset <= self._read_up_to or self._is_repeated(line):
            return
        if _SECTION in line.raw:
            self._is_in_xfails = _EXPECTED_FAILURES in line.raw
        if self._is_in_xfails:
            return
        clue = clue_in(line)
        if self._alone or not self._read_of_execution(line, clue):
            self._read_of_compile(line, clue)

    def _is_repeated(self, line: Line) -> bool:
        """Whether the line is in a summary of failed runs that have been read in full."""
        if _SUMMARY in line.raw:
            self.end_execution()
            self._is_in_summary, self._has_failed_execution = self._has_failed_execution, False
        elif self._is_in_summary:  # until its totals, or the next command if those were cut
            self._is_in_summary = not re.search(r"\d failed\b.* in \d|^[$+]+ iree-", line.text)
        return self._is_in_summary

    def _read_of_execution(self, line: Line, clue: Clue | None) -> bool:
        """Read the line if it is about a run of a compiled program, and say whether it is."""
        reader, seen = self._executions, self._run.latest
        is_command = not clue and not is_source_line(line)
        compiles = is_command and re.search(_COMMAND, line.text) is not None
        if compiles and reader.current and line.before == _COMPILED_WITH:
            reader.current.compile_command = self._command_at(line)
        elif compiles:
            self.end_execution()
            self._read_of_compile(line, clue)
            if re.search(RUN_COMMAND, self._run.typed):  # as in `compile && run`
                reader.start(line, self._run.typed).compile_command = self._run.typed
            return True
        elif is_command and re.search(RUN_COMMAND, line.text):
            reader.read_command(line, self._command_at(line))
        elif not reader.takes(line, clue, compiler_died=bool(seen.death or seen.stack)):
            if isinstance(clue, FailedPass) or (
                isinstance(clue, Cause) and _is_from_compiler(clue)
            ):
                self.end_execution()
            if reader.current is None or not self._is_watched(line):
                return False
        if not self._run.latest.has_cause:  # the compile passed, whatever a runner says of the step
            self._run = Run()
        self.end_run()
        self._collect_executions()
        if self._is_watched(line):
            self._watch(line)
        return True

    def _collect_executions(self) -> None:
        for execution in self._executions.ended:
            causes = [Evidence(of_run=failure) for failure in execution.found] or [Evidence()]
            causes[0].watched = execution.watched
            typed = execution.compile_command or self._builders.of(execution.command)
            self.ended.append(Run(causes, typed, executed=execution.command))
            self._has_failed_execution = True
        self._executions.ended.clear()

    def _is_watched(self, line: Line) -> bool:
        return any(pattern.search(line.raw) for pattern in self._watched)

    def _watch(self, line: Line) -> None:
        last = self.ended[-1].latest if self.ended and self.ended[-1].latest.of_run else None
        seen = self._executions.current or last or self._run.latest
        seen.watched = [*seen.watched, line.raw][:_MOST_WATCHED]

    def _read_of_compile(self, line: Line, clue: Clue | None) -> None:
        text = line.text
        is_report = not is_source_line(line) and bool(
            re.search(_REPORT, text)
            or (re.search(_COMMAND, text) and line.before == _COMPILED_WITH)
        )
        if re.search(_HEADING, text) and not is_source_line(line):
            self.end_execution()
            self._read_heading(text)
        elif clue and not is_report:
            self._part_before(clue, line)
        if is_report:
            self._read_report(line)
        elif not clue and re.search(_COMMAND, text) and not is_source_line(line):
            self._read_command(line)
        if clue:
            self._add(clue, line)
        seen = self._run.latest
        if self._is_watched(line):
            seen.watched = [*seen.watched, line.raw][:_MOST_WATCHED]
        if "Invoked with:" in text or self._is_last_word(clue, text):
            self._end_unless_alone()

    def _end_unless_alone(self) -> None:
        if self._run.latest.has_cause or not self._alone:
            self.end_run()

    def _read_heading(self, text: str) -> None:
        """`Error code:` follows `Error invoking`, where a paste has not lost that."""
        if self._run.latest.has_cause or not text.startswith("Error code:"):
            self._end_unless_alone()

    def _read_command(self, line: Line) -> None:
        if self._run.failed:
            self._end_unless_alone()
        self._run.typed = self._command_at(line)
        self._run.blamed = line.before.startswith("FAILED: ")
        self._commands.append(self._run.typed)
        self._builders.note(self._run.typed)

    def _read_report(self, line: Line) -> None:
        run, command = self._run, self._command_at(line)
        if re.search(RUN_COMMAND, command) and not re.search(_COMMAND, command):
            self._executions.read_command(line, command)
            return
        if "Program arguments:" in line.text and not self._alone:
            if run.reported or run.latest.stack:
                self.end_run()
            elif _is_about_another_file(run.latest, command):
                death = run.latest.take_death()
                self.end_run()
                self._run = Run([death])
        self._run.reported = self._run.reported or command

    def _command_at(self, line: Line) -> str:
        lines = lines_of_command(line)
        self._read_up_to = lines[-1].end_offset
        return joined(lines)

    def _part_before(self, clue: Clue, line: Line) -> None:
        """Start another run, or other evidence, if the clue is not about what came before."""
        seen = self._run.latest
        if self._alone or not seen.has_cause:
            return
        if isinstance(clue, Cause) and clue.text == "UNREACHABLE":
            line = next(line.preceding(0), line)
        if _starts_run(
            seen,
            clue,
            lambda: foreign_lines_before(line, self._read_up_to),
            has_command=bool(self._run.reported),
        ):
            self.end_run()
        elif _starts_cause(seen, clue):
            self._run.causes.append(Evidence(passes_before=seen.passes_before))

    def _add(self, clue: Clue, line: Line) -> None:
        run = self._run
        if run.latest.add(clue):
            self._read_up_to = max(self._read_up_to, line.end_offset)
        if clue is run.latest.error:
            # In a parallel build, other commands may have started since this one.
            commands = (run.typed, *reversed(self._commands))
            fitting = (text for text in commands if _names_file_of(run.latest, text))
            run.typed = run.typed if run.blamed else next(fitting, run.typed)

    def _is_last_word(self, clue: Clue | None, text: str) -> bool:
        """A shell or a runner says how the process ended."""
        if not isinstance(clue, Cause) or re.search(_HEADING, text):
            return False
        run = self._run
        if clue.form is Form.EXIT and run.typed:
            run.blamed = True
        return clue.from_shell or (clue.form is Form.EXIT and run.failed)


def _is_from_compiler(cause: Cause) -> bool:
    return cause.form in DEATHS or cause.form is Form.FOLLOW_ON or is_error(cause)


def _starts_run(seen: Evidence, clue: Clue, foreign: Callable[[], int], has_command: bool) -> bool:
    """`foreign` counts other programs' lines since the last one of this run."""
    has_died = bool(seen.death or not seen.error)
    if isinstance(clue, FailedPass):
        return has_died or foreign() > 0
    if isinstance(clue, Frame):
        return not has_died and not seen.stack and foreign() > 0
    if not isinstance(clue, Cause):
        return False
    if is_error(clue):
        return has_died or _is_in_another_input(seen, clue) or _is_set_apart(seen, clue, foreign)
    if clue.form is Form.EXIT or clue.from_shell:
        return foreign() > (_LINES_AROUND_A_DEATH if has_died else 0)
    if clue.form not in DEATHS:
        return False
    return _is_another_death(seen, clue, foreign, has_command) if has_died else foreign() > 0


def _starts_cause(seen: Evidence, clue: Clue) -> bool:
    """One compile can fail in several functions or dispatches, and prints each one's errors."""
    if not (isinstance(clue, Cause) and is_error(clue) and seen.error):
        return False
    first, later = seen.error.location, clue.location
    if seen.followed_up:
        return True
    if first is None or later is None:
        return kinds.identify(clue)[0] is not kinds.identify(seen.error)[0] and not seen.passed_up
    return first != later and not re.search(_ABOUT_ENCLOSING_OP, clue.text)


def _names_file_of(seen: Evidence, command: str) -> bool:
    name = _input_name(seen.error)
    return bool(name and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.])", command))


def _is_about_another_file(seen: Evidence, command: str) -> bool:
    """The command that crashed has an input, and it is not the one that the error is in."""
    has_both = bool(seen.death and _input_name(seen.error))
    return has_both and ".mlir" in command and not _names_file_of(seen, command)


def _input_name(error: Cause | None) -> str | None:
    """None where the location is in the program that the IR was made from."""
    file = error.location.file if error and error.location else ""
    return PureWindowsPath(file).name if file.endswith((".mlir", ".mlirbc")) else None


def _is_in_another_input(seen: Evidence, error: Cause) -> bool:
    first, later = seen.error and seen.error.location, error.location
    are_inputs = _input_name(seen.error) and _input_name(error)
    return bool(are_inputs and first and later and first.file != later.file)


def _is_set_apart(seen: Evidence, error: Cause, foreign: Callable[[], int]) -> bool:
    """A linker's errors have many lines of their own between them."""
    is_linking = kinds.identify(error)[0] is Kind.LINK and not _starts_cause(seen, error)
    return not is_linking and foreign() > 0


def _is_another_death(
    seen: Evidence, later: Cause, foreign: Callable[[], int], has_command: bool
) -> bool:
    """Threads die together, and a debugger or a sanitizer tells of one death more than once."""
    first = seen.death
    if later.line.startswith("SUMMARY: "):
        return False
    if first is None or seen.stack:
        return True
    if later.form is Form.SIGNAL:
        return has_command and later.is_banner and foreign() > 0
    if first.form is Form.SIGNAL:
        return has_command and not first.text
    if first.text.startswith("Bad machine code"):
        return "machine code" not in later.text
    return has_command or kinds.identify(first) != kinds.identify(later) or foreign() > 0
