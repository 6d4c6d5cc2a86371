"""Each way of getting a program's dispatches gives cases that compile as in the program."""

from dataclasses import replace

import pytest
from support import CPU

from triage.compiler.case import OUTPUT_NAME, Case, Source, run_case
from triage.compiler.dispatches import (
    dispatches_in_phase_dump,
    only_codegen,
    split_into_dispatches,
)
from triage.compiler.flags import Flags
from triage.compiler.launch import Trust
from triage.compiler.phases import DUMP_PHASES
from triage.system.process import Limits

# The first dispatch inlines a resource, and the second cannot be linked.
PROGRAM = """module @named {
func.func @main(%a: tensor<3xf32>, %x: tensor<4xf64>) -> (tensor<3xf32>, tensor<4xf64>) {
  %table = arith.constant dense_resource<"my table"> : tensor<3xf32>
  %b = arith.mulf %a, %table : tensor<3xf32>
  %y = math.cos %x : tensor<4xf64>
  return %b, %y : tensor<3xf32>, tensor<4xf64>
}
}
{-#
  dialect_resources: {
    builtin: {
      "my table": "0x040000000000803F0000004000004040"
    }
  }
#-}
"""
VERDICTS = {"main_dispatch_0": True, "main_dispatch_1": False}


@pytest.fixture
def program(toolchain):
    flags = Flags((*CPU, "--iree-input-demote-f64-to-f32=false"))
    return Case(Source(PROGRAM), flags, toolchain, trust=Trust.USER)


def verdicts(dispatches):
    return {each.name: run_case(only_codegen(each), Limits()).succeeded for each in dispatches}


def test_a_program_is_split_whatever_its_flags_print(program):
    terse = program.adding("--mlir-print-op-generic", "--mlir-elide-resource-strings-if-larger=1")
    assert verdicts(split_into_dispatches(terse, Limits())) == VERDICTS


def test_the_phase_dump_of_a_whole_compile_has_the_same_dispatches(program, tmp_path):
    dumping = program.adding(DUMP_PHASES, "--mlir-print-debuginfo")
    assert dispatches_in_phase_dump(program, tmp_path) is None
    run_case(dumping, Limits(), tmp_path)
    assert verdicts(dispatches_in_phase_dump(program, tmp_path)) == VERDICTS
    run_case(dumping.adding("--mlir-elide-resource-strings-if-larger=1"), Limits(), tmp_path)
    assert dispatches_in_phase_dump(program, tmp_path) is None


def test_an_input_of_executables_is_split_too(program, tmp_path):
    run_case(program.adding("--compile-to=executable-sources"), Limits(), tmp_path)
    later = program.with_ir(tmp_path / OUTPUT_NAME).adding("--compile-from=executable-sources")
    assert verdicts(split_into_dispatches(later, Limits())) == VERDICTS


def test_a_substituted_source_is_the_dispatch(program, tmp_path):
    cos = next(d for d in split_into_dispatches(program, Limits()) if "math.cos" in d.ir.text())
    (tmp_path / "abs.mlir").write_text(cos.ir.text().replace("math.cos", "math.absf"))
    flag = f"--iree-hal-substitute-executable-source={cos.name}=abs.mlir"
    mended = replace(program.adding(flag), folder=tmp_path)
    assert verdicts(split_into_dispatches(mended, Limits())) == dict.fromkeys(VERDICTS, True)


def test_there_is_nothing_to_split_short_of_code_generation(program):
    assert split_into_dispatches(program.adding("--compile-to=stream"), Limits()) is None
    assert split_into_dispatches(program.with_ir("func.func @f("), Limits()) is None
