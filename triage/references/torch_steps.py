"""Translates a function of Torch IR into steps of Python, for `framework_script.py`.

Each value becomes a Python expression. A number, a flag or a list is written out where it is used.
A tensor has a name: `x0` for an argument, `c0` for a constant, and `v0` for the result of a step.
A step either calls one of `torch.ops`, or assigns an expression. Calls of functions are inlined.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from triage.compiler.loading import RESOURCE_HEADER_BYTES, read_blob
from triage.compiler.program import Program
from triage.dialects import label
from triage.interpreter import CannotEvaluate
from triage.interpreter.attributes import read_constant, read_number, tensor_in
from triage.interpreter.tensor_ops import PARAMETER
from triage.ir.model import Op, Value
from triage.ir.structure import is_function, symbol_name
from triage.ir.syntax import unquote
from triage.numerics.tensors import DType, Tensor, ValueType, converted
from triage.references.parameters import Parameters

_OPERATOR = re.compile(r"torch\.((?:aten|prims|torchvision|quantized_decomposed)(?:\.\w+){1,2})")
_CHANGE_ONLY_THE_TYPE = (
    *("torch_c.from_builtin_tensor", "torch_c.to_builtin_tensor"),
    *(
        "torch.tensor_static_info_cast",
        "torch.derefine",
        "tensor.cast",
        "util.optimization_barrier",
    ),
)
_DESCRIBE_SHAPES = ("torch.symbolic_int", "torch.bind_symbolic_shape")
_BLOB = re.compile(r'"triage-blob:[\d:]+"')


class TorchSteps:
    """The `steps` of a program's function, and the expressions that it has `returned`.

    `constants` has the tensors in the IR and in parameter files. The constructor raises
    `CannotEvaluate` for an op that PyTorch does not have.
    """

    def __init__(self, program: Program, parameters: Parameters) -> None:
        self._program, self._parameters = program, parameters
        self._symbols = {symbol_name(op): op for op in program.module.root.body.ops}
        self._globals: dict[str, str] = {}
        self._names_given = 0
        self.arguments = [f"x{at}" for at in range(len(program.arguments))]
        self.constants: dict[str, Tensor] = {}
        self.steps: list[dict[str, Any]] = []
        for value in (*program.function.body.arguments, *program.function.body.ops[-1].operands):
            _dtype_of(value)
        self.returned = self._inline(program.function, self.arguments, ())

    def _inline(self, function: Op, arguments: Sequence[str], callers: Sequence[Op]) -> list[str]:
        if not is_function(function) or len(function.regions[0].blocks) > 1 or function in callers:
            raise CannotEvaluate(f"the function {symbol_name(function)}")
        known = dict(zip(function.body.arguments, arguments, strict=True))
        *ops, end = function.body.ops
        for op in ops:
            operands = [known[operand] for operand in op.operands]
            if callee := op.get("callee"):
                results = self._inline(self._symbol(callee), operands, [*callers, function])
            else:
                results = self._translate(op, operands)
            known.update(zip(op.results, results, strict=True))
        return [known[operand] for operand in end.operands]

    def _translate(self, op: Op, operands: list[str]) -> list[str]:
        """Return an expression for each result of the op, and add the step that it needs."""
        name = label(op)
        if name.startswith("torch.constant."):
            return [_scalar(op)]
        if name in ("torch.vtensor.literal", "arith.constant"):
            return [self._constant(op.get("value") or "", op.results[0])]
        if name in _CHANGE_ONLY_THE_TYPE:
            return operands
        if name in _DESCRIBE_SHAPES:
            return ["None"] * len(op.results)
        if name == "torch.prim.ListConstruct":
            return [f"[{', '.join(operands)}]"]
        if name == "torch.prim.ListUnpack":
            return [f"{operands[0]}[{at}]" for at in range(len(op.results))]
        if name == "torch.prim.NumToTensor.Scalar":
            dtype = _dtype_of(op.results[0]).name
            return self._step(op, expression=f"torch.tensor({operands[0]}, dtype=torch.{dtype})")
        if name in ("torch.copy.to_vtensor", "torch.copy.to_tensor"):
            return self._step(op, expression=f"{operands[0]}.clone()")
        if name == "torch.overwrite.tensor.contents":
            return self._step(op, expression=f"{operands[1]}.copy_({operands[0]})")
        if name == "util.global.load":
            return [self._global(op)]
        if name == "util.global.store":
            self._globals[op.get("global") or ""] = operands[0]
            return []
        if (found := _OPERATOR.fullmatch(name)) and not op.regions:
            return self._step(op, op=found[1], arguments=operands)
        raise CannotEvaluate(name)

    def _step(self, source: Op, /, **fields: Any) -> list[str]:
        """Add a step. Its `types` are those that the IR states for the tensors that are used."""
        targets = [f"v{self._names_given + at}" for at in range(len(source.results))]
        self._names_given += len(targets)
        types = {}
        for target, result in zip(targets, source.results, strict=True):
            type = ValueType.of(result.type)
            if result.users and type.dtype is not None and not type.is_scalar:
                types[target] = type.dtype.name, type.sizes
        self.steps.append({"op": source.name, "targets": targets, "types": types, **fields})
        return targets

    def _symbol(self, reference: str) -> Op:
        return self._symbols[unquote(reference.removeprefix("@"))]

    def _global(self, load: Op) -> str:
        reference = load.get("global") or ""
        if reference not in self._globals:
            initial = self._symbol(reference).get("initial_value")
            if not initial or initial.startswith("#util.uninitialized"):
                raise CannotEvaluate(f"the global {reference}, which has no value")
            self._globals[reference] = self._constant(initial, load.results[0])
        return self._globals[reference]

    def _constant(self, attribute: str, value: Value) -> str:
        if found := PARAMETER.fullmatch(attribute):
            raw = self._parameters.read(unquote(found[1] or ""), unquote(found[2]))
            tensor = tensor_in(raw, found[3])
        elif blob := _BLOB.search(attribute):
            raw = np.frombuffer(read_blob(blob[0], self._program.blobs), np.uint8)
            tensor = tensor_in(raw, attribute.rpartition(" : ")[2])
        else:
            tensor = read_constant(attribute, self._resource)
        name = f"c{len(self.constants)}"
        self.constants[name] = converted(tensor, _dtype_of(value))
        return name

    def _resource(self, name: str) -> Tensor:
        resources = self._program.module.resources.get("dialect_resources", {}).get("builtin", {})
        if name not in resources:
            raise CannotEvaluate("weights that were left out of the file")
        raw = read_blob(resources[name], self._program.blobs)
        return np.frombuffer(raw, np.uint8)[RESOURCE_HEADER_BYTES:]


def python_number(number: complex) -> str:
    """Spell a number so that Python reads it back, also if it is not finite."""
    if isinstance(number, complex):
        return f"complex({python_number(number.real)}, {python_number(number.imag)})"
    return repr(number) if math.isfinite(number) else f'float("{number}")'


def _scalar(constant: Op) -> str:
    kind, text = constant.name.rpartition(".")[2], constant.get("value") or ""
    if kind == "none":
        return "None"
    if kind == "bool":
        return str(text == "true")
    if kind in ("str", "device"):  # the reference runs on the CPU, whatever the script ran on
        return repr(unquote(text) if kind == "str" else "cpu")
    if re.search(r" : s?i\d+$", text):
        return str(int(text.split()[0]))
    return python_number(read_number(text))


def _dtype_of(value: Value) -> DType:
    dtype = ValueType.of(value.type).dtype
    if dtype is None:
        raise CannotEvaluate(f"a program that takes or makes {value.type}")
    return dtype
