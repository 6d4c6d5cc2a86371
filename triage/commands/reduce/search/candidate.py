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

_UNUSUAL_ELEMENT = re.compile(r"x(?:b?f(?!32)|i(?!32|1\b))\d")


class Size(NamedTuple):
    """Compared field by field. Among texts of one length, that with smaller numbers is first."""

    ops: int
    bytes: int
    unusual_elements: int
    text: str


class Candidate:
    """Holds a module that is no longer edited, so that answers about it can be kept."""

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
        return any(any(computations(function)) for function in functions(self.module))

    @cached_property
    def already_dead(self) -> AlreadyDead:
        return AlreadyDead.of(self.module)

    def improves_on(self, other: "Candidate") -> bool:
        return self.ops <= other.ops and self.size < other.size and self.flaws <= other.flaws
