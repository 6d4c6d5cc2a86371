"""`--run` for reduce, replay, bisect and matrix, on the real compiler and runtime."""

import json
import shutil
import subprocess

import pytest
from support import SAMPLES, triage

from triage.compiler.runtime import find_runtime

SAMPLE = SAMPLES / "wrong-result.mlir"
RIGHT = ("--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=generic")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wrong") / "bundle"
    done = triage("reduce", SAMPLE, "--run", "-o", folder)
    assert done.returncode == 0 and "(confirmed)" in done.stdout, done.stderr
    return folder


def test_the_bundle_tells_a_wrong_build_from_a_right_one(bundle, toolchain, tmp_path):
    report = json.loads((bundle / "report.json").read_text())
    assert report["ops"]["after"] == 4 and "arith.fptosi" in (bundle / "repro.mlir").read_text()
    assert (bundle / "run.flags").read_text().strip() in (bundle / "README.md").read_text()

    def status(flags):
        module = tmp_path / "m.vmfb"
        subprocess.run([toolchain.compile, bundle / "repro.mlir", *flags, "-o", module], check=True)
        argv = [find_runtime(toolchain), f"--module={module}", "--flagfile=run.flags"]
        return subprocess.run(argv, cwd=bundle, capture_output=True).returncode

    assert (status(report["flags"]), status(RIGHT)) == (1, 0)
    shown = subprocess.run([bundle / "repro.sh"], capture_output=True, text=True)
    assert shown.returncode == 1 and "does not match the expected" in shown.stdout


def test_the_regression_test_stands_alone_and_passes_on_a_right_build(bundle, tmp_path):
    test = shutil.copy(bundle / "regression-test.mlir", tmp_path / "test.mlir")
    failure = json.loads(triage("check", test, "--json").stdout)["failure"]
    assert failure["kind"] == "wrong-result"
    test.write_text(test.read_text().replace("--iree-hal-target-backends=vmvx", " ".join(RIGHT)))
    assert triage("check", test).returncode == 0


def test_replay_runs_its_code_only_when_told_to(bundle):
    refused = triage("replay", bundle)
    assert refused.returncode == 2 and "add --run" in refused.stderr
    replayed = json.loads(triage("replay", f"{bundle}.zip", "--run", "--json").stdout)
    assert replayed["reproduces"] and [each["verdict"] for each in replayed["controls"]] == [
        "passes"
    ]
    assert triage("check", "--git-bisect", bundle, "--run", "--", *RIGHT).returncode == 0


@pytest.mark.parametrize("flag", ["--output=@{}/marker.npy", "--input=@{}/private.npy"])
def test_run_flags_reach_nothing_outside_the_bundle(bundle, tmp_path, flag):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    with (copy / "run.flags").open("a") as flags:
        flags.write(flag.format(tmp_path) + "\n")
    done = triage("replay", copy, "--run")
    assert done.returncode == 2 and "if you trust the bundle" in done.stderr
    assert not (tmp_path / "marker.npy").exists()


def test_bisect_finds_the_flag_that_changes_the_numbers():
    searched = ("--flag=--iree-opt-strip-assertions", "--flag=--iree-hal-target-backends=vmvx")
    good = f"--good-flags={' '.join(RIGHT)}"
    found = json.loads(triage("bisect", SAMPLE, "--run", "--json", good, *searched).stdout)
    assert found["failure"]["kind"] == "wrong-result"
    assert found["culprits"] == ["--iree-hal-target-backends=vmvx"]


def test_matrix_is_a_differential_test(tmp_path):
    (tmp_path / "bins.mlir").write_text(SAMPLE.read_text().partition("\n")[2])
    done = triage("matrix", tmp_path, "--run", "--json", "--target=cpu", "--target=vmvx")
    cells = json.loads(done.stdout)["cells"]
    assert {cell["flag_set"]: cell["run"]["verdict"] == "differs" for cell in cells} == {
        "cpu": False,
        "vmvx": True,
    }
