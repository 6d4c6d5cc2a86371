"""Follows calls between the functions of a module, and inlines them."""

from triage.ir.model import Module, Op, renumber
from triage.ir.structure import function_of, is_function, symbol_name


def callee_of(call: Op) -> Op | None:
    """Return the function with a body that the op calls, if it is a call of one."""
    name, caller = _name_of_callee(call), function_of(call)
    if name is None or caller is None or caller.block is None:
        return None
    named = (op for op in caller.block.ops if symbol_name(op) == name)
    return next(filter(is_function, named), None)


def calls_of(function: Op) -> list[Op]:
    """Return the calls of a function, which all lie in the module that holds it."""
    ops = function.parent.walk() if function.parent else ()
    return [op for op in ops if _name_of_callee(op) == symbol_name(function)]


def can_inline(call: Op) -> bool:
    """Whether the op calls a function of one block."""
    callee = callee_of(call)
    return callee is not None and len(callee.regions[0].blocks) == 1


def inline(call: Op) -> None:
    """Replace a call with the body of its callee.

    The inlined ops and values keep their ids, so they still trace to their source. The callee
    stays for its other callers, under new ids.
    """
    callee = callee_of(call)
    assert callee is not None
    body = Module(callee).copy()[0].root.body
    renumber(callee)
    for argument, operand in zip(body.arguments, call.operands, strict=True):
        argument.replace_uses(operand)
    *ops, end = body.ops
    call.insert_before(*ops)
    for result, value in zip(call.results, list(end.operands), strict=True):
        result.replace_uses(value)
    end.erase()
    call.erase()


def _name_of_callee(call: Op) -> str | None:
    name = call.get("callee")
    return name and name.strip('@"')
