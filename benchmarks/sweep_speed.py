"""What it costs `triage matrix` to give every dispatch a verdict, beside a shell loop that does so.

    python benchmarks/sweep_speed.py [--layers 12] [--chips gfx942,gfx1100] [-j N] [--launcher]

The model is a decoder of that many layers with a dynamic sequence length. Its last op, an argmax,
fails in code generation, and the same model without it compiles. One run measures three ratios:

- A passing cell against a plain compile of the same model.
- Each failing cell against that plain compile. A cell is swept alone, with an empty cache.
- A shell loop that dumps the dispatches and compiles each, against one sweep, over all the chips
  and five flag sets. The two must agree on the dispatches that fail. The loop calls the native
  binary. With --launcher it calls the `iree-compile` that pip installs, which is slower to start.

The first two are ratios of processor time, without what `triage` takes to start. The third is given
for wall time and for processor time. Exits 1 if a ratio misses its target.
"""

import argparse
import json
import os
import platform
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.case import QUICK_STACKS
from triage.compiler.targets import Target
from triage.compiler.toolchain import find_toolchain
from triage.system.pool import default_jobs

MAX_PASSING_RATIO, MAX_FAILING_RATIO, MIN_SPEEDUP = 1.15, 2.5, 2.0
FLAG_SETS = {
    "default": [],
    "O3": ["--iree-opt-level=O3"],
    "aggressive-fusion": ["--iree-dispatch-creation-enable-aggressive-fusion"],
    "no-const-hoisting": ["--iree-opt-const-expr-hoisting=false"],
    "global-isel": ["--iree-rocm-llvm-global-isel"],
}
WIDTH, HEADS, HEAD_WIDTH, HIDDEN, VOCABULARY = 576, 9, 64, 1536, 49152
LOOP = """
{compile} {model} {flags} --compile-to=executable-sources -o /dev/null \\
  --iree-hal-dump-executable-sources-to={dumps}
for source in {dumps}/*.mlir; do
  {compile} "$source" {flags} --compile-from=executable-sources -o /dev/null ||
    echo {column} "$(basename "$source" .mlir)"
done
"""


def tensor(*sizes: int | str, element: str = "f16") -> str:
    return f"!torch.vtensor<[{','.join(map(str, sizes))}],{element}>"


class Decoder:
    """Writes the model in Torch's ops, with its weights as external parameters."""

    def __init__(self) -> None:
        self.globals: list[str] = []
        self.body: list[str] = []
        self.types = {"%x": tensor(1, "?", WIDTH)}

    def op(self, name: str, *operands: str, result: str) -> str:
        typed = ", ".join(self.types[operand] for operand in operands)
        return self._define(
            f"torch.aten.{name} {', '.join(operands)} : {typed} -> {result}", result
        )

    def constant(self, value: bool | int | float | None) -> str:
        if value is None:
            return self._define("torch.constant.none", "!torch.none")
        kind = type(value).__name__
        written = f"{value:e}" if kind == "float" else str(value).lower()
        return self._define(f"torch.constant.{kind} {written}", f"!torch.{kind}")

    def integers(self, *numbers: int) -> str:
        items = ", ".join(self.constant(number) for number in numbers)
        types = ", ".join(["!torch.int"] * len(numbers))
        made = f"torch.prim.ListConstruct {items} : ({types}) -> !torch.list<int>"
        return self._define(made, "!torch.list<int>")

    def weight(self, *sizes: int) -> str:
        name, builtin = f"w{len(self.globals)}", f"tensor<{'x'.join(map(str, sizes))}xf16>"
        parameter = f'#flow.parameter.named<"model"::"{name}">'
        self.globals.append(f"util.global private @{name} = {parameter} : {builtin}")
        loaded = self._define(f"util.global.load @{name} : {builtin}", builtin)
        converted = f"torch_c.from_builtin_tensor {loaded} : {builtin} -> {tensor(*sizes)}"
        return self._define(converted, tensor(*sizes))

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        weight, bias = self.weight(outputs, inputs), self.constant(None)
        return self.op("linear", x, weight, bias, result=tensor(1, "?", outputs))

    def norm(self, x: str) -> str:
        whole, column, constant = self.types[x], tensor(1, "?", 1), self.constant
        squares = self.op("mul.Tensor", x, x, result=whole)
        axis = self.integers(-1)
        mean = self.op("mean.dim", squares, axis, constant(True), constant(None), result=column)
        raised = self.op("add.Scalar", mean, constant(1e-5), constant(1), result=column)
        scaled = self.op("mul.Tensor", x, self.op("rsqrt", raised, result=column), result=whole)
        return self.op("mul.Tensor", self.weight(WIDTH), scaled, result=whole)

    def attention(self, x: str) -> str:
        by_token, by_head = tensor(1, "?", HEADS, HEAD_WIDTH), tensor(1, HEADS, "?", HEAD_WIDTH)
        scores, constant = tensor(1, HEADS, "?", "?"), self.constant

        def swapped(value: str, first: int, result: str) -> str:
            return self.op(
                "transpose.int", value, constant(first), constant(first + 1), result=result
            )

        def heads() -> str:
            shape = self.integers(1, -1, HEADS, HEAD_WIDTH)
            split = self.op("view", self.linear(x, WIDTH, WIDTH), shape, result=by_token)
            return swapped(split, 1, by_head)

        keys = swapped(heads(), 2, tensor(1, HEADS, HEAD_WIDTH, "?"))
        logits = self.op("matmul", heads(), keys, result=scores)
        shares = self.op("softmax.int", logits, constant(-1), constant(None), result=scores)
        mixed = swapped(self.op("matmul", shares, heads(), result=by_head), 1, by_token)
        joined = self.op("reshape", mixed, self.integers(1, -1, WIDTH), result=self.types[x])
        return self.linear(joined, WIDTH, WIDTH)

    def feed_forward(self, x: str) -> str:
        wide = tensor(1, "?", HIDDEN)
        gate = self.op("silu", self.linear(x, WIDTH, HIDDEN), result=wide)
        gated = self.op("mul.Tensor", gate, self.linear(x, WIDTH, HIDDEN), result=wide)
        return self.linear(gated, HIDDEN, WIDTH)

    def text(self, layers: int, *, with_argmax: bool) -> str:
        x, constant = "%x", self.constant
        for _ in range(layers):
            for block in (self.attention, self.feed_forward):
                x = self.op("add.Tensor", x, block(self.norm(x)), constant(1), result=self.types[x])
        x = self.linear(self.norm(x), WIDTH, VOCABULARY)
        if with_argmax:
            tokens = tensor(1, "?", element="si64")
            x = self.op("argmax", x, constant(-1), constant(False), result=tokens)
        header = (
            f"func.func @main(%x: {self.types['%x']}) -> {self.types[x]} "
            "attributes {torch.assume_strict_symbolic_shapes} {"
        )
        return "\n".join(
            [*self.globals, header, *self.body, f"return {x} : {self.types[x]}", "}\n"]
        )

    def _define(self, operation: str, type: str) -> str:
        name = f"%v{len(self.types)}"
        self.types[name] = type
        self.body.append(f"  {name} = {operation}")
        return name


@dataclass(frozen=True)
class Timed:
    wall_seconds: float
    processor_seconds: float
    output: str


def timed(argv: list[str], env: dict[str, str]) -> Timed:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started, before = time.perf_counter(), used()
    done = subprocess.run(argv, env=os.environ | env, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return Timed(time.perf_counter() - started, used() - before, done.stdout)


def run(
    layers: int, chips: list[str], jobs: int, folder: Path, launcher: bool
) -> dict[str, object]:
    toolchain = find_toolchain()
    passing, failing, sets = folder / "passing.mlir", folder / "failing.mlir", folder / "sets.yaml"
    passing.write_text(Decoder().text(layers, with_argmax=False))
    failing.write_text(Decoder().text(layers, with_argmax=True))
    sets.write_text(json.dumps({"sets": FLAG_SETS}))
    targets = {chip: list(Target.named(chip).flags(toolchain)) for chip in chips}

    def sweep(model: Path, *options: str) -> Timed:
        argv = [sys.executable, "-m", "triage", "matrix", str(model), "--json", f"-j{jobs}"]
        return timed([*argv, *options], {"TRIAGE_CACHE_DIR": str(folder / "cache")})

    first = targets[chips[0]]
    sweep(passing, "--", *first)  # which reads the compiler from disk, and fills the caches
    sweep(failing, "--", *first, *FLAG_SETS["global-isel"])
    start_up = sweep(passing, "--", *first).processor_seconds
    plain = timed([str(toolchain.compile), str(passing), *first, "-o", os.devnull], QUICK_STACKS)

    def ratio_of_cell(model: Path, flag_set: str) -> float:
        swept = sweep(model, "--no-cache", "--", *first, *FLAG_SETS[flag_set])
        [cell] = json.loads(swept.output)["cells"]
        assert cell["complete"] and bool(cell["failures"]) == (model == failing), cell
        return round((swept.processor_seconds - start_up) / plain.processor_seconds, 2)

    passing_ratio = ratio_of_cell(passing, "default")
    failing_ratios = {name: ratio_of_cell(failing, name) for name in ("default", "global-isel")}

    script = ""
    program = Path(sys.executable).with_name("iree-compile") if launcher else toolchain.compile
    for chip, target in targets.items():
        for name, flags in FLAG_SETS.items():
            words = {"compile": program, "model": failing, "dumps": folder / chip / name}
            quoted = {key: shlex.quote(str(word)) for key, word in words.items()}
            script += LOOP.format(flags=shlex.join(target + flags), column=name, **quoted)
    loop = timed(["sh", "-c", script], QUICK_STACKS)
    swept = sweep(failing, "--no-cache", f"--flag-sets={sets}", f"--target={','.join(chips)}")
    cells = json.loads(swept.output)["cells"]
    found = [
        f"{cell['flag_set'].rpartition('/')[2]} module_{name}"
        for cell in cells
        for bug in cell["failures"]
        for name in bug["dispatches"]
    ]
    assert sorted(found) == sorted(loop.output.splitlines()), "the loop found other dispatches"
    speedup = loop.wall_seconds / swept.wall_seconds
    return {
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "compiler": toolchain.version,
        "layers": layers,
        "jobs": jobs,
        "plain_compile_processor_seconds": round(plain.processor_seconds, 2),
        "passing_cell_ratio": passing_ratio,
        "failing_cell_ratios": failing_ratios,
        "cells": len(cells),
        "failing_cells": sum(bool(cell["failures"]) for cell in cells),
        "failing_dispatches": len(found),
        "loop_calls": "pip's launcher" if launcher else "the native binary",
        "loop_seconds": round(loop.wall_seconds, 1),
        "sweep_seconds": round(swept.wall_seconds, 1),
        "speedup": round(speedup, 2),
        "loop_processor_seconds": round(loop.processor_seconds, 1),
        "sweep_processor_seconds": round(swept.processor_seconds, 1),
        "processor_speedup": round(loop.processor_seconds / swept.processor_seconds, 2),
        "targets_met": passing_ratio <= MAX_PASSING_RATIO
        and max(failing_ratios.values()) <= MAX_FAILING_RATIO
        and speedup >= MIN_SPEEDUP,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--layers", type=int, default=12)
    parser.add_argument("--chips", default="gfx942,gfx1100")
    parser.add_argument("-j", "--jobs", type=int, default=default_jobs())
    parser.add_argument("--launcher", action="store_true")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        chips = arguments.chips.split(",")
        result = run(arguments.layers, chips, arguments.jobs, Path(folder), arguments.launcher)
    rows = "\n".join(f"{name:>32}  {value}" for name, value in result.items())
    print(json.dumps(result, indent=2) if arguments.json else rows)
    sys.exit(0 if result["targets_met"] else 1)


if __name__ == "__main__":
    main()
