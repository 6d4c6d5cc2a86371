"""Compiles and runs through IREE's own Python packages, with no framework."""

import os
import re
import signal
import subprocess
import sys

from support import SAMPLES, triage
from watching import TRUNCATE, only_bundle, watch, write

from triage.commands.watch.command import run_watched


def test_a_segfault_of_the_compiler_inside_python(tmp_path):
    document = watch(
        tmp_path,
        f"""
        from iree.compiler.api import Session, Source
        session = Session()
        session.set_flags("--iree-hal-target-backends=llvm-cpu")
        invocation = session.invocation()
        invocation.parse_source(Source.open_file(session, {str(SAMPLES / "segfault.mlir")!r}))
        invocation.execute()
        """,
        options=["--reducers", "delete-ops"],
    )
    assert document["status"] == 128 + signal.SIGSEGV
    assert document["calls"] == {"compiles": 1, "runs": 0}
    assert "createTriangularMatrix" in only_bundle(document)["failure"]["signature"]


def test_the_last_of_many_calls_in_a_spawned_worker(tmp_path):
    document = watch(
        tmp_path,
        TRUNCATE,
        """
        import multiprocessing
        def work():
            main = load()
            for step in range(3000):
                main(both(1.25))
            main(both(1.75))
        if __name__ == "__main__":
            multiprocessing.get_context("spawn").Process(target=work).start()
        """,
    )
    assert (document["status"], document["calls"]) == (0, {"compiles": 1, "runs": 3001})
    bundle = only_bundle(document)
    assert bundle["failure"]["kind"] == "wrong-result"
    assert "3000 runs were not examined" in document["done"].stderr
    assert triage("replay", "--run", bundle["bundle"], cwd=tmp_path).returncode == 0


def test_a_long_job_keeps_few_records_and_the_call_that_was_running(tmp_path):
    script = write(
        tmp_path,
        """
        import iree.compiler, iree.runtime as rt, numpy as np, signal
        IR = '''func.func @main(%n: i32) -> i32 {
          cf.br ^loop
        ^loop:
          %seen = util.optimization_barrier %n : i32
          %zero = arith.constant 0 : i32
          %stuck = arith.cmpi slt, %seen, %zero : i32
          cf.cond_br %stuck, ^loop, ^end
        ^end:
          return %n : i32
        }'''
        binary = iree.compiler.compile_str(IR, target_backends=["vmvx"])
        main = rt.load_vm_flatbuffer(binary, driver="local-sync").main
        for step in range(2000):
            main(step)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        main(-1)
        """,
    )
    ending, capture = run_watched([sys.executable, str(script)], to_stderr=False)
    assert (ending.status, capture.run_count) == (-signal.SIGVTALRM, 2001)
    kept = sorted(run.fields["call"] for run in capture.runs)
    assert kept == [*range(1, 17), 32, 64, 128, 256, 512, 1024, 2001]
    assert [run.fields["inputs"] for run in capture.runs if not run.has_returned] == [[-1]]


def test_child_compilers_count_once_and_parameters_outlive_their_file(tmp_path):
    document = watch(
        tmp_path,
        """
        import iree.runtime as rt, numpy as np, os, pathlib, subprocess
        pathlib.Path("a.mlir").write_text('''
          util.global private @w = #flow.parameter.named<"model"::"w"> : tensor<2xf32>
          func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
            %w = util.global.load @w : tensor<2xf32>
            %0 = arith.addf %x, %w : tensor<2xf32>
            return %0 : tensor<2xf32>
          }''')
        subprocess.run(["iree-compile", "--iree-hal-target-backends", "vmvx", "a.mlir", "-o", "a.vmfb"])
        os.system("iree-compile --version; iree-compile --no-such-flag <a.mlir")
        rt.save_archive_file({"w": np.array([1.5, 2.5], "float32")}, "w.irpa")
        index, config = rt.ParameterIndex(), rt.Config("local-sync")
        index.load("w.irpa")
        weights = rt.create_io_parameters_module(config.vm_instance, index.create_provider(scope="model"))
        module = rt.load_vm_modules(weights, rt.VmModule.mmap(config.vm_instance, "a.vmfb"), config=config)[1]
        module.main(np.ones(2, "float32"))
        for file in ("a.mlir", "a.vmfb", "w.irpa"):
            os.remove(file)
        """,
    )
    assert document["calls"] == {"compiles": 2, "runs": 1}
    assert (document["examined_runs"], document["reductions"]) == (1, [])
    assert [remark["outcome"] for remark in document["remarks"]] == ["refused"]
    assert "agree with a float64 evaluation" in document["done"].stderr


def run_pytest(folder, *words, start=("-m", "pytest")):
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    plugins = ["-p", "triage.pytest_plugin", "-p", "xdist.plugin"]
    argv = [sys.executable, *start, *plugins, *words]
    return subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True, timeout=600)


def test_pytest_lists_one_bundle_under_each_test_that_shares_it(tmp_path):
    tests = """
        def test_wrong():
            assert load()(both(1.75)).to_host()[0] == 1
        def test_wrong_too():
            assert load()(both(2.75)).to_host()[0] == 2
        def test_passes():
            load()(both(3.75))
        def test_own_fault():
            assert False
        """
    write(tmp_path, TRUNCATE, tests, name="test_it.py")
    done = run_pytest(tmp_path, "-n2", "--triage", "--triage-output", "bugs")
    assert done.returncode == 1
    listed = dict(re.findall(r"test test_it.py::(\w+)\n +(.*)", done.stdout))
    bundle = "bugs/test_it-wrong-result (wrong-result of arith.fptosi)"
    expected = {"test_wrong": bundle, "test_wrong_too": bundle}
    assert listed == {**expected, "test_own_fault": "no fault of IREE was seen"}
    assert [each.name for each in (tmp_path / "bugs").glob("*/") if each.is_dir()] == [
        "test_it-wrong-result"
    ]


def test_pytest_main_returns_and_survives_a_crash(tmp_path):
    write(tmp_path, "import os\ndef test_dies(): os.kill(os.getpid(), 9)", name="test_it.py")
    start = ("-c", "import pytest, sys; print('returned', pytest.main([*sys.argv[1:], '-q']))")
    done = run_pytest(tmp_path, "--triage", start=start)
    assert "died of SIGKILL" in done.stdout
    assert "returned 137" in done.stdout


def test_the_plugin_loads_nothing_unless_it_is_asked_for(tmp_path):
    test = """
        import sys
        def test_modules():
            assert {name for name in sys.modules if "triage" in name} == {"triage", "triage.pytest_plugin"}
        """
    write(tmp_path, test, name="test_it.py")
    assert run_pytest(tmp_path).returncode == 0


def test_the_users_line_is_chosen_from_a_call_stack(tmp_path):
    packages = "/env/lib/python3.12/site-packages"
    stack = f'"{packages}/torch/nn/linear.py":1:0 at callsite("{packages}/zoo/bert.py":2:0 at "/a/train.py":3:0)'
    ir = f"""func.func @main(%x: tensor<2xf32>) -> tensor<2xi32> {{
      %0 = arith.fptosi %x : tensor<2xf32> to tensor<2xi32> loc(callsite({stack}))
      return %0 : tensor<2xi32>
    }}"""
    file = write(tmp_path, ir, name="a.mlir")
    done = triage("check", file, "--run", "--input", "2xf32=1.75", "--target", "vmvx")
    assert "/a/train.py:3, through bert.py:2" in done.stdout


def test_a_compile_that_asyncio_awaits_is_seen_to_end(tmp_path):
    script = write(
        tmp_path,
        """
        import asyncio
        async def compile():
            words = ["iree-compile", "-", "--iree-hal-target-backends=vmvx", "-o", "a.vmfb"]
            child = await asyncio.create_subprocess_exec(*words, stdin=asyncio.subprocess.PIPE)
            await child.communicate(b"func.func @main() { return }")
        asyncio.run(compile())
        """,
    )
    done = triage("watch", sys.executable, script, cwd=tmp_path)
    assert "1 compile and 0 runs" in done.stderr
    assert "IREE did nothing wrong" in done.stderr


def test_a_fault_inside_nested_calls_gets_its_op_and_the_line_of_its_own_call(tmp_path):
    ir = """
    func.func @main(%x: tensor<2xf32>) -> (tensor<2xi32>, tensor<2xi32>) {
      %whole = math.floor %x : tensor<2xf32>
      %0 = call @bucket(%whole) : (tensor<2xf32>) -> tensor<2xi32> loc("/a/train.py":3:0)
      %1 = call @bucket(%x) : (tensor<2xf32>) -> tensor<2xi32> loc("/a/train.py":4:0)
      return %0, %1 : tensor<2xi32>, tensor<2xi32>
    }
    func.func private @bucket(%x: tensor<2xf32>) -> tensor<2xi32> {
      %0 = math.absf %x : tensor<2xf32>
      %1 = call @convert(%0) : (tensor<2xf32>) -> tensor<2xi32>
      return %1 : tensor<2xi32>
    }
    func.func private @convert(%x: tensor<2xf32>) -> tensor<2xi32> {
      %0 = arith.fptosi %x : tensor<2xf32> to tensor<2xi32>
      return %0 : tensor<2xi32>
    }"""
    words = [write(tmp_path, ir, name="a.mlir"), "--run", "--input=2xf32=1.75", "--target=vmvx"]
    assert "arith.fptosi, /a/train.py:4" in triage("check", *words).stdout
    assert "arith.fptosi, /a/train.py:4" in triage("reduce", *words, cwd=tmp_path).stdout


def test_an_attribute_of_a_dialect_that_iree_lacks_leaves_the_input_valid(tmp_path):
    ir = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %0 = stablehlo.custom_call @lapack(%x) {sdy.rule = #sdy.rule<custom>}
        : (tensor<2xf32>) -> tensor<2xf32>
      return %0 : tensor<2xf32>
    }"""
    done = triage("check", write(tmp_path, ir, name="a.mlir"), "--target=vmvx")
    assert "failed to legalize" in done.stdout
    assert "invalid-input" not in done.stdout + done.stderr
