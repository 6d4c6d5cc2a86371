"""The ways in which compilers, C libraries, debuggers and shells say that something went wrong."""

import re
from dataclasses import dataclass, replace

from triage.classifiers.cause import ERRORS, Cause, Form
from triage.classifiers.failure import Location
from triage.classifiers.generalize import PRINTED_OP
from triage.classifiers.quoting import is_quoted


@dataclass(frozen=True)
class LineForm:
    """A line that holds one of the plain `markers` is tried against `pattern`.

    The pattern's groups are `text` (else the whole match), `file` and `function` for an
    assert, `place` for a diagnostic, and `status` for an exit status.
    """

    form: Form
    markers: tuple[str, ...]
    pattern: str
    from_shell: bool = False


_SOURCE = r"(?<![^\s:])(?P<file>[^\s:]+(?:\.(?:cpp|cc|c|h|hpp|inc|def|tcc)|/[a-z_]+))"

# The first row that fits a line wins.
FORMS = (
    # glibc, and a paste that lost the end or the start of its line
    LineForm(
        Form.ASSERT,
        ("Assertion ",),
        rf"(?:{_SOURCE}:\d+: (?:(?P<function>.*): )?|^|: )"
        r"Assertion [`'‘](?P<text>.*?)(?:['’`] failed|$)",  # noqa: RUF001
    ),
    # libc++
    LineForm(
        Form.ASSERT,
        (" assertion ",),
        rf"{_SOURCE}:\d+: (?P<hardening>)(?:libc\+\+ Hardening )?assertion (?P<text>.*) failed: ",
    ),
    # macOS
    LineForm(
        Form.ASSERT,
        ("Assertion ",),
        r"Assertion failed: \((?P<text>.*)\), function (?P<function>.*?), file (?P<file>[^,]+)",
    ),
    # musl
    LineForm(
        Form.ASSERT,
        ("Assertion ",),
        r"Assertion failed: (?P<text>.*) \((?P<file>\S+): (?P<function>\S+): \d+\)",
    ),
    # MSVC
    LineForm(
        Form.ASSERT,
        ("Assertion ",),
        r"Assertion failed: (?P<text>.*?)(?:, file (?P<file>[^,]+).*)?$",
    ),
    LineForm(
        Form.ASSERT,
        ("UNREACHABLE",),
        r"(?P<text>UNREACHABLE) executed(?: at (?P<file>.*?):\d+)?",
    ),
    LineForm(Form.FATAL, ("Bad machine",), r"\*\*\* (?P<text>Bad machine code: .*?)(?: \*\*\*|$)"),
    LineForm(
        Form.FATAL,
        ("ERROR", "in backend"),
        r"(?:(?:LLVM ERROR|error in backend): ?)+(?P<text>.*?)"
        r"(?:LLVM ERROR|Please report issues|PLEASE submit|$)",
    ),
    LineForm(
        Form.FATAL,
        ("terminat",),
        r"terminate called (?:after|without) .*|terminating (?:with|due to) uncaught exception.*",
    ),
    LineForm(
        Form.SIGNAL,
        ("Sanitizer",),
        r"(?:ERROR|WARNING|SUMMARY): (?P<text>\w+Sanitizer: (?:data race|detected memory leaks"
        r"|out of memory|requested allocation size|attempting [\w-]+|[\w-]+))",
    ),
    LineForm(Form.SIGNAL, ("Exception Code",), r"Exception Code: (?P<text>0x\w+)"),
    LineForm(
        Form.SIGNAL,
        ("crash backtrace", "Stack dump"),
        r"(?:include the crash backtrace|^Stack dump(?::| without))(?P<text>)",
    ),
    LineForm(Form.SIGNAL, ("rror:",), r"\.(?:cpp|cc|c|h|inc):\d+:\d+: runtime error: (?P<text>.*)"),
    LineForm(
        Form.SIGNAL,
        ("free()", "corrupt", "malloc", "smashing"),
        r"^(?:(?:free|malloc|realloc|munmap_chunk)\(\): [a-z ]+|double free or corruption"
        r"|corrupted (?:size vs|double-linked).*|\*\*\* stack smashing detected)",
    ),
    LineForm(
        Form.SIGNAL,
        ("SIG", "EXC_BAD"),
        r"(?:received signal|terminated with signal|stop reason = (?:signal)?|died with <Signals\."
        r"|Exception Type:) *(?P<text>SIG(?!INT|STOP|TRAP)[A-Z]+|EXC_BAD_\w+)",
    ),
    LineForm(
        Form.SIGNAL,
        (
            *("egmentation fault", "core dumped", "point exception", "Bus error", "Abort"),
            *("SegFault", "Illegal instr", "IOT instr"),
        ),
        r"(?:^|\d |: |\] )(?P<text>[Ss]egmentation fault|[Ff]loating point exception|Bus error"
        r"|Aborted|Abort trap|abort|(?:Illegal|IOT) instruction|SegFault)"
        r"(?: *\(core dumped\)|: \d+|  |$)",
        from_shell=True,
    ),
    # fish
    LineForm(
        Form.SIGNAL,
        ("by signal",),
        r"terminated by signal (?P<text>SIG(?!INT)[A-Z]+)",
        from_shell=True,
    ),
    # make, where the status is that of a signal
    LineForm(Form.EXIT, ("] Error ",), r"\*\*\* \[.*\] Error (?P<status>13[2-9]|24[5-9]|25[0-2])$"),
    LineForm(
        Form.SIGNAL,
        ("illed",),
        r"(?:^|\d |sh: )(?P<text>[Kk]illed)(?:$|  |: 9| process \d+| iree-)|OOMKilled",
        from_shell=True,
    ),
    LineForm(
        Form.PLAIN,
        ("rror:",),
        r"\b(?:[\w.-]*lld(?:-link)?|ld|wasm-ld)(?:\.exe)?: error: (?P<text>.*)",
    ),
    LineForm(Form.PLAIN, ("rror:",), r"^error: (?P<place>\S+:\d+:\d+): (?P<text>.*)"),
    LineForm(Form.PLAIN, ("rror:",), r"(?<=\s)error: (?P<place><unknown>:0:0): (?P<text>.*)"),
    LineForm(
        Form.DIAGNOSTIC,
        ("rror:",),
        r"^(?P<place>.*?(?::\d+|\)|<unknown>|\.mlirbc)): error: (?P<text>.*)",
    ),
    LineForm(
        Form.EXIT,
        ("rror code", "exit code", "exit status", "Exit Code", "[code="),
        r"(?:Error code:|(?:with|non-zero) exit (?:code|status):?|Exit Code:|FAILED: \[code=) ?"
        r"(?P<status>-?[1-9]\d{0,9})\b",
    ),
    LineForm(Form.PLAIN, ("rror:",), r"(?:^|(?:iree-|llc|-opt|\.mlir)\S*: )error: (?P<text>.+)"),
    LineForm(Form.FOREIGN, ("rror:",), r"(?:^|: )(?:fatal )?error: (?P<text>.+)"),
    LineForm(
        Form.PLAIN,
        ("Unknown ", "for the -", "positional arg", "no such option", "not registered"),
        r"Unknown (?:command line argument|CPU for target).*|for the --?[\w-]+ option: .*"
        r"|(?:Too many|Not enough) positional.*|no such option \S+|Default target backend not .*",
    ),
    LineForm(
        Form.PLAIN,
        ("put file", "Linking failed", "undefined reference"),
        r"(?:cannot|could not|failed to) open (?:archive )?(?:in|out)put file.*|^Linking failed.*"
        r"|undefined reference to .*",
    ),
    # A paste that starts after the word "error"
    LineForm(
        Form.PLAIN,
        ("' op ", "to legalize", "not dominate"),
        r"^(?:'\w+\.[\w.]+' op |failed to legalize |operand #\d+ does not dominate).*",
    ),
    LineForm(Form.PLAIN, ("bad_alloc", "MemoryError"), r"std::bad_alloc|^MemoryError"),
    LineForm(
        Form.EXIT,
        ("timed out", "Timeout"),
        # Python names the command, which may be any other program's.
        r"^(?!.*Command '\[(?!.*(?:iree|compil))).*?"
        r"(?:(?:Command|ompil|action).* (?P<text>timed out) after \d"
        r"|\*\*\*Timeout|Failed: Timeout|TimeoutExpired: )",
    ),
    LineForm(
        Form.EXIT,
        ("timeout: sending",),
        r"(?P<text>timeout): sending signal \w+ to command \S*iree-",
    ),
    LineForm(
        Form.EXIT,
        ("Error invoking", "FAILED: "),
        r"Error invoking (?:IREE compiler tool|iree-).*|^FAILED: .*",
    ),
)

# Each of these follows the real error, and never identifies it.
_FOLLOW_ON = (
    r"^(?:'[\w.]+' op )?(?:failed to (?:run (?:translation|configuration) of source executable"
    r"|serialize executable|translate executable|configure executable|link executable"
    r"|translate the MLIR LLVM dialect|run translation|outline dispatch|emit target|parse source)"
    r"|failed on workgroup distribution verification|Failures have been detected while"
    r"|A (?:signal was caught|failure has been detected) while processing"
    r"|failed to run linking of|conversion (?:to|from) .{1,40} failed|Compilation failed"
    r"|The following illegal operations still remain)"
)
_OTHER_LANGUAGE = r"\.(?:cpp|cc|cxx|c|h|hpp|cu|inc|td|rs)(?::\d+(?::\d+)?|\([\d,]+\))$"
# MLIR puts a location that has no file before the message.
_NAMED_LOCATION = r'^loc\((?:"(?:[^"\\]|\\.)*"|[^"])*?\): '


def parse_cause(line: str) -> Cause | None:
    # A copy from a terminal may have padding where the line ended.
    line = re.split(r"(?<=\S) {40,}", line, maxsplit=1)[0] if "error: " in line[:400] else line
    for row in FORMS:
        marker = next((marker for marker in row.markers if marker in line), None)
        if not marker or is_quoted(line, line.index(marker)):
            continue
        if found := re.search(row.pattern, line):
            return _corrected(
                replace(_cause(row.form, line, found), from_shell=row.from_shell), found
            )
    return None


def _corrected(cause: Cause, found: re.Match[str]) -> Cause:
    """Names and attributes are the user's words, which must not decide the kind."""
    if "hardening" in found.groupdict():
        return replace(cause, former=Cause(Form.SIGNAL, "", "SIGABRT"))
    if cause.form not in ERRORS:
        return cause
    text = re.sub(PRINTED_OP, "", re.sub(_NAMED_LOCATION, "", cause.text))
    form = Form.FOLLOW_ON if re.search(_FOLLOW_ON, text) else cause.form
    return replace(cause, form=form, text=text, former=cause if text != cause.text else None)


def _cause(form: Form, line: str, found: re.Match[str]) -> Cause:
    fields = {name: text for name, text in found.groupdict().items() if text is not None}
    if "status" in fields:
        return Cause(form, line, "", status=int(fields["status"]))
    text = fields.get("text", found[0]).strip()
    if form is Form.FATAL and len(text) > 12:  # threads that die together share a line
        text = text[:12] + text[12:].partition(text[:12])[0]
    place = _without_prefix(fields.get("place", ""))
    if form is Form.DIAGNOSTIC:
        line = line[found.end("place") - len(place) :]
        if re.search(_OTHER_LANGUAGE, place) or text.startswith("CHECK"):  # or FileCheck
            form = Form.FOREIGN
    file = fields.get("file", "").replace("\\", "/")
    return Cause(
        form,
        line if text or form is Form.FATAL else "",
        text,
        parse_location(place),
        file,
        fields.get("function", ""),
    )


def _without_prefix(place: str) -> str:
    """A path may hold single spaces; whatever came before it ends in more than that."""
    if "loc(" in place:
        return place[place.index("loc(") :]
    path = re.split(r": |\] |  |\t|[>)}] ", place)[-1]
    return path if len(path) < 500 else path.rpartition(" ")[2][-100:]


def parse_location(place: str) -> Location | None:
    found = re.search(r'"([^"]+)":(\d{1,9}):(\d{1,9})', place)
    found = found or re.fullmatch(r"(.+):(\d{1,9}):(\d{1,9})", place)
    if not found or found[1] == "<unknown>" or not int(found[2]):
        return None
    return Location(found[1], int(found[2]), int(found[3]))
