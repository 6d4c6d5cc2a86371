"""IREE's own dialects: flow, hal, stream, util, linalg_ext, tensor_ext and encoding."""

import math
import re
from collections import defaultdict
from dataclasses import replace

from triage.dialects import linalg, tensor
from triage.dialects.bodies import count_degenerate_comparators, count_degenerate_reductions
from triage.dialects.dialect import Dialect, Meaning, Role, ShapeRule, operands, second_operand
from triage.dialects.linalg import is_configured
from triage.dialects.shape_rules import axes_of, carried_values, pairwise, require
from triage.ir.model import Inapplicable, Op, Value
from triage.ir.shape_ties import Ties, axes
from triage.ir.shape_updates import dynamic_sizes
from triage.ir.structure import initial_values, is_function, is_terminator, numbers, segments
from triage.ir.syntax import entries_of, items_of

SUBSPAN = "hal.interface.binding.subspan"
PUSH_CONSTANT = "hal.interface.constant.load"
ORDINAL = "dispatch.workload.ordinal"
BINDING_TYPE = re.compile(r"!(?P<dialect>\w+)\.dispatch\.tensor<(?P<access>\w+):(?P<tensor>.*)>")

# Older releases have these ops in `flow`.
_DISPATCH = r"(flow|iree_tensor_ext)\.dispatch\."
_READ_ONLY_FLAG = 1
_NO_PIPELINE = re.compile(r"pipeline = (None|\S*no_pipeline)")


def is_read_only_data(value: Value) -> bool:
    """Whether the value is loaded from a binding to which the dispatch stores nothing."""
    load = value.producer
    if load is None or not load.name.endswith("dispatch.tensor.load"):
        return False
    return not any(user.name.endswith("dispatch.tensor.store") for user in load.operands[0].users)


def has_stale_translation(op: Op) -> bool:
    """Whether `translation_info` names a pipeline, but no op is configured for it."""
    info = op.get("translation_info")
    return bool(info and not _NO_PIPELINE.search(info) and not any(map(is_configured, op.walk())))


def unwritten_outputs(op: Op) -> int:
    """Count a dispatch's outputs that are never stored to.

    A dispatch function does not declare its outputs, so it counts as 1 if it stores nothing at all.
    """
    if op.name == "flow.dispatch.workgroups":
        outputs = [each for each in op.body.arguments if "write" in (_access(each) or "")]
        return sum(
            not any(user.name.endswith("dispatch.tensor.store") for user in each.users)
            for each in outputs
        )
    if is_function(op) and any("executable" in outer.name for outer in op.ancestors()):
        return all(inner.results or is_terminator(inner) for inner in list(op.walk())[1:])
    return 0


def _access(binding: Value) -> str | None:
    """Return `readonly`, `writeonly` or `readwrite`, or `None` if the value is no binding."""
    found = BINDING_TYPE.fullmatch(binding.type)
    return found["access"] if found else None


def is_read_only_binding(value: Value) -> bool:
    """Whether the value's type, its flags or the layout make it a read-only binding.

    The verifier looks at the type at most.
    """
    subspan = value.producer
    if subspan is None or subspan.name != SUBSPAN:
        return _access(value) == "readonly"
    bindings = items_of(entries_of(items_of(subspan.get("layout") or "<>")).get("bindings", "[]"))
    in_layout = [text for at, text in enumerate(bindings) if at in numbers(subspan, "binding")]
    return (
        _access(value) == "readonly"
        or any("ReadOnly" in text for text in [*in_layout, subspan.get("descriptor_flags") or ""])
        or any(flags & _READ_ONLY_FLAG for flags in numbers(subspan, "descriptor_flags"))
    )


def _load(ties: Ties, op: Op) -> None:
    tensor.read_slice(ties, op)
    dynamic_sizes(ties, op, 1, axes(op.operands[0]))


def _store(ties: Ties, op: Op) -> None:
    tensor.write_slice(ties, op)
    dynamic_sizes(ties, op, 2, axes(op.operands[1]))


def _passed_through(ties: Ties, op: Op) -> None:
    """The rule for an op that returns its first operand. The rest are dynamic sizes."""
    ties.same_shape(op.operands[0], *op.results)
    dynamic_sizes(ties, op, 1, axes(op.operands[0]))


def _each_passed_through(ties: Ties, op: Op) -> None:
    for operand, result in zip(op.operands, op.results, strict=False):
        ties.same_shape(operand, result)


def _dispatch_region(ties: Ties, op: Op) -> None:
    require(not op.operands)  # they would be the results' dynamic sizes
    carried_values(ties, op)


def _attention(ties: Ties, op: Op) -> None:
    """Tie an attention's axes, and keep one loop above size 1 for each of M, K1, K2 and N.

    Without all four, the compiler no longer treats the op as an attention.
    """
    maps = linalg.indexing_maps(op)
    if maps is None or len(maps) < 4:
        raise Inapplicable
    linalg.structured(ties, op)
    # Where a loop occurs among the query, key and value says which of the four it is.
    kinds = defaultdict(list)
    for map, operand in zip(maps[:3], op.operands, strict=False):
        for expression, axis in zip(map.results, axes(operand), strict=True):
            kinds[tuple(expression in each.results for each in maps[:3])].append(axis)
    for kind, alike in kinds.items():
        if not all(kind):  # a loop that occurs in all three is a batch
            ties.keep_above_one([max(alike, key=lambda axis: axis.size or math.inf)])


def _scatter(ties: Ties, op: Op) -> None:
    """Updates have the indices' batch axes, and then the original's axes that are not indexed."""
    require(len(op.operands) == 3)
    linalg.results_like_destinations(ties, op)
    updates, indices, original = map(axes, op.operands)
    depth = len(numbers(op, "dimension_map"))
    batch = len(updates) - (len(original) - depth)
    require(0 <= batch <= len(indices) and depth <= len(original))
    for pair in zip(updates[:batch], indices, strict=False):
        ties.equal(*pair)
    for pair in zip(updates[batch:], original[depth:], strict=True):
        ties.equal(*pair)
    ties.freeze(indices[batch:])
    if (source := op.operands[1].producer) and not source.operands:  # constants must stay in range
        ties.keep_size(original[:depth])
    ties.keep_rank([*original[:depth], *updates[:1]])


def _scan(ties: Ties, op: Op) -> None:
    source, output, total, _ = axes_of(op, 3)
    linalg.results_like_destinations(ties, op)
    pairwise(ties, source, output)
    pairwise(ties, [axis for axis in source if axis.number not in numbers(op, "dimension")], total)


def _unread_by_sort(op: Op) -> list[Value]:
    """Return a sort's destinations, unless it sorts in place, as older releases do."""
    return initial_values(op) if len(op.operands) > len(op.results) else []


def _overwriting(rule: ShapeRule | None) -> Meaning:
    """Return the meaning of an op that overwrites its destinations without reading them."""
    return Meaning(rule, destinations=initial_values, unread=initial_values, retypable=True)


DIALECT = Dialect(
    ops={
        r"util\.func|(hal|stream|flow)\.executable(\.variant|\.export|\.source)?": Meaning(
            retypable=True
        ),
        r"util\.global(\.load)?|hal\.tensor\.import|flow\.tensor\.load": Meaning(role=Role.SOURCE),
        r"(flow|stream)\.tensor\.constant|util\.unfoldable_constant": Meaning(role=Role.CONSTANT),
        r"util\.optimization_barrier": Meaning(_each_passed_through, retypable=True),
        r"util\.assume\.int": Meaning(),
        r"hal\.interface\.binding\.subspan": Meaning(
            tensor.allocation,
            Role.SOURCE,
            sizes=lambda op: segments(op)[-1],
            retypable=True,
        ),
        r"stream\.binding\.subspan": Meaning(tensor.allocation, Role.SOURCE, retypable=True),
        r"hal\.interface\.(constant\.load|workgroup\.\w+)": Meaning(role=Role.SOURCE),
        r"flow\.tensor\.empty": Meaning(tensor.allocation, Role.UNDEFINED, retypable=True),
        r"flow\.tensor\.splat": Meaning(tensor.allocation, retypable=True),
        r"flow\.dispatch\.region": Meaning(_dispatch_region, retypable=True),
        r"flow\.(tensor|dispatch)\.tie_shape|iree_tensor_ext\.compute_barrier[.\w]*": Meaning(
            _passed_through, repeats_operand=True, retypable=True
        ),
        _DISPATCH + r"workload\.ordinal": Meaning(sizes=operands(0)),
        _DISPATCH + r"tensor\.load": Meaning(
            _load,
            Role.SOURCE,
            nonzero=tensor.slice_strides,
            sizes=tensor.slice_sizes,
            retypable=True,
            flaws=lambda op: _access(op.operands[0]) == "writeonly",
        ),
        _DISPATCH + r"tensor\.store": Meaning(
            _store,
            nonzero=tensor.slice_strides,
            sizes=tensor.slice_sizes,
            destinations=second_operand,
            retypable=True,
        ),
        r"iree_encoding\.(un)?set_encoding": Meaning(retypable=True),
        r"iree_linalg_ext\.(online_)?attention": _overwriting(_attention),
        r"iree_linalg_ext\.scatter": replace(
            _overwriting(_scatter), constant_settings=second_operand
        ),
        r"iree_linalg_ext\.gather": replace(_overwriting(None), constant_settings=second_operand),
        r"iree_linalg_ext\.index": Meaning(),
        r"iree_linalg_ext\.sort": Meaning(
            linalg.along_one_axis,
            destinations=initial_values,
            unread=_unread_by_sort,
            retypable=True,
            flaws=count_degenerate_comparators,
        ),
        r"iree_linalg_ext\.scan": replace(
            _overwriting(_scan),
            flaws=lambda op: count_degenerate_reductions(op, op.body.arguments[:1]),
        ),
        r"iree_linalg_ext\.(topk|arg_compare)": Meaning(
            constant_settings=operands(0),
            destinations=initial_values,
            unread=initial_values,
            flaws=count_degenerate_comparators,
        ),
        r"iree_linalg_ext\.(fft|im2col|winograd\.\w+|(un)?pack|map_\w+)": Meaning(
            constant_settings=operands(0), destinations=initial_values, unread=initial_values
        ),
    },
    hints=("decomposition_config", "inlining_policy", "root_op", "tied_operands", "upper_bound"),
)
