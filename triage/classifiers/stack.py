"""Reads one frame of a stack, in any of the forms in which tools print them."""

import re
from dataclasses import dataclass

# Every frame holds one of these.
FRAME_MARKERS = ("0x0000", " 0x1", ") Line ", re.compile(r"#(?<!\S#)\d+(?::| +[a-zA-Z_0(<])"))

_ADDRESS = r"0x(?P<address>[0-9a-fA-F]{6,16})"
_NUMBER = r"(?P<number>\d{1,6})"
_FRAME_FORMS = (
    # lldb: frame #1: 0x000102a4c1f0 iree-compile`mlir::Pass::run() + 84
    rf"frame #{_NUMBER}: (?:{_ADDRESS} )?(?P<module>[^\s`]+)`?(?P<rest>.*)",
    # LLVM with a symbolizer, sanitizers, gdb: #4 0x00007f3c1a2b4c5d mlir::Pass::run() Pass.cpp:12
    rf"(?<!\S)#{_NUMBER} +{_ADDRESS}(?: +in\b)?(?P<rest>.*)",
    # gdb, for the innermost and for inlined frames; ThreadSanitizer:
    #   #0  raise (sig=6) at raise.c:50
    rf"^#{_NUMBER}  ?(?P<rest><signal handler called>|[\w:]+ \((?:\w+=|\)).*|.*::\w.*[(:].*)",
    # LLVM without a symbolizer, macOS crash reports: 4  libIREECompiler.so 0x00007f3c1a2b4c5d
    rf"(?<!\S){_NUMBER}\s+(?P<module>\S+)\s+0x(?P<address>[0-9a-f]{{8,16}})(?P<rest>(?: .*)?)$",
    # LLVM on Windows without a symbolizer:
    #   0x00007FFA1B2C3D4E, IREECompiler.dll(0x00007FFA10000000) + 0xB2C3D4E byte(s)
    rf"^{_ADDRESS},? (?:\(0x[^)]*\),? ?)?(?:(?P<module>.{{1,400}}?)\(0x\w+\) \+ (?P<offset>0x\w+)"
    r" byte\(s\))?(?:,? ?(?P<rest>.*byte\(s\).*)|$)",
    # Visual Studio: IREECompiler.dll!mlir::Pass::run() Line 12
    r"^(?:\[Inline Frame\] )?(?P<module>[\w.-]+\.(?:exe|dll))!(?P<rest>.*\)) Line \d",
)
# Past this, "name + offset" is only the nearest symbol that a stripped library still has.
_MAX_FUNCTION_BYTES = 100_000
_MAX_NAME_CHARACTERS = 200


@dataclass(frozen=True)
class Frame:
    """One frame. `function` is empty if it has no name, and `place` is its module or file."""

    number: int | None
    address: int | None
    function: str
    place: str
    printed: str = ""


def parse_frame(line: str) -> Frame | None:
    found = next(filter(None, (re.search(form, line) for form in _FRAME_FORMS)), None)
    if not found:
        return None
    fields = found.groupdict()
    printed = (fields["rest"] or "").strip()
    rest, place = _split_place(printed)
    if offset := re.search(r" \+ (0x[0-9a-fA-F]{1,16}|\d{1,16})\b", rest):
        distance = int(offset[1], 16 if "x" in offset[1] else 10)
        rest = rest[: offset.start()] if distance < _MAX_FUNCTION_BYTES else ""
    name = function_name(rest)[:_MAX_NAME_CHARACTERS]
    place = f"{fields.get('module') or ''} {place}".strip()
    if fields.get("offset"):
        place += f"+{fields['offset'].lower()}"
    if ".dll" in place and re.fullmatch(r"(?:iree|mlir)[A-Z]\w+", name):
        name = ""  # the C API is all that a release exports, and Windows names the nearest export
    return Frame(
        int(fields["number"]) if fields.get("number") else None,
        int(fields["address"], 16) if fields.get("address") else None,
        name,
        place,
        printed,
    )


def _split_place(text: str) -> tuple[str, str]:
    """Split off the end of a frame: `(lib.so+0x1f)`, `from lib.so` or `at Pass.cpp:12`."""
    text = re.sub(r" \(BuildId: \w+\)$| \[(?:opt|inlined|artificial)\]$", "", text)
    place = re.search(
        r"(?:^| )(?:\(([^()]*\+0x\w+)\)|from (\S+)|(?:at )?(\S+?)(?::\d+(?::\d+)?|, line \d+ .*))$",
        text,
    )
    if not place:
        return text, ""
    return text[: place.start()], place[1] or place[2] or place[3]


def function_name(declaration: str) -> str:
    """`ns::Class::method`, with no return type, template or call arguments, or lambda.

    Those differ between C++ compilers and between builds of one bug.
    """
    if declaration.startswith(("??", "___lldb_unnamed")):
        return ""
    if declaration == "<signal handler called>":
        return "_sigtramp"
    # Anonymous namespaces, ABI tags and the like, whose brackets would be taken for arguments.
    text = re.sub(
        r"[(`{]anonymous(?: namespace)?['})]::|\[abi:\w+\]|decltype ?\(auto\)|.* \[inlined\] ",
        "",
        declaration,
    )
    text = re.sub(r"\boperator ?(?:\(\)|\[\]|[-+*/<>=!&|]+| [\w:]+)", "operator", text)
    # Keep what is outside template brackets, up to the list of arguments.
    kept, depth = [], 0
    for piece in re.split(r"(->|[<>(])", text):
        if piece == "(" and not depth:
            break
        if piece == "<":
            depth += 1
        elif piece == ">":
            depth -= 1
        if not depth and piece != ">":
            kept.append(piece)
    words = "".join(kept).replace("*", " ").replace("&", " ").split()
    names = [word for word in words if word not in ("const", "at") and re.match(r"[\w`~]", word)]
    name = names[-1].replace("`", "").replace("'", "") if names else ""
    # Cut off a lambda (`::$_0`, `::{lambda…`) and a suffix such as `.cold`.
    return re.sub(r"::(?:\$_\d|__l\d|\d|\{|$).*|\..*", "", name)
