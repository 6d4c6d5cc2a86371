"""Writes the floating-point literals of LLVM IR as their bits, which every version reads.

LLVM 23 and later print `0.1`, `+inf`, `-qnan`, `+snan(0x1)` and `f0x3DCCCCCD`. Earlier versions
know none of the last four, and refuse a decimal that its type cannot hold exactly.
"""

import re
import struct
from dataclasses import dataclass

# Strings, comments, names and labels are matched only so that nothing inside them is.
_TOKEN = re.compile(
    r'"[^"]*"|;.*|[%@!$#][-\w.$]+|^[-\w.$]+:'
    r"|\b(?P<type>half|bfloat|float|double|fp128|x86_fp80|ppc_fp128)\b"
    r"|(?<![\w.])(?P<literal>f0x[0-9A-Fa-f]+|[-+]?\d+\.\d*(?:[eE][-+]?\d+)?"
    r"|[-+](?:inf|qnan|s?nan\(0x[0-9A-Fa-f]+\)))(?![\w.])",
    re.MULTILINE,
)


@dataclass(frozen=True)
class _Format:
    exponent_bits: int
    fraction_bits: int


_FORMATS = {
    "half": _Format(5, 10),
    "bfloat": _Format(8, 7),
    "float": _Format(8, 23),
    "double": _Format(11, 52),
}


def floats_as_bits(module: str) -> str:
    """The module with the same values, each in the old hexadecimal form.

    A literal need not follow its type, as in `fmul float %x, 0.1` or in a `phi`. But no other
    floating-point type can come between the two, so its type is the one named last.
    """
    latest_type = ""

    def respell(token: re.Match[str]) -> str:
        nonlocal latest_type
        latest_type = token["type"] or latest_type
        if not token["literal"] or latest_type not in _FORMATS:
            return token[0]
        return _old_form(_bits_of(token["literal"], latest_type), latest_type)

    return _TOKEN.sub(respell, module)


def _bits_of(literal: str, type_name: str) -> int:
    if literal.startswith("f0x"):
        return int(literal[1:], 16)
    if literal[1:].startswith(("inf", "qnan", "nan", "snan")):
        return _bits_of_non_finite(literal, _FORMATS[type_name])
    if type_name == "bfloat":  # the upper half of a float, rounded to nearest and then to even
        single = _bits_of(literal, "float")
        return (single + 0x7FFF + (single >> 16 & 1)) >> 16
    code = {"half": ">e", "float": ">f", "double": ">d"}[type_name]
    return int.from_bytes(struct.pack(code, float(literal)), "big")


def _bits_of_non_finite(literal: str, form: _Format) -> int:
    word, _, payload = literal[1:].rstrip(")").partition("(")
    fraction = int(payload or "0", 16)
    if word in ("qnan", "nan"):
        fraction |= 1 << (form.fraction_bits - 1)
    sign = int(literal.startswith("-"))
    sign_and_exponent = sign << form.exponent_bits | (1 << form.exponent_bits) - 1
    return sign_and_exponent << form.fraction_bits | fraction


def _old_form(bits: int, type_name: str) -> str:
    if type_name == "half":
        return f"0xH{bits:04X}"
    if type_name == "bfloat":
        return f"0xR{bits:04X}"
    return f"0x{_widened(bits) if type_name == 'float' else bits:016X}"


def _widened(single: int) -> int:
    """The bits of the double that equals this float, which is how the old form writes one."""
    if single >> 23 & 0xFF == 0xFF:  # by hand, as a conversion would quieten a signalling NaN
        return (single >> 31) << 63 | 0x7FF << 52 | (single & 0x7FFFFF) << 29
    (value,) = struct.unpack(">f", single.to_bytes(4, "big"))
    return int.from_bytes(struct.pack(">d", value), "big")
