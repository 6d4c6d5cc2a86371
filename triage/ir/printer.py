"""Writes the model in generic form. Equal structure gives equal text."""

import re
from collections.abc import Sequence

from triage.ir.model import Block, Module, Op, Value
from triage.ir.syntax import STRING, join_entries

_TRACE_FILE = "triage-op"
_TRACE = re.compile(rf'{_TRACE_FILE}"?:(\d+)')
_RESOURCE_USE = re.compile(rf"dense_resource<({STRING}|[^>]*)>")


def print_module(module: Module, *, traced: bool = False) -> str:
    """Return the module's text.

    With `traced`, each op's location is replaced by one that holds the op's id. The compiler
    carries locations into its diagnostics and its output, where `traced_ids` finds the ids again.
    """
    printer = _Printer(traced)
    printer.name_values(module.root)
    printer.op(module.root, "")
    aliases = [f"{name} = {value}" for name, value in module.aliases.items()]
    text = "\n".join([*aliases, *printer.lines, ""])
    return text + _resources(module, text)


def traced_ids(location: str) -> list[int]:
    """Return the op ids in a location that the compiler derived from a traced module."""
    return [int(number) for number in _TRACE.findall(location)]


def resources_used(text: str) -> set[str]:
    """Return the names of the `dense_resource`s in the text, as it spells them."""
    return set(_RESOURCE_USE.findall(text))


def function_type(inputs: Sequence[str], results: Sequence[str]) -> str:
    """Spell a function type. A single result needs no parentheses, unless it is a function."""
    listed = ", ".join(results)
    if len(results) != 1 or listed.startswith("("):
        listed = f"({listed})"
    return f"({', '.join(inputs)}) -> {listed}"


class _Printer:
    def __init__(self, traced: bool) -> None:
        self.lines: list[str] = []
        self._traced = traced
        self._names: dict[Value | Block, str] = {}

    def name_values(self, root: Op) -> None:
        """Number all values and blocks first, as a use may precede its definition."""
        names = self._names
        results = arguments = 0
        for op in root.walk():
            for i, result in enumerate(op.results):
                names[result] = f"%{results}#{i}" if len(op.results) > 1 else f"%{results}"
            if op.results:
                results += 1
            for region in op.regions:
                for number, block in enumerate(region.blocks):
                    names[block] = f"^bb{number}"
                    for argument in block.arguments:
                        names[argument] = f"%arg{arguments}"
                        arguments += 1

    def op(self, op: Op, indent: str) -> None:
        names = self._names
        line = indent
        if op.results:
            count = f":{len(op.results)}" if len(op.results) > 1 else ""
            line += f"{names[op.results[0]].removesuffix('#0')}{count} = "
        line += f'"{op.name}"({", ".join([names[operand] for operand in op.operands])})'
        if op.successors:
            line += f"[{', '.join([names[block] for block in op.successors])}]"
        if op.properties:
            line += f" <{{{join_entries(op.properties.items())}}}>"
        for number, region in enumerate(op.regions):
            self.lines.append(line + (", {" if number else " ({"))
            for block in region.blocks:
                self._block(block, indent)
            line = indent + "}"
        if op.regions:
            line += ")"
        if op.attributes:
            line += f" {{{join_entries(op.attributes.items())}}}"
        types = function_type([v.type for v in op.operands], [v.type for v in op.results])
        location = f'loc("{_TRACE_FILE}":{op.id}:0)' if self._traced else op.location
        self.lines.append(f"{line} : {types} {location}" if location else f"{line} : {types}")

    def _block(self, block: Block, indent: str) -> None:
        if block.arguments or not block.ops or block is not block.region.blocks[0]:
            arguments = ", ".join(
                f"{self._names[each]}: {each.type} {each.location}".rstrip()
                for each in block.arguments
            )
            listed = f"({arguments})" if arguments else ""
            self.lines.append(f"{indent}{self._names[block]}{listed}:")
        for op in block.ops:
            self.op(op, indent + "  ")


def _resources(module: Module, text: str) -> str:
    """Return the resource section, without the builtin blobs that `text` does not use."""
    if not module.resources:
        return ""
    used = resources_used(text)
    sections = []
    for section, providers in module.resources.items():
        tables = []
        for provider, blobs in providers.items():
            kept = [
                f"      {k}: {v}" for k, v in blobs.items() if provider != "builtin" or k in used
            ]
            if kept:
                tables.append(f"    {provider}: {{\n" + ",\n".join(kept) + "\n    }")
        if tables:
            sections.append(f"  {section}: {{\n" + ",\n".join(tables) + "\n  }")
    return "\n{-#\n" + ",\n".join(sections) + "\n#-}\n" if sections else ""
