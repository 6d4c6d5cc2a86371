"""What tests in every folder share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from triage.compiler.lit.programs import find_filecheck
from triage.compiler.toolchain import find_toolchain
from triage.system.confinement import why_unconfined

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "samples"
SHARED = ROOT.parent / "shared"

HIP = ("--iree-hal-target-device=hip", "--iree-rocm-target=gfx942")
CPU = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=x86-64-v3",
)
TRIAGE = (sys.executable, "-m", "triage")

needs_confinement = pytest.mark.skipif(
    bool(why_unconfined()), reason=f"nothing can be confined: {why_unconfined()}"
)
needs_filecheck = pytest.mark.skipif(
    not find_filecheck(find_toolchain()), reason="LLVM's FileCheck is absent; install llvm-14-tools"
)
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")


def triage(*args, cwd=None, env=None, stdin=None):
    """Run the command line as a user does."""
    return subprocess.run(
        [*TRIAGE, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        text=True,
        timeout=600,
    )


def shared_cases():
    """`(input, labels)` for each case in ../shared, as pytest parameters."""
    return [
        pytest.param(
            path.with_name("input.mlir"), json.loads(path.read_text()), id=path.parent.name
        )
        for path in sorted(SHARED.glob("cases/*/case.json"))
    ]


def write_script(path, python):
    """An executable Python script, such as a fake compiler."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{sys.executable} -S\n{python}")
    path.chmod(0o755)
    return path
