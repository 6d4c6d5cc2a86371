"""Follows the compiles in a log: their commands, their errors, and where each one ends."""

import re
from collections import deque
from functools import partial

from triage.classifiers import boundaries
from triage.classifiers.cause import Cause, Form
from triage.classifiers.evidence import Evidence
from triage.classifiers.executions import RUN_COMMAND, ExecutionReader
from triage.classifiers.lines import Line
from triage.classifiers.logged_commands import ModuleCommands, joined, lines_of_command
from triage.classifiers.quoting import foreign_lines_before, is_source_line
from triage.classifiers.run import Run, with_watched
from triage.classifiers.scanner import Clue

# The tool, followed by a flag, an input or a line continuation, in a shell's form or Python's:
#   iree-compile model.mlir -o model.vmfb
#   ['iree-opt', '--canonicalize', 'a.mlir']
COMPILE_COMMAND = (
    r"iree-(?:compile|opt)(?:\.exe)?[\"']?(?:,? +(?:\S+ +)*?[\"']?(?:-|@|\S+\.mlir)| *\\$)"
)
# A crash, Python's bindings and `subprocess` each report the command after it has failed.
REPORT_MARKERS = ("Program arguments:", "Invoked with:")
_REPORT = rf"{'|'.join(REPORT_MARKERS)}|Command ['\"]?\["
COMPILED_WITH = "Compiled with:"
# Build tools and test runners print such a heading above the output of a command that failed.
_HEADING = r"^FAILED\b|^Error code:|Error invoking"
# A parallel build interleaves commands and output, so an error may be that of an earlier command.
MAX_PARALLEL_COMMANDS = 16


class CompileReader:
    """Gathers the lines of one compile in `run`, and appends each finished run to `ended`.

    `alone` says that the text is one program's output, so that nothing after its first root cause
    starts another. `read_up_to` is the offset where the last line known to be this run's ends.
    """

    def __init__(self, ended: list[Run], executions: ExecutionReader, alone: bool) -> None:
        self.run = Run()
        self.read_up_to = 0
        self.module_commands = ModuleCommands()
        self._ended, self._executions, self._alone = ended, executions, alone
        self._recent_commands: deque[str] = deque(maxlen=MAX_PARALLEL_COMMANDS)

    def read(self, line: Line, clue: Clue | None, is_watched: bool) -> None:
        text = line.text
        is_report = _reports_command(line)
        if is_heading(line):
            self._read_heading(text)
        elif clue and not is_report:
            self._split_before(clue, line)
        if is_report:
            self._read_report(line)
        elif not clue and re.search(COMPILE_COMMAND, text) and not is_source_line(line):
            self._read_command(line)
        if clue:
            self._add(clue, line)
        if is_watched:
            self.run.latest.watched = with_watched(self.run.latest.watched, line)
        if "Invoked with:" in text or self._read_ending(clue, text):
            self._end_unless_alone()

    def end(self) -> None:
        """Finish the current run. It is dropped if it shows nothing of interest."""
        run, self.run = self.run, Run()
        if run.latest.watched or run.latest.failure():
            self._ended.append(run)

    def take_command(self, line: Line) -> str:
        """The whole command that starts on this line. Its other lines then count as read."""
        lines = lines_of_command(line)
        self.read_up_to = lines[-1].end_offset
        return joined(lines)

    def _end_unless_alone(self) -> None:
        if self.run.latest.has_cause or not self._alone:
            self.end()

    def _read_heading(self, text: str) -> None:
        # `Error code:` follows `Error invoking`, which has already ended the run before.
        if self.run.latest.has_cause or not text.startswith("Error code:"):
            self._end_unless_alone()

    def _read_command(self, line: Line) -> None:
        """Read a command that is shown before its output."""
        if self.run.failed:
            self._end_unless_alone()
        self.run.typed = self.take_command(line)
        self.run.blamed = line.before.startswith("FAILED: ")
        self._recent_commands.append(self.run.typed)
        self.module_commands.note(self.run.typed)

    def _read_report(self, line: Line) -> None:
        """Read a command that is shown after it has failed."""
        run, command = self.run, self.take_command(line)
        if re.search(RUN_COMMAND, command) and not re.search(COMPILE_COMMAND, command):
            self._executions.read_command(line, command)
            return
        if "Program arguments:" in line.text and not self._alone:
            if run.reported or run.latest.stack:
                self.end()
            elif boundaries.is_about_another_file(run.latest, command):
                death = run.latest.take_death()
                self.end()
                self.run = Run([death])
        self.run.reported = self.run.reported or command

    def _split_before(self, clue: Clue, line: Line) -> None:
        """Start another run, or another root cause, if the clue is not about what came before."""
        seen = self.run.latest
        if self._alone or not seen.has_cause:
            return
        if isinstance(clue, Cause) and clue.text == "UNREACHABLE":  # its message is the line before
            line = next(line.preceding(0), line)
        count_foreign = partial(foreign_lines_before, line, self.read_up_to)
        if boundaries.starts_run(seen, clue, count_foreign, has_command=bool(self.run.reported)):
            self.end()
        elif boundaries.starts_cause(seen, clue):
            self.run.causes.append(Evidence(passes_before=seen.passes_before))

    def _add(self, clue: Clue, line: Line) -> None:
        run = self.run
        if run.latest.add(clue):
            self.read_up_to = max(self.read_up_to, line.end_offset)
        if clue is run.latest.error and not run.blamed:
            # In a parallel build, other commands may have started since the one that failed.
            for command in (run.typed, *reversed(self._recent_commands)):
                if boundaries.names_file_of(run.latest, command):
                    run.typed = command
                    break

    def _read_ending(self, clue: Clue | None, text: str) -> bool:
        """Whether a shell or a runner says here how the process ended, so that the run is over."""
        if not isinstance(clue, Cause) or re.search(_HEADING, text):
            return False
        if clue.form is Form.EXIT and self.run.typed:
            self.run.blamed = True
        return clue.from_shell or (clue.form is Form.EXIT and self.run.failed)


def is_heading(line: Line) -> bool:
    return re.search(_HEADING, line.text) is not None and not is_source_line(line)


def _reports_command(line: Line) -> bool:
    if is_source_line(line):
        return False
    if re.search(_REPORT, line.text):
        return True
    return re.search(COMPILE_COMMAND, line.text) is not None and line.before == COMPILED_WITH
