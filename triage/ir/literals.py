"""Finds lists of numbers in text, says which could be the user's data, and replaces them.

It needs no parser, so it reads MLIR in any form, ONNX's text, and diagnostics that quote either,
even where they are cut short. A *stand-in* is a number that we put in the place of the user's.
Stand-ins count from 1 to 7 over and over, which every type holds and no compiler takes for a splat.

Text alone cannot always tell data from a shape, so `Literal` has one test for each cost of a wrong
guess. From the most cautious to the least:

- `may_reveal_data` is for messages and prose, where hiding a harmless list costs nothing.
- `may_be_data` is for text in an unknown language.
- `may_be_data_in_mlir` is for IR, where a false alarm keeps a repro from being posted.
- `may_be_weights` is for IR derived from a repro, which may have gained scales or reordered the
  stand-ins.

Where the IR is parsed, `dialects/data.py` also asks which op takes the numbers.
"""

import array
import itertools
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

# A list of sizes, scales or pads has at most two entries for each axis, and ranks above 8 are rare.
MAX_SETTING_ELEMENTS = 16
# A region of interest has two entries for each of an image's four axes.
_MAX_SCALE_ELEMENTS = 8
# The largest number that a signed 4-bit integer holds.
_LARGEST_STAND_IN = 7
# The first bytes of MLIR bytecode.
BYTECODE_MAGIC = b"ML\xefR"
# The compiler keeps a tuning spec in an attribute, as bytecode in hexadecimal.
HEX_BYTECODE_MAGIC = BYTECODE_MAGIC.hex().upper()
_NUMBER = r"[-+]?(?:0x[0-9A-Fa-f]+|\d+\.?\d*(?:[eE][-+]?\d+)?|inf|nan|true|false)"
# LLVM puts a type before each number. MLIR may put one after it, or a zero point.
_ITEM = rf"(?:(?:half|bfloat|float|double|i\d+) )?({_NUMBER})(?![\w.])(?: : (\w+)|:-?\d+)?"
_ITEMS = re.compile(_ITEM)
# The values of a flag such as `--input=2xf32=1,2`, a hexadecimal blob, or a list of numbers.
_LITERAL = re.compile(
    rf"(?P<run_input>={_NUMBER}(?:,{_NUMBER})+)"
    r'|(?:(?<="0x)|(?<!\w)(?=[0-9A-F]{96}))(?P<hex>[0-9A-Fa-f]+)'
    rf"|(?<![\w.%#^$@+-]){_ITEM}(?:[\])]*\s*,\s*[\[(]*{_ITEM})+"
)
_SHAPED = r" ?: (?:tensor|vector|memref)<(?:[\d\[\]]+x)*(?:complex<)?(\w+)"
_TYPE_AFTER = re.compile(rf'[\])\s]*"?>{_SHAPED}')
_RESOURCE_TYPE = re.compile(rf"dense_resource<([^\n>]+)>{_SHAPED}")
_RESOURCE_NAME = re.compile(r'([^\s{,"]+|"[^"\n]*"):\s*"0x\Z')
_ONNX_TYPE = re.compile(r"(\w+)\[[\d,]*\][^\[\n]*\{\Z")
_CONSTANT = re.compile(r"(?:(?<!= )|(?<=value = )|(?<=values = ))dense<[\[(\s]*\Z")
_CONTEXT_CHARACTERS = 200  # how far before a literal its name or its type is looked for
_ALIGNMENT_DIGITS = 8  # a resource's blob starts with its alignment, in four bytes
_ADDRESS_DIGITS = 16
_MAX_NUMBER_CHARACTERS = 40  # a 128-bit integer with its sign; longer ones stay text
# Codes of the `array` and `struct` modules, by an element's bytes.
_ARRAY_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}
_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
_NARROW = re.compile(r"(?<!\d)(2|4|8|16)$")
_F8_ONE = 0x38  # or near one, in each of the 8-bit float types

Element = int | float | str


@dataclass(frozen=True)
class Literal:
    """A list of two or more numbers, which `text` spells, at offset `start` of a larger text.

    `element` is the numbers' type, or empty if the text does not say. `resource` is the name of the
    resource whose blob this is, if any. `is_constant` means that the list is a constant's value,
    and not an attribute such as a stride.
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
        """The numbers. In a hexadecimal blob, floats are given as their bit patterns."""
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
    def has_only_stand_ins(self) -> bool:
        """Whether it has no number but zero and the stand-ins, in any order."""
        return self.distinct <= {0, *(self._stored(n) for n in range(1, _LARGEST_STAND_IN + 1))}

    @property
    def counts_up(self) -> bool:
        """Whether it rises from 0 in equal steps, as the indices of a vector's lanes do."""
        step = self.elements[1]
        return isinstance(step, int) and all(n == at * step for at, n in enumerate(self.elements))

    @property
    def may_reveal_data(self) -> bool:
        """Whether it may be data, or is any constant with numbers that we did not put there."""
        if self.may_be_data:
            return True
        if not self.is_constant or len(self.distinct) < 2:
            return False
        return not (self.has_only_stand_ins or self.counts_up)

    @property
    def may_be_data(self) -> bool:
        """Whether the numbers look like data, and not like a shape or stand-ins.

        A short list of wide integers does not count. It could be data, but only its op can tell.
        """
        if len(self.distinct) < 2 or self.element == "index" or self.counts_up:
            return False
        if not self.element and not self.is_float and "], [" in self.text:  # tile sizes
            return False
        if len(self.elements) > MAX_SETTING_ELEMENTS:
            pairs = zip(self.elements, self._stand_ins(), strict=False)
            return any(element != self._stored(number) for element, number in pairs)
        is_tensor = " : " not in self.text  # a layout gives each of its integers a narrow type
        return not self.has_only_stand_ins and (self.is_float or (self.is_narrow and is_tensor))

    @property
    def may_be_data_in_mlir(self) -> bool:
        """Like `may_be_data`, but untyped integers are masks or tile sizes."""
        return bool(self.element or self.is_float or self.is_hex) and self.may_be_data

    @property
    def may_be_weights(self) -> bool:
        """Like `may_be_data_in_mlir`, but scales and stand-ins in any order do not count."""
        return self.may_be_data_in_mlir and not (self.has_only_stand_ins or self.looks_like_scales)

    @property
    def is_narrow(self) -> bool:
        """Whether its type has 16 bits or fewer. No shape is written in such a type."""
        return _NARROW.search(self.element) is not None or (self.is_hex and not self.element)

    @property
    def looks_like_scales(self) -> bool:
        """Whether it is a few floats with a 1 among them, as a resize's scales are."""
        is_short = self.is_float and len(self.elements) <= _MAX_SCALE_ELEMENTS
        return is_short and self._stored(1) in self.distinct

    def with_stand_ins(self, stretches: Iterable[range]) -> str:
        """Return its text with stand-ins for the elements at these positions."""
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
            whole_cycles = itertools.islice(self._stand_ins(stretch.start), 2 * _LARGEST_STAND_IN)
            filling = array.array(stored.typecode, map(self._stored, whole_cycles))
            filling *= len(stretch) // len(filling) + 1
            stored[stretch.start : stretch.stop] = filling[: len(stretch)]
        digits = stored.tobytes().hex().upper()
        return digits + self.text[len(digits) :]

    def _decoded(self) -> "array.array[int]":
        whole = len(self.text) - len(self.text) % (2 * self._element_bytes)
        return array.array(_ARRAY_CODES[self._element_bytes], bytes.fromhex(self.text[:whole]))

    def _stand_ins(self, start: int = 0) -> Iterator[int]:
        return itertools.islice(itertools.cycle(self._cycle), start % len(self._cycle), None)

    @cached_property
    def _cycle(self) -> Sequence[int]:
        """The stand-ins to repeat.

        Small integers may be indices or divisors, so they stay small and gain no zero.
        """
        is_small = all(isinstance(n, int) and abs(n) < _LARGEST_STAND_IN for n in self.distinct)
        if self.element in ("i1", "bool") or (is_small and not self.is_float):
            return (1, 0) if 0 in self.distinct else (1,)
        return range(1, _LARGEST_STAND_IN + 1)

    def _spell(self, at: int, number: int) -> str:
        if self._items[at][1] in ("true", "false"):
            return "true" if number else "false"
        is_bits = self.element.endswith("float16")  # as ONNX writes those
        return f"{number}.0" if self.is_float and not is_bits else str(number)

    def _stored(self, number: int) -> int:
        """Return a small integer as `elements` would hold it: as bits, in a blob of floats."""
        if not self.is_hex or not self.is_float:
            return number
        if self._element_bytes == 1:
            return _F8_ONE + number - 1
        if self.element == "bf16":
            return int.from_bytes(struct.pack("<f", number)[2:], "little")
        return int.from_bytes(struct.pack(_FLOAT_FORMATS[self._element_bytes], number), "little")

    @cached_property
    def _element_bytes(self) -> int:
        if self.element == "index":
            return 8
        bits = re.match(r"\D*(16|32|64)$", self.element)
        return int(bits[1]) // 8 if bits else 1

    @cached_property
    def _items(self) -> list[re.Match[str]]:
        """The match of each number, without the indices that start a sparse constant."""
        items = [] if self.is_hex else list(_ITEMS.finditer(self.text))
        has_indices = "]], [" in self.text and "." in self.text and items[0][1].isdigit()
        return [item for item in items if not (has_indices and item[1].isdigit())]


def find_literals(text: str) -> Iterator[Literal]:
    """Yield the literals in `text`, except bytecode and the values of a run's flags."""
    resource_types = dict(_RESOURCE_TYPE.findall(text))
    for found in _LITERAL.finditer(text):
        if found["run_input"] or found[0].startswith(HEX_BYTECODE_MAGIC):
            continue
        start, end = found.span()
        before = text[max(start - _CONTEXT_CHARACTERS, 0) : start]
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
        elif typed or end - start > _ADDRESS_DIGITS:  # a shorter one may be an address
            yield Literal(start, found[0], element, True, is_constant=True)


def replaced(text: str, spans: Iterable[tuple[int, int, str]]) -> str:
    """Return `text` with each `(start, end, new)` span replaced. The spans must be in order."""
    pieces, done = [], 0
    for start, end, new in spans:
        pieces += [text[done:start], new]
        done = end
    return "".join([*pieces, text[done:]])


def _value(number: str) -> Element:
    if number in ("true", "false"):
        return int(number == "true")
    if "x" in number or len(number) > _MAX_NUMBER_CHARACTERS:
        return number
    return int(number) if number.lstrip("+-").isdigit() else float(number)
