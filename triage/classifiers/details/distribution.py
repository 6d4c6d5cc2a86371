"""The ops that were left undistributed, and the layouts of their vectors.

Vector distribution rewrites each op to work on one thread's share of its vectors. Around an op that
it cannot rewrite, casts remain: `to_simd` from a thread's share to the whole vector, and `to_simt`
back. The error prints the function with those casts, so they mark the ops and give both shapes. The
layouts themselves are gone by then. If the output also has the IR from before the pass, its
`to_layout` ops give the *anchors*: the layouts from which the compiler derived all others.
"""

import re

from triage.classifiers.details.detail import Detail
from triage.classifiers.details.printed_ops import PrintedOp, current_ops, first_diagnostic

_TO_WHOLE, _TO_SHARE = "iree_vector_ext.to_simd", "iree_vector_ext.to_simt"
_CASTS = (_TO_WHOLE, _TO_SHARE)
_FUNCTION = re.compile(r'sym_name = "([^"]+)"')
_DUMP_BEFORE = "// -----// IR Dump Before "
_ANCHOR = re.compile(r"\.to_layout .*?(nested_layout<[^<>]*>).* : (vector<[^<>]*>)")
_MAX_OPS = 6


def read(from_message: str, output: str) -> list[Detail]:
    ops = current_ops(first_diagnostic(from_message))
    if not ops:
        return []
    if ops[0].name != "func.func":  # the error is about one op
        return [Detail("op", _with_types(ops[0]))]
    left = _undistributed(ops[1:])
    details = []
    for op, vectors in left[:_MAX_OPS]:
        details.append(Detail("op", f"{_with_types(op)} is not distributed"))
        for whole, share in vectors:
            details.append(Detail("layout", f"{whole} is {share} in each thread"))
    if len(left) > _MAX_OPS:
        details.append(Detail("op", f"and {len(left) - _MAX_OPS} more"))
    return details + _anchors(from_message, output)


def _undistributed(ops: list[PrintedOp]) -> list[tuple[PrintedOp, list[tuple[str, str]]]]:
    """The ops next to a cast, each with the whole type and the share of its vectors that are cast.

    Ops that read alike, as those of an unrolled loop do, are listed once.
    """
    used = {operand for op in ops if op.name not in _CASTS for operand in op.operands}
    as_operand: dict[str | None, tuple[str, str]] = {}
    as_result: dict[str | None, list[tuple[str, str]]] = {}
    for cast in ops:
        if cast.name == _TO_WHOLE and cast.operand_types:
            as_operand[cast.result] = (cast.result_types, cast.operand_types[0])
        elif cast.name == _TO_SHARE and cast.operand_types and cast.result in used:
            producer = cast.operands[0].partition("#")[0]
            as_result.setdefault(producer, []).append((cast.operand_types[0], cast.result_types))
    found = {}
    for op in ops:
        vectors = [as_operand[operand] for operand in op.operands if operand in as_operand]
        vectors += as_result.get(op.result, [])
        if vectors and op.name not in _CASTS:
            found[(_with_types(op), *vectors)] = (op, list(dict.fromkeys(vectors)))
    return list(found.values())


def _with_types(op: PrintedOp) -> str:
    if not op.result_types:
        return op.name
    operands = ", ".join(each for each in op.operand_types if each != "index")
    return f"{op.name} ({operands}) -> {op.result_types}"


def _anchors(from_message: str, output: str) -> list[Detail]:
    """The layouts in the last dump of the failing function, if there is one."""
    function = _FUNCTION.search(from_message)
    dumps = output[: len(output) - len(from_message)].split(_DUMP_BEFORE)[1:]
    own = [dump for dump in dumps if function and f"@{function[1]}(" in dump.replace('"', "")]
    anchors = list(dict.fromkeys(_ANCHOR.findall(own[-1]))) if own else []
    details = [Detail("anchor", f"{vector} has {layout}") for layout, vector in anchors[:_MAX_OPS]]
    if len(anchors) > _MAX_OPS:
        details.append(Detail("anchor", f"and {len(anchors) - _MAX_OPS} more"))
    return details
