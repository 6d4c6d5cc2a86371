"""Questions about ops that hold for every dialect."""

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
    return op.get("function_type") is not None and bool(op.regions and op.regions[0].blocks)


def functions(module: Module) -> list[Op]:
    return [op for op in module.walk() if op.regions and is_function(op)]


def function_of(op: Op) -> Op | None:
    return next(filter(is_function, op.ancestors()), None)


def inputs_of(op: Op) -> list[Value]:
    """The values from outside that `op` or an op inside it uses."""
    inside = set(op.walk())
    used = dict.fromkeys(operand for inner in op.walk() for operand in inner.operands)
    return [value for value in used if _defining_op(value) not in inside]


def _defining_op(value: Value) -> Op | None:
    owner = value.owner
    return owner if isinstance(owner, Op) or owner is None else owner.region.op


def visible_at(op: Op) -> Iterator[Value]:
    """The values that `op` may use: the nearest block's first, each block's from the top."""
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
    return bool(symbol_name(op)) or op.name.endswith((".module", ".workgroups", ".execute"))


def symbol_name(op: Op) -> str | None:
    name = op.get("sym_name")
    return name[1:-1] if name else None


def symbols_used(op: Op) -> set[str]:
    """The symbols that this one op refers to."""
    texts = (text for _, text in op.entries() if "@" in text)
    return {name.strip('"') for text in texts for name in _SYMBOL_USE.findall(text) if name}


def rename_symbol_uses(text: str, old: str, new: str) -> str:
    return _SYMBOL_USE.sub(
        lambda use: f"@{new}" if (use[1] or "").strip('"') == old else use[0], text
    )


def segments(op: Op) -> list[list[Value]]:
    """The operands in the op's own groups; one group if it has none."""
    operands = iter(op.operands)
    sizes = integers(op.get(_SEGMENTS) or "") or [len(op.operands)]
    return [[next(operands) for _ in range(size)] for size in sizes]


def initial_values(op: Op) -> list[Value]:
    """Its last operands, one for each result: what a loop starts from, or an op writes over."""
    return op.operands[len(op.operands) - len(op.results) :]


def segment_start(op: Op, segment: int) -> int:
    return sum(len(group) for group in segments(op)[:segment])


def segment_sizes(*groups: Sequence[object]) -> dict[str, str]:
    return {_SEGMENTS: with_integers("array<i32>", map(len, groups))}


def remove_operands(op: Op, positions: set[int]) -> None:
    if op.get(_SEGMENTS):
        at = iter(range(len(op.operands)))
        kept = [[v for v in group if next(at) not in positions] for group in segments(op)]
        op.set(_SEGMENTS, segment_sizes(*kept)[_SEGMENTS])
    op.set_operands(value for at, value in enumerate(op.operands) if at not in positions)


def match_property_style(new: Op, root: Op) -> None:
    """Give a new op attributes for its properties if the ops of its dialect in `root` have none.

    Older releases reject properties on the dialects that had not taken them up yet.
    """
    dialect = new.name.partition(".")[0]
    if not any(op.properties and op.name.startswith(f"{dialect}.") for op in root.walk()):
        new.attributes, new.properties = new.properties, NO_ATTRIBUTES


def numbers(op: Op, name: str) -> list[int]:
    """Those in one of its attributes, or none if it lacks that."""
    return integers(op.get(name) or "")


def sources_of(value: Value, block: Block) -> set[Value]:
    """What varies in `block` and goes into `value`: its arguments, and loop indices."""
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
