"""The answer is that of the user's own command: its binary, file, folder and environment."""

import json
import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import CPU, HIP, SAMPLES, write_script

from triage.classifiers import Kind
from triage.cli.main import cli
from triage.compiler.case import run_case
from triage.compiler.toolchain import find_toolchain
from triage.compiler.trial import diagnose
from triage.errors import TriageError
from triage.frontends import load_case
from triage.frontends.input_files import find_source
from triage.frontends.rejection import RejectedInput, reject
from triage.system.events import listening
from triage.system.process import Limits

GOOD = "util.func public @good() {\n  util.return\n}\n"
TYPE = "!torch.vtensor<[2],f32>"
BAD = f"""func.func @bad(%x: {TYPE}) -> {TYPE} {{
  %y = torch.operator "onnx.Absent"(%x) : ({TYPE}) -> {TYPE}
  return %y : {TYPE}
}}
"""
QUICK = ("--iree-hal-target-backends=vmvx", "--compile-to=input")
LAUNCHER = Path(sys.executable).with_name("iree-compile")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("good.mlir").write_text(GOOD)
    Path("bad.mlir").write_text(BAD)
    return tmp_path


def check(*args, **kwargs):
    case = load_case(*args, **kwargs)
    trial = diagnose(case, kwargs.get("limits", Limits()))
    reject(trial, case)
    return trial.failure


def hint(*args):
    with pytest.raises(RejectedInput) as rejected:
        check(*args)
    return rejected.value.hint


def test_a_paste_runs_in_its_folder_with_its_variables(here):
    """A script, since the compiler does not say where it runs."""
    tell = "import os, sys; print(os.getcwd(), sys.argv[1], *map(os.getenv, ['A', 'B', 'LLVM_DISABLE_SYMBOLIZATION']))"
    write_script(here / "a/b/iree-compile", tell)
    Path("a/b/good.mlir").write_text(GOOD)
    case = load_case(None, command="$ cd a\n$ export A=1\n$ cd b && B=2 ./iree-compile good.mlir")
    folder, source, *variables = run_case(case, Limits()).output.split()
    assert (Path(folder), variables) == (here / "a/b", ["1", "2", "None"])
    assert source.endswith("a/b/good.mlir")


def test_an_object_that_the_ir_names_is_found_here_and_in_a_scratch_folder(here):
    Path("kernels").mkdir()
    Path("kernels/k.spv").write_bytes(bytes.fromhex("03022307 00000100") + bytes(12))
    Path("k.mlir").write_text("""
hal.executable public @k {
  hal.executable.variant public @spirv target(<"vulkan-spirv", "vulkan-spirv-fb">)
      objects([#hal.executable.object<{path = "kernels/k.spv"}>]) {
    hal.executable.export public @k ordinal(0) layout(#hal.pipeline.layout<bindings = []>)
  }
}""")
    case = load_case("k.mlir", target="vulkan")
    assert run_case(case, Limits()).succeeded
    assert run_case(case.with_ir(case.ir.text()), Limits()).succeeded
    Path("kernels/k.spv").unlink()
    assert "k.spv" in run_case(load_case("k.mlir", target="vulkan"), Limits()).output


@pytest.mark.parametrize(
    "flag",
    [
        "--iree-flow-dump-dispatch-graph",
        "--remarks-filter=.*",
        "--dump-compilation-phases-to={here}/lr=1/phases",
        "--iree-preprocessing-pass-pipeline=builtin.module(iree-util-dump-module{{path=out.mlir}})",
    ],
)
def test_nothing_is_written_to_the_user_s_folder(here, flag):
    assert check("good.mlir", [QUICK[0], "--compile-to=flow", flag.format(here=here)]) is None
    assert sorted(os.listdir(here)) == ["bad.mlir", "good.mlir"]  # noqa: PTH208


@pytest.mark.parametrize("text", [BAD + "{dump}" + GOOD, "{dump}" + BAD + "{dump}" + GOOD])
def test_a_file_that_the_compiler_reads_is_not_cut(here, text):
    Path("m.mlir").write_text(
        text.replace("{dump}", "// -----// IR Dump After CSE (cse) //----- //\n")
    )
    assert load_case("m.mlir", QUICK).ir.path == here / "m.mlir"
    assert check("m.mlir", QUICK).kind is Kind.LEGALIZATION


def test_a_split_file_keeps_its_line_numbers():
    Path("m.mlir").write_text(f"{GOOD}// ----- \n{GOOD}// -----\n{BAD}")
    case = load_case("m.mlir", [*QUICK, "--split-input-file=true"])
    assert diagnose(case, Limits()).failure.location.line == 10
    *_, last = parts = case.parts()
    assert (len(parts), last.flags) == (3, QUICK)
    assert "onnx.Absent" in last.ir.text().split("\n")[9]
    assert len(case.adding("--split-input-file=false").parts()) == 1


def test_a_failure_in_a_split_file_is_traced_in_its_own_part():
    Path("m.mlir").write_text(f"{GOOD}// -----\n{BAD}// -----\n{GOOD}")
    arguments = ["check", "m.mlir", "--json", "--", *QUICK, "--split-input-file"]
    source = json.loads(CliRunner().invoke(cli, arguments).stdout)["source"]
    assert source == [{"name": None, "op": "onnx.Absent", "file": "m.mlir", "line": 6}]


def test_an_error_with_status_0_is_shown():
    events = []
    with listening(events.append):
        flag = "--iree-preprocessing-pass-pipeline=builtin.module(absent)"
        assert check("good.mlir", [QUICK[0], "--compile-to=preprocessing", flag]) is None
    assert "'absent' does not refer to a registered pass" in events[-1].text


def test_a_flag_too_long_for_a_command_line_reaches_the_compiler():
    pipeline = f"--pass-pipeline=builtin.module({' ' * 140_000}absent)"
    with pytest.raises(RejectedInput, match="'absent' does not refer"):
        check("good.mlir", [pipeline])


def test_verifying_takes_the_flags_that_decide_what_parses():
    Path("d.mlir").write_text("irdl.dialect @mine {\n  irdl.operation @op {}\n}")
    Path("m.mlir").write_text('"mine.op"() : () -> ()')
    flags = ["--irdl-file=d.mlir", "--pass-pipeline=builtin.module(transform-interpreter)"]
    assert check("m.mlir", flags).kind is Kind.VERIFIER


@pytest.mark.parametrize("fault", ["raise SystemExit(127)", "import time; time.sleep(600)"])
def test_an_iree_opt_that_cannot_verify_does_not_blame_the_input(here, toolchain, fault):
    write_script(here / "build/iree-opt", fault)
    Path("build/iree-compile").symlink_to(toolchain.compile)
    case = load_case("bad.mlir", QUICK, compiler="build", limits=Limits(1))
    assert diagnose(case, Limits()).failure.kind is Kind.LEGALIZATION


@pytest.mark.skipif(not LAUNCHER.exists(), reason="pip's launcher is elsewhere")
def test_the_launcher_obeys_iree_tool_path_and_a_binary_does_not(here, toolchain, monkeypatch):
    mine = write_script(here / "mine/iree-compile", "")
    pasted = load_case(None, command=f"IREE_TOOL_PATH={mine.parent} {LAUNCHER} good.mlir")
    assert pasted.toolchain.compile == mine
    monkeypatch.setenv("IREE_TOOL_PATH", f"{here}/absent{os.pathsep}{mine.parent}")
    assert find_toolchain(LAUNCHER).compile == mine
    assert find_toolchain(toolchain.compile) == toolchain


def test_a_saved_command_gets_its_own_input():
    """As Python saves a compile of a file, and then one of a string."""
    Path("temps").mkdir()
    Path("temps/core-input.mlir").write_text(GOOD)
    Path("temps/core-command-line.txt").write_text("/gone/iree-compile bad.mlir --first")
    assert load_case("temps").ir.text() == BAD
    Path("temps/core-command-line_1.txt").write_text("/gone/iree-compile - --second")
    assert load_case("temps/core-command-line_1.txt").ir.text() == GOOD
    assert load_case("temps/core-input.mlir").flags == ("--second",)


def test_a_whole_compile_s_reproducer_says_how_to_run_it(here):
    saving = load_case("bad.mlir", [*CPU, "--mlir-pass-pipeline-crash-reproducer=saved.mlir"])
    Path("out").mkdir()
    run_case(saving, Limits(), here / "out")
    assert "pass that compile's flags" in hint("out/saved.mlir")
    assert check("out/saved.mlir", CPU).kind is Kind.LEGALIZATION


def test_a_private_executable_is_no_compiler_bug():
    text = (SAMPLES / "link.mlir").read_text()
    Path("m.mlir").write_text(text.replace("hal.executable public", "hal.executable private"))
    assert "hal.executable public" in hint("m.mlir")


def test_a_target_replaces_that_of_a_run_line_and_yields_to_typed_flags():
    Path("m.mlir").write_text(f"// RUN: iree-compile %s {' '.join(CPU)} --x\n{GOOD}")
    assert load_case("m.mlir", target="gfx942").flags == (*HIP, "--x")
    assert load_case("m.mlir", CPU[2:], target="cpu").flags == CPU


@pytest.mark.parametrize("given", ["bundle", "bundle/repro.mlir"])
def test_a_link_out_of_a_bundle_is_not_read(tmp_path, given):
    (tmp_path / "bundle").mkdir()
    (tmp_path / "bundle" / "report.json").write_text("{}")
    (tmp_path / "mine.txt").write_text("private words")
    (tmp_path / "bundle" / "repro.mlir").symlink_to("../mine.txt")
    with pytest.raises(TriageError, match="could lead outside"):
        find_source(tmp_path / given)
