"""Every process that a command starts on a stranger's input, as Python's audit hook sees them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import CPU, needs_confinement

from triage.compiler.launch.needs import runtime_needs

# The kernel says whether the thread that starts a process has gained a seccomp filter.
RECORDER = """
import json, os, re, sys
def filters():
    with open("/proc/thread-self/status") as status:
        return re.findall(r"Seccomp.*", status.read())
log, free = open(os.environ["PROCESS_LOG"], "w", buffering=1), filters()
def record(event, args):
    if event in ("subprocess.Popen", "os.system", "os.exec"):
        log.write(json.dumps([list(map(str, args[1])), filters() != free]) + "\\n")
sys.addaudithook(record)
from triage.__main__ import main
main()
"""
QUERIES = (
    "--version",
    "--help",
    "--where-is-the-binary",
    "-p",
)  # the last is ctypes asking ldconfig
VMVX = ("--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx")
# vmvx rounds where it must truncate.
TO_INTEGER = """func.func @main(%x: tensor<4xf32>) -> tensor<4xi32> {
  %y = arith.fptosi %x : tensor<4xf32> to tensor<4xi32>
  return %y : tensor<4xi32>
}
"""
MODEL = '<ir_version: 9, opset_import: ["" : 21]>\ng (float[4] x) => (float[4] y) { y = Relu(x) }\n'
LAVAPIPE = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"), None)


@pytest.fixture
def programs(tmp_path):
    """Runs a command, and names the programs that read its input. All must be confined."""

    def run(*args, status, confined=True, env=None):
        log = tmp_path / "processes.jsonl"
        result = subprocess.run(
            [sys.executable, "-c", RECORDER, *map(str, args)],
            cwd=tmp_path,
            env={**os.environ, "PROCESS_LOG": str(log), **(env or {})},
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stdout + result.stderr
        names = set()
        for argv, is_confined in map(json.loads, log.read_text().splitlines()):
            is_query = len(argv) == 2 and argv[1].startswith(QUERIES)
            if not is_query and not argv[1].endswith("watchdog.py"):
                assert is_confined == confined, argv
                names.add(Path(argv[1] if argv[0] == sys.executable else argv[0]).name)
        return names

    return run


def with_run_line(folder, flags):
    (folder / "in.mlir").write_text(f"// RUN: iree-compile %s {' '.join(flags)}\n{TO_INTEGER}")
    return "in.mlir"


@needs_confinement
def test_a_run_line_and_its_bundle_are_confined_in_every_command(programs, tmp_path):
    source, run = with_run_line(tmp_path, VMVX), ("--run", "--input=4xf32=1.75")
    tools = {"iree-compile", "iree-opt", "iree-run-module"}
    assert programs("reduce", source, *run, "--no-smallest", "-o", "b", status=0) == {*tools, "sh"}
    assert programs("replay", "b", "--run", status=0) == tools
    assert programs("check", "b", "--run", status=1) == tools
    assert programs("check", "b.zip", "--run", "--", *VMVX, status=1) == tools
    assert programs("matrix", source, "--run", status=1) == tools
    assert "iree-compile" in programs("profile", source, status=0)
    assert programs("check", source, *run, "--", *VMVX, status=1, confined=False) == tools


@needs_confinement
def test_a_model_that_a_log_names_is_imported_and_run_confined(programs, tmp_path):
    (tmp_path / "m.onnxtxt").write_text(MODEL)
    (tmp_path / "log").write_text(
        f"Diagnostics:\nerror: no\n\nInvoked with:\n iree-compile m.onnxtxt {' '.join(CPU)}\n"
    )
    started = programs("check", "--command=@log", "--run", status=0)
    assert {"import_script.py", "onnx_runtime_script.py", "iree-run-module"} <= started


@needs_confinement
@pytest.mark.skipif(LAVAPIPE is None, reason="Mesa's Vulkan drivers are not installed")
@pytest.mark.parametrize("is_moved", [False, True])
def test_a_vulkan_driver_works_confined(programs, tmp_path, is_moved):
    manifest = LAVAPIPE
    if is_moved:
        content, manifest = json.loads(LAVAPIPE.read_text()), tmp_path / "icd/lavapipe.json"
        for folder in ("icd", "mesa"):
            (tmp_path / folder).mkdir()
        shutil.copy(next(Path("/usr/lib").glob("*/libvulkan_lvp.so")), tmp_path / "mesa")
        content["ICD"]["library_path"] = "../mesa/libvulkan_lvp.so"
        manifest.write_text(json.dumps(content))
    source = with_run_line(tmp_path, ["--iree-hal-target-device=vulkan"])
    check = ("check", source, "--run", "--device=vulkan", "--input=4xf32=1.75")
    env = {"VK_DRIVER_FILES": str(manifest), "VK_ICD_FILENAMES": str(manifest)}
    assert "iree-run-module" in programs(*check, "--expected-output=4xi32=1", status=0, env=env)
    if not is_moved:
        programs(*check, "--expected-output=4xi32=2", status=1, env=env)


def test_a_gpus_libraries_are_granted_only_to_a_gpu_and_on_the_users_word(monkeypatch):
    monkeypatch.setenv("IREE_HIP_DYLIB_PATH", "/rocm/a;file:/rocm/b/libamdhip64.so.6")
    flags, runtime = ["--device=hip://1", "--hip_dylib_path=/rocm/c"], Path("iree-run-module")
    theirs = runtime_needs(runtime, flags)
    assert theirs.gpu and {Path("/rocm/a"), Path("/rocm/b")} <= set(theirs.reads)
    assert Path("/rocm/c") not in theirs.reads
    assert Path("/rocm/c") in runtime_needs(runtime, flags, own_flags=flags).reads
    on_cpu = runtime_needs(runtime, ["--device=local-task"])
    assert not on_cpu.gpu and not on_cpu.reads
