"""Run a PyTorch program, or export it through iree-turbine, with or without a fault."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode

from ..faults import Fault, Seeder, Site, Sum
from ..programs.definition import Instance
from ..values import FLOAT_TYPES

# For each product, the position of an operand and the axis of it that is summed over.
_PRODUCTS = {"linear": (0, -1), "matmul": (0, -1), "addmm": (1, -1), "conv2d": (1, 1)}
_REDUCTIONS = {"sum", "mean"}
_OTHER_SITES = {
    *("add", "mul", "gelu", "silu", "relu", "tanh", "rsqrt", "cos", "sin"),
    *("softmax", "log_softmax", "layer_norm", "group_norm", "batch_norm"),
    *("max_pool2d", "avg_pool2d", "scaled_dot_product_attention"),
}

torch.set_num_threads(1)  # so that sums have the same order on every machine


def to_tensor(array: np.ndarray) -> Tensor:
    """Copy an array to PyTorch, which does not know NumPy's bf16."""
    if array.dtype == FLOAT_TYPES["bf16"]:
        return torch.tensor(array.astype(np.float32)).bfloat16()
    return torch.tensor(array)


def _to_array(tensor: Tensor) -> np.ndarray:
    if tensor.dtype == torch.bfloat16:
        return tensor.detach().float().numpy().astype(FLOAT_TYPES["bf16"])
    return tensor.detach().numpy()


class _TorchArrays:
    """`faults.Arrays` for PyTorch."""

    def where(self, mask: np.ndarray, chosen: Tensor, other: Tensor) -> Tensor:
        return torch.where(torch.from_numpy(mask.astype(np.int32)) > 0, chosen, other)

    def zeros_like(self, tensor: Tensor) -> Tensor:
        return torch.zeros_like(tensor)

    def take(self, tensor: Tensor, indices: np.ndarray, axis: int) -> Tensor:
        return tensor.index_select(axis, torch.from_numpy(indices))

    def widen(self, tensor: Tensor) -> Tensor:
        return tensor.to(torch.promote_types(tensor.dtype, torch.float32))

    def cast_like(self, tensor: Tensor, like: Tensor) -> Tensor:
        return tensor.to(like.dtype)


def _as_sum(
    op: str, function: Callable[..., Tensor], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Sum | None:
    if op in _PRODUCTS:
        position, axis = _PRODUCTS[op]
    elif op in _REDUCTIONS:
        axes = args[1] if len(args) > 1 else kwargs.get("dim", 0)
        position, axis = 0, axes if isinstance(axes, int) else axes[0]
    else:
        return None

    def compute(operand: Tensor) -> Tensor:
        return function(*args[:position], operand, *args[position + 1 :], **kwargs)

    return Sum(args[position], axis, compute)


class _SeedingMode(TorchFunctionMode):
    """Shows the seeder each call of a PyTorch function that can take a fault."""

    def __init__(self, seeder: Seeder) -> None:
        super().__init__()
        self._seeder = seeder

    def __torch_function__(
        self, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        op = getattr(function, "__name__", "").strip("_")
        as_sum = _as_sum(op, function, args, kwargs or {})
        if (as_sum or op in _OTHER_SITES) and result.is_floating_point():
            return self._seeder.visit(op, result, True, as_sum)
        return result


class ProgramModule(torch.nn.Module):
    """An instance as a module that holds its weights, and gives a tuple of results."""

    def __init__(self, instance: Instance, fault: Fault | None) -> None:
        super().__init__()
        self.sites: list[Site] = []
        self._instance, self._fault = instance, fault
        for index, array in enumerate(instance.weights.values()):
            parameter = torch.nn.Parameter(to_tensor(array), requires_grad=False)
            self.register_parameter(f"weight{index}", parameter)

    def example_inputs(self) -> tuple[Tensor, ...]:
        """The instance's inputs."""
        return tuple(map(to_tensor, self._instance.inputs.values()))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """Run the program, and note its sites."""
        arguments = dict(zip(self._instance.inputs, inputs, strict=True))
        for index, name in enumerate(self._instance.weights):
            arguments[name] = getattr(self, f"weight{index}")
        seeder = Seeder(_TorchArrays(), self._fault)
        with _SeedingMode(seeder):
            results = self._instance.function(**arguments)
        self.sites = seeder.sites
        return results if isinstance(results, tuple) else (results,)


def evaluate(instance: Instance, fault: Fault | None = None) -> tuple[list[np.ndarray], list[Site]]:
    """Run the program eagerly."""
    module = ProgramModule(instance, fault)
    return [_to_array(result) for result in module(*module.example_inputs())], module.sites


def own_results(instance: Instance, mlir: Path) -> list[np.ndarray]:
    """What eager PyTorch gives."""
    return evaluate(instance)[0]


def _inline_small_resources(text: str) -> str:
    """Spell out the constants of up to 4 KB. IREE 3.14.0 often fails on such resources in bf16."""
    # A resource's first four bytes are its alignment.
    small = dict(re.findall(r'^ +([\w.]+): "0x\w{8}(\w{1,8192})"', text, re.MULTILINE))
    return re.sub(
        r"dense_resource<([\w.]+)>",
        lambda match: f'dense<"0x{small[match[1]]}">' if match[1] in small else match[0],
        text,
    )


def export(instance: Instance, mlir: Path, fault: Fault | None = None) -> None:
    """Write the program in the torch dialect. It is traced first, which spells out gradients.

    iree-turbine 3.9.0 cannot make globals of large bf16 weights. A program with bf16 weights goes
    straight to the importer that iree-turbine uses, which writes them as literals.
    """
    from iree.compiler.extras.fx_importer import FxImporter
    from iree.turbine import aot

    module = ProgramModule(instance, fault)
    inputs = module.example_inputs()
    traced = make_fx(module)(*inputs)
    if any(weight.dtype == torch.bfloat16 for weight in module.parameters()):
        exported = torch.export.export(traced, inputs)
        importer = FxImporter()
        importer.import_frozen_program(
            exported.run_decompositions(aot.current_aot_decompositions())
        )
        mlir.write_text(_inline_small_resources(str(importer.module)))
    else:
        aot.export(traced, args=inputs).save_mlir(mlir)
