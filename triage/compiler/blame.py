"""Traces a failure to the user's own ops: a model's nodes, or ops with their file and line."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from triage.capture.user_code import is_framework_file, is_users_file
from triage.classifiers import Failure, Location
from triage.compiler.case import INPUT_NAME, Case
from triage.compiler.imported import NODE_FILE, Model
from triage.compiler.input_conversion import alone
from triage.compiler.loading import load_locations
from triage.compiler.printing import reprint
from triage.dialects import KnownSettings, computations_among, is_computation, label
from triage.ir.aliases import METADATA, PLACE
from triage.ir.calls import calls_of
from triage.ir.model import Module, Op
from triage.ir.printer import print_module, traced_ids
from triage.ir.structure import function_of, functions, is_function
from triage.ir.syntax import unquote
from triage.ir.types import shaped

# At most this many ops are blamed for one failure. A longer list would point at nothing.
MOST_OPS = 8


@dataclass(frozen=True)
class SourceOp:
    """One of the user's ops, as they know it. `node` numbers a model's nodes from 1.

    `library` is the line of a model library that made the op, where the user's line only calls it.
    """

    name: str | None
    op: str
    file: str
    line: int | None = None
    node: int | None = None
    library: str | None = None

    def to_json(self) -> dict[str, str | int | None]:
        return {"name": self.name, "op": self.op, "file": self.file, "line": self.line}

    @property
    def place(self) -> str:
        """The shortest text by which the user can find the op."""
        if self.node:
            return self.name or f"node {self.node}"
        where = f"{self.file}:{self.line}" if self.line else self.file
        where += f", through {self.library}" if self.library else ""
        return f"{self.name} at {where}" if self.name else where

    def __str__(self) -> str:
        return f"{self.op}, {self.place}"


@dataclass(frozen=True)
class SourceMap:
    """Says where each op of `module`, the case's IR as it was loaded, came from."""

    case: Case
    module: Module

    @cached_property
    def _locations(self) -> dict[int, str]:
        if self.module.root.location:  # it was loaded with them
            return {op.id: op.location for op in self.module.walk()}
        return load_locations(self.case, self.module)

    @cached_property
    def _restored_locations(self) -> dict[int, str]:
        """The locations that a watched script dropped before it compiled the IR."""
        captured = self.case.captured
        if not captured or not captured.located or self.case.ir.path != captured.ir:
            return {}
        return load_locations(self.case.with_ir(captured.located), self.module)

    def describe(self, op: Op, calls: Collection[int] = ()) -> SourceOp:
        """The op as the user knows it: a node of their model, or a line of their file.

        JAX gives the ops inside its own functions, such as `jnp.where`, no line. Such an op gets
        the line of a call: the one whose id is in `calls`, or else the first.
        """
        names, places = self._names_and_places(op)
        outer, seen = function_of(op), set()
        while outer and outer not in seen and _is_private(outer) and not _has_python(places):
            seen.add(outer)
            callers = calls_of(outer)
            call = min(callers, key=lambda each: each.id not in calls, default=None)
            if call and _has_python((of_call := self._names_and_places(call))[1]):
                names, places = of_call
            outer = call and function_of(call)
        name, place = next(iter(names), None), _users_place(places)
        if place and place.file == NODE_FILE:
            return SourceOp(name, label(op), Path(self.case.name).name, node=place.line)
        if place is None or self._is_input(place.file):
            line = place.line if place and not self.case.model else None
            return SourceOp(name, label(op), Path(self.case.name).name, line)
        inner = (each for each in places[: places.index(place)] if not is_framework_file(each.file))
        library = next((f"{Path(each.file).name}:{each.line}" for each in inner), None)
        return SourceOp(name, label(op), place.file, place.line, library=library)

    def is_unranked(self, op: Op) -> bool:
        """Whether the model gives no rank for a result of this node."""
        node = self.describe(op).node if self.case.model else None
        return bool(node and self.case.model and self.case.model.nodes[node - 1].is_unranked)

    def blamed_for(self, failure: Failure) -> list[Op]:
        """The ops at the error's location. If it names none, a program's only computation."""
        found = [op for op in self.module.walk() if self._is_named(op, failure)]
        # Several ops may come from one line of the user's program.
        found = [op for op in found if label(op) in failure.signature] or found
        ops = users_ops(found)
        if not ops:
            inside = [op for op in found if is_function(op)] or functions(self.module)
            ops = computations_among(op for function in inside for op in function.body.ops)
            return ops if len(ops) == 1 else []
        return (computations_among(ops) or ops)[:MOST_OPS]

    def shown(self, op: Op) -> str:
        """Print the op and its constants in the compiler's usual form, for a report."""
        program = print_module(alone(self.module, op))
        usual = reprint(self.case.with_ir(program), "--mlir-print-local-scope")
        lines = (usual or program.partition("\n{-#")[0]).strip().splitlines()
        body = [line[4:].rstrip() for line in lines if line.startswith("    ")]
        return "\n".join(body[:-1])

    def _names_and_places(self, op: Op) -> tuple[list[str], list[Location]]:
        own = _read_location(self._locations.get(op.id, ""))
        if _has_python(own[1]):
            return own
        restored = _read_location(self._restored_locations.get(op.id, ""))
        return restored if restored[1] else own

    def _is_input(self, file: str) -> bool:
        return _is_input_of(self.case, file)

    def _is_named(self, op: Op, failure: Failure) -> bool:
        """Whether the failure's location is that of this op."""
        location = failure.location
        if location and (ids := traced_ids(str(location))):
            return op.id in ids
        names, places = _read_location(self._locations.get(op.id, ""))
        if location is None or not places:  # a location with no file is spelled out in the message
            return bool(names) and not places and f'loc("{names[0]}"' in failure.message
        place = places[0]
        is_same_file = place.file == location.file or (
            self._is_input(place.file) and self._is_input(location.file)
        )
        return is_same_file and (place.line, place.column) == (location.line, location.column)


def _is_private(function: Op) -> bool:
    return function.get("sym_visibility") == '"private"'


def _has_python(places: Sequence[Location]) -> bool:
    return any(place.file.endswith(".py") for place in places)


def _users_place(places: Sequence[Location]) -> Location | None:
    """Choose from a call stack, innermost first: the user's own file, or else a model library."""
    own = (place for place in places if is_users_file(place.file))
    in_library = (place for place in places if not is_framework_file(place.file))
    return next(itertools.chain(own, in_library, places), None)


def origin_of(location: str, case: Case) -> str:
    """A key for the user's op behind a location, which is the same in every build of the case.

    It is the innermost name and place. The input's own path is left out, as it differs from one
    machine to another. An unknown location gives the empty string.
    """
    names, places = _read_location(location)
    parts = names[:1]
    for place in places[:1]:
        is_input = _is_input_of(case, place.file)
        parts.append(f"{place.line}:{place.column}" if is_input else str(place))
    return " at ".join(parts)


def _is_input_of(case: Case, file: str) -> bool:
    path = case.ir.path
    return file in (case.name, str(path or INPUT_NAME)) or bool(
        path and file == str(path.absolute())
    )


def crashed_node(model: Model) -> list[SourceOp]:
    """The node that the importer was at when it crashed, if any."""
    if model.failed_node is None:
        return []
    node, file = model.nodes[model.failed_node - 1], Path(model.name).name
    return [SourceOp(node.name or None, node.op, file, node=model.failed_node)]


def users_ops(ops: Sequence[Op]) -> list[Op]:
    """Replace each op in a scalar body, as of a `linalg.generic`, with the op that holds it."""
    found: dict[Op, None] = {}
    known: KnownSettings = {}
    for op in ops:
        if function_of(op) in (None, op):
            continue
        while op.parent and is_computation(op.parent, known) and _is_scalar(op):
            op = op.parent
        found[op] = None
    return list(found)


def _is_scalar(op: Op) -> bool:
    shapes = (shaped(value.type) for value in (*op.operands, *op.results))
    return not any(shape and shape.sizes for shape in shapes)


def _read_location(text: str) -> tuple[list[str], list[Location]]:
    """Return the names and the places in a location, each innermost first."""
    names, places = [], []
    for string, line, column in PLACE.findall(METADATA.sub("[", text)):
        if line:
            places.append(Location(unquote(string), int(line), int(column)))
        elif unquote(string):
            names.append(unquote(string))
    return names, places
