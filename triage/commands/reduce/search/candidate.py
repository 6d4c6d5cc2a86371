"""A version of the program, and the strict order that makes every reduction end."""

import hashlib
import re
from functools import cached_property
from typing import NamedTuple

from triage.dialects import count_flaws, count_overwritten_inputs
from triage.ir.model import Module
from triage.ir.printer import print_module
from triage.ir.structure import functions
from triage.reducers.rewrites.cleanup import AlreadyDead
from triage.reducers.rewrites.cutting import computations

# An element type other than f32, i32 and i1, as in `tensor<4xbf16>`.
_UNUSUAL_ELEMENT = re.compile(r"x(?:b?f(?!32)|i(?!32|1\b))\d")


class Size(NamedTuple):
    """The order on programs, compared field by field.

    Ops come first, as they are what a maintainer must read. The text comes last, so that no two
    programs are equal in size. Among texts of one length, it puts the one with smaller numbers
    first. Every accepted edit lowers the size, so a search cannot go round in a circle.
    """

    ops: int
    bytes: int
    unusual_elements: int
    text: str


class Candidate:
    """A module that is no longer edited, with what the search asks of it computed only once."""

    def __init__(self, module: Module) -> None:
        self.module = module

    @cached_property
    def text(self) -> str:
        return print_module(self.module)

    @cached_property
    def ops(self) -> int:
        return self.module.count_ops()

    @cached_property
    def ids(self) -> frozenset[int]:
        return frozenset(op.id for op in self.module.walk())

    @cached_property
    def size(self) -> Size:
        text = self.text
        return Size(self.ops, len(text), len(_UNUSUAL_ELEMENT.findall(text)), text)

    @cached_property
    def digest(self) -> bytes:
        return hashlib.blake2b(self.text.encode(errors="surrogateescape"), digest_size=16).digest()

    @cached_property
    def flaws(self) -> int:
        return count_flaws(self.module)

    @cached_property
    def overwritten_inputs(self) -> int:
        return count_overwritten_inputs(self.module)

    @cached_property
    def computes(self) -> bool:
        """Whether any op is left that computes something."""
        return any(any(computations(function)) for function in functions(self.module))

    @cached_property
    def already_dead(self) -> AlreadyDead:
        return AlreadyDead.of(self.module)

    def improves_on(self, other: "Candidate") -> bool:
        """Whether this is smaller, and adds no nonsense of the kinds that `count_flaws` counts."""
        # The ops are compared first, which spares printing a candidate that has grown.
        return self.ops <= other.ops and self.size < other.size and self.flaws <= other.flaws
