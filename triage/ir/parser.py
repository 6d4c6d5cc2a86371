"""Reads the generic form that `--mlir-print-op-generic` prints."""

import re
import sys
from dataclasses import dataclass, field

from triage.errors import TriageError
from triage.ir.model import Attributes, Block, Module, Op, Region, Value
from triage.ir.syntax import (
    LINE,
    STRING,
    WORD,
    IRSyntaxError,
    entries_of,
    item_end,
    items_of,
    read_items,
)

# Real programs nest regions about ten deep. This limit keeps the recursive parser, printer and copy
# within Python's recursion limit.
MAX_NESTING = 200

_NAME = r"[\w$.-]+"
_SPACE = re.compile(r"(?:\s+|//[^\n]*)*")
_ALIAS = re.compile(rf"([#!]{_NAME})\s*=\s*")
_OP_START = re.compile(rf'(?:(%[^="]*)=\s*)?({STRING})\s*\(([^()]*)\)')
_RESULTS = re.compile(rf"(%{_NAME})(?::(\d+))?")
_LABEL = re.compile(rf"\^{_NAME}")
_ARGUMENT = re.compile(rf"(%{_NAME})\s*:\s*")


def parse(text: str) -> Module:
    """Parse one top-level op, with its aliases and resources, or raise `IRSyntaxError`."""
    return _Parser(text).module()


@dataclass
class _Scope:
    """The names that one region defines.

    A value may be used before its definition. Such a use gets a placeholder in `forward_uses`,
    which is replaced when the region ends, or else handed to the region around it.
    """

    values: dict[str, Value] = field(default_factory=dict)
    forward_uses: list[tuple[str, Value]] = field(default_factory=list)
    blocks: dict[str, Block] = field(default_factory=dict)


class _Parser:
    """A recursive-descent parser. `_at` is the offset of the first character not yet read."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._scopes = [_Scope()]

    def module(self) -> Module:
        try:
            return self._module()
        except IRSyntaxError as error:
            line = self._text.count("\n", 0, self._at) + 1
            raise IRSyntaxError(f"line {line}: {error}") from None

    def _module(self) -> Module:
        aliases, ops = {}, []
        resources: dict[str, dict[str, Attributes]] = {}
        while not self._sees_end():
            if alias := _ALIAS.match(self._text, self._at):
                self._at = item_end(self._text, alias.end(), LINE)
                aliases[alias[1]] = self._text[alias.end() : self._at].rstrip()
            elif self._sees("{-#"):
                resources.update(self._resources())
            else:
                ops.append(self._op(None))
        if len(ops) != 1:
            raise IRSyntaxError("expected one top-level op")
        if missing := self._resolve_forward_uses(self._scopes[0]):
            raise IRSyntaxError(f"{missing[0][0]} is not defined")
        return Module(ops[0], aliases, resources)

    def _op(self, region: Region | None) -> Op:
        start = self._match(_OP_START, "an op in generic form")
        op = Op(sys.intern(start[2][1:-1]))
        op.set_operands(self._use(name.strip()) for name in start[3].split(",") if name.strip())
        if self._sees("[") and region:
            op.successors = [self._block(label, region) for label in self._items()]
        if self._take("<"):
            op.properties = self._dictionary()
            self._expect(">")
        if self._take("("):
            op.regions = self._regions(op)
        if self._sees("{"):
            op.attributes = self._dictionary()
        self._expect(":")
        operand_types, result_types = self._function_type()
        if len(operand_types) != len(op.operands):
            raise IRSyntaxError(f"{op.name} has not one type for each operand")
        op.results = [Value(sys.intern(type), op) for type in result_types]
        op.location = self._location()
        self._define(start[1] or "", op.results)
        return op

    def _regions(self, op: Op) -> list[Region]:
        regions = [self._region(op)]
        while self._take(","):
            regions.append(self._region(op))
        self._expect(")")
        return regions

    def _region(self, op: Op) -> Region:
        if len(self._scopes) > MAX_NESTING:
            raise TriageError(
                f"the IR nests regions more than {MAX_NESTING} deep, which is triage's limit",
                "cut the innermost regions out by hand, and run the command again",
            )
        self._expect("{")
        region, scope = Region(op), _Scope()
        self._scopes.append(scope)
        while not self._take("}"):
            if self._sees("^"):
                self._block_header(region)
                continue
            if not region.blocks:
                region.blocks.append(Block(region))
            block = region.blocks[-1]
            block.insert(len(block.ops), self._op(region))
        if not set(scope.blocks.values()) <= set(region.blocks):
            raise IRSyntaxError("a branch names a block that is not defined")
        self._scopes.pop()
        self._scopes[-1].forward_uses += self._resolve_forward_uses(scope)
        return region

    def _block_header(self, region: Region) -> None:
        block = self._block(self._match(_LABEL, "a block label")[0], region)
        region.blocks.append(block)
        for item in self._items() if self._sees("(") else []:
            name = _ARGUMENT.match(item)
            if not name:
                raise IRSyntaxError("expected a block argument")
            type, found, location = item[name.end() :].partition(" loc(")
            argument = block.add_argument(sys.intern(type))
            argument.location = f"loc({location}" if found else ""
            self._scopes[-1].values[name[1]] = argument
        self._expect(":")

    def _block(self, label: str, region: Region) -> Block:
        return self._scopes[-1].blocks.setdefault(label, Block(region))

    def _use(self, name: str) -> Value:
        name = name.removesuffix("#0")
        for scope in reversed(self._scopes):
            if name in scope.values:
                return scope.values[name]
        self._scopes[-1].forward_uses.append((name, Value("")))
        return self._scopes[-1].forward_uses[-1][1]

    def _define(self, spelled: str, results: list[Value]) -> None:
        """Give an op's results their names, from text such as `%a, %b:2`."""
        groups = [(name, int(count or 1)) for name, count in _RESULTS.findall(spelled)]
        if groups and sum(count for _, count in groups) != len(results):
            raise IRSyntaxError("an op has not one type for each result")
        names = [f"{name}#{i}" if i else name for name, count in groups for i in range(count)]
        self._scopes[-1].values.update(zip(names, results, strict=False))

    @staticmethod
    def _resolve_forward_uses(scope: _Scope) -> list[tuple[str, Value]]:
        """Resolve the forward uses that this scope defines. Return the rest."""
        for name, placeholder in scope.forward_uses:
            if name in scope.values:
                placeholder.replace_uses(scope.values[name])
        return [(name, value) for name, value in scope.forward_uses if name not in scope.values]

    def _function_type(self) -> tuple[list[str], list[str]]:
        if not self._sees("("):
            raise IRSyntaxError("expected the op's type")
        inputs = self._items()
        self._expect("->")
        return inputs, self._items() if self._sees("(") else [self._word()]

    def _location(self) -> str:
        return self._word() if self._sees("loc(") else ""

    def _resources(self) -> dict[str, dict[str, Attributes]]:
        end = self._text.rfind("#-}")
        if end < self._at + 3:
            raise IRSyntaxError("the resource section is not closed")
        body, self._at = self._text[self._at + 3 : end], end + 3

        def table(text: str) -> dict[str, str]:
            if not text.startswith("{"):
                raise IRSyntaxError("expected a table of resources")
            return entries_of(items_of(text))

        return {
            section: {provider: table(blobs) for provider, blobs in table(providers).items()}
            for section, providers in table(f"{{{body}}}").items()
        }

    def _dictionary(self) -> Attributes:
        if not self._sees("{"):
            raise IRSyntaxError("expected a dictionary")
        return {sys.intern(k): sys.intern(v) for k, v in entries_of(self._items()).items()}

    def _items(self) -> list[str]:
        items, self._at = read_items(self._text, self._at)
        return items

    def _word(self) -> str:
        start, self._at = self._at, item_end(self._text, self._at, WORD)
        if start == self._at:
            raise IRSyntaxError("expected a type")
        return self._text[start : self._at]

    def _skip_space(self) -> None:
        if space := _SPACE.match(self._text, self._at):
            self._at = space.end()

    def _sees_end(self) -> bool:
        self._skip_space()
        return self._at >= len(self._text)

    def _sees(self, prefix: str) -> bool:
        """Skip white space and comments, and say whether `prefix` comes next."""
        self._skip_space()
        return self._text.startswith(prefix, self._at)

    def _take(self, prefix: str) -> bool:
        """Consume `prefix` if it comes next, and say whether it did."""
        if not self._sees(prefix):
            return False
        self._at += len(prefix)
        return True

    def _expect(self, prefix: str) -> None:
        if not self._take(prefix):
            raise IRSyntaxError(f"expected {prefix!r}")

    def _match(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        self._skip_space()
        found = pattern.match(self._text, self._at)
        if not found:
            raise IRSyntaxError(f"expected {what}")
        self._at = found.end()
        return found
