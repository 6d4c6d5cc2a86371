"""Torch and ONNX ops that compile, one to a function. Written out, each would fill ten lines.

An operand is a tensor's sizes and element type, such as "2x?xf16" (by default f32), or a constant.
"""

import itertools


def _tensor(short):
    *sizes, element = (short if "f" in short or "i" in short else f"{short}xf32").split("x")
    return f"!torch.vtensor<[{','.join(sizes)}],{element}>"


class _Function:
    def __init__(self):
        self.arguments, self.lines = [], []
        self._numbers = itertools.count()

    def op(self, name, operands, results, attributes=""):
        """Appends an op, and returns the name and the type of each result."""
        value = f"%v{next(self._numbers)}"
        names, types = (", ".join(each[side] for each in operands) for side in (0, 1))
        self.lines.append(
            f'{value}:{len(results)} = "{name}"({names}) {{{attributes}}}'
            f" : ({types}) -> ({', '.join(results)})"
        )
        return [(f"{value}#{number}", type) for number, type in enumerate(results)]

    def argument(self, short):
        self.arguments.append((f"%a{len(self.arguments)}", _tensor(short)))
        return self.arguments[-1]

    def torch_operand(self, given):
        if isinstance(given, str):
            return self.argument(given)
        if isinstance(given, list):
            item = "vtensor" if given and isinstance(given[0], str) else "int"
            items = [self.torch_operand(each) for each in given]
            return self.op("torch.prim.ListConstruct", items, [f"!torch.list<{item}>"])[0]
        kind = "none" if given is None else type(given).__name__
        value = "" if given is None else f"value = {str(given).lower()}"
        return self.op(f"torch.constant.{kind}", [], [f"!torch.{kind}"], value)[0]

    def onnx_operand(self, given):
        if given is None or isinstance(given, str):
            return self.torch_operand(given)
        first = given[0] if isinstance(given, list) else given
        short = "si64" if isinstance(first, int) else "f32"
        short = f"{len(given)}x{short}" if isinstance(given, list) else short
        value = f'name = "onnx.Constant", torch.onnx.value = dense<{given}> : tensor<{short}>'
        return self.op("torch.operator", [], [_tensor(short)], value)[0]

    def returning(self, results, name, attributes):
        arguments = ", ".join(f"{value}: {type}" for value, type in self.arguments)
        values, types = (", ".join(each[side] for each in results) for side in (0, 1))
        body = "\n".join([*self.lines, f"return {values} : {types}"])
        head = f'func.func @"{name}"({arguments}) -> ({types}) attributes {{{attributes}}}'
        return f"{head} {{\n{body}\n}}\n"


_serial = itertools.count()


def aten(name, *operands, gives):
    function = _Function()
    values = [function.torch_operand(each) for each in operands]
    results = function.op(f"torch.aten.{name}", values, list(map(_tensor, gives.split())))
    return function.returning(
        results, f"{name}.{next(_serial)}", "torch.assume_strict_symbolic_shapes"
    )


def _onnx_attribute(value):
    if isinstance(value, list):
        return f"[{', '.join(map(_onnx_attribute, value))}]"
    return f'"{value}"' if isinstance(value, str) else f"{value} : si64"


def onnx(name, *operands, gives, **attributes):
    function = _Function()
    values = [function.onnx_operand(each) for each in operands]
    entries = [f"torch.onnx.{key} = {_onnx_attribute(value)}" for key, value in attributes.items()]
    table = ", ".join([f'name = "onnx.{name}"', *entries])
    results = function.op("torch.operator", values, list(map(_tensor, gives.split())), table)
    versions = "torch.onnx_meta.ir_version = 9 : si64, torch.onnx_meta.opset_version = 20 : si64"
    return function.returning(results, f"{name}.{next(_serial)}", versions)


TORCH = [
    aten("add.Tensor", "4x6x8", "6x1", 1, gives="4x6x8"),
    aten("div.Tensor", "4x?", "4x?", gives="4x?"),
    aten("remainder.Scalar", "4x6xsi64", 3, gives="4x6xsi64"),
    aten("where.self", "4x1xi1", "4x6", "6", gives="4x6"),
    aten("to.dtype", "4x6", 5, False, False, None, gives="4x6xf16"),
    aten("softmax.int", "4x6x8", 2, None, gives="4x6x8"),
    aten("cumsum", "4x6", 1, None, gives="4x6"),
    aten("sort", "4x6", -1, False, gives="4x6 4x6xsi64"),
    aten("flip", "4x6", [1], gives="4x6"),
    aten("triu", "4x6", 1, gives="4x6"),
    aten("matmul", "3x1x4x6", "5x6x8", gives="3x5x4x8"),
    aten("matmul", "4x6", "6", gives="4"),
    aten("bmm", "3x4x?", "3x?x8", gives="3x4x8"),
    aten("addmm", "8", "4x6", "6x8", 1, 1, gives="4x8"),
    aten("linear", "3x4x6", "8x6", "8", gives="3x4x8"),
    aten("linear", "4x6", "8x6", None, gives="4x8"),
    aten("sum", "4x6", None, gives="f32"),
    aten("sum.dim_IntList", "4x6x8", [0, -1], True, None, gives="1x6x1"),
    aten("max.dim", "4x6", 1, False, gives="4 4xsi64"),
    aten("var.correction", "4x6", [1], 1, False, gives="4"),
    aten("argmax", "4x6", None, False, gives="si64"),
    aten("transpose.int", "4x6x8", 0, -1, gives="8x6x4"),
    aten("t", "4x6", gives="6x4"),
    aten("permute", "4x6x8", [2, 0, 1], gives="8x4x6"),
    aten("unsqueeze", "4x?", 1, gives="4x1x?"),
    aten("flatten.using_ints", "4x6x8", 1, 2, gives="4x48"),
    aten("flatten.using_ints", "4x1x8", 0, 1, gives="4x8"),
    aten("squeeze.dim", "4x1x6", 1, gives="4x6"),
    aten("slice.Tensor", "4x12", 1, 2, 10, 2, gives="4x4"),
    aten("select.int", "4x6", 1, 5, gives="4"),
    aten("cat", ["4x6", "4x8"], 1, gives="4x14"),
    aten("layer_norm", "4x6", [6], "6", "6", 0.5, False, gives="4x6"),
    aten("batch_norm", "2x4x6", "4", "4", "4", "4", False, 0.5, 0.5, False, gives="2x4x6"),
    aten("conv2d", "2x4x9x9", "6x4x3x3", "6", [2, 2], [1, 1], [1, 1], 1, gives="2x6x5x5"),
    aten("conv2d", "2x4x8x8", "4x1x3x3", None, [1, 1], [0, 0], [2, 2], 4, gives="2x4x4x4"),
    aten("max_pool2d", "2x4x9x9", [3, 3], [2, 2], [1, 1], [1, 1], False, gives="2x4x5x5"),
    aten("avg_pool2d", "2x4x9x9", [2, 2], [2, 2], [0, 0], True, True, None, gives="2x4x5x5"),
    aten(
        "scaled_dot_product_attention",
        *("2x3x4x8", "2x3x6x8", "2x3x6x16", None, 0.0, False, None, False),
        gives="2x3x4x16",
    ),
    aten("view", "4x6", [2, 12], gives="2x12"),
    aten("expand", "1x6", [4, 6], False, gives="4x6"),
    # No file lists these.
    aten("constant_pad_nd", "4x6", [1, 2], 0.5, gives="4x9"),
    aten("scatter.src", "4x6x8", 2, "4x6x8xsi64", "4x6x8", gives="4x6x8"),
    aten("gather", "4x6", 1, "4x6xsi64", False, gives="4x6"),
]

ONNX = [
    onnx("Add", "4x6x8", "6x1", gives="4x6x8"),
    onnx("Div", "4x3xsi64", [2, 3, 4], gives="4x3xsi64"),
    onnx("PRelu", "2x4x6", "4x1", gives="2x4x6"),
    onnx("Cast", "4x?", gives="4x?xf16", to=10),
    onnx("Clip", "4x6", 0.5, 6.0, gives="4x6"),
    onnx("Softmax", "4x6x8", gives="4x6x8", axis=2),
    onnx("CumSum", "4x6", 1, gives="4x6"),
    onnx("Trilu", "4x6", 1, gives="4x6", upper=0),
    onnx("MatMul", "3x4x6", "6x8", gives="3x4x8"),
    onnx("Gemm", "6x4", "8x6", "8", gives="4x8", transA=1, transB=1),
    onnx("ReduceSum", "4x6x8", [0, 2], gives="6", keepdims=0),
    onnx("ReduceMean", "4x6x8", [-1], gives="4x6x1"),
    onnx("ArgMax", "4x6", gives="4x1xsi64", axis=1),
    onnx("Transpose", "4x6x8", gives="8x4x6", perm=[2, 0, 1]),
    onnx("Concat", "4x6", "4x8", gives="4x14", axis=-1),
    onnx("Flatten", "4x6x8", gives="24x8", axis=2),
    onnx("Unsqueeze", "4x6", [1], gives="4x1x6"),
    onnx("Squeeze", "4x1x6", [1], gives="4x6"),
    onnx("Pad", "4x6", [0, 1, 0, 2], 0.5, gives="4x9"),
    onnx("Pad", "4x6", [0, 3, 0, 3], gives="4x12", mode="reflect"),
    onnx("Resize", "2x3x4x4", None, [1.0, 1.0, 2.0, 2.0], gives="2x3x8x8", mode="nearest"),
    onnx("Conv", "2x4x9x9", "6x4x3x3", "6", gives="2x6x5x5", strides=[2, 2], pads=[1, 1, 1, 1]),
    onnx("Conv", "2x4x8x8", "6x2x3x3", gives="2x6x8x8", group=2, auto_pad="SAME_UPPER"),
    onnx("MaxPool", "2x4x9x9", gives="2x4x4x4", kernel_shape=[3, 3], strides=[2, 2]),
    onnx("GlobalAveragePool", "2x4x6x6", gives="2x4x1x1"),
    onnx("BatchNormalization", "2x4x6", "4", "4", "4", "4", gives="2x4x6"),
    onnx("InstanceNormalization", "2x4x6x6", "4", "4", gives="2x4x6x6"),
    onnx("LayerNormalization", "4x6x8", "8", "8", gives="4x6x8", axis=-1),
    onnx("Reshape", "4x6", [2, 12], gives="2x12"),
    onnx("Slice", "4x12", [2], [10], [1], [2], gives="4x4"),
    onnx("Split", "4x6", [2, 4], gives="4x2 4x4", axis=1),
    # No file lists these.
    onnx("Gather", "4x6", [5, 0], gives="4x2", axis=1),
    onnx("DepthToSpace", "1x8x2x2", gives="1x2x4x4", blocksize=2),
]
