"""Adds and removes a function's inputs and outputs.

In a program these are arguments and results. In a dispatch they are loads from bindings and stores
to them. The functions here handle both, so that a reducer need not tell the two apart.
"""

from triage.ir.model import Inapplicable, Op, Value
from triage.ir.printer import function_type
from triage.ir.structure import is_function, is_isolated, remove_operands
from triage.ir.syntax import items_of
from triage.ir.types import is_float, is_integer, is_tensor
from triage.reducers.rewrites.dispatch_io import is_dispatch, load_before, store_before
from triage.reducers.rewrites.draft import Draft
from triage.reducers.rewrites.tags import describe_new_argument


def new_input(draft: Draft, op: Op, like: Value) -> Value:
    """Add an input of `like`'s type to the function around `op`, and return its value."""
    function = next(filter(is_isolated, op.ancestors()), None)
    if function is None or not is_function(function):
        raise Inapplicable
    if is_dispatch(function):
        return load_before(op, function, like)
    type = like.type
    is_data = is_tensor(type) or is_float(type) or is_integer(type) or type.startswith("vector<")
    if draft.is_called(function) or not is_data:
        raise Inapplicable
    describe_new_argument(function, like)
    return function.body.add_argument(type)


def add_output(draft: Draft, function: Op, value: Value) -> None:
    """Return or store `value`, a value of the entry block, so that it is not dead code."""
    end = function.body.ops[-1]
    if is_dispatch(function):
        store_before(end, function, value)
    elif draft.is_called(function) or len(function.regions[0].blocks) > 1:
        raise Inapplicable
    else:
        end.set_operands([*end.operands, value])
        drop_result_attributes(function)


def drop_outputs(draft: Draft, function: Op, value: Value) -> None:
    """Stop returning or storing `value`."""
    for user in list(dict.fromkeys(value.users)):
        if user.name.endswith("dispatch.tensor.store") and user.operands[0] is value:
            user.erase()
        elif user is only_return(function) and not draft.is_called(function):
            remove_operands(user, {at for at, each in enumerate(user.operands) if each is value})
            drop_result_attributes(function)


def drop_result_attributes(function: Op) -> None:
    """Drop the attributes that describe results by position, after the results have changed."""
    function.unset("res_attrs", "tied_operands")


def only_return(function: Op) -> Op | None:
    """Return the function's terminator, or `None` if it has several blocks."""
    blocks = function.regions[0].blocks
    return blocks[0].ops[-1] if len(blocks) == 1 and blocks[0].ops else None


def drop_arguments(function: Op, unused: set[Value]) -> None:
    """Remove unused arguments, together with their entries in `arg_attrs`."""
    block = function.body
    if attributes := function.get("arg_attrs"):
        pairs = zip(items_of(attributes), block.arguments, strict=False)
        kept = [text for text, argument in pairs if argument not in unused]
        function.set("arg_attrs", f"[{', '.join(kept)}]")
        if all(text == "{}" for text in kept):
            function.unset("arg_attrs")
    for argument in unused:
        block.remove_argument(argument)
    function.unset("tied_operands")


def update_signature(function: Op) -> None:
    """Make the function's type say what its body takes and returns."""
    ends = (block.ops[-1] for block in function.blocks() if block.ops)
    end = next((op for op in ends if op.name.endswith(".return")), None)
    if end and (function.get("function_type") or "").startswith("("):
        inputs = [argument.type for argument in function.body.arguments]
        results = [operand.type for operand in end.operands]
        function.set("function_type", function_type(inputs, results))
