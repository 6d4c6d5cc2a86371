"""Run a JAX program, or lower it to StableHLO, with or without a fault."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal

from ..faults import Fault, Seeder, Site, Sum
from ..programs.definition import Instance

# For each kind of call, the parameter that holds its body.
_CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}
_OTHER_SITES = {"add", "mul", "div", "exp", "tanh", "logistic", "rsqrt", "reduce_window_sum"}

Results = tuple[Array, ...]


class _JaxArrays:
    """`faults.Arrays` for JAX."""

    def where(self, mask: np.ndarray, chosen: Array, other: Array) -> Array:
        return jnp.where(mask, chosen, other)

    def zeros_like(self, tensor: Array) -> Array:
        return jnp.zeros_like(tensor)

    def take(self, tensor: Array, indices: np.ndarray, axis: int) -> Array:
        return jnp.take(tensor, indices, axis, mode="clip")

    def widen(self, tensor: Array) -> Array:
        return tensor.astype(jnp.promote_types(tensor.dtype, jnp.float32))

    def cast_like(self, tensor: Array, like: Array) -> Array:
        return tensor.astype(like.dtype)


def _as_sum(equation: JaxprEqn, operands: list[Array]) -> Sum | None:
    op, parameters = equation.primitive.name, equation.params
    if op == "dot_general":
        axes = parameters["dimension_numbers"][0][0]
    elif op == "conv_general_dilated":
        axes = parameters["dimension_numbers"].lhs_spec[1:2]
    elif op == "reduce_sum":
        axes = parameters["axes"]
    else:
        return None

    def compute(operand: Array) -> Array:
        return equation.primitive.bind(operand, *operands[1:], **parameters)

    return Sum(operands[0], axes[-1], compute) if axes else None


def _interpret(closed: ClosedJaxpr, arguments: Sequence[Array], seeder: Seeder) -> list[Array]:
    """Run a traced program, and show the seeder each op that can take a fault.

    Calls are entered, but loops are not. Gradients are spelled out, so they take faults too.
    """
    jaxpr = closed.jaxpr
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*closed.consts, *arguments], strict=True))

    def read(variable: Any) -> Any:
        return variable.val if isinstance(variable, Literal) else known[variable]

    for equation in jaxpr.eqns:
        op, operands = equation.primitive.name, [read(each) for each in equation.invars]
        if op in _CALLS:
            results = _interpret(equation.params[_CALLS[op]], operands, seeder)
        elif equation.primitive.multiple_results:
            results = equation.primitive.bind(*operands, **equation.params)
        else:
            result = equation.primitive.bind(*operands, **equation.params)
            is_float = bool(jnp.issubdtype(result.dtype, jnp.floating))
            as_sum = _as_sum(equation, operands)
            if as_sum or (is_float and op in _OTHER_SITES):
                result = seeder.visit(op, result, is_float, as_sum)
            results = [result]
        known.update(zip(equation.outvars, results, strict=True))
    return [read(each) for each in jaxpr.outvars]


def _function_of_inputs(instance: Instance, seeder: Seeder | None = None) -> Callable[..., Results]:
    def main(*inputs: Array) -> Results:
        weights = {name: jnp.asarray(array) for name, array in instance.weights.items()}
        results = instance.function(**dict(zip(instance.inputs, inputs, strict=True)), **weights)
        return results if isinstance(results, tuple) else (results,)

    def seeded_main(*inputs: Array) -> Results:
        assert seeder is not None
        return tuple(_interpret(jax.make_jaxpr(main)(*inputs), inputs, seeder))

    return seeded_main if seeder else main


def evaluate(instance: Instance, fault: Fault | None = None) -> tuple[list[np.ndarray], list[Site]]:
    """Run the program op by op."""
    seeder = Seeder(_JaxArrays(), fault)
    with jax.enable_x64(any(array.dtype == np.float64 for array in instance.inputs.values())):
        results = _function_of_inputs(instance, seeder)(*map(jnp.asarray, instance.inputs.values()))
        return [np.asarray(result) for result in results], seeder.sites


def own_results(instance: Instance, mlir: Path) -> list[np.ndarray]:
    """What `jax.jit` gives."""
    results = jax.jit(_function_of_inputs(instance))(*instance.inputs.values())
    return [np.asarray(result) for result in results]


def export(instance: Instance, mlir: Path, fault: Fault | None = None) -> None:
    """Write the program in StableHLO."""
    function = _function_of_inputs(instance, Seeder(_JaxArrays(), fault) if fault else None)
    mlir.write_text(jax.jit(function, keep_unused=True).lower(*instance.inputs.values()).as_text())
