"""In a program, replaces an op that has a body with plainer ops on the same tensors."""

from collections.abc import Iterator

from triage.dialects import holds_no_data
from triage.dialects.linalg import indexing_maps
from triage.ir.model import Inapplicable, Module, Op, Value
from triage.ir.structure import functions, segment_sizes, segments
from triage.ir.types import dynamic_axes, is_float, shaped
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.cutting import computations
from triage.reducers.rewrites.dispatch_io import is_dispatch, slice_attributes
from triage.reducers.rewrites.draft import Draft


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for function in functions(module):
        if is_dispatch(function):  # only the front end lowers arithmetic on whole tensors
            continue
        for op in reversed(computations(function)):
            if op.regions and len(op.results) == 1 and op.results[0].type.startswith("tensor<"):
                yield edit(_lift_body, op)
                yield edit(_keep_dependency, op)


def _lift_body(draft: Draft, op: Op) -> None:
    """Replace an elementwise `linalg.generic` with its body's ops, applied to tensors."""
    maps, shape = indexing_maps(op), shaped(op.results[0].type)
    if op.name != "linalg.generic" or not maps or not shape or len(set(maps)) > 1:
        raise Inapplicable
    *body, end = op.body.ops
    lifted = dict(zip(op.body.arguments, op.operands, strict=True))
    new_ops = []
    for inner in body:
        if not inner.name.startswith(("arith.", "math.")) or not inner.operands:
            raise Inapplicable
        if not all(value in lifted for value in inner.operands):
            raise Inapplicable
    for inner in body:
        types = [str(shape.with_element(result.type)) for result in inner.results]
        new_ops.append(Op(inner.name, [lifted[v] for v in inner.operands], types, inner.properties))
        lifted.update(zip(inner.results, new_ops[-1].results, strict=True))
    op.insert_before(*new_ops)
    if end.operands[0] in lifted:
        op.results[0].replace_uses(lifted[end.operands[0]])


def _keep_dependency(draft: Draft, op: Op) -> None:
    """Replace `op` with one simple op on the same tensors.

    This keeps a failure that needs only the data flow. The new op is a product if the types agree,
    and otherwise a slice that is extracted or inserted.
    """
    result = op.results[0]
    inputs = dict.fromkeys(segments(op)[0] if len(segments(op)) == 2 else op.operands)
    tensors = [v for v in inputs if v.type.startswith("tensor<") and not holds_no_data(v)]
    alike = [v for v in tensors if v.type == result.type]
    shape = shaped(result.type)
    if shape is None or len(tensors) not in (1, 2):
        raise Inapplicable
    if alike == tensors:
        name = "arith.mulf" if is_float(shape.element) else "arith.muli"
        simple = Op(name, [tensors[0], tensors[-1]], [result.type])
    elif len(tensors) == 1:
        corner = _corner(tensors[0], result) | segment_sizes(tensors, [], [], [])
        simple = Op("tensor.extract_slice", tensors, [result.type], corner)
    elif alike:
        small = next(v for v in tensors if v not in alike)
        corner = _corner(alike[0], small) | segment_sizes([small], alike, [], [], [])
        simple = Op("tensor.insert_slice", [small, *alike], [result.type], corner)
    else:
        raise Inapplicable
    op.insert_before(simple)
    result.replace_uses(simple.results[0])


def _corner(whole: Value, part: Value) -> dict[str, str]:
    """Return the attributes of a slice of `part`'s shape at the origin of `whole`."""
    big, small = shaped(whole.type), shaped(part.type)
    if not big or not small or big.element != small.element or dynamic_axes(part.type):
        raise Inapplicable
    sizes = (1,) * (len(big.sizes) - len(small.sizes)) + small.sizes
    if len(sizes) != len(big.sizes):
        raise Inapplicable
    for size, limit in zip(sizes, big.sizes, strict=True):
        if limit is not None and (size or 0) > limit:
            raise Inapplicable
    return slice_attributes(sizes)


REDUCER = Reducer("simpler-ops", _propose, Batch.ALTERNATIVES)
