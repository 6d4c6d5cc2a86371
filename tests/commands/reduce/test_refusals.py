"""Bad input gets one clear message and the contract's exit status."""

import json
import zipfile

import pytest
from support import CPU, SAMPLES, triage

UNORDERED = """func.func @f(%a: f32) -> f32 {
  %0 = arith.addf %1, %a : f32
  %1 = arith.mulf %a, %a : f32
  return %0 : f32
}"""
FINE = "func.func @f(%a: f32) -> f32 { return %a : f32 }"


@pytest.mark.parametrize(
    ("content", "arguments", "status", "says"),
    [
        (None, ["--", *CPU], 2, "no such file"),
        ("", ["--", *CPU], 2, "empty"),
        ("func.func @f( {", ["--", *CPU], 2, "invalid-input"),
        (UNORDERED, ["--", *CPU], 2, "invalid-input"),
        (FINE, ["--", *CPU, "--iree-no-such-flag"], 2, "iree-no-such-flag"),
        (FINE, ["--", "--iree-hip-target=gfx942"], 2, "--iree-rocm-target"),
        (FINE, ["--iree-opt-level=O3"], 2, "after `--`"),
        (FINE, ["--compiler", "nowhere", "--", *CPU], 2, "no iree-compile"),
        (FINE, ["--attempts", "1", "--", *CPU], 1, "compiles"),
        (FINE, ["--attempts", "1", "--match", "absent", "--", *CPU], 1, "does not match"),
        (FINE, ["--match", "(", "--", *CPU], 2, "not a regular expression"),
    ],
)
def test_bad_input(tmp_path, content, arguments, status, says):
    if content is not None:
        (tmp_path / "in.mlir").write_text(content)
    done = triage("reduce", "in.mlir", *arguments, cwd=tmp_path)
    assert done.returncode == status
    assert says in done.stderr and "Traceback" not in done.stderr
    assert {path.name for path in tmp_path.iterdir()} <= {"in.mlir"}


def test_invalid_input_is_json_too(tmp_path):
    (tmp_path / "in.mlir").write_text(UNORDERED)
    done = triage("reduce", "in.mlir", "--json", "--", *CPU, cwd=tmp_path)
    assert json.loads(done.stdout)["failure"]["kind"] == "invalid-input"


def test_a_control_that_fails_too_is_refused(tmp_path):
    done = triage(
        "reduce",
        SAMPLES / "link.mlir",
        "--good-flags=--compile-from=executable-sources",
        cwd=tmp_path,
    )
    assert done.returncode == 2 and "good flags" in done.stderr


def test_level_dispatch_needs_a_failing_dispatch(tmp_path):
    done = triage("reduce", SAMPLES / "dominance.mlir", "--level", "dispatch", cwd=tmp_path)
    assert done.returncode == 2 and "no single dispatch" in done.stderr


def test_folders_are_never_overwritten_silently(reduce, fake_compiler, program, tmp_path):
    options = ("--compiler", fake_compiler("if 'math.erf' in ir: trip()"))
    assert reduce(program, *options, flags=CPU).report["bundle"] == "program-repro"
    assert reduce(program, *options, flags=CPU).report["bundle"] == "program-repro-2"

    (tmp_path / "program-repro/notes.txt").write_text("mine")
    refused = triage("reduce", program, "-o", "program-repro", *options, "--", *CPU, cwd=tmp_path)
    assert refused.returncode == 2 and "--force" in refused.stderr
    forced = reduce(program, "-o", "program-repro", "--force", *options, flags=CPU)
    assert forced.read("notes.txt") == "mine"

    before = forced.read("repro.mlir")
    own = triage(
        "reduce",
        "program-repro/repro.mlir",
        "-o",
        "program-repro",
        "--force",
        *options,
        cwd=tmp_path,
    )
    assert own.returncode == 2 and "your own file" in own.stderr
    assert forced.read("repro.mlir") == before


def test_force_spares_what_no_bundle_wrote(reduce, fake_compiler, program, tmp_path):
    options = ("--force", "--compiler", fake_compiler("if 'math.erf' in ir: trip()"))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/dispatch.mlir").write_text("mine")
    assert reduce(program, "-o", "mine", *options, flags=CPU).read("dispatch.mlir") == "mine"

    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.write(program, "model.mlir")
    before = (tmp_path / "model.zip").read_bytes()
    done = triage("reduce", "model.zip", "-o", "model", *options, "--", *CPU, cwd=tmp_path)
    assert done.returncode == 2 and (tmp_path / "model.zip").read_bytes() == before
