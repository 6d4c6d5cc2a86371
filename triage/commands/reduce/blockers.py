"""Finds each op that stops a model: compile, cut out the op at fault, and compile again.

Each failure is thus seen in the model itself, with its neighbours. Cutting out an op turns its
results into new inputs of the function. A later op may need more than an input can give it, such as
a constant or a true rank. Such an op is cut out too, and counts as neither passing nor failing.

The search works with splats in place of weights. Both a cut and a splat can cause a failure that
the user's model does not have, so each new failure is checked for that before it is recorded.
"""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from triage.classifiers import Failure, Kind
from triage.classifiers.failure import REJECTED_KINDS
from triage.compiler.blame import SourceMap
from triage.compiler.case import Case
from triage.compiler.input_conversion import FRONT_END, alone, failing_alone
from triage.compiler.loading import weight_ids, with_real_weights, with_splats
from triage.compiler.onnx.ops import is_imported_node, reads_only_shape
from triage.compiler.trial import NO_THREADS, run_trial
from triage.dialects import Role, is_constant, label, role
from triage.dialects.roles import WEIGHT_ELEMENTS
from triage.frontends.onnx.faults import invented_values
from triage.ir.model import Module, Op, Value, erase_ops
from triage.ir.printer import print_module, traced_ids
from triage.ir.structure import function_of, functions, inputs_of
from triage.ir.types import shaped
from triage.reducers.edit import apply_edits, edit
from triage.reducers.rewrites.boundary import update_signature
from triage.reducers.rewrites.cutting import cut_out, neighbourhood, outermost_in_function
from triage.system.process import Limits

_FRONT_END_PREFIXES = ("torch.", "stablehlo.", "chlo.", "tosa.")
# One wording covers unrelated faults, so only ops of one name share such a failure.
_VAGUE_KINDS = (Kind.VERIFIER, Kind.UNKNOWN, Kind.INVALID_INPUT)
# How many ops back a weight is still taken to be an op's own, as through a transposition.
_WEIGHT_STEPS = 2


@dataclass(frozen=True, eq=False)
class Blocker:
    """One failure, and the ops that share it. It has none if it could not be traced to one.

    `program` is the model with earlier blockers cut out, where this failure comes first.
    The first op compiles without any one of the attributes in `cures`.
    """

    failure: Failure
    ops: tuple[Op, ...]
    program: Module
    cures: frozenset[str] = frozenset()


@dataclass
class Survey:
    """A search for blockers, and what it has found so far.

    `rest` is the model without the blockers, or `None` if one could not be cut out. `unjudged` has
    the ids of the ops that had to be cut out with them. `on_compile` is called for each compile.
    """

    source: SourceMap
    limits: Limits
    on_compile: Callable[[], None] = lambda: None
    blockers: list[Blocker] = field(default_factory=list)
    unjudged: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.uncut = with_splats(self.source.module)
        self.rest: Module | None = self.uncut
        self.ops = {op.id: op for op in self.source.module.walk()}

    def cut_blockers(self, *stop: str) -> None:
        """Cut out blockers until the rest compiles as far as the `stop` flags say."""
        case = self.source.case.adding(*stop)
        while self.rest and (failure := self.failure_of(case, self.rest)):
            op = self._located(failure) or self._first_to_fail(case, self.rest, failure)
            if op is None or self._comes_from_a_cut(case, self.rest, failure):
                # After a cut, that may be about the inputs and outputs which the cut made.
                if not self.blockers:
                    self.blockers.append(Blocker(failure, (), self.rest))
                self.rest = None
                return
            if self._comes_from_a_splat(case, self.rest, op, failure):
                self.unjudged.add(op.id)
                self.rest = self._without(self.rest, [op])
                continue
            blocker = self._with_equal_ops(Blocker(failure, (op,), self.rest))
            self.record(blocker)
            self.rest = self._without(self.rest, blocker.ops)

    def record(self, new: Blocker) -> None:
        """Add a blocker, or add its ops to an earlier blocker that is the same."""
        for at, known in enumerate(self.blockers):
            if _is_same_blocker(known, new):
                self.blockers[at] = replace(known, ops=tuple(dict.fromkeys(known.ops + new.ops)))
                return
        self.blockers.append(new)

    def failure_of(self, case: Case, program: Module) -> Failure | None:
        """Compile `program` under the case's flags, with locations that name its ops."""
        self.on_compile()
        traced = case.with_ir(print_module(program, traced=True))
        failure = run_trial(traced, self.limits).failure
        return None if failure and failure.kind is Kind.USAGE else failure

    def _comes_from_a_cut(self, case: Case, program: Module, failure: Failure) -> bool:
        """Whether a failure that names no op needs only the inputs and outputs that cuts made."""
        if program is self.uncut or self._located(failure):
            return False
        seen = self.failure_of(case, _new_interface(program, self.uncut))
        return seen is not None and seen.bug.matches(failure.bug)

    def _comes_from_a_splat(self, case: Case, program: Module, op: Op, failure: Failure) -> bool:
        """Whether an op that takes weights gets further once it has the real ones."""
        light = self.source.module
        if weight_ids(light).isdisjoint(each.id for each in neighbourhood([op], _WEIGHT_STEPS)):
            return False
        self.on_compile()
        seen = run_trial(with_real_weights(case, light, program), self.limits).failure
        return seen is None or not seen.bug.matches(failure.bug)

    def _located(self, failure: Failure) -> Op | None:
        """The node that the failure's location names, if any."""
        op = next((self.ops.get(id) for id in traced_ids(str(failure.location))), None)
        return op if op and is_node(op) else None

    def _first_to_fail(self, case: Case, program: Module, failure: Failure) -> Op | None:
        """Find the node behind a failure that names none, such as a crash.

        This bisects for the shortest start of the program that still fails, and blames its last
        node.
        """
        is_crash = failure.location is None and failure.kind not in REJECTED_KINDS
        if self.blockers and not is_crash:
            return None
        nodes = [op for function in functions(program) for op in function.body.ops if is_node(op)]

        def fails(count: int) -> bool:
            cuts = [edit(cut_out, op, True) for op in reversed(nodes[count:])]
            seen = self.failure_of(case, apply_edits(program, cuts))
            return seen is not None and seen.bug.matches(failure.bug)

        count = bisect.bisect_left(range(len(nodes)), True, key=fails)
        return self.ops[nodes[count - 1].id] if count else None

    def _with_equal_ops(self, blocker: Blocker) -> Blocker:
        """Add the other ops of the same name that fail alone for the same reason.

        That saves a compile of the whole model for each. Two ops fail for the same reason if
        dropping the same attributes cures them.
        """
        (op,), case = blocker.ops, self.source.case.adding(FRONT_END, NO_THREADS)
        named = [each for each in blocker.program.walk() if label(each) == label(op)]
        own = next(each for each in named if each.id == op.id)
        cures = {_attributes(own): self._curing_attributes(case, blocker, own)}
        if (own_cures := cures[_attributes(own)]) is None:
            return blocker
        blocker = replace(blocker, cures=own_cures)
        # One with a constant fewer may fail alone for lack of it.
        alike = [
            each
            for each in named
            if each is not own and _constant_operands(each) == _constant_operands(own)
        ]
        for twin in failing_alone(case, blocker.program, alike, self.limits):
            if _attributes(twin) not in cures:
                cures[_attributes(twin)] = self._curing_attributes(case, blocker, twin)
            found = cures[_attributes(twin)]
            if found is not None and _is_same_reason(own_cures, found):
                blocker = replace(blocker, ops=(*blocker.ops, self.ops[twin.id]))
        return blocker

    def _curing_attributes(self, case: Case, blocker: Blocker, op: Op) -> frozenset[str] | None:
        """Find each attribute without which the op compiles alone.

        Returns `None` unless the op alone shows the blocker's failure.
        """
        seen = self.failure_of(case, alone(blocker.program, op))
        if seen is None or not seen.bug.matches(blocker.failure.bug):
            return None
        cures = set()
        for name in op.attributes:
            program = alone(blocker.program, op)
            next(each for each in program.walk() if each.id == op.id).unset(name)
            if self.failure_of(case, program) is None:
                cures.add(name)
        return frozenset(cures)

    def _without(self, program: Module, ops: Sequence[Op]) -> Module | None:
        """Cut the ops out, with those that depend on them. Returns `None` if that is impossible."""
        lost = self._ids_to_cut(ops)
        cut = [op for op in program.walk() if op.id in lost]
        rest = apply_edits(program, [edit(cut_out, op, True) for op in reversed(cut)])
        left = {op.id for op in rest.walk()}
        self.unjudged |= {op.id for op in program.walk()} - left - {op.id for op in ops}
        return None if left & lost else rest

    def _ids_to_cut(self, ops: Sequence[Op]) -> set[int]:
        """The ids of the ops, and of their users that cannot take a new input in their place."""
        irreplaceable = {*invented_values(self.source), *_foldable_values(self.source.module)}
        lost, pending = set(), list(ops)
        while pending:
            inner = pending.pop()
            function = function_of(inner)
            op = function and outermost_in_function(inner, function)
            if op is None or op.id in lost or not op.results:
                continue
            lost.add(op.id)
            for result in op.results:
                if result in irreplaceable or shaped(result.type) is None:
                    pending += result.users
        return lost


def is_model(module: Module) -> bool:
    """Whether the IR is written in a front end's ops: torch, ONNX, StableHLO or TOSA."""
    return any(op.name.startswith(_FRONT_END_PREFIXES) for op in module.walk())


def is_node(op: Op) -> bool:
    """Whether a model's author would count the op: it is no constant, and not scalar code."""
    is_work = bool(op.results) and role(op) is not Role.CONSTANT and function_of(op) is not None
    takes_or_makes_tensors = any(shaped(each.type) for each in (*op.operands, *op.results))
    return is_work and (takes_or_makes_tensors or is_imported_node(op))


def front_end_blockers(case: Case, module: Module, limits: Limits) -> Survey:
    """Every blocker of the case's front end. `module` is its IR, as `load` gives it."""
    survey = Survey(SourceMap(case, module), limits)
    survey.cut_blockers(FRONT_END)
    return survey


def _new_interface(program: Module, uncut: Module) -> Module:
    """The program, where each function that was cut only passes its new inputs and outputs on."""

    def interface(function: Op) -> list[Value]:
        return [*function.body.arguments, *function.body.ops[-1].operands]

    old = {value.id for function in functions(uncut) for value in interface(function)}
    copy = program.copy()[0]
    for function in functions(copy):
        if types := [value.type for value in interface(function) if value.id not in old]:
            block = function.body
            block.arguments = []
            block.ops[-1].set_operands([block.add_argument(type) for type in types])
            erase_ops(block.ops[:-1])
            function.unset("arg_attrs", "res_attrs", "tied_operands")
            update_signature(function)
    return copy


def _is_same_blocker(one: Blocker, two: Blocker) -> bool:
    if not one.failure.bug.matches(two.failure.bug):
        return False
    is_one_op = list(map(label, one.ops[:1])) == list(map(label, two.ops[:1]))
    if is_one_op:
        return _is_same_reason(one.cures, two.cures)
    return one.failure.kind not in _VAGUE_KINDS


def _is_same_reason(one: frozenset[str], two: frozenset[str]) -> bool:
    """Whether two sets of curing attributes agree: one holds the other, or both are empty."""
    return (one <= two or two <= one) and bool(one) == bool(two)


def _attributes(op: Op) -> tuple[tuple[str, str], ...]:
    return tuple(op.entries())


def _constant_operands(op: Op) -> list[bool]:
    return [is_constant(operand) for operand in op.operands]


def _foldable_values(module: Module) -> set[Value]:
    """The small values that the compiler can work out from constants and shapes.

    A lowering may need to know such a value, so an input cannot stand in for it.
    """
    known: set[Value] = set()
    for op in module.walk():
        if op.results and (reads_only_shape(op) or all(each in known for each in inputs_of(op))):
            known.update(op.results)
    sizes = {value: shape.elements if (shape := shaped(value.type)) else 1 for value in known}
    return {value for value in known if sizes[value] <= WEIGHT_ELEMENTS}
