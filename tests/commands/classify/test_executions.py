"""Logs of compiled programs that fail when they are run."""

import json
import random
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from classifiers import fuzz
from classifiers.examples import BANNER, DISTRIBUTE, PATTERN, stack
from click.testing import CliRunner

from triage.bundle.known import KnownBug, KnownBugs
from triage.classifiers import Failure, Kind, classify
from triage.cli.main import cli
from triage.commands.classify.reading import read_log
from triage.commands.classify.rules import load_rules

COMPILE = "+ iree-compile m.mlir --x -o m.vmfb\n"
RUN = "+ iree-run-module --module=m.vmfb --input=1\nEXEC @f\n"
RANGE = "a/b.c:26: OUT_OF_RANGE; out-of-bounds access detected (offset=20, length=4); while calling import; \n[ 0] bytecode module@4:420 -\n"
OUT_OF_RANGE = "runtime-error: OUT_OF_RANGE; out-of-bounds access detected"
SEGV, DIFFER = "runtime-error: SIGSEGV", "wrong-result: elements differ"
SHAPE = "wrong-result: a result has another shape"
MISMATCH = "[FAILED] result[0]: element at index 2 (4) does not match the expected (5)\n  expected:\nf32=5\n  actual:\nf32=4\n"
NUMPY = "AssertionError: \nNot equal to tolerance rtol=1e-07, atol=0\n\nMismatched elements: 1 / 4 (25%)\n"
PYTHON = f'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nIndexError: Error invoking function: {RANGE}'
FAULT_HANDLER = (
    'Fatal Python error: Segmentation fault\n\nCurrent thread 0x00007f17dd448b80 (most recent call first):\n  File "/v/iree/{}.py", line 1 in f\n'
    + '  File "a.py", line 1 in g\n' * 70
)
IN_DISPATCH = "#0  0x00007ffff7263000 in ?? ()\n#1  0x00000000002edb59 in iree_elf_call_i_ppp (a=1) at x.c:206\n#2  0x00000000002f6c1b in iree_vm_invoke (a=1) at y.c:58\n"
GPU_FAULT = (
    "Memory access fault by GPU node-1 (Agent handle: 0x14) on address 0x7e. Reason: Unknown.\n"
)
CALLED = "subprocess.CalledProcessError: Command '['iree-run-module', '--module=m.vmfb']' returned non-zero exit status {}.\n"


def suite_report(code, output):
    commands = "Compiled with:\n  cd t && iree-compile m.mlir -o m.vmfb\n\nRun with:\n  cd t && iree-run-module --module=m.vmfb\n\n"
    return f"Error invoking iree-run-module\nError code: {code}\nStderr diagnostics:\n{output}\nStdout diagnostics:\nEXEC @f\n\n{commands}"


# After each signature, `c` says that it has its compile command, and `r` its run command.
LOGS = {
    "a status": (COMPILE + RUN + RANGE + "Process completed with exit code 1.\n", [f"{OUT_OF_RANGE} cr"]),
    "a signal after a script has tidied up": (COMPILE + RUN + "+ rc=139\n+ rm -f x\nProcess completed with exit code 139.\n", [f"{SEGV} cr"]),
    "the word of timeout": (RUN + "timeout: sending signal TERM to command 'iree-run-module'\n", ["runtime-error: hang r"]),
    "a wrapped assertion": (">   assert np.allclose(\n        a, b\n    )\nE   assert False\nE    +  where False = <function allclose at 0x7f>(a, b)\n", [DIFFER]),
    "another program's timeout": ("E   subprocess.TimeoutExpired: Command '['sleep', '5']' timed out after 1 seconds\n", []),
    "a failure that was expected": (f"===== XFAILURES =====\n{NUMPY}===== 1 xfailed in 2s =====\n{RUN}{RANGE}", [f"{OUT_OF_RANGE} r"]),
    "a bare status": (RUN + "ABORTED\n", ["runtime-error: ABORTED r"]),
    "a status and an abort": (RUN + RANGE + "Aborted (core dumped)\n", [f"{OUT_OF_RANGE} r"]),
    "a benchmark": (f"$ iree-benchmark-module --module=m.vmfb\nBM_f ERROR OCCURRED: 'a/b.c:26: OUT_OF_RANGE; out-of-bounds access detected'\n{RANGE}", [f"{OUT_OF_RANGE} r"]),
    "a bare signal": (COMPILE + RUN + "Segmentation fault (core dumped)\n", [f"{SEGV} cr"]),
    "a signal with no command": ("EXEC @f\nBus error\n", [SEGV]),
    "a signal that names the tool": ("a.sh: line 3: 14 Segmentation fault      iree-run-module --module=m.vmfb\n", [f"{SEGV} r"]),
    "the launcher's status": (COMPILE + RUN + "Process completed with exit code 245.\n", [f"{SEGV} cr"]),
    "one line for both": ("FAILED: t\niree-compile m.mlir -o m.vmfb && iree-run-module --module=m.vmfb\nSegmentation fault\n", [f"{SEGV} cr"]),
    "the compiler on that line": (f"iree-compile m.mlir | iree-run-module --module=-\n{DISTRIBUTE}", ["distribution: 'func.func' op failed to distribute c"]),
    "the compiler after a run": (RUN + COMPILE + "Segmentation fault\n", ["crash: SIGSEGV c"]),
    "another program after a run": (RUN + "+ python export.py\nSegmentation fault\n", ["crash: SIGSEGV"]),
    "a signal that names another program": (RUN + "a.sh: line 3: 14 Segmentation fault      python export.py\n", ["crash: SIGSEGV"]),
    "a signal well after the results": (RUN + "result[0]: i32=1\nExporting the next model\nSegmentation fault\n", ["crash: SIGSEGV"]),
    "a signal on the way out": (RUN + "result[0]: hal.buffer_view\n2xf32=1 2\nSegmentation fault\n", [f"{SEGV} r"]),
    "an unknown instruction": (RUN + "a.sh: line 3: 14 Illegal instruction     $RUN --input=1\n", ["runtime-error: SIGILL r"]),
    "fish": (RUN + "fish: Job 1, 'iree-run-module --module=m.vmfb' terminated by signal SIGSEGV (Address boundary error)\n", [f"{SEGV} r"]),
    "make": (RUN + "make: *** [Makefile:3: run] Error 245\n" + RUN + "make: *** [Makefile:3: run] Bus error\n", [f"{SEGV} r"] * 2),
    "lit": (f"# executed command: iree-compile m.mlir\n# executed command: iree-run-module --module=-\n# | {RANGE}", [f"{OUT_OF_RANGE} cr"]),
    "a summary alone": ("=== short test summary info ===\nFAILED t.py::a - AssertionError: Tensor-likes are not close!\n", [DIFFER]),
    "another module": (COMPILE + RUN.replace("m.vmfb", "n.vmfb") + RANGE, [f"{OUT_OF_RANGE} r"]),
    "an assert": (RUN + "iree-run-module: /s/runtime/src/iree/hal/buffer.c:9: f: Assertion `x' failed.\nAborted (core dumped)\n", ["runtime-error: buffer.c: x r"]),
    "a GPU": (RUN + GPU_FAULT + "Aborted (core dumped)\n", ["runtime-error: memory access fault on the GPU r"]),
    "gdb": (f'Thread 2 received signal SIGSEGV, Segmentation fault.\n(gdb) bt\n{IN_DISPATCH}', [SEGV]),
    "a stack alone": (IN_DISPATCH, ["runtime-error: fatal signal"]),
    "ctest": ("1/9 Test #3: iree/tests/e2e/a ....***Exception: SegFault  0.1 sec\n--- TEST[matmul] ---\n", [SEGV]),
    "a time limit": ("subprocess.TimeoutExpired: Command '['iree-run-module', '--module=m.vmfb']' timed out after 9 seconds\n", ["runtime-error: hang r"]),
    "Python": (RUN + PYTHON + PYTHON, [OUT_OF_RANGE] * 2),
    "Python dies": (FAULT_HANDLER.format("runtime/function") + "Segmentation fault (core dumped)\n", [SEGV]),
    "Python dies in the compiler": (FAULT_HANDLER.format("compiler/api"), ["crash: SIGSEGV"]),
    "subprocess": (COMPILE + "EXEC @f\n" + RANGE + "Traceback (most recent call last):\n" + CALLED.format(1) + CALLED.format(245), [f"{OUT_OF_RANGE} cr", f"{SEGV} cr"]),
    "captured output": (f"E   {CALLED.format(1)}--- Captured stderr call ---\n{RANGE}", [f"{OUT_OF_RANGE} r"]),
    "a test suite": (suite_report(1, RANGE) + suite_report(-11, "") + suite_report(1, MISMATCH), [f"{OUT_OF_RANGE} cr", f"{SEGV} cr", f"{DIFFER} cr"]),
    "a summary": (f"{PYTHON}=== short test summary info ===\nFAILED t - IndexError: Error invoking function: a.c:26: OUT_OF_RANGE; out-of...\n1 failed in 1.0s\n{NUMPY}", [OUT_OF_RANGE, DIFFER]),
    "two results": (RUN + MISMATCH + MISMATCH.replace("[0]", "[1]"), [f"{DIFFER} r"]),
    "a shape": (RUN + "[FAILED] result[0]: metadata is 4xf32; expected that the view matches 5xf32\n", [f"{SHAPE} r"]),
    "saved results": (COMPILE + RUN.replace("--input", "--output") + f"+ python compare.py\n{NUMPY}", [f"{DIFFER} cr"]),
    "results of something else": (RUN + f"+ python other.py\n{NUMPY}", [DIFFER]),
    "numpy's shapes": ("AssertionError: \nArrays are not equal\n\n(shapes (4,), (3,) mismatch)\n", [SHAPE]),
    "PyTorch": ("AssertionError: Tensor-likes are not close!\n\nMismatched elements: 1 / 3 (33.3%)\n", [DIFFER]),
    "allclose": ("    assert np.allclose(a, b)\n           ^^^^^^^^^^^^^^^^^\nAssertionError\n", [DIFFER]),
    "a check": ("src/iree/modules/check/module.cc:37: Failure\nFailed\nExpected near equality of these values. Contents does not match.\n", [DIFFER]),
    "a matmul test": ("error: the actual and expected result matrices disagree at row 0, column 4.\n", [DIFFER]),
    "a run that passes": (COMPILE + RUN + "[SUCCESS] all function outputs matched their expected values.\n", []),
    "words alone": ('curl: NOT_FOUND; later\nABORTED\nFinished: ABORTED\n    assert np.allclose(a, b)\n    assert np.allclose(c, d)\n    header = "Not equal to tolerance"\n// CHECK: [FAILED] result[0]: x\n// CHECK: a.c:1: NOT_FOUND; x\n', []),
}  # fmt: skip


@pytest.fixture
def read(tmp_path):
    def findings(text, rules=()):
        (tmp_path / "log").write_text(text)
        return read_log(tmp_path / "log", rules)

    return findings


def told(findings):
    marks = (("c" if f.command else "") + ("r" if f.run_command else "") for f in findings)
    return [
        f"{f.failure.signature} {mark}".strip() for f, mark in zip(findings, marks, strict=True)
    ]


@pytest.mark.parametrize("prefix", ["", "2031-01-09T08:15:00.5Z ", "12: ", "E   "])
@pytest.mark.parametrize("name", LOGS)
def test_each_failed_run_is_named_once_with_its_own_commands(read, name, prefix):
    text, expected = LOGS[name]
    assert told(read("".join(prefix + line for line in text.splitlines(True)))) == expected


@pytest.mark.parametrize("seed", range(6))
def test_runs_and_compiles_in_one_log_are_those_of_separate_logs(read, seed):
    chance = random.Random(seed)
    outputs = [RANGE, MISMATCH, GPU_FAULT, "Segmentation fault\n", "result[0]: i32=1\n"]
    steps = [RUN + output for output in outputs] + [COMPILE + DISTRIBUTE, COMPILE + stack(PATTERN)]
    chosen = chance.choices(steps, k=20)
    apart = [finding.failure for step in chosen for finding in read(step)]
    assert [finding.failure for finding in read("".join(chosen))] == apart


def test_damaged_logs_of_runs_give_a_sound_answer():
    chance, texts = random.Random(0), [text for text, _ in LOGS.values()]
    for _ in range(300):
        pieces = []
        for text in chance.choices(texts, k=3):
            cut = chance.randrange(len(text))
            pieces += [
                text[:cut],
                chance.choice(["", "\n", "x" * 5000]),
                text[cut + chance.randrange(9) :],
            ]
        fuzz.check("".join(pieces), chance.choice([None, None, 1, -11]))


def test_a_run_finds_the_compile_of_its_module_however_far_back(read):
    builds = "".join(f"iree-compile {n}.mlir -o out/{n}.vmfb\n" for n in range(5000))
    [finding] = read(builds + RUN.replace("m.vmfb", "1000.vmfb") + RANGE)
    assert finding.command[1] == "1000.mlir"


def test_what_the_compiler_runs_to_fold_constants_is_the_compiler_s():
    said = "m.mlir:1:1: error: internal error evaling constant: a.c:1: INTERNAL; no\n"
    assert classify(said).kind is Kind.VERIFIER
    assert classify(f"a.c:1: INTERNAL; no\n{BANNER}{IN_DISPATCH}").kind is Kind.CRASH


def test_a_user_s_rule_renames_a_failed_run(read, tmp_path):
    (tmp_path / "rules").write_text("rules: [{match: out-of-bounds, kind: crash}]")
    assert told(read(RUN + RANGE, load_rules(tmp_path / "rules"))) == ["crash: out-of-bounds r"]


def test_a_symptom_alone_is_no_known_bug():
    for signature, is_known in ((DIFFER, False), (SEGV, False), (OUT_OF_RANGE, True)):
        failure = Failure(Kind(signature.partition(":")[0]), signature, "")
        assert bool(KnownBugs([KnownBug(Path(), failure)]).bundles_of(failure)) is is_known


def test_the_next_command_finds_what_the_real_runtime_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.mlir").write_text(
        "func.func @f(%a: tensor<2xf32>) -> tensor<2xf32> {\n"
        "  %0 = arith.addf %a, %a : tensor<2xf32>\n  return %0 : tensor<2xf32>\n}\n"
    )
    log = ""
    for command in (
        "iree-compile m.mlir --iree-hal-target-backends=vmvx -o m.vmfb",
        "iree-run-module --module=m.vmfb '--input=2xf32=1 2' --expected_output=2xf32=2,5",
    ):
        tool, *words = shlex.split(command)
        ran = subprocess.run(
            [Path(sys.executable).with_name(tool), *words],
            capture_output=True,
            text=True,
            check=False,
        )
        log += f"$ {command}\n{ran.stdout}{ran.stderr}"
    [found] = json.loads(CliRunner().invoke(cli, ["classify", "-", "--json"], log).stdout)["logs"]
    assert found["run_command"] == shlex.split(command)
    checked = CliRunner().invoke(cli, ["check", "--json", *shlex.split(found["next"])[2:]])
    assert json.loads(checked.stdout)["failure"]["signature"] == found["failure"]["signature"]
    assert classify(ran.stdout, ran.returncode).signature == DIFFER


def test_a_long_command_is_kept_whatever_its_flags_are_called(read):
    flags = " --iree-opt-level=O1" * 10_000
    [finding] = read(f"+ iree-compile m.mlir{flags}\n{DISTRIBUTE}")
    assert len(finding.command) == 10_002
