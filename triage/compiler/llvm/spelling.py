"""Respells a module of LLVM IR so that an older LLVM can read it.

IREE follows LLVM's main branch, so a packaged `llc` is always behind. Which change it needs is not
worked out from version numbers: the tool is asked to read the module, and each complaint selects
a respelling. Each one either means the same, or drops a promise that only helps the optimizer, so
the program computes what it did. An instruction that the older LLVM lacks is never replaced.
"""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

from triage.compiler.llvm.float_literals import floats_as_bits

# From LLVM 24 on, an AMDGPU triple names the chip: `amdgpu9.0a-amd-amdhsa` is for gfx90a.
AMDGPU_TRIPLE = re.compile(r"\bamdgpu(?:(?P<major>\d+)\.(?P<minor>\w+)|[\w.]*)(?=-amd-)")
_DENORMAL_MODES = {"preservesign": "preserve-sign", "positivezero": "positive-zero"}
_MAKES_BUFFER = re.compile(
    r"^(?P<call>.*@llvm\.amdgcn\.make\.buffer\.rsrc\.p\d+\.p\d+)\.i32"
    r"(?P<before>\(.*, i16[^,]*, )i32(?: noundef)?(?P<size> [^,]+)?,",
    re.MULTILINE,
)
_MAKES_BUFFER_POINTER = re.compile(
    r"^(?:declare| +(?P<result>%\S+) =) .*@llvm\.amdgcn\.make\.buffer\.rsrc\.p7\.(?P<rest>.*)",
    re.MULTILINE,
)
# Up to the mask, unless the argument before that is already an alignment.
_MASKED_ACCESS = re.compile(
    r"^(?P<call>.*@llvm\.masked\.(?:load|store|gather|scatter)\.[\w.]+\()"
    r"(?P<before>(?:(?!, i32 \w+, <).)*?)(?=, <(?:vscale x )?\d+ x i1>)",
    re.MULTILINE,
)
# What the parser and the verifier print when they refuse a module. The parser quotes the line.
_REFUSAL = re.compile(
    r"\.ll:\d+:\d+: error|get target for|unrecognized architecture|Broken module"
    r"|module (?:is broken|cannot be verified)|not a recognized processor"
)


@dataclass(frozen=True)
class _Respelling:
    """`apply` is tried on the whole module once a complaint contains `sign`."""

    sign: str
    apply: Callable[[str], str]


def _replacing(
    pattern: str, new: str | Callable[[re.Match[str]], str] = "", sign: str | None = None
) -> _Respelling:
    """A respelling of `pattern`, outside strings such as the names of functions."""
    compiled = re.compile(rf'(?P<old>{pattern})|"[^"]*"', re.MULTILINE)

    def respell(found: re.Match[str]) -> str:
        if found["old"] is None:
            return found[0]
        return found.expand(new) if isinstance(new, str) else new(found)

    return _Respelling(sign or pattern, lambda module: compiled.sub(respell, module))


def _denormal_attributes(found: re.Match[str]) -> str:
    """Turn `denormal_fpenv(ieee, float: preservesign)` into the strings that it replaced."""
    attributes = []
    for setting in found["settings"].split(","):
        scope, _, modes = setting.rpartition(":")
        names = [_DENORMAL_MODES.get(mode, mode) for mode in modes.strip().split("|")]
        key = "denormal-fp-math-f32" if scope else "denormal-fp-math"
        attributes.append(f'"{key}"="{names[0]},{names[-1]}"')
    return " ".join(attributes)


def _with_wide_buffer_sizes(module: str) -> str:
    """In LLVM 22, the size of an AMDGPU buffer is an `i64`. Later ones take an `i32` as well."""
    numbers = itertools.count()

    def widen(found: re.Match[str]) -> str:
        size, extension = found["size"] or "", ""
        if size.startswith(" %"):
            name = f"%buffer.size.{next(numbers)}"
            size, extension = f" {name}", f"  {name} = zext i32{size} to i64\n"
        elif size.startswith(" -"):
            size = f" {int(size) % (1 << 32)}"
        return f"{extension}{found['call']}.i64{found['before']}i64{size},"

    return _MAKES_BUFFER.sub(widen, module)


def _with_buffers_cast(module: str) -> str:
    """Before LLVM 21, a buffer is made as a resource, which is then cast to a pointer."""
    numbers = itertools.count()

    def through_cast(found: re.Match[str]) -> str:
        call = f"ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.{found['rest']}"
        if found["result"] is None:
            return f"declare {call}"
        resource = f"%buffer.resource.{next(numbers)}"
        cast = f"addrspacecast ptr addrspace(8) {resource} to ptr addrspace(7)"
        return f"  {resource} = call {call}\n  {found['result']} = {cast}"

    return _MAKES_BUFFER_POINTER.sub(through_cast, module)


def _with_alignment_argument(found: re.Match[str]) -> str:
    """Before LLVM 22, a masked access has its alignment as an argument, just before the mask."""
    if found["call"].startswith("declare"):
        return f"{found['call']}{found['before']}, i32 immarg"
    aligned = re.search(r" align (\d+)", found["before"])
    before = found["before"].replace(aligned[0], "") if aligned else found["before"]
    return f"{found['call']}{before}, i32 {aligned[1] if aligned else 1}"


_RESPELLINGS = (
    _Respelling(r"amdgpu[\w.]*", lambda module: AMDGPU_TRIPLE.sub("amdgcn", module)),
    _Respelling(r"floating point constant|f0x|[-+](?:inf|[qs]?nan)\b|\d\.\d+e", floats_as_bits),
    # The tools work it out from the triple.
    _replacing(r"^target datalayout = .*\n", sign=r"(?i)data ?layout"),
    _replacing(r"denormal_fpenv\((?P<settings>[^)]*)\)", _denormal_attributes),
    _replacing(
        r'"uniform-work-group-size"(?!=)', r'\g<old>="true"', sign="uniform-work-group-size"
    ),
    _replacing(r" memory\([^)]*(?:target_mem|errnomem)[^)]*\)"),
    _replacing(r" nocreateundeforpoison\b"),
    _replacing(r" captures\(none\)", " nocapture"),
    _replacing(r" (?:captures\([^)]*\)|dead_on_return(?:\(\d+\))?)"),
    _replacing(r"(?<=icmp) samesign\b"),
    _replacing(r" initializes\((?:\([^)]*\)(?:, )?)+\)"),
    _replacing(r"^!llvm\.errno\.tbaa = .*\n", sign=r"errno\.tbaa"),
    # These took the size of the object, where -1 stands for all of it.
    _replacing(
        r"(?P<call>(?P<declare>declare )?void @llvm\.lifetime\.\w+\.p\d+\()(?=ptr)",
        lambda found: found["call"] + ("i64, " if found["declare"] else "i64 -1, "),
        sign=r"llvm\.lifetime",
    ),
    _Respelling(
        r"incorrect argument type!\s+ptr @llvm\.amdgcn\.make\.buffer", _with_wide_buffer_sizes
    ),
    _Respelling(r"incorrect return type!\s+ptr @llvm\.amdgcn\.make\.buffer", _with_buffers_cast),
    _Respelling(
        r"@llvm\.masked\.", lambda module: _MASKED_ACCESS.sub(_with_alignment_argument, module)
    ),
)


def is_refusal(output: str) -> bool:
    """Whether a tool's output says that it could not read the module, or lacks its target."""
    return _REFUSAL.search(output) is not None


def respelled(module: str, refusal: str) -> str | None:
    """The module with one change that the refusal calls for, or `None` if none is known."""
    for respelling in _RESPELLINGS:
        if re.search(respelling.sign, refusal) and (changed := respelling.apply(module)) != module:
            return changed
    return None
