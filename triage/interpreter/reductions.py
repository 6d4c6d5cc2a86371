"""Recognises the reductions that numpy can do in one call, and does them."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from triage.interpreter.arith_ops import EXACT_FLOAT, SIGNED
from triage.interpreter.machine import Machine
from triage.interpreter.values import signed, wide, wrapped
from triage.ir.model import Block, Op, Value
from triage.numerics.rounding import FloatFormat
from triage.numerics.summation import add_up, as_matrices, contract
from triage.numerics.tensors import Tensor

_FLOAT_EXTREMES = ("maximumf", "minimumf", "maxnumf", "minnumf")
_INTEGER_OPS = ("addi", "muli", "andi", "ori", "xori", "maxsi", "minsi")
# The ops for which the order of the terms does not matter, rounding aside.
COMBINING = tuple(f"arith.{name}" for name in ("addf", "mulf", *_FLOAT_EXTREMES, *_INTEGER_OPS))
# A multiplication in a matrix product takes this share of the time of an op on one element.
_PRODUCTS_PER_ELEMENT = 24
_EXACT_IN_FLOAT64 = 2**53


@dataclass(frozen=True)
class Combiner:
    """One result of a reduction, in which `op` combines the accumulator with a term at each point.

    The term is the one value in `factors`, or the product of two. `ops` are the ops of the body
    that `reduce` replaces. If there is a product, the last of them is the multiplication.
    """

    op: Op
    factors: Sequence[Value]
    ops: Sequence[Op]

    def reduce(self, machine: Machine, start: Tensor, loops: list[int], sizes: list[int]) -> Tensor:
        """Combine `start` with the terms along those `loops` of a tile of these `sizes`."""
        factors = []
        for value in self.factors:
            factor = wide(machine.values[value])
            shape = factor.shape or [1] * len(sizes)
            spread = [sizes[loop] if loop in loops else n for loop, n in enumerate(shape)]
            factors.append(np.broadcast_to(factor, spread))
        if len(factors) == 2:
            (left, right), type = factors, self.op.results[0].type
            if self.op.name == "arith.addi":
                return wrapped(
                    product_in_loops(machine, left, right, start, loops, None, None), type
                )
            formats = machine.format_of(self.ops[-1].results[0].type), machine.format_of(type)
            return product_in_loops(machine, left, right, start, loops, formats, self.op)
        terms = np.broadcast_to(factors[0], sizes)
        machine.count_work(terms.size)
        return self._combined(machine, terms, start, loops)

    def _combined(self, machine: Machine, terms: Tensor, start: Tensor, loops: list[int]) -> Tensor:
        op, name, axes = self.op, self.op.name.removeprefix("arith."), tuple(loops)
        type = op.results[0].type
        if name == "addf":
            rows = np.moveaxis(terms, axes, range(-len(axes), 0)).reshape(start.size, -1)
            sums = add_up(rows, start.reshape(-1), machine.format_of(type), machine.rounding, op)
            return sums.reshape(start.shape)
        if name == "mulf":  # each multiplication rounds once, in whatever order
            product = terms.prod(axes, keepdims=True) * start
            if machine.rounding.is_sample:
                error = machine.format_of(type).unit * math.sqrt(terms.size / start.size)
                product = machine.rounding.approximated(product, error * np.abs(product), op)
            return machine.rounded(op, product)
        if name in _FLOAT_EXTREMES:
            extreme = EXACT_FLOAT[name]
            return np.asarray(extreme(extreme.reduce(terms, axes, keepdims=True), start))
        combined = SIGNED[name].reduce(signed(terms), axes, keepdims=True)
        return wrapped(SIGNED[name](combined, signed(start)), type)


def product_in_loops(
    machine: Machine,
    left: Tensor,
    right: Tensor,
    start: Tensor,
    loops: list[int],
    formats: tuple[FloatFormat, FloatFormat] | None,
    source: Hashable,
) -> Tensor:
    """Return `start` plus the sum of `left * right` along `loops`. Integers have no `formats`."""
    shape = list(np.broadcast_shapes(left.shape, right.shape, start.shape))
    # A loop that only the result has is given to one of the factors.
    is_unshared = np.equal(right.shape, 1)
    left = np.broadcast_to(left, np.where(is_unshared, shape, left.shape))
    left, right, order = as_matrices(left, right, loops)
    stack = (len(left), left.shape[1], right.shape[2])
    shape = [1 if loop in loops else size for loop, size in enumerate(shape)]
    starts = np.broadcast_to(start, shape).transpose(loops + order).reshape(stack)
    products = starts.size * left.shape[2]
    machine.count_work(left.size + right.size + 4 * starts.size + products // _PRODUCTS_PER_ELEMENT)
    if formats:
        total = contract(left, right, starts, formats, machine.rounding, source)
    else:
        total = _integer_product(signed(left), signed(right)) + signed(starts)
    return total.reshape([shape[loop] for loop in loops + order]).transpose(
        np.argsort(loops + order)
    )


def combiners_of(body: Block, accumulators: Sequence[Value]) -> list[Combiner] | None:
    """Return a `Combiner` for each result, or `None` if any depends on the order of the points."""
    combiners = []
    for accumulator, result in zip(accumulators, body.ops[-1].operands, strict=True):
        op = _only_made_for(result, body)
        if op is None or op.name not in COMBINING or accumulator.users != [op]:
            return None
        (term,) = (value for value in op.operands if value is not accumulator)
        ops = [op]
        product = _only_made_for(term, body)
        if product and product.name == "arith.extf":
            ops.append(product)
            product = _only_made_for(product.operands[0], body)
        is_sum = op.name in ("arith.addf", "arith.addi")
        if is_sum and product and product.name == op.name.replace("add", "mul"):
            combiners.append(Combiner(op, product.operands, [*ops, product]))
        else:
            combiners.append(Combiner(op, [term], [op]))
    return combiners


def _only_made_for(value: Value, body: Block) -> Op | None:
    """Return the op in the body that makes a value, if that value has just one use."""
    op = value.producer
    return op if op and op.block is body and len(value.users) == 1 else None


def _integer_product(left: Tensor, right: Tensor) -> Tensor:
    """Multiply integer matrices, in floats where that is exact, since numpy is faster at those."""
    largest = (max(-int(each.min()), int(each.max())) for each in (left, right))
    dtype = np.float64 if math.prod(largest) * left.shape[2] < _EXACT_IN_FLOAT64 else np.int64
    return np.asarray(left.astype(dtype) @ right.astype(dtype), np.int64)
