"""`triage bisect` over flags, with the real compiler."""

import json
import random
import signal
import subprocess

import pytest
from support import CPU, HIP, SAMPLES, SHARED, TRIAGE, needs_shared, triage, write_script

DOMINANCE = SAMPLES / "dominance.mlir"
FUSE = "--iree-dispatch-creation-enable-fuse-horizontal-contractions"
STACK = "--iree-llvmcpu-stack-allocation-limit"
HARMLESS = [
    "--iree-hal-executable-debug-level=1",
    "--iree-hal-memoization=false",
    "--iree-hal-indirect-command-buffers=false",
    "--iree-vm-bytecode-module-strip-source-map",
    "--iree-vm-bytecode-module-strip-debug-ops",
    "--iree-vm-emit-polyglot-zip=false",
    "--iree-vm-target-index-bits=64",
    "--iree-vm-target-extension-f32",
    "--iree-vm-target-extension-f64",
    "--iree-vm-target-optimize-for-stack-size",
    "--iree-vm-c-module-optimize",
    "--iree-vm-c-module-strip-debug-ops",
    "--iree-stream-partitioning-favor=max-concurrency",
    "--iree-stream-resource-index-bits=64",
    "--iree-stream-resource-min-offset-alignment=64",
    "--iree-stream-affinity-solver-max-iterations=64",
    "--iree-scheduling-optimize-bindings",
    "--iree-opt-const-eval",
    "--iree-opt-const-expr-hoisting",
    "--iree-opt-strip-assertions",
    "--iree-input-demote-f64-to-f32",
    "--iree-llvmcpu-debug-symbols=false",
    "--iree-llvmcpu-loop-unrolling",
    "--iree-llvmcpu-number-of-threads=8",
    "--iree-spirv-index-bits=32",
    "--iree-metal-compile-to-metallib=false",
    "--iree-cuda-target-features=+ptx76",
    "--iree-torch-decompose-complex-ops",
    "--iree-vmvx-skip-intermediate-roundings",
    "--mlir-disable-threading",
]


def bisect(*args, status=0):
    run = triage("bisect", "--json", *args)
    assert run.returncode == status, run.stderr
    return json.loads(run.stdout)


def among_harmless(culprits):
    flags = HARMLESS + culprits
    random.Random(0).shuffle(flags)
    return [f"--flag={flag}" for flag in flags]


def test_one_culprit_among_30_and_every_compile_is_counted(toolchain, tmp_path):
    log = tmp_path / "calls"
    counting = write_script(
        tmp_path / "iree-compile",
        f"import os, sys\nopen({str(log)!r}, 'a').write(str('-o' in sys.argv) + '\\n')\n"
        f"os.execv({str(toolchain.compile)!r}, sys.argv)",
    )
    (tmp_path / "iree-opt").symlink_to(toolchain.opt)
    arguments = ("--compiler", counting, *among_harmless([FUSE]), "--", *HIP)
    found = bisect(DOMINANCE, "-j", 1, *arguments)
    assert found["culprits"] == found["narrowed"] == [FUSE]
    assert found["failure"]["kind"] == "dominance"
    assert found["compiles"] == log.read_text().count("True") <= 25
    # Spare jobs start compiles on a guess, which change nothing in the result.
    assert bisect(DOMINANCE, "-j", 4, *arguments) == found
    assert log.read_text().count("True") > 2 * found["compiles"]


@needs_shared
def test_shared_culprit_among_30():
    name = "gpu-rope-global-isel"
    labels = json.loads((SHARED / "cases" / name / "case.json").read_text())
    culprits = labels["culprit_flags"]
    base = [flag for flag in labels["flags"] if flag not in culprits]
    found = bisect(SHARED / "cases" / name / "input.mlir", *among_harmless(culprits), "--", *base)
    assert found["culprits"] == culprits
    assert found["compiles"] <= 25


def test_with_no_flag_the_command_is_searched_and_next_keeps_the_target():
    lines = triage("bisect", DOMINANCE).stdout.splitlines()
    assert f"   culprit {FUSE}" in lines
    assert lines[-1].endswith(" ".join(["--", *HIP, FUSE]))


def test_one_flag_from_a_file_shows_both_sides_even_if_the_run_line_has_it(tmp_path):
    (tmp_path / "flags").write_text(FUSE)
    shown = triage("bisect", DOMINANCE, "--flag", "@flags", cwd=tmp_path).stdout
    assert f"without {FUSE}: compiles" in shown
    assert f"with {FUSE}: fails" in shown


def test_the_flag_that_fixes_a_failing_base():
    undo = f"{FUSE}=false"
    found = bisect(DOMINANCE, *[f"--flag={flag}" for flag in (HARMLESS[0], undo, HARMLESS[1])])
    assert found["failure"]["kind"] == "dominance"
    assert (found["culprits"], found["fixes"], found["workarounds"]) == ([], [undo], [[undo]])


def test_stopping_early_is_no_workaround():
    found = bisect(SAMPLES / "distribution.mlir", "--flag=--compile-to=executable-configurations")
    assert found["workarounds"] == []


def test_another_failure_is_shown_and_is_not_a_fix():
    crash = "--opt-pipeline-trigger-crash"
    found = bisect(DOMINANCE, "--flag", FUSE, "--", *HIP, crash)
    assert found["culprits"] == [FUSE]
    assert [other["flags"] for other in found["other_failures"]] == [[*HIP, crash]]


def test_an_umbrella_is_narrowed(tmp_path):
    # --match makes a pass that runs the symptom, and one option of O3 adds this pass.
    source = tmp_path / "empty.mlir"
    source.write_text("func.func @f() { return }")
    base = [*CPU, "--mlir-print-ir-after=iree-util-strip-debug-ops", "--compile-to=flow"]
    found = bisect(source, "--flag=--iree-opt-level=O3", "--match=IR Dump After", "--", *base)
    assert found["culprits"] == ["--iree-opt-level=O3"]
    assert found["narrowed"] == ["--iree-opt-strip-assertions"]


def test_a_range_of_sizes_and_a_raised_limit_is_no_workaround():
    found = bisect(SAMPLES / "resource-limit.mlir", f"--flag={STACK}=30000..200000")
    assert found["values"]["boundaries"] == [{"passes": "131072", "fails": "65536"}]
    assert (found["workarounds"], found["disabled_checks"]) == ([], [[f"{STACK}=131072"]])


def test_choices():
    found = bisect(DOMINANCE, f"--flag={FUSE}={{false,true}}", "--", *HIP)
    assert [tried["verdict"] for tried in found["values"]["tried"]] == ["passes", "same"]
    assert found["culprits"] == [f"{FUSE}=true"]


def test_a_value_is_blamed_if_the_base_has_one_that_passes():
    """The default limit fails too, but no command of the user's lacks the flag."""
    sample = SAMPLES / "resource-limit.mlir"
    found = bisect(sample, f"--flag={STACK}={{1024,262144}}", "--", *CPU, f"{STACK}=1048576")
    assert found["culprits"] == [f"{STACK}=1024"]


def test_nothing_fails():
    assert bisect(DOMINANCE, f"--flag={HARMLESS[0]}", "--", *HIP, status=1)["failure"] is None


@pytest.mark.parametrize(
    ("argument", "says"),
    [
        ("--flag=--iree-hip-waves-per-eu=2", "use --iree-rocm-waves-per-eu=2"),
        ("--flag=--iree-opt-level={O1,O7}", "'O7' value not a valid"),
        ("--flag=--iree-no-such-limit=1..9", "--iree-no-such-limit"),
    ],
)
def test_a_rejected_flag_is_a_usage_error(argument, says):
    run = triage("bisect", DOMINANCE, argument)
    assert (run.returncode, run.stdout) == (2, "")
    assert says in run.stderr.partition("error:")[2]


def test_a_crash_that_does_not_come_back_is_called_flaky(tmp_path, unconfined):
    # A fake compiler: the real one has no crash that comes exactly once.
    marker = str(tmp_path / "crashed")
    fake = write_script(
        tmp_path / "iree-compile",
        f"import os, sys\nif '--x' in sys.argv and not os.path.exists({marker!r}):\n"
        f"    open({marker!r}, 'w')\n    os.abort()",
    )
    assert bisect(DOMINANCE, "--compiler", fake, "--flag=--x")["flaky"] is True


def test_an_interrupt_gives_the_smallest_set_so_far(tmp_path):
    # A fake compiler, so that the search is sure to be waiting when the signal comes.
    fake = write_script(
        tmp_path / "iree-compile",
        "import sys, time\nif '--a' in sys.argv:\n"
        "    time.sleep(0 if '--b' in sys.argv else 60)\n    sys.exit('error: broken')",
    )
    flags = [f"--flag=--{name}" for name in "abcd"]
    command = [*TRIAGE, "bisect", DOMINANCE, "--json", "--compiler", fake, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        next(line for line in run.stderr if b"fails --a --b" in line)
        run.send_signal(signal.SIGINT)
        found = json.loads(run.communicate(timeout=30)[0])
    assert (run.returncode, found["interrupted"], found["culprits"]) == (130, True, ["--a", "--b"])
