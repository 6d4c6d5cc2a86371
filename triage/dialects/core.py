"""MLIR's own dialects below tensors: func, arith, math, scf, affine, memref and vector."""

import re
from dataclasses import replace

from triage.dialects import tensor
from triage.dialects.dialect import Dialect, Meaning, Role, operands, second_operand
from triage.dialects.shape_rules import carried_values, elementwise, literal
from triage.ir.model import Op, Value
from triage.ir.structure import initial_values, segments

_DIVIDES_BY_SYMBOL = re.compile(r"(?:floordiv|ceildiv|mod) s(\d+)")
_SYMBOLS = re.compile(r"\[([^\]]*)\] ->")


def _steps(op: Op) -> list[Value]:
    """Return a parallel loop's steps, which follow its lower and its upper bounds."""
    return [step for group in segments(op)[2:3] for step in group]


def _unwritten_outputs(op: Op) -> int:
    """Count the shared outputs of an `scf.forall` into which its terminator inserts nothing."""
    if op.name != "scf.forall":
        return 0
    outputs = op.body.arguments[len(op.body.arguments) - len(op.results) :]
    terminator = op.body.ops[-1]
    return sum(not any(user.parent is terminator for user in each.users) for each in outputs)


def _affine_divisors(op: Op) -> list[Value]:
    """Return the operands by which the op's affine map divides."""
    text = op.get("map") or ""
    declared = _SYMBOLS.search(text)
    symbols = op.operands[-len(declared[1].split(",")) :] if declared else []
    return [symbols[int(number)] for number in _DIVIDES_BY_SYMBOL.findall(text)]


DIALECT = Dialect(
    ops={
        r"builtin\.module|func\.func|cf\.\w+": Meaning(retypable=True),
        r"(arith|index|complex)\.constant": Meaning(literal, Role.CONSTANT, retypable=True),
        r"llvm\.mlir\.constant": Meaning(role=Role.CONSTANT),
        r"ub\.poison|llvm\.mlir\.(undef|poison)": Meaning(role=Role.UNDEFINED, retypable=True),
        r"ml_program\.global(_load\w*)?|memref\.(get_)?global": Meaning(role=Role.SOURCE),
        r"(arith|index)\.(ceil|floor)?(div|rem)(f|[su]i?)": Meaning(
            elementwise, nonzero=operands(1), retypable=True
        ),
        r"(arith|complex)\.bitcast": Meaning(elementwise),
        r"arith\.(index_cast\w*|ext\w+|[su]itofp)": Meaning(
            elementwise, repeats_operand=True, retypable=True
        ),
        r"(arith|math|index)\.\w+": Meaning(elementwise, retypable=True),
        r"complex\.\w+": Meaning(),
        r"scf\.for": Meaning(
            carried_values, nonzero=operands(2, 3), unread=initial_values, retypable=True
        ),
        r"scf\.(forall|parallel)": Meaning(
            carried_values,
            nonzero=_steps,
            destinations=initial_values,
            unread=initial_values,
            retypable=True,
            flaws=_unwritten_outputs,
        ),
        r"scf\.(if|while|execute_region|index_switch)": Meaning(carried_values, retypable=True),
        r"affine\.(apply|min|max)": Meaning(nonzero=_affine_divisors),
        r"affine\.delinearize_index": Meaning(nonzero=operands(1)),
        r"affine\.(for|if|linearize_index)": Meaning(unread=initial_values),
        r"memref\.alloca?": Meaning(tensor.allocation, Role.SOURCE, retypable=True),
        r"memref\.dim": tensor.DIM,
        r"memref\.load": tensor.ELEMENT_ACCESS,
        r"memref\.store": replace(tensor.ELEMENT_ACCESS, destinations=second_operand),
        r"memref\.subview": Meaning(
            nonzero=tensor.slice_strides, sizes=tensor.slice_sizes, repeats_operand=True
        ),
        r"memref\.copy": Meaning(destinations=second_operand, retypable=True),
        r"memref\.dealloc": Meaning(retypable=True),
        r"memref\.(cast|assume_alignment)": Meaning(repeats_operand=True, retypable=True),
        r"memref\.((expand|collapse)_shape|(reinterpret|memory_space)_cast)"
        r"|amdgpu\.fat_raw_buffer_cast": Meaning(
            constant_settings=operands(1), repeats_operand=True
        ),
        r"vector\.load": Meaning(tensor.element_access, retypable=True),
        r"vector\.store": Meaning(
            tensor.element_access, destinations=second_operand, retypable=True
        ),
        r"vector\.(maskedstore|scatter)": Meaning(destinations=operands(0, 1), retypable=True),
        r"vector\.(broadcast|splat|shape_cast)": Meaning(repeats_operand=True, retypable=True),
        r"vector\.transfer_write": Meaning(
            destinations=second_operand, unread=second_operand, retypable=True
        ),
        r"vector\.insert\w*": Meaning(unread=second_operand, retypable=True),
        r"vector\.fma": Meaning(elementwise, retypable=True),
        r"vector\.(extract\w*|from_elements|to_elements|(multi_)?reduction|contract|outerproduct"
        r"|transpose|shuffle|transfer_read|maskedload|gather|step)": Meaning(retypable=True),
    },
    hints=(
        "alignment",
        "arg_attrs",
        "fastmath",
        "nontemporal",
        "overflowFlags",
        "res_attrs",
        "sym_visibility",
    ),
)
