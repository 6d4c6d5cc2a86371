import json
import os
import subprocess

import pytest
from support import HIP, SAMPLES, needs_filecheck, triage

CONV = SAMPLES / "matrix/padded_conv_bias_relu.mlir"
FUSE_PADDING = "--iree-dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops"


def checked(*options, file=CONV, flags=HIP):
    done = triage("check", file, "--json", *options, "--", *flags)
    return done.returncode, json.loads(done.stdout)


def test_only_a_higher_count_fails():
    status, found = checked("--max-dispatches=1", f"--good-flags={FUSE_PADDING}")
    assert (status, found["failure"]["kind"]) == (1, "dispatch-count")
    assert (found["dispatches"], found["good_dispatches"]) == (2, 1)
    assert [op["op"] for op in found["source"]] == ["tensor.pad"]
    assert checked("--max-dispatches=2")[0] == 0


def test_a_count_within_the_limit_does_not_hide_a_failed_compile():
    status, found = checked("--max-dispatches=99", file=SAMPLES / "two-bugs.mlir", flags=())
    assert (status, found["failure"]["kind"]) == (1, "distribution")


def test_a_command_that_makes_no_dispatches_is_refused():
    done = triage("check", CONV, "--max-dispatches=1", "--", *HIP, "--compile-from=stream")
    assert done.returncode == 2 and "cannot be counted" in done.stderr


def test_bisect_names_the_flag_that_adds_a_dispatch():
    suspects = (f"--flag={FUSE_PADDING}=false", "--flag=--iree-opt-strip-assertions")
    done = triage(
        "bisect", CONV, "--max-dispatches=1", "--json", *suspects, "--", *HIP, FUSE_PADDING
    )
    assert json.loads(done.stdout)["culprits"] == [f"{FUSE_PADDING}=false"]


def test_a_good_side_with_as_many_dispatches_gives_no_bundle(tmp_path):
    options = ("--max-dispatches=1", "--good-flags=--iree-opt-strip-assertions")
    done = triage("reduce", CONV, *options, "-o", tmp_path / "out", "--", *HIP)
    assert done.returncode == 1 and "more than with the good flags" in done.stderr


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("count") / "repro"
    done = triage("reduce", CONV, "--max-dispatches=1", "--no-smallest", "-o", folder, "--", *HIP)
    assert done.returncode == 0, done.stderr
    return folder


def test_the_reduction_keeps_the_ops_that_should_fuse(bundle):
    report, repro = json.loads((bundle / "report.json").read_text()), (bundle / "repro.mlir")
    assert report["confirmed"] and FUSE_PADDING in report["controls"][0]["flags"]
    assert "tensor.pad" in repro.read_text() and "linalg.conv" in repro.read_text()
    assert "linalg.generic" not in repro.read_text()


def test_the_script_and_replay_fail_until_the_ops_fuse(bundle, toolchain, tmp_path):
    fixed = tmp_path / "fixed"
    fixed.write_text(f'#!/bin/sh\nexec "{toolchain.compile}" "$@" {FUSE_PADDING}\n')
    fixed.chmod(0o755)
    statuses = [
        subprocess.call(["sh", bundle / "repro.sh"], env={**os.environ, "IREE_COMPILE": str(each)})
        for each in (toolchain.compile, fixed, "false")
    ]
    assert statuses == [1, 0, 125]
    assert triage("replay", bundle).returncode == 0
    assert "gone" in triage("replay", bundle, "--", FUSE_PADDING).stdout


@needs_filecheck
def test_the_regression_test_fails_until_the_ops_fuse(bundle, tmp_path):
    test, fixed = bundle / "regression-test.mlir", tmp_path / "fixed.mlir"
    fixed.write_text(test.read_text().replace("--compile-to", f"{FUSE_PADDING} --compile-to"))
    assert checked(file=test, flags=())[1]["failure"]["kind"] == "filecheck"
    assert checked(file=fixed, flags=())[0] == 0
