import pytest
from support import CPU, HIP, write_script

import triage
from triage.commands.reduce.controls import given_control
from triage.compiler.case import Case, Source, run_case
from triage.compiler.control import GoodSide
from triage.compiler.flags import Flags
from triage.compiler.targets import (
    Target,
    chooses_target,
    describes_target,
    implied_device,
    retargeted,
)
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.system.process import Limits

NEGATE = """
func.func @negate(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.negf %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""


@pytest.mark.parametrize(
    ("name", "evidence"),
    [
        ("cpu", '"llvm-cpu"'),
        ("cpu:znver4", 'cpu = "znver4"'),
        ("aarch64", "embedded-elf-arm_64"),
        ("riscv64", "embedded-elf-riscv_64"),
        ("vmvx", '"vmvx"'),
        ("gfx942", 'arch = "gfx942"'),
        ("cdna3", 'arch = "gfx942"'),
        ("MI300X", 'sku = "mi300x"'),
        ("sm_80", 'arch = "sm_80"'),
        ("vulkan", '"vulkan-spirv"'),
        ("vulkan:rdna3", 'arch = "rdna3"'),
        ("metal", '"metal-spirv"'),
    ],
)
def test_the_compiler_takes_each_name_for_its_target(name, evidence, toolchain, tmp_path):
    flags = Target.named(name).flags(toolchain).adding("--compile-to=executable-sources")
    outcome = run_case(Case(Source(NEGATE), flags, toolchain), Limits(), tmp_path)
    assert outcome.succeeded, outcome.output
    assert evidence in (tmp_path / "triage-output").read_text()


def test_an_older_build_gets_its_own_flag(tmp_path):
    older = write_script(tmp_path / "older", "print('  --iree-hip-target=<string> - Chip')")
    assert Target.named("gfx90a").flags(Toolchain(older, None))[-1] == "--iree-hip-target=gfx90a"


def test_a_target_replaces_another_and_keeps_the_rest(toolchain):
    flags = Flags((*CPU, "--iree-opt-level=O3"))
    assert retargeted(flags, "gfx942", toolchain) == (*HIP, "--iree-opt-level=O3")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("tpu", "no target called"), ("metal:m1", "no target called"), ("rocm", "needs a chip")],
)
def test_names_that_are_refused(name, cause, toolchain):
    with pytest.raises(TriageError, match=cause):
        Target.named(name).flags(toolchain)


def test_the_python_interface_takes_a_target(tmp_path):
    (source := tmp_path / "negate.mlir").write_text(NEGATE)
    assert triage.check(source, target="vmvx") is None
    with pytest.raises(TriageError, match="name a device"):
        triage.check(source)


@pytest.mark.parametrize(
    ("flags", "target", "advice"),
    [
        ((), "sm_90", "sm_80"),
        (("--iree-hal-target-device=cuda", "--iree-cuda-target=sm_50"), None, "sm_80"),
        ((), "rdna4", "gfx1200 or gfx1201"),
        ((HIP[0], "--iree-rocm-target=cdna3"), None, "gfx942"),
    ],
)
def test_an_unknown_chip_is_bad_usage(tmp_path, flags, target, advice):
    (source := tmp_path / "negate.mlir").write_text(NEGATE)
    with pytest.raises(TriageError, match="usage") as refusal:
        triage.check(source, flags, target=target)
    assert advice in refusal.value.hint


def test_a_good_compiler_gets_its_own_flag(tmp_path, toolchain):
    code = "import sys; print('  --iree-hip-target=<string> - Chip'); sys.exit('rocm' in str(sys.argv))"
    older = Toolchain(write_script(tmp_path / "older", code), None)
    control = given_control(
        Case(Source(NEGATE), Flags(HIP), toolchain), GoodSide(toolchain=older), Limits()
    )
    assert control.flags[-1] == "--iree-hip-target=gfx942"


@pytest.mark.parametrize("name", ["cpu", "vmvx", "gfx942", "sm_80", "vulkan:rdna3", "metal"])
def test_a_target_is_read_back_from_both_spellings_of_its_flags(name, toolchain):
    target = Target.named(name)
    assert Target.of(target.flags(toolchain)) == target
    assert Target.of(target.portable_flags()) == target


@pytest.mark.parametrize(
    ("flags", "device"),
    [
        ([], "local-task"),
        (["--iree-hal-target-device=amdgpu"], "amdgpu"),
        (["--iree-hal-target-backends=llvm-cpu,rocm"], "hip"),
        (["--iree-hal-target-backends=vulkan-spirv"], "vulkan"),
    ],
)
def test_the_device_that_runs_a_target(flags, device):
    assert implied_device(Flags(flags)) == device


@pytest.mark.parametrize(
    ("flag", "chooses", "describes"),
    [
        ("--iree-hal-target-device=hip", True, True),
        ("--iree-hip-target=gfx942", True, True),
        ("--iree-llvmcpu-target-cpu-features=+avx2", False, True),
        ("--iree-llvmcpu-target-vector-width-in-bytes=64", False, False),
    ],
)
def test_which_flags_are_about_the_target(flag, chooses, describes):
    assert (chooses_target(flag), describes_target(flag)) == (chooses, describes)
