"""Generated code that crashes, hangs, or fails only sometimes.

No wheel does these on demand, so a script spoils the IR at O3 and then starts the real compiler.
"""

import json

import pytest
from support import triage, write_script

from triage.compiler.runtime import find_runtime

FLAGS = ("--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=generic")
SPOILING = "--iree-opt-level=O3"
PROGRAM = """
func.func @main(%table: tensor<8xf32>, %keys: tensor<8xi64>) -> tensor<8xf32> {{
  %sines = math.sin %table : tensor<8xf32>
  %empty = tensor.empty() : tensor<8xf32>
  %found = linalg.generic {{
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}} ins(%keys : tensor<8xi64>) outs(%empty : tensor<8xf32>) {{
  ^bb0(%key: i64, %out: f32):
    {body}
    linalg.yield %value : f32
  }} -> tensor<8xf32>
  %sum = arith.addf %found, %sines : tensor<8xf32>
  %result = math.tanh %sum : tensor<8xf32>
  return %result : tensor<8xf32>
}}
"""
LOOK_UP = """%c8 = arith.constant 8 : i64
    %slot = arith.remui %key, %c8 : i64
    %at = arith.index_cast %slot : i64 to index
    %value = tensor.extract %sines[%at] : tensor<8xf32>"""
COUNT_BITS = """%c0 = arith.constant 0 : i64
    %c1 = arith.constant 1 : i64
    %end:2 = scf.while (%rest = %key, %bits = %c0) : (i64, i64) -> (i64, i64) {
      %more = arith.cmpi ne, %rest, %c0 : i64
      scf.condition(%more) %rest, %bits : i64, i64
    } do {
    ^bb0(%rest: i64, %bits: i64):
      %half = arith.shrui %rest, %c1 : i64
      %next = arith.addi %bits, %c1 : i64
      scf.yield %half, %next : i64, i64
    }
    %value = arith.sitofp %end#1 : i64 to f32"""
INPUTS = ("--input=8xf32=1,2,3,4,5,6,7,8", "--input=8xi64=1,2,3,4,5,6,7,1099511627777")


@pytest.fixture
def reduce_spoiled(toolchain, fake_compiler, tmp_path):
    def run(body, right, wrong, *options, runtime=None):
        compiler = fake_compiler(f"""
if {SPOILING!r} in args:
    args[0] = os.path.join(os.environ.get("TMPDIR", "."), "spoiled.mlir")
    open(args[0], "w").write(ir.replace({right!r}, {wrong!r}))
os.execv({str(toolchain.compile)!r}, ["iree-compile", *args])
""")
        compiler.with_name("iree-run-module").symlink_to(runtime or find_runtime(toolchain))
        source, bundle = tmp_path / "input.mlir", tmp_path / "bundle"
        source.write_text(PROGRAM.format(body=body))
        argv = [source, "--run", "--json", "-o", bundle, "--compiler", compiler, *INPUTS, *options]
        done = triage("reduce", *argv, "--", *FLAGS, SPOILING)
        assert done.returncode == 0, done.stderr
        report, repro = json.loads(done.stdout), (bundle / "repro.mlir").read_text()
        assert report["confirmed"] and report["failure"]["kind"] == "runtime-error"
        assert SPOILING in report["flags"] and right in repro and "math.tanh" not in repro
        return report

    return run


def test_a_crash_keeps_the_op_that_was_miscompiled(reduce_spoiled):
    report = reduce_spoiled(LOOK_UP, "arith.remui", "arith.ori")
    assert "SIGSEGV" in report["failure"]["signature"]


def test_a_hang_keeps_the_loop_that_the_reference_ends(reduce_spoiled):
    report = reduce_spoiled(COUNT_BITS, "arith.shrui", "arith.ori", "--timeout=3")
    assert "hang" in report["failure"]["signature"]


def test_a_crash_that_comes_only_sometimes_is_repeated(reduce_spoiled, toolchain, tmp_path):
    # The script makes the module hold a number, and the runtime dies of that in one run of three.
    runtime = write_script(
        tmp_path / "racy-runtime",
        f"""
import os, random, struct, sys
module = next((a.partition("=")[2] for a in sys.argv if a.startswith("--module=")), None)
if module and struct.pack("f", 54321.125) in open(module, "rb").read() and random.random() < 0.5:
    os.kill(os.getpid(), 11)
os.execv({str(find_runtime(toolchain))!r}, sys.argv)
""",
    )
    body = """%scale = arith.constant 12345.125 : f32
    %number = arith.sitofp %key : i64 to f32
    %value = arith.mulf %number, %scale : f32"""
    reduce_spoiled(body, "12345.125", "54321.125", runtime=runtime)


def test_an_error_that_needs_no_threads_is_shipped_without_them(tmp_path):
    """With them, the real runtime deadlocks after the error in about one run of four."""
    source, bundle = tmp_path / "input.mlir", tmp_path / "bundle"
    source.write_text("""func.func @main(%n: i32, %x: tensor<4xf32>) -> (i32, tensor<4xf32>) {
      %e = math.exp %x : tensor<4xf32>
      %limit = arith.constant 5 : i32
      %fits = arith.cmpi slt, %n, %limit : i32
      cf.assert %fits, "too many"
      return %n, %e : i32, tensor<4xf32>
    }""")
    inputs = ("--input=9", "--input=4xf32=1")
    done = triage("reduce", source, "--run", "-o", bundle, *inputs, "--", *FLAGS)
    assert "(confirmed)" in done.stdout and "too many" in done.stdout, done.stderr
    assert "--device=local-sync" in (bundle / "run.flags").read_text()
