"""Transformer-like programs of a chosen size, with one compiler bug in the middle."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

_GPU = ("--iree-hal-target-device=hip", "--iree-rocm-target=gfx942")
TOKENS, WIDTH, HEADS = 128, 1024, 16
_BLOCK = 1 << 16


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    element: str

    @property
    def type(self) -> str:
        return f"tensor<{'x'.join(map(str, self.shape))}x{self.element}>"


class _Builder:
    """Writes one function. Weights are inline resources up to a budget, and arguments after it."""

    def __init__(self, weight_bytes: int) -> None:
        self.lines: list[str] = []
        self.arguments: list[Tensor] = []
        self.resources: dict[str, int] = {}
        self.ops = 3  # the module, the function and its return
        self._weight_bytes = weight_bytes

    def emit(self, text: str, shape: tuple[int, ...], element: str, ops: int = 1) -> Tensor:
        """One op, with `ops` counting those inside it. `$T` stands for its type."""
        result = Tensor(f"%v{len(self.lines)}", shape, element)
        self.lines.append(f"  {result.name} = {text.replace('$T', result.type)}\n")
        self.ops += ops
        return result

    def argument(self, *shape: int) -> Tensor:
        self.arguments.append(Tensor(f"%a{len(self.arguments)}", shape, "f16"))
        return self.arguments[-1]

    def weight(self, rows: int, columns: int) -> Tensor:
        if sum(self.resources.values()) >= self._weight_bytes:
            return self.argument(rows, columns)
        name = f"weight{len(self.resources)}"
        self.resources[name] = rows * columns * 2
        return self.emit(f"arith.constant dense_resource<{name}> : $T", (rows, columns), "f16")

    def generic(self, maps: str, inputs: list[Tensor], element: str, *body: str) -> Tensor:
        """`maps` reads like einsum's `ik,kj->ij`. The body sees %x0, %x1, ... and %out.

        Its last op defines %r, which is yielded.
        """
        read, written = maps.split("->")
        sizes = {
            letter: size
            for letters, tensor in zip(read.split(","), inputs, strict=True)
            for letter, size in zip(letters, tensor.shape, strict=True)
        }
        loops = [*written, *(letter for letter in sizes if letter not in written)]
        shape = tuple(sizes[letter] for letter in written)
        out = self.emit("tensor.empty() : $T", shape, element)
        if len(loops) > len(written):
            zero = self.emit(f"arith.constant 0.0 : {element}", (), element)
            fill = f"linalg.fill ins({zero.name} : {element}) outs({out.name} : $T) -> $T"
            out = self.emit(fill, shape, element, ops=2)
        affine = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(letters)})>"
            for letters in [*read.split(","), written]
        )
        kinds = ", ".join('"parallel"' if loop in written else '"reduction"' for loop in loops)
        names, types = (", ".join(getattr(x, part) for x in inputs) for part in ("name", "type"))
        scalars = "".join(f"%x{at}: {tensor.element}, " for at, tensor in enumerate(inputs))
        text = (
            f"linalg.generic {{indexing_maps = [{affine}], iterator_types = [{kinds}]}} "
            f"ins({names} : {types}) outs({out.name} : $T) {{\n  ^bb0({scalars}%out: {element}):\n"
            + "".join(f"    {line}\n" for line in [*body, f"linalg.yield %r : {element}"])
            + "  } -> $T"
        )
        return self.emit(text, shape, element, ops=len(body) + 2)

    def contract(self, maps: str, left: Tensor, right: Tensor) -> Tensor:
        """f16 operands, summed in f32."""
        return self.generic(
            maps,
            [left, right],
            "f32",
            "%p = arith.extf %x0 : f16 to f32",
            "%q = arith.extf %x1 : f16 to f32",
            "%m = arith.mulf %p, %q : f32",
            "%r = arith.addf %out, %m : f32",
        )

    def each(self, inputs: list[Tensor], element: str, *body: str) -> Tensor:
        letters = "ijk"[: len(inputs[0].shape)]
        return self.generic(
            f"{','.join([letters] * len(inputs))}->{letters}", inputs, element, *body
        )

    def narrow(self, x: Tensor) -> Tensor:
        return self.each([x], "f16", "%r = arith.truncf %x0 : f32 to f16")

    def linear(self, x: Tensor, outputs: int) -> Tensor:
        return self.contract("ik,jk->ij", x, self.weight(outputs, x.shape[1]))

    def split_heads(self, x: Tensor) -> Tensor:
        shape = (TOKENS, HEADS, WIDTH // HEADS)
        text = f"tensor.expand_shape {x.name} [[0], [1, 2]] output_shape {list(shape)}"
        return self.emit(f"{text} : {x.type} into $T", shape, x.element)

    def merge_heads(self, x: Tensor) -> Tensor:
        text = f"tensor.collapse_shape {x.name} [[0], [1, 2]] : {x.type} into $T"
        return self.emit(text, (TOKENS, WIDTH), x.element)

    def softmax(self, x: Tensor) -> Tensor:
        out = self.emit("tensor.empty() : $T", x.shape, x.element)
        text = f"dimension({len(x.shape) - 1}) ins({x.name} : $T) outs({out.name} : $T) -> $T"
        return self.emit(f"linalg.softmax {text}", x.shape, x.element)


def _normalize(b: _Builder, x: Tensor) -> Tensor:
    widen = "%w = arith.extf %x0 : f16 to f32"
    square = ("%s = arith.mulf %w, %w : f32", "%r = arith.addf %out, %s : f32")
    energy = b.generic("ij->i", [x], "f32", widen, *square)
    scale = ("%s = math.rsqrt %x1 : f32", "%n = arith.mulf %w, %s : f32")
    return b.generic(
        "ij,i->ij", [x, energy], "f16", widen, *scale, "%r = arith.truncf %n : f32 to f16"
    )


def _add_residual(b: _Builder, x: Tensor, change: Tensor) -> Tensor:
    return b.each(
        [x, change], "f16", "%n = arith.truncf %x1 : f32 to f16", "%r = arith.addf %x0, %n : f16"
    )


def _layer(b: _Builder, x: Tensor) -> Tensor:
    normal = _normalize(b, x)
    query, key, value = (b.split_heads(b.narrow(b.linear(normal, WIDTH))) for _ in range(3))
    shares = b.narrow(b.softmax(b.contract("ihk,jhk->hij", query, key)))
    context = b.merge_heads(b.narrow(b.contract("hij,jhk->ihk", shares, value)))
    x = _add_residual(b, x, b.linear(context, WIDTH))
    hidden = b.linear(_normalize(b, x), 6 * WIDTH)
    gate = ("%t = math.tanh %x0 : f32", "%g = arith.mulf %x0, %t : f32")
    active = b.each([hidden], "f16", *gate, "%r = arith.truncf %g : f32 to f16")
    return _add_residual(b, x, b.linear(active, WIDTH))


def _bad_dispatch(b: _Builder, x: Tensor) -> Tensor:
    """A per-head adapter that sums in f16 fails vector distribution."""
    operands = [b.split_heads(x), b.argument(HEADS, WIDTH // HEADS, WIDTH // HEADS)]
    body = ("%m = arith.mulf %x0, %x1 : f16", "%r = arith.addf %out, %m : f16")
    return b.merge_heads(b.generic("ihk,hjk->ihj", operands, "f16", *body))


def _bad_fusion(b: _Builder, x: Tensor) -> Tensor:
    """A gated memory read breaks dominance under horizontal fusion, before there are dispatches."""
    memory = b.argument(WIDTH, WIDTH)
    prior = b.linear(x, WIDTH)
    values, gates = (b.narrow(b.linear(memory, WIDTH)) for _ in range(2))
    operands = [prior, b.contract("ik,jk->ij", x, gates)]
    mixed = b.narrow(b.each(operands, "f32", "%r = arith.addf %x0, %x1 : f32"))
    return _add_residual(b, x, b.contract("ik,jk->ij", mixed, values))


@dataclass(frozen=True)
class Bug:
    build: Callable[[_Builder, Tensor], Tensor]
    flags: tuple[str, ...]


BUGS = {
    "bad dispatch": Bug(_bad_dispatch, _GPU),
    "bad fusion": Bug(
        _bad_fusion, (*_GPU, "--iree-dispatch-creation-enable-fuse-horizontal-contractions")
    ),
}


def write_layers_with_a_wrong_one(path: Path, ops: int) -> int:
    """Small f32 layers, of which the middle one truncates to integers. vmvx rounds there."""
    b = _Builder(0)
    b.arguments += [Tensor("%x", (4, 16), "f32"), Tensor("%w", (16, 16), "f32")]
    x, weight = b.arguments
    is_written = False
    while b.ops < ops:
        terms = ("%m = arith.mulf %x0, %x1 : f32", "%r = arith.addf %out, %m : f32")
        mixed = b.generic("ik,jk->ij", [x, weight], "f32", *terms)
        scale = f"%c = arith.constant {0.01 + b.ops / 1e6:.6f} : f32"
        gate = ("%t = math.tanh %x1 : f32", "%s = arith.mulf %t, %c : f32")
        x = b.each([x, mixed], "f32", scale, *gate, "%r = arith.addf %x0, %s : f32")
        if b.ops >= ops / 2 and not is_written:
            whole = "%i = arith.fptosi %x0 : f32 to i32"
            x, is_written = b.each([x], "f32", whole, "%r = arith.sitofp %i : i32 to f32"), True
    arguments = ", ".join(f"{tensor.name}: {tensor.type}" for tensor in b.arguments)
    head = f"func.func @forward({arguments}) -> {x.type} {{\n"
    path.write_text("".join([head, *b.lines, f"  return {x.name} : {x.type}\n}}\n"]))
    return b.ops


def write_program(path: Path, ops: int, bug: str, weight_bytes: int = 0) -> int:
    """Write whole layers up to at least `ops` ops in generic form, and return the exact count."""
    b = _Builder(weight_bytes)
    x = b.argument(TOKENS, WIDTH)
    while b.ops < ops / 2:
        x = _layer(b, x)
    x = BUGS[bug].build(b, x)
    while b.ops < ops:
        x = _layer(b, x)
    if sum(b.resources.values()) < weight_bytes:
        raise ValueError(f"{ops} ops have too few layers for {weight_bytes} bytes of weights")
    arguments = ", ".join(f"{tensor.name}: {tensor.type}" for tensor in b.arguments)
    with path.open("w") as file:
        file.write(f"// RUN: iree-compile %s {' '.join(BUGS[bug].flags)}\n")
        file.write(f"func.func @forward({arguments}) -> {x.type} {{\n")
        file.writelines([*b.lines, f"  return {x.name} : {x.type}\n}}\n"])
        if b.resources:
            file.write("{-#\n  dialect_resources: {\n    builtin: {")
            for number, (name, size) in enumerate(b.resources.items()):
                # A blob starts with its alignment. Each differs, so that none is merged away.
                file.write(f'{"," if number else ""}\n      {name}: "0x40000000')
                file.writelines([random.Random(number).randbytes(_BLOCK).hex()] * (size // _BLOCK))
                file.write('"')
            file.write("\n    }\n  }\n#-}\n")
    return b.ops
