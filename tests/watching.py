"""What the tests of `triage watch` share."""

import importlib.util
import json
import sys
import textwrap

import pytest
from support import triage

needs_pytorch = pytest.mark.skipif(
    not (importlib.util.find_spec("torch") and importlib.util.find_spec("iree.turbine")),
    reason="PyTorch and iree-turbine are not installed: add the extra [torch]",
)
needs_jax = pytest.mark.skipif(
    not importlib.util.find_spec("jax"), reason="JAX is not installed: add the extra [jax]"
)

# vmvx rounds where `arith.fptosi` must truncate, so this is wrong for 1.75 and right for 1.25.
TRUNCATE = """
import iree.compiler, iree.runtime as rt, numpy as np
IR = '''func.func @main(%x: tensor<2xf32>) -> tensor<2xi32> {
  %0 = arith.fptosi %x : tensor<2xf32> to tensor<2xi32>
  return %0 : tensor<2xi32>
}'''
def load():
    binary = iree.compiler.compile_str(IR, target_backends=["vmvx"])
    return rt.load_vm_flatbuffer(binary, driver="local-sync").main
def both(number):
    return np.full(2, number, "float32")
"""


def write(folder, *parts, name="script.py"):
    (folder / name).write_text("".join(map(textwrap.dedent, parts)))
    return folder / name


def watch(folder, *parts, options=()):
    """Write a script and watch it. Return the JSON document, with the process under `done`."""
    script = write(folder, *parts)
    done = triage("watch", "--json", "--no-smallest", *options, sys.executable, script, cwd=folder)
    document = json.loads(done.stdout)
    assert document["status"] == done.returncode
    assert document["notices"] == []
    return {**document, "done": done}


def only_bundle(document):
    assert len(document["reductions"]) == 1, document["done"].stderr
    assert document["reductions"][0]["confirmed"]
    return document["reductions"][0]


def blamed_line(reduction):
    source = reduction["source"][0]
    with open(source["file"]) as file:  # noqa: PTH123
        return file.readlines()[source["line"] - 1].strip()
