"""Operations, values, blocks and regions. Types and attributes stay as the text that was read."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

# Copies of a node share its id, so a node can be recognised after the module has been edited.
_ids = itertools.count(1)

# A unit attribute has the empty string as its value.
Attributes = Mapping[str, str]
NO_ATTRIBUTES: Attributes = {}


class Inapplicable(Exception):
    """An edit cannot be made here. Raise this before changing anything that is in use."""


class Value:
    """An op's result or a block's argument. `users` has one entry for each use."""

    __slots__ = ("id", "location", "owner", "type", "users")

    def __init__(self, type: str, owner: Op | Block | None = None, id: int = 0) -> None:
        self.id = id or next(_ids)
        self.type = type
        self.owner = owner
        self.users: list[Op] = []
        self.location = ""

    @property
    def producer(self) -> Op | None:
        """The op whose result this is, or `None` for a block argument."""
        return self.owner if isinstance(self.owner, Op) else None

    @property
    def erased(self) -> bool:
        return self.owner is None or self.owner.erased

    def replace_uses(self, other: Value) -> None:
        """Make every user of this value use `other` instead."""
        for user in dict.fromkeys(self.users):
            user.operands = [other if each is self else each for each in user.operands]
        users, self.users = self.users, []
        other.users += users


class Op:
    """An operation.

    Copies of an op share its `properties` and `attributes`, so never change those mappings in
    place: use `set` and `unset`.
    """

    __slots__ = (
        "attributes",
        "block",
        "erased",
        "id",
        "location",
        "name",
        "operands",
        "properties",
        "regions",
        "results",
        "successors",
    )

    def __init__(
        self,
        name: str,
        operands: Sequence[Value] = (),
        result_types: Sequence[str] = (),
        properties: Attributes = NO_ATTRIBUTES,
        id: int = 0,
    ) -> None:
        self.id = id or next(_ids)
        self.name = name
        self.operands: list[Value] = []
        self.results = [Value(type, self) for type in result_types]
        self.properties = properties
        self.attributes = NO_ATTRIBUTES
        self.successors: Sequence[Block] = ()
        self.regions: Sequence[Region] = ()
        self.location = ""
        self.block: Block | None = None
        self.erased = False
        self.set_operands(operands)

    @property
    def parent(self) -> Op | None:
        return self.block.region.op if self.block else None

    @property
    def body(self) -> Block:
        """The entry block of the first region."""
        return self.regions[0].blocks[0]

    @property
    def used(self) -> bool:
        """Whether any of its results has a user."""
        return any(result.users for result in self.results)

    def get(self, name: str) -> str | None:
        """Return the text of a property or attribute. Releases differ in which of the two it is."""
        return self.properties.get(name, self.attributes.get(name))

    def set(self, name: str, value: str) -> None:
        if name in self.attributes:
            self.attributes = {**self.attributes, name: value}
        else:
            self.properties = {**self.properties, name: value}

    def unset(self, *names: str) -> None:
        self.properties = {k: v for k, v in self.properties.items() if k not in names}
        self.attributes = {k: v for k, v in self.attributes.items() if k not in names}

    def entries(self) -> Iterator[tuple[str, str]]:
        """Yield the name and text of each property, and then of each attribute."""
        return itertools.chain(self.properties.items(), self.attributes.items())

    def set_operands(self, operands: Iterable[Value]) -> None:
        operands = list(operands)
        for old in self.operands:
            old.users.remove(self)
        self.operands = operands
        for new in operands:
            new.users.append(self)

    def blocks(self) -> Iterator[Block]:
        for region in self.regions:
            yield from region.blocks

    def walk(self) -> Iterator[Op]:
        """Yield this op and all ops inside it, in the order in which they are printed."""
        pending = [self]
        while pending:
            op = pending.pop()
            yield op
            if op.regions:  # few ops have any, and this is the hottest loop of a search
                for region in reversed(op.regions):
                    for block in reversed(region.blocks):
                        pending += reversed(block.ops)

    def ancestors(self) -> Iterator[Op]:
        """Yield this op, and then each op around it."""
        op: Op | None = self
        while op:
            yield op
            op = op.parent

    def insert_before(self, *ops: Op) -> None:
        assert self.block is not None
        self.block.insert(self.block.ops.index(self), *ops)

    def erase(self) -> None:
        erase_ops([self])


class Block:
    __slots__ = ("arguments", "ops", "region")

    def __init__(self, region: Region) -> None:
        self.region = region
        self.arguments: list[Value] = []
        self.ops: list[Op] = []

    @property
    def erased(self) -> bool:
        return self.region.op.erased

    def add_argument(self, type: str) -> Value:
        self.arguments.append(Value(type, self))
        return self.arguments[-1]

    def remove_argument(self, argument: Value) -> None:
        self.arguments.remove(argument)
        argument.owner = None

    def insert(self, at: int, *ops: Op) -> None:
        self.ops[at:at] = ops
        for op in ops:
            op.block = self


class Region:
    __slots__ = ("blocks", "op")

    def __init__(self, op: Op) -> None:
        self.op = op
        self.blocks: list[Block] = []


def erase_ops(ops: Iterable[Op]) -> None:
    """Remove ops and all that they hold. Their results must have no other users."""
    blocks: dict[Block, None] = {}
    operands: dict[Value, None] = {}
    for op in ops:
        if op.erased:
            continue
        if op.block:
            blocks[op.block] = None
        for inner in op.walk():
            inner.erased = True
            operands.update(dict.fromkeys(inner.operands))
    for block in blocks:
        block.ops = [op for op in block.ops if not op.erased]
    for value in operands:
        value.users = [user for user in value.users if not user.erased]


def renumber(root: Op) -> None:
    """Give an op, and all ops and values inside it, ids that none of its copies has."""
    for op in root.walk():
        op.id = next(_ids)
        for value in (*op.results, *(each for block in op.blocks() for each in block.arguments)):
            value.id = next(_ids)


@dataclass
class Module:
    """A whole IR file. `resources` maps a section, a provider and a name to a blob's text."""

    root: Op
    aliases: Attributes = field(default_factory=dict)
    resources: Mapping[str, Mapping[str, Attributes]] = field(default_factory=dict)

    def walk(self) -> Iterator[Op]:
        return self.root.walk()

    def count_ops(self) -> int:
        return sum(1 for _ in self.walk())

    def copy(self) -> tuple[Module, dict[int, Op | Value]]:
        """Return an independent copy, and a table of its ops and values by id."""
        nodes: dict[int, Op | Value] = {}
        return Module(_copy_tree(self.root, nodes), self.aliases, self.resources), nodes


def _copy_tree(root: Op, nodes: dict[int, Op | Value]) -> Op:
    ops: list[tuple[Op, Op]] = []
    values: dict[Value, Value] = {}
    blocks: dict[Block, Block] = {}

    def copy_value(value: Value, owner: Op | Block) -> Value:
        twin = nodes[value.id] = values[value] = Value(value.type, owner, value.id)
        twin.location = value.location
        return twin

    def copy_op(op: Op) -> Op:
        twin = nodes[op.id] = Op(op.name, properties=op.properties, id=op.id)
        twin.attributes, twin.location = op.attributes, op.location
        twin.results = [copy_value(result, twin) for result in op.results]
        ops.append((op, twin))
        if op.regions:
            twin.regions = [Region(twin) for _ in op.regions]
        for region, twin_region in zip(op.regions, twin.regions, strict=True):
            for block in region.blocks:
                new = blocks[block] = Block(twin_region)
                twin_region.blocks.append(new)
                new.arguments = [copy_value(argument, new) for argument in block.arguments]
                new.insert(0, *[copy_op(inner) for inner in block.ops])
        return twin

    copied = copy_op(root)
    for op, twin in ops:  # afterwards, as a use may come before its definition
        twin.set_operands([values[operand] for operand in op.operands])
        if op.successors:
            twin.successors = [blocks[block] for block in op.successors]
    return copied
