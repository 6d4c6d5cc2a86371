"""Every sample is valid IR, and a real failure of the kind that the table gives."""

import json
import re
import subprocess

import pytest
from support import SAMPLES, triage

EXPECTED = {
    "amdgpu-backend.mlir": ("llvm-backend", "Constant<-1>"),
    "distribution.mlir": ("distribution", "failed to distribute"),
    "dominance.mlir": ("dominance", "does not dominate"),
    "hang.mlir": ("hang", ""),
    "link.mlir": ("link", "undefined symbol: cos"),
    "global-isel.mlir": ("llvm-backend", "G_STEP_VECTOR"),
    "loop-carried.mlir": ("llvm-backend", "llvm.amdgcn.mfma"),
    "resource-limit.mlir": ("resource-limit", "exceeded stack allocation limit"),
    "segfault-other.mlir": ("crash", "decomposeOperation"),
    "segfault.mlir": ("crash", "createTriangularMatrix"),
    "two-bugs.mlir": ("distribution", "distribut"),
}
# These need an option, and have tests of their own.
OTHERS = {
    "two-blockers.onnxtxt": "legalization",
    "wrong-result.mlir": "wrong-result",
    "slow-run.mlir": "slow-run",
}


def run_line_flags(name):
    first = (SAMPLES / name).read_text().partition("\n")[0]
    assert first.startswith("// RUN: iree-compile %s ")
    return first.split()[4:]


def compile_natively(toolchain, name, flags):
    argv = [toolchain.compile, SAMPLES / name, *flags, "-o", "/dev/null"]
    return subprocess.run(argv, capture_output=True, text=True, timeout=120)


def test_the_table_lists_every_sample_with_its_kind():
    rows = re.findall(
        r"^\| `(.+?)` \|.+?\|.+?\| `(.+?)` \|", (SAMPLES / "README.md").read_text(), re.M
    )
    assert dict(rows) == {name: kind for name, (kind, _) in EXPECTED.items()} | OTHERS
    assert {path.name for path in SAMPLES.glob("*.*")} == {*EXPECTED, *OTHERS, "README.md"}


@pytest.mark.parametrize("name", EXPECTED)
def test_check_names_the_failure_from_the_run_line_alone(name):
    """Status 1 also says that it verifies: invalid input would be status 2."""
    kind, evidence = EXPECTED[name]
    assert run_line_flags(name)
    checked = triage("check", SAMPLES / name, "--json", "--timeout", 1 if kind == "hang" else 120)
    assert checked.returncode == 1, checked.stderr
    failure = json.loads(checked.stdout)["failure"]
    assert failure["kind"] == kind
    assert evidence in " ".join([failure["message"], *failure["frames"]])


def test_the_dominance_error_needs_its_flag(toolchain):
    flags = [flag for flag in run_line_flags("dominance.mlir") if "horizontal" not in flag]
    assert compile_natively(toolchain, "dominance.mlir", flags).returncode == 0


def test_two_bugs_prints_both(toolchain):
    errors = compile_natively(toolchain, "two-bugs.mlir", run_line_flags("two-bugs.mlir")).stderr
    assert "op failed to distribute" in errors
    assert "restricted to workgroup distributed contexts" in errors
