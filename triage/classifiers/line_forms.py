"""The ways in which compilers, C libraries, debuggers and shells say that something went wrong."""

import re
from dataclasses import dataclass, replace

from triage.classifiers.cause import ERRORS, Cause, Form
from triage.classifiers.failure import Location
from triage.classifiers.generalize import PRINTED_OP
from triage.classifiers.quoting import is_quoted


@dataclass(frozen=True)
class LineForm:
    """One way to print a cause. Only a line that holds one of the `markers` is tried on it.

    The groups of `pattern` are `text` (else the whole match), `file` and `function` for an assert,
    `place` for a diagnostic, and `status` for an exit status. A marker often lacks its first
    letter, as "rror:" does, so that it fits either case.
    """

    form: Form
    markers: tuple[str, ...]
    pattern: str
    from_shell: bool = False


# The C++ file of an assert. A header of the standard library has no extension.
_SOURCE = r"(?<![^\s:])(?P<file>[^\s:]+(?:\.(?:cpp|cc|c|h|hpp|inc|def|tcc)|/[a-z_]+))"

# The first row that fits a line wins.
FORMS = (
    # glibc, and a paste that lost the end or the start of its line:
    #   iree-compile: Casting.h:566: To llvm::cast(From &): Assertion `isa<To>(Val)' failed.
    LineForm(
        Form.ASSERT,
        ("Assertion ",),
        rf"(?:{_SOURCE}:\d+: (?:(?P<function>.*): )?|^|: )"
        r"Assertion [`'‘](?P<text>.*?)(?:['’`] failed|$)",  # noqa: RUF001
    ),
    # libc++: include/vector:1436: assertion __n < size() failed: index out of bounds
    LineForm(
        Form.ASSERT,
        (" assertion ",),
        rf"{_SOURCE}:\d+: (?P<hardening>)(?:libc\+\+ Hardening )?assertion (?P<text>.*) failed: ",
    ),
    # macOS: Assertion failed: (n > 0), function front, file Block.h, line 153.
    LineForm(
        Form.ASSERT,
        ("Assertion ",),
        r"Assertion failed: \((?P<text>.*)\), function (?P<function>.*?), file (?P<file>[^,]+)",
    ),
    # musl: Assertion failed: n > 0 (Block.h: front: 153)
    LineForm(
        Form.ASSERT,
        ("Assertion ",),
        r"Assertion failed: (?P<text>.*) \((?P<file>\S+): (?P<function>\S+): \d+\)",
    ),
    # MSVC: Assertion failed: n > 0, file Block.h, line 153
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
    # LLVM ERROR: Cannot select: t5: f32 = Constant<-1>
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
    # ==812==ERROR: AddressSanitizer: heap-use-after-free on address 0x6020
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
    # glibc's allocator: free(): invalid pointer
    LineForm(
        Form.SIGNAL,
        ("free()", "corrupt", "malloc", "smashing"),
        r"^(?:(?:free|malloc|realloc|munmap_chunk)\(\): [a-z ]+|double free or corruption"
        r"|corrupted (?:size vs|double-linked).*|\*\*\* stack smashing detected)",
    ),
    # gdb, lldb, Python and macOS: Program received signal SIGSEGV, Segmentation fault.
    LineForm(
        Form.SIGNAL,
        ("SIG", "EXC_BAD"),
        r"(?:received signal|terminated with signal|stop reason = (?:signal)?|died with <Signals\."
        r"|Exception Type:) *(?P<text>SIG(?!INT|STOP|TRAP)[A-Z]+|EXC_BAD_\w+)",
    ),
    # A shell: run.sh: line 4: 812 Segmentation fault (core dumped) iree-compile a.mlir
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
    # A shell, the kernel or a container: run.sh: line 4: 812 Killed  iree-compile a.mlir
    LineForm(
        Form.SIGNAL,
        ("illed",),
        r"(?:^|\d |sh: )(?P<text>[Kk]illed)(?:$|  |: 9| process \d+| iree-)|OOMKilled",
        from_shell=True,
    ),
    # A linker: iree-lld: error: undefined symbol: sin
    LineForm(
        Form.PLAIN,
        ("rror:",),
        r"\b(?:[\w.-]*lld(?:-link)?|ld|wasm-ld)(?:\.exe)?: error: (?P<text>.*)",
    ),
    LineForm(Form.PLAIN, ("rror:",), r"^error: (?P<place>\S+:\d+:\d+): (?P<text>.*)"),
    LineForm(Form.PLAIN, ("rror:",), r"(?<=\s)error: (?P<place><unknown>:0:0): (?P<text>.*)"),
    # MLIR: a.mlir:11:7: error: 'func.func' op failed to distribute
    LineForm(
        Form.DIAGNOSTIC,
        ("rror:",),
        r"^(?P<place>.*?(?::\d+|\)|<unknown>|\.mlirbc)): error: (?P<text>.*)",
    ),
    # Python, CI systems, lit and ninja: Process completed with exit code 139.
    LineForm(
        Form.EXIT,
        ("rror code", "exit code", "exit status", "Exit Code", "[code="),
        r"(?:Error code:|(?:with|non-zero) exit (?:code|status):?|Exit Code:|FAILED: \[code=) ?"
        r"(?P<status>-?[1-9]\d{0,9})\b",
    ),
    LineForm(Form.PLAIN, ("rror:",), r"(?:^|(?:iree-|llc|-opt|\.mlir)\S*: )error: (?P<text>.+)"),
    LineForm(Form.FOREIGN, ("rror:",), r"(?:^|: )(?:fatal )?error: (?P<text>.+)"),
    # Bad usage: iree-compile: Unknown command line argument '--fast'.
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
    # Python, pytest and ctest: Command '['iree-compile', 'a.mlir']' timed out after 60 seconds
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

# Each of these follows the real error, and never identifies it:
#   failed to run translation of source executable to target executable
_FOLLOW_ON = (
    r"^(?:'[\w.]+' op )?(?:failed to (?:run (?:translation|configuration) of source executable"
    r"|serialize executable|translate executable|configure executable|link executable"
    r"|translate the MLIR LLVM dialect|run translation|outline dispatch|emit target|parse source)"
    r"|failed on workgroup distribution verification|Failures have been detected while"
    r"|A (?:signal was caught|failure has been detected) while processing"
    r"|failed to run linking of|conversion (?:to|from) .{1,40} failed|Compilation failed"
    r"|The following illegal operations still remain)"
)
# The location of another compiler's error:
#   kernel.cpp:12:5
_OTHER_LANGUAGE = r"\.(?:cpp|cc|cxx|c|h|hpp|cu|inc|td|rs)(?::\d+(?::\d+)?|\([\d,]+\))$"
# MLIR puts a location that has no file before the message:
#   loc("/encoder/Add"): failed to legalize operation
_NAMED_LOCATION = r'^loc\((?:"(?:[^"\\]|\\.)*"|[^"])*?\): '


def parse_cause(line: str) -> Cause | None:
    """The cause that a line states, by the first of `FORMS` that fits it."""
    # A copy from a terminal may have padding where the line ended.
    if "error: " in line[:400]:
        line = re.split(r"(?<=\S) {40,}", line, maxsplit=1)[0]
    for row in FORMS:
        marker = next((marker for marker in row.markers if marker in line), None)
        if not marker or is_quoted(line, line.index(marker)):
            continue
        if found := re.search(row.pattern, line):
            cause = replace(_cause(row.form, line, found), from_shell=row.from_shell)
            return _corrected(cause, found)
    return None


def _corrected(cause: Cause, found: re.Match[str]) -> Cause:
    """The cause without the user's own names and attributes, which must not decide the kind.

    Release 0.1.0 kept those, and read an assert of libc++ as a bare SIGABRT. `former` keeps that
    reading, for stored signatures.
    """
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
    if form is Form.FATAL and len(text) > 12:
        # Threads that die together share a line, so cut it where the message starts again.
        opening, rest = text[:12], text[12:]
        text = opening + rest.partition(opening)[0]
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
    """The location without what precedes it on the line. A path may hold single spaces."""
    if "loc(" in place:
        return place[place.index("loc(") :]
    path = re.split(r": |\] |  |\t|[>)}] ", place)[-1]
    return path if len(path) < 500 else path.rpartition(" ")[2][-100:]


def parse_location(place: str) -> Location | None:
    """The location in `a.mlir:3:7` or `loc("a.mlir":3:7)`, if it names a real line."""
    found = re.search(r'"([^"]+)":(\d{1,9}):(\d{1,9})', place)
    found = found or re.fullmatch(r"(.+):(\d{1,9}):(\d{1,9})", place)
    if not found or found[1] == "<unknown>" or not int(found[2]):
        return None
    return Location(found[1], int(found[2]), int(found[3]))
