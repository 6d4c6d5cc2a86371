"""Every file of a bundle shows the user's bug, and all that its README says is true."""

import json
import shlex

import pytest
from support import CPU, HIP, SAMPLES, triage

from triage.classifiers import BugId, Failure
from triage.commands.reduce.blockers import front_end_blockers
from triage.commands.reduce.routes.in_program import InProgram
from triage.compiler.case import Case, Source, run_case
from triage.compiler.dispatches import dumped_dispatches
from triage.compiler.flags import Flags
from triage.compiler.loading import load
from triage.compiler.phases import DUMP_SOURCES
from triage.compiler.toolchain import find_toolchain
from triage.compiler.trial import NO_THREADS, run_trial
from triage.system.process import Limits

F64 = "--iree-input-demote-f64-to-f32=false"
COS = """func.func @main(%x: tensor<4xf64>) -> tensor<4xf64> {
  %y = math.cos %x : tensor<4xf64>
  return %y : tensor<4xf64>
}
"""


def test_a_crash_that_the_time_limit_left_untried_gets_its_rate(fake_compiler, program, tmp_path):
    compiler = fake_compiler("if run % 4 == 1: os.kill(os.getpid(), 11)")
    options = ("--compiler", compiler, "-j", "1", "--time-limit", "0.01", "-o", "out")
    done = triage("reduce", program, *options, "--", *CPU, cwd=tmp_path)
    assert "(confirmed, in 25% of runs)" in done.stdout, done.stderr
    assert "failed in this way in 5 of 20 runs" in (tmp_path / "out/README.md").read_text()
    assert json.loads((tmp_path / "out/report.json").read_text())["failure_rate"] == 0.25
    assert "math." not in done.stdout  # nothing has shown which op is at fault


def test_a_dispatch_is_not_counted_as_if_it_were_the_program(reduce, tmp_path):
    (tmp_path / "in.mlir").write_text(COS)
    result = reduce("in.mlir", "--level", "dispatch", "--no-smallest", flags=(*CPU, F64))
    assert result.report["dumped"] == "dispatch"
    assert "from 4 ops to a dispatch of" in result.read("README.md")
    assert "| `original.mlir` | The part of the input" in result.read("README.md")


# Two dispatches of different shapes, of which the first inlines a small resource.
SCALED_AND_COS = """func.func @main(%a: tensor<3xf32>, %x: tensor<4xf64>) -> (tensor<3xf32>, tensor<4xf64>) {
  %table = arith.constant dense_resource<"my table"> : tensor<3xf32>
  %b = arith.mulf %a, %table : tensor<3xf32>
  %y = math.cos %x : tensor<4xf64>
  return %b, %y : tensor<3xf32>, tensor<4xf64>
}
{-# dialect_resources: { builtin: { "my table": "0x040000000000803F0000004000004040" } } #-}
"""


def test_a_dispatch_keeps_its_resources(toolchain, tmp_path):
    case = Case(Source(SCALED_AND_COS), Flags((*CPU, F64)), toolchain)
    assert run_case(case.adding(*DUMP_SOURCES), Limits(), tmp_path).succeeded
    (scaled,) = [each for each in dumped_dispatches(case, tmp_path) if "mulf" in each.ir.text()]
    assert "dense_resource" in scaled.ir.text() and run_case(scaled, Limits()).succeeded


def test_only_a_dispatch_that_fails_in_its_program_is_a_bug(toolchain, tmp_path):
    case = Case(Source(SCALED_AND_COS), Flags((*CPU, F64)), toolchain)
    run_case(case.adding(*DUMP_SOURCES), Limits(), tmp_path)
    cos, scaled = sorted(dumped_dispatches(case, tmp_path), key=lambda c: "mulf" in c.ir.text())
    robbed = scaled.with_ir(scaled.ir.text().partition("{-#")[0])
    in_program = InProgram(lambda: case, Limits(), lambda count: None)
    assert in_program.fails([cos], run_trial(cos, Limits()).failure)
    assert not in_program.fails([robbed], run_trial(robbed, Limits()).failure)


def test_the_ir_after_the_pass_is_made_of_the_ir_before_it(reduce, toolchain):
    result = reduce(SAMPLES / "dominance.mlir", "--no-smallest")
    flags = Flags(shlex.split(result.read("before-pass.mlir").partition("\n")[0])[4:])
    before = Case(Source(result.bundle / "before-pass.mlir"), flags, toolchain, tool="iree-opt")
    dumping = before.adding(
        "--mlir-print-ir-after-failure", "--mlir-print-ir-module-scope", NO_THREADS
    )
    assert result.read("after-pass.mlir") in run_case(dumping, Limits()).output


def test_a_destination_is_not_merged_with_an_input(reduce, fake_compiler, tmp_path):
    (tmp_path / "in.mlir").write_text(
        """func.func @f(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
          %empty = tensor.empty() : tensor<4x4xf32>
          %0 = linalg.copy ins(%a : tensor<4x4xf32>) outs(%empty : tensor<4x4xf32>) -> tensor<4x4xf32>
          return %0 : tensor<4x4xf32> }"""
    )
    compiler = fake_compiler("if 'linalg.copy' in ir: trip()")
    result = reduce("in.mlir", "--compiler", compiler, "--no-smallest", flags=HIP[:1])
    assert "tensor.empty" in result.ir


def test_the_time_limit_ends_the_search_for_the_first_wrong_op(reduce):
    result = reduce(SAMPLES / "wrong-result.mlir", "--run", "--time-limit", "0.01")
    assert result.report["run"]["first_wrong"] is None


def test_a_pass_that_fails_without_a_word_is_named(reduce, fake_compiler, program):
    header = "// -----// IR Dump After FuseThingsPass Failed: fuse-things{} //----- //"
    compiler = fake_compiler(
        "if 'math.erf' in ir:\n"
        f"    if '--mlir-print-ir-after-failure' in args: print({header!r}, file=sys.stderr)\n"
        "    sys.exit(1)"
    )
    result = reduce(program, "--compiler", compiler, "--no-smallest", flags=HIP[:1])
    failure = Failure.from_json(result.report["failure"])
    assert failure.pass_name == "fuse-things"
    assert failure.bug.matches(BugId("unknown: exit status 1"))  # as an earlier release stored it
    assert "not inside a pass" not in result.read("README.md")


def test_the_pass_with_the_longest_name_is_known(toolchain):
    longest = "iree-dispatch-creation-fuse-encoding-ops-into-dispatch-regions-pass"
    assert longest in toolchain.pass_names()


def test_resuming_all_leaves_a_finished_bundle_alone(reduce, tmp_path):
    def contents():
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    options = (SAMPLES / "two-blockers.onnxtxt", "--all", "--no-smallest", "-o", "out")
    (tmp_path / "out-bug2").write_text("in the way")
    assert triage("reduce", *options, "--", *CPU, cwd=tmp_path).returncode == 2
    (tmp_path / "out-bug2").unlink()
    finished = contents()

    assert reduce(*options, "--time-limit", "0.01", flags=CPU).report["stopped"] is None
    assert contents() == finished

    assert len(reduce(*options, flags=CPU).report["reductions"]) == 2
    del finished["resume.json"]
    assert contents() == finished


# A fake's way to blame the op of that name, at the location that the IR gives it.
BLAME = """
import re
def blame(name):
    line = next(line for line in ir.splitlines() if name in line)
    place = re.search(r'loc\\("(.*?)":(\\d+)', line)
    sys.exit(f"{place[1] if place else 'a.mlir'}:{place[2] if place else 1}:0: error: failed to legalize operation '{name}'")
if 'stablehlo.cosine' in ir: blame('stablehlo.cosine')
"""


@pytest.mark.parametrize(
    "fault",
    [
        "if re.search(r'function_type = .*f16', ir): os.kill(os.getpid(), 11)",
        "if 'dense<2.0' in ir and 'stablehlo.add' in ir: blame('stablehlo.add')",
    ],
    ids=["new-input", "splat"],
)
def test_what_a_cut_or_a_splat_brings_about_is_no_blocker(fake_compiler, fault):
    wide, narrow = "tensor<2048xf32>", "tensor<2048xf16>"
    weights = "0000803F" * 2047 + "00000040"
    ir = f"""func.func @f(%x: {wide}) -> {wide} {{
      %0 = stablehlo.convert %x : ({wide}) -> {narrow}
      %1 = stablehlo.cosine %0 : {narrow}
      %2 = stablehlo.convert %1 : ({narrow}) -> {wide}
      %w = stablehlo.constant dense<"0x{weights}"> : {wide}
      %3 = stablehlo.add %2, %w : {wide}
      return %3 : {wide} }}"""
    case = Case(Source(ir), Flags(), find_toolchain(fake_compiler(BLAME + fault)))
    survey = front_end_blockers(case, load(case), Limits())
    assert [op.name for each in survey.blockers for op in each.ops] == ["stablehlo.cosine"]
