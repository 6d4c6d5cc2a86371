"""Finds lists of numbers in text, and writes other numbers in their place.

It needs no parser, so it reads MLIR in any form, ONNX's text, and diagnostics that quote either,
even where they are cut short. A *stand-in* is a number that we put in the place of the user's:
they count from 1 to 7 over and over, which every type holds and no compiler takes for a splat.
"""

import array
import itertools
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

# Sizes, pads and permutations are no longer than this.
LONGEST_SHAPE = 16
_MOST_SCALES = 8
_PERIOD = 7
# The first bytes of MLIR bytecode.
BYTECODE_MAGIC = b"ML\xefR"
# With this a tuning spec starts, which the compiler keeps in an attribute as bytecode.
HEX_BYTECODE_MAGIC = BYTECODE_MAGIC.hex().upper()
_NUMBER = r"[-+]?(?:0x[0-9A-Fa-f]+|\d+\.?\d*(?:[eE][-+]?\d+)?|inf|nan|true|false)"
# LLVM puts a type before each number. MLIR may put one after it, or a zero point.
_ITEM = rf"(?:(?:half|bfloat|float|double|i\d+) )?({_NUMBER})(?![\w.])(?: : (\w+)|:-?\d+)?"
_ITEMS = re.compile(_ITEM)
_LITERAL = re.compile(
    rf"(?P<of_a_run>={_NUMBER}(?:,{_NUMBER})+)"
    r'|(?:(?<="0x)|(?<!\w)(?=[0-9A-F]{96}))(?P<hex>[0-9A-Fa-f]+)'
    rf"|(?<![\w.%#^$@+-]){_ITEM}(?:[\])]*\s*,\s*[\[(]*{_ITEM})+"
)
_SHAPED = r" ?: (?:tensor|vector|memref)<(?:[\d\[\]]+x)*(?:complex<)?(\w+)"
_TYPE_AFTER = re.compile(rf'[\])\s]*"?>{_SHAPED}')
_RESOURCE_TYPE = re.compile(rf"dense_resource<([^\n>]+)>{_SHAPED}")
_RESOURCE_NAME = re.compile(r'([^\s{,"]+|"[^"\n]*"):\s*"0x\Z')
_ONNX_TYPE = re.compile(r"(\w+)\[[\d,]*\][^\[\n]*\{\Z")
_CONSTANT = re.compile(r"(?:(?<!= )|(?<=value = )|(?<=values = ))dense<[\[(\s]*\Z")
_CONTEXT = 200
_ALIGNMENT_DIGITS = 8  # with which a resource starts
_ARRAY_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}
_NARROW = re.compile(r"(?<!\d)(2|4|8|16)$")
_F8_ONE = 0x38  # or near one, in each of the 8-bit float types

Element = int | float | str


@dataclass(frozen=True)
class Literal:
    """Two or more numbers, which `text` spells from `start` on.

    `element` is their type, or empty if the text does not say. `resource` names the resource whose
    blob this is. One that `is_constant` is a constant's value, and no stride or the like.
    """

    start: int
    text: str
    element: str = ""
    is_hex: bool = False
    resource: str = ""
    is_constant: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @cached_property
    def elements(self) -> Sequence[Element]:
        """The floats of a hexadecimal string are bit patterns."""
        if self.is_hex:
            return self._decoded()
        return [_value(item[1]) for item in self._items]

    @cached_property
    def is_float(self) -> bool:
        return "f" in self.element or any("." in item[1] for item in self._items[:1])

    @cached_property
    def distinct(self) -> frozenset[Element]:
        return frozenset(self.elements)

    @property
    def is_plain(self) -> bool:
        """Whether it has no number but zero and the stand-ins, in whatever order."""
        return self.distinct <= {0, *(self._stored(n) for n in range(1, _PERIOD + 1))}

    @property
    def counts_up(self) -> bool:
        """From 0 and in even steps, as the indices of a vector's lanes do."""
        step = self.elements[1]
        return isinstance(step, int) and all(n == at * step for at, n in enumerate(self.elements))

    @property
    def may_be_data(self) -> bool:
        """Whether it could be weights. A few wide integers could too, but only ops can tell."""
        if len(self.distinct) < 2 or self.element == "index" or self.counts_up:
            return False
        if not self.element and not self.is_float and "], [" in self.text:  # tile sizes
            return False
        if len(self.elements) > LONGEST_SHAPE:
            pairs = zip(self.elements, self._stand_ins(), strict=False)
            return any(element != self._stored(number) for element, number in pairs)
        is_tensor = " : " not in self.text  # a layout gives each of its integers a narrow type
        return not self.is_plain and (self.is_float or (self.is_narrow and is_tensor))

    @property
    def may_be_data_in_mlir(self) -> bool:
        """There, integers with no type are a shuffle's mask, or tile sizes."""
        return bool(self.element or self.is_float or self.is_hex) and self.may_be_data

    @property
    def is_narrow(self) -> bool:
        """Of a type that no shape has."""
        return _NARROW.search(self.element) is not None or (self.is_hex and not self.element)

    @property
    def looks_like_scales(self) -> bool:
        """As an image's do, or its region of interest: a few floats, with a 1 among them."""
        is_short = self.is_float and len(self.elements) <= _MOST_SCALES
        return is_short and self._stored(1) in self.distinct

    def with_stand_ins(self, stretches: Iterable[range]) -> str:
        """Its text, with stand-ins at those positions."""
        if self.is_hex:
            return self._hex_with_stand_ins(stretches)
        new = {
            at: number
            for stretch in stretches
            for at, number in zip(stretch, self._stand_ins(stretch.start), strict=False)
        }
        spans = ((*self._items[at].span(1), self._spell(at, new[at])) for at in sorted(new))
        return replaced(self.text, spans)

    def _hex_with_stand_ins(self, stretches: Iterable[range]) -> str:
        stored = self._decoded()
        for stretch in stretches:
            whole_cycles = itertools.islice(self._stand_ins(stretch.start), 2 * _PERIOD)
            filling = array.array(stored.typecode, map(self._stored, whole_cycles))
            filling *= len(stretch) // len(filling) + 1
            stored[stretch.start : stretch.stop] = filling[: len(stretch)]
        digits = stored.tobytes().hex().upper()
        return digits + self.text[len(digits) :]

    def _decoded(self) -> "array.array[int]":
        whole = len(self.text) - len(self.text) % (2 * self._width)
        return array.array(_ARRAY_CODES[self._width], bytes.fromhex(self.text[:whole]))

    def _stand_ins(self, start: int = 0) -> Iterator[int]:
        return itertools.islice(itertools.cycle(self._cycle), start % len(self._cycle), None)

    @cached_property
    def _cycle(self) -> Sequence[int]:
        """Small integers may be indices or divisors, so they stay small, and gain no zero."""
        is_small = all(isinstance(n, int) and abs(n) < _PERIOD for n in self.distinct)
        if self.element in ("i1", "bool") or (is_small and not self.is_float):
            return (1, 0) if 0 in self.distinct else (1,)
        return range(1, _PERIOD + 1)

    def _spell(self, at: int, number: int) -> str:
        if self._items[at][1] in ("true", "false"):
            return "true" if number else "false"
        is_bits = self.element.endswith("float16")  # as ONNX writes those
        return f"{number}.0" if self.is_float and not is_bits else str(number)

    def _stored(self, number: int) -> int:
        """That small integer as `elements` would have it."""
        if not self.is_hex or not self.is_float:
            return number
        if self._width == 1:
            return _F8_ONE + number - 1
        if self.element == "bf16":
            return int.from_bytes(struct.pack("<f", number)[2:], "little")
        return int.from_bytes(struct.pack("<" + "efd"[self._width // 4], number), "little")

    @cached_property
    def _width(self) -> int:
        bits = re.match(r"\D*(16|32|64)$", self.element)
        return 8 if self.element == "index" else int(bits[1]) // 8 if bits else 1

    @cached_property
    def _items(self) -> list[re.Match[str]]:
        """A sparse constant has its indices in front of its floats."""
        items = [] if self.is_hex else list(_ITEMS.finditer(self.text))
        has_indices = "]], [" in self.text and "." in self.text and items[0][1].isdigit()
        return [item for item in items if not (has_indices and item[1].isdigit())]


def find_literals(text: str) -> Iterator[Literal]:
    """The values on a command line of `iree-run-module` are not among them."""
    resource_types = dict(_RESOURCE_TYPE.findall(text))
    for found in _LITERAL.finditer(text):
        if found["of_a_run"] or found[0].startswith(HEX_BYTECODE_MAGIC):
            continue
        start, end = found.span()
        before = text[max(start - _CONTEXT, 0) : start]
        typed = _TYPE_AFTER.match(text, end) or (before.endswith("{") and _ONNX_TYPE.search(before))
        element = typed[1] if typed else ""
        if not found["hex"]:
            first = _ITEMS.match(found[0])
            element = element or (first[2] if first else "") or ""
            is_constant = "dense<" in before and _CONSTANT.search(before) is not None
            yield Literal(start, found[0], element, is_constant=is_constant)
        elif named := _RESOURCE_NAME.search(before):
            element = resource_types.get(named[1], "")
            start += _ALIGNMENT_DIGITS
            yield Literal(start, text[start:end], element, True, named[1], is_constant=True)
        elif typed or end - start > LONGEST_SHAPE:  # a shorter one may be an address
            yield Literal(start, found[0], element, True, is_constant=True)


def replaced(text: str, spans: Iterable[tuple[int, int, str]]) -> str:
    """Each span, in order, has a start, an end, and what comes in between."""
    pieces, done = [], 0
    for start, end, new in spans:
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


def _value(number: str) -> Element:
    if number in ("true", "false"):
        return int(number == "true")
    if "x" in number or len(number) > 40:
        return number
    return int(number) if number.lstrip("+-").isdigit() else float(number)
