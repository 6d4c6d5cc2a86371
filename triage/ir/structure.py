"""Queries and small edits on ops that work alike in every dialect.

The generic form does not show an op's traits, so terminators, functions and isolated regions are
recognised by their names and attributes.
"""

import re
from collections.abc import Iterator, Sequence

from triage.ir.model import NO_ATTRIBUTES, Block, Module, Op, Value
from triage.ir.syntax import STRING, integers, with_integers

_TERMINATOR = re.compile(r"yield$|return$|[._]end$|terminator$|in_parallel$|condition$|unreachable")
_SYMBOL_USE = re.compile(rf"{STRING}|@({STRING}|[\w$.-]+)")
_SEGMENTS = "operandSegmentSizes"


def is_terminator(op: Op) -> bool:
    is_last = op.block is not None and op.block.ops[-1] is op
    return is_last and (bool(op.successors) or _TERMINATOR.search(op.name) is not None)


def is_function(op: Op) -> bool:
    """Whether the op is a function with a body, of any dialect."""
    return op.get("function_type") is not None and bool(op.regions and op.regions[0].blocks)


def functions(module: Module) -> list[Op]:
    return [op for op in module.walk() if op.regions and is_function(op)]


def function_of(op: Op) -> Op | None:
    """Return the function that is or holds `op`."""
    return next(filter(is_function, op.ancestors()), None)


def inputs_of(op: Op) -> list[Value]:
    """Return the values from outside that `op`, or an op inside it, uses."""
    inside = set(op.walk())
    used = dict.fromkeys(operand for inner in op.walk() for operand in inner.operands)
    return [value for value in used if _defining_op(value) not in inside]


def _defining_op(value: Value) -> Op | None:
    owner = value.owner
    return owner if isinstance(owner, Op) or owner is None else owner.region.op


def visible_at(op: Op) -> Iterator[Value]:
    """Yield the values that `op` may use: the nearest block's first, each from the top.

    Of the other blocks of a region, only the entry block counts, since it dominates all others.
    """
    for outer in op.ancestors():
        block = outer.block
        if block is None or (outer is not op and is_isolated(outer)):
            return
        yield from block.arguments
        for earlier in block.ops:
            if earlier is outer:
                break
            yield from earlier.results
        if block is not (entry := block.region.blocks[0]):
            yield from entry.arguments
            yield from (result for earlier in entry.ops for result in earlier.results)


def is_isolated(op: Op) -> bool:
    """Whether the op is isolated from above: its regions cannot use values outside it."""
    return bool(symbol_name(op)) or op.name.endswith((".module", ".workgroups", ".execute"))


def symbol_name(op: Op) -> str | None:
    name = op.get("sym_name")
    return name[1:-1] if name else None


def symbols_used(op: Op) -> set[str]:
    """Return the symbols that the op refers to, not counting the ops inside it."""
    texts = (text for _, text in op.entries() if "@" in text)
    return {name.strip('"') for text in texts for name in _SYMBOL_USE.findall(text) if name}


def rename_symbol_uses(text: str, old: str, new: str) -> str:
    return _SYMBOL_USE.sub(
        lambda use: f"@{new}" if (use[1] or "").strip('"') == old else use[0], text
    )


def segments(op: Op) -> list[list[Value]]:
    """Return the operands grouped by `operandSegmentSizes`, or as one group without that."""
    operands = iter(op.operands)
    sizes = integers(op.get(_SEGMENTS) or "") or [len(op.operands)]
    return [[next(operands) for _ in range(size)] for size in sizes]


def initial_values(op: Op) -> list[Value]:
    """Return the op's last operands, one per result: a loop's inits, or destinations."""
    return op.operands[len(op.operands) - len(op.results) :]


def segment_start(op: Op, segment: int) -> int:
    """Return the position of the first operand of a segment."""
    return sum(len(group) for group in segments(op)[:segment])


def segment_sizes(*groups: Sequence[object]) -> dict[str, str]:
    """Return the `operandSegmentSizes` property for these groups of operands."""
    return {_SEGMENTS: with_integers("array<i32>", map(len, groups))}


def remove_operands(op: Op, positions: set[int]) -> None:
    """Remove the operands at these positions, and update `operandSegmentSizes`."""
    if op.get(_SEGMENTS):
        at = iter(range(len(op.operands)))
        kept = [[v for v in group if next(at) not in positions] for group in segments(op)]
        op.set(_SEGMENTS, segment_sizes(*kept)[_SEGMENTS])
    op.set_operands(value for at, value in enumerate(op.operands) if at not in positions)


def match_property_style(new: Op, root: Op) -> None:
    """Turn a new op's properties into attributes, if its dialect has none in `root`.

    Older releases reject properties on the dialects that had not adopted them yet.
    """
    dialect = new.name.partition(".")[0]
    if not any(op.properties and op.name.startswith(f"{dialect}.") for op in root.walk()):
        new.attributes, new.properties = new.properties, NO_ATTRIBUTES


def numbers(op: Op, name: str) -> list[int]:
    """Return the integers in one of the op's attributes, or none if it lacks that attribute."""
    return integers(op.get(name) or "")


def sources_of(value: Value, block: Block) -> set[Value]:
    """Return the arguments of `block` and the loop indices that `value` depends on."""
    found, pending, seen = set(), [value], {value}
    while pending:
        each = pending.pop()
        op = each.producer
        if each.owner is block or (op and op.name.endswith(".index")):
            found.add(each)
        elif op and op.block is block:
            pending += [used for used in inputs_of(op) if used not in seen]
            seen.update(pending)
    return found
