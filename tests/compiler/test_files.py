"""A trial reads the user's side files, and writes to none of their files."""

from dataclasses import replace

import pytest
from support import CPU, write_script

from triage.compiler.case import OUTPUT_NAME, Case, Source, run_case
from triage.compiler.flags import Flags, confine_outputs, side_files
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.system.process import Limits

NEGATE = """
func.func @negate(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.negf %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""
EMPTY_SPEC = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    "transform.print"() <{name = "the spec was read"}> : () -> ()
    transform.yield
  }
}
"""


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("absolute", [True, False])
def test_output_and_dump_flags_stay_in_the_scratch_folder(toolchain, tmp_path, absolute):
    mine, scratch = tmp_path / "mine", tmp_path / "scratch"
    (mine / "dumps").mkdir(parents=True)
    scratch.mkdir()
    for name in ("model.vmfb", "stats.csv", "graph.dot", "listing.mlir", "dumps/keep.txt"):
        (mine / name).write_text("precious")
    (mine / "in.mlir").write_text(NEGATE)
    before = contents(mine)
    at = mine if absolute else "../mine"
    flags = (
        *CPU,
        *("-o", f"{at}/model.vmfb"),
        *("--iree-hal-dump-executable-files-to", f"{at}/dumps"),
        f"--dump-compilation-phases-to={at}/dumps/",
        f"-mlir-print-ir-tree-dir={at}/tree",
        "--mlir-print-ir-after=iree-flow-outline-dispatch-regions",
        "--iree-scheduling-dump-statistics-format=csv",
        f"--iree-scheduling-dump-statistics-file={at}/stats.csv",
        "--iree-flow-dump-dispatch-graph",
        f"--iree-flow-dump-dispatch-graph-output-file={at}/graph.dot",
        f"--iree-vm-bytecode-source-listing={at}/listing.mlir",
    )
    outcome = run_case(
        Case(Source(mine / "in.mlir"), Flags(flags), toolchain, folder=mine), Limits(), scratch
    )
    assert outcome.succeeded, outcome.output
    assert contents(mine) == before
    written = {path.name for path in scratch.iterdir()}
    assert written >= {OUTPUT_NAME, "dumps", "tree", "stats.csv", "graph.dot", "listing.mlir"}


@pytest.mark.parametrize("spelling", [["-o", "x"], ["-o=x"], ["--o=x"], ["--o", "x"], ["-o", "-"]])
def test_every_spelling_of_o_is_dropped(spelling):
    assert confine_outputs(["--a", *spelling, "--b=1"]) == ("--a", "--b=1")


@pytest.mark.parametrize("place", ["..", "../..", "/", "."])
def test_a_dump_to_a_parent_folder_is_confined(place):
    assert confine_outputs([f"--dump-compilation-phases-to={place}"]) == (
        "--dump-compilation-phases-to=dump",
    )


def test_a_dump_named_like_the_input_does_not_replace_it(toolchain, tmp_path):
    (tmp_path / "in.mlir").write_text(NEGATE)
    flags = (
        "--compile-to=flow",
        f"--iree-flow-dump-dispatch-graph-output-file={tmp_path}/in.mlir",
        "--iree-flow-dump-dispatch-graph",
    )
    assert run_case(Case(Source(tmp_path / "in.mlir"), Flags(flags), toolchain), Limits()).succeeded
    assert (tmp_path / "in.mlir").read_text() == NEGATE


@pytest.mark.parametrize("name", ["spec.mlir", "my specs/a,b$.mlir", "spec"])
def test_a_relative_side_file_is_found_from_the_user_s_folder(toolchain, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(EMPTY_SPEC)
    flags = (
        *CPU,
        "--compile-to=preprocessing",
        f"--iree-preprocessing-transform-spec-filename={name}",
    )
    outcome = run_case(Case(Source(NEGATE), Flags(flags), toolchain, folder=tmp_path), Limits())
    assert outcome.succeeded, outcome.output
    assert "the spec was read" in outcome.output


def test_side_files_are_found_inside_lists_and_scopes(tmp_path):
    for name in ("a.bc", "b.bc", "weights.irpa", "hip", "stats.csv"):
        (tmp_path / name).touch()
    flags = [
        "--iree-link-bitcode=arm_64=a.bc,b.bc",
        "--iree-parameter-import=model=weights.irpa",
        "--iree-hal-target-device=hip",
        "--iree-scheduling-dump-statistics-file=stats.csv",
    ]
    assert [path.name for path in side_files(flags, tmp_path)] == ["a.bc", "b.bc", "weights.irpa"]


def test_flags_join_their_values_and_replace_their_namesakes():
    assert Flags.parse(["--a", "x", "--b", "--c", "-1"]) == ("--a=x", "--b", "--c=-1")
    assert Flags(["-a=1", "--b"]).adding("--a=2") == ("--b", "--a=2")


def test_diagnostics_name_the_input_as_the_user_does(sample):
    output = run_case(replace(sample("dominance.mlir"), name="my.mlir"), Limits()).output
    assert output.startswith("my.mlir:")


def test_a_full_disk_is_never_taken_for_the_bug(tmp_path):
    """A scripted compiler: a test cannot fill the disk."""
    full = write_script(
        tmp_path / "full",
        "raise SystemExit('LLVM ERROR: IO failure on output stream: No space left on device')",
    )
    with pytest.raises(TriageError, match="is full"):
        run_case(Case(Source(NEGATE), Flags(), Toolchain(full, None)), Limits())
