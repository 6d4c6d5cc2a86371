"""How ops round: which only move numbers, which convert them, and which add up many."""

import re

from triage.dialects.dialect import Role
from triage.dialects.registry import label, meaning
from triage.dialects.roles import role
from triage.ir.model import Op
from triage.ir.structure import is_terminator

# Each is matched against the last words of a label, in lower case, so they serve every front end.
_CONVERTS = re.compile(r"\.(extf|truncf|fpto[su]i|[su]itofp|convert|cast(like)?|to\.\w+|_to_copy)$")
_MOVES = re.compile(
    r"^(tensor|flow|util|hal|func|scf|cf)\.|^torch\.prim\.|\.(fill|copy|clone|contiguous|identity"
    r"|(dynamic_)?(update_)?slice|concat(enate)?|cat|split|reshape|view|flatten|(un)?squeeze|expand"
    r"|broadcast\w*|tile|transpose|permute|reverse|flip|pad|gather\w*|embedding|index_select"
    r"|select|where|while|bitcast\w*)(\.\w+)?$"
)
_ACCUMULATES = re.compile(
    r"matmul|matvec|vecmat|gemm|\.(add|b|badd)?b?mm|\.linear|\.dot|contract|conv(?!ert)|einsum"
    r"|reduce(?!_?m(ax|in))|sum|mean|\.(var|std)|av(era)?ge?_?pool|softmax|norm|attention|scan|ft$"
)
_RANDOM = re.compile(
    r"onnx\.(random\w+|bernoulli|multinomial)|aten\.(rand|bernoulli|uniform)|\.rng$"
)


def converts(op: Op) -> bool:
    return op.name != "tensor.cast" and bool(_CONVERTS.search(label(op).lower()))


def calculates(op: Op) -> bool:
    """Whether it may round in the types that it works on. Ops in a body speak for themselves."""
    if role(op) is not Role.COMPUTATION or op.regions or is_terminator(op) or converts(op):
        return False
    return not (meaning(op).repeats_operand or _MOVES.search(label(op).lower()))


def accumulates(op: Op) -> bool:
    """Whether it adds up many terms, in an order that the compiler is free to choose."""
    is_reduction = "reduction" in (op.get("iterator_types") or "")
    if not is_reduction and not _ACCUMULATES.search(label(op).lower()):
        return False
    return not op.regions or any(re.search("add|mul|fma", inner.name) for inner in op.walk())


def is_random(op: Op) -> bool:
    """Whether two correct implementations may draw different numbers."""
    is_training = label(op) == "onnx.Dropout" and len(op.operands) == 3
    return is_training or bool(_RANDOM.search(label(op).lower()))
