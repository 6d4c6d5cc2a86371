"""Reads one frame of a stack, in any of the forms in which tools print them."""

import re
from dataclasses import dataclass

# Every frame holds one of these.
FRAME_MARKERS = ("0x0000", " 0x1", ") Line ", re.compile(r"#(?<!\S#)\d+(?::| +[a-zA-Z_0(<])"))

_ADDRESS = r"0x(?P<address>[0-9a-fA-F]{6,16})"
_NUMBER = r"(?P<number>\d{1,6})"
_FRAME_FORMS = (
    # lldb
    rf"frame #{_NUMBER}: (?:{_ADDRESS} )?(?P<module>[^\s`]+)`?(?P<rest>.*)",
    # LLVM with a symbolizer, sanitizers, gdb
    rf"(?<!\S)#{_NUMBER} +{_ADDRESS}(?: +in\b)?(?P<rest>.*)",
    # gdb, for the innermost and for inlined frames; ThreadSanitizer
    rf"^#{_NUMBER}  ?(?P<rest><signal handler called>|[\w:]+ \((?:\w+=|\)).*|.*::\w.*[(:].*)",
    # LLVM without a symbolizer, macOS crash reports
    rf"(?<!\S){_NUMBER}\s+(?P<module>\S+)\s+0x(?P<address>[0-9a-f]{{8,16}})(?P<rest>(?: .*)?)$",
    # LLVM on Windows without a symbolizer
    rf"^{_ADDRESS},? (?:\(0x[^)]*\),? ?)?(?:(?P<module>.{{1,400}}?)\(0x\w+\) \+ (?P<offset>0x\w+)"
    r" byte\(s\))?(?:,? ?(?P<rest>.*byte\(s\).*)|$)",
    # Visual Studio
    r"^(?:\[Inline Frame\] )?(?P<module>[\w.-]+\.(?:exe|dll))!(?P<rest>.*\)) Line \d",
)
# Past this, "name + offset" is only the nearest symbol that a stripped library still has.
_LARGEST_FUNCTION = 100_000
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Frame:
    """`function` is empty where the frame has no name. `place` is its module or source file."""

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
        rest = rest[: offset.start()] if distance < _LARGEST_FUNCTION else ""
    name = function_name(rest)[:_LONGEST_NAME]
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
    text = re.sub(
        r"[(`{]anonymous(?: namespace)?['})]::|\[abi:\w+\]|decltype ?\(auto\)|.* \[inlined\] ",
        "",
        declaration,
    )
    text = re.sub(r"\boperator ?(?:\(\)|\[\]|[-+*/<>=!&|]+| [\w:]+)", "operator", text)
    kept, depth = [], 0
    for piece in re.split(r"(->|[<>(])", text):
        if piece == "(" and not depth:
            break
        depth += (piece == "<") - (piece == ">")
        if not depth and piece != ">":
            kept.append(piece)
    words = "".join(kept).replace("*", " ").replace("&", " ").split()
    names = [word for word in words if word not in ("const", "at") and re.match(r"[\w`~]", word)]
    name = names[-1].replace("`", "").replace("'", "") if names else ""
    return re.sub(r"::(?:\$_\d|__l\d|\d|\{|$).*|\..*", "", name)
