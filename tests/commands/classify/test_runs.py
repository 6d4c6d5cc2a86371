"""Logs that hold several failures, or text that only looks like one."""

import json
import random

import pytest
from classifiers import examples
from classifiers.examples import (
    ASSERTS,
    BANNER,
    DISTRIBUTE,
    FOLLOW_ON,
    PATTERN,
    dump_header,
    error,
    stack,
)
from click.testing import CliRunner

from triage.classifiers import BugId, classify
from triage.cli.main import cli
from triage.commands.classify.reading import read_log


@pytest.fixture
def found(tmp_path):
    """The kind and the input of each failure in a log."""

    def read(text):
        (tmp_path / "log").write_text(text)
        findings = read_log(tmp_path / "log")
        assert classify(text) == (findings[0].failure if findings else None)
        return [f"{f.failure.kind.value} {f.command[1] if f.command else '?'}" for f in findings]

    return read


def dominance(file):
    return error("operand #0 does not dominate this use", place=f"{file}:3:1")


def crash(file):
    return stack(PATTERN).replace("dump:\n", f"dump:\n0.\tProgram arguments: iree-compile {file}\n")


def python_error(file, output, code=1):
    heading = (
        f"CompilerToolError: Error invoking IREE compiler tool iree-compile\nError code: {code}\n"
    )
    return f"{heading}Diagnostics:\n{output}\n\nInvoked with:\n iree-compile iree-compile {file}\n"


NO_SELECT = "LLVM ERROR: Cannot select: 0x5a0: f32 = Constant<-1>\nIn function: f\n"
OTHER_WORK = "".join(f"[{n}/500] Building object {n}\n" for n in range(500))
TIMED_OUT = (
    "subprocess.TimeoutExpired: Command '['iree-compile', 'b.mlir']' timed out after 9 seconds\n"
)
LOGS = {
    "headings": (f"== a\n{dominance('a.mlir')}== b\n{NO_SELECT}", ["dominance ?", "llvm-backend ?"]),
    "far apart": (f"$ iree-compile a.mlir\n{dominance('a.mlir')}{OTHER_WORK}Segmentation fault\n", ["dominance a.mlir", "crash ?"]),
    "a late status": (f"{dominance('a.mlir')}{OTHER_WORK}Process completed with exit code 139.\n", ["dominance ?"]),
    "a silent loop": (dominance("a.mlir") + crash("b.mlir") + crash("c.mlir") + dominance("d.mlir"), ["dominance ?", "crash b.mlir", "crash c.mlir", "dominance ?"]),
    "one run": (dominance("a.mlir") + crash("a.mlir") + "Aborted (core dumped)\n", ["crash a.mlir"]),
    "a crash on the way out": (DISTRIBUTE + FOLLOW_ON + crash("model.mlir"), ["distribution model.mlir"]),
    "a crash after an orderly end": (DISTRIBUTE + FOLLOW_ON + crash("b.mlir"), ["distribution ?", "crash b.mlir"]),
    "two dispatches": (f"+ iree-compile model.mlir\n{DISTRIBUTE}{FOLLOW_ON}{dominance('model.mlir')}{FOLLOW_ON}", ["distribution model.mlir", "dominance model.mlir"]),
    "one bug in two dispatches": (DISTRIBUTE + FOLLOW_ON + DISTRIBUTE.replace(":12:", ":40:") + FOLLOW_ON, ["distribution ?"]),
    "an error and its wrapper": (error("op was not bufferized") + error("'func.func' op is beyond help", place="model.mlir:1:1"), ["legalization ?"]),
    "threads that die together": (NO_SELECT * 2 + crash("a.mlir"), ["llvm-backend a.mlir"]),
    "ninja": (f"FAILED: a.o\nc++ a.cc\na.cc:1:1: error: no\nFAILED: b\niree-compile b.mlir\nFAILED: [code=139] c\niree-compile c.mlir\nFAILED: d\niree-compile d.mlir\n{dominance('d.mlir')}ninja: build stopped\n", ["unknown b.mlir", "crash c.mlir", "dominance d.mlir"]),
    "make -j": (f"iree-compile a.mlir\niree-compile b.mlir\niree-compile c.mlir\n{dominance('b.mlir')}{dominance('a.mlir')}", ["dominance b.mlir", "dominance a.mlir"]),
    "pytest": (python_error("a.mlir", DISTRIBUTE) + python_error("b.mlir", "", -11) + f"-- Captured stderr --\n{DISTRIBUTE}FAILED test_a - Error invoking IREE compiler tool iree-compile\n", ["distribution a.mlir", "crash b.mlir"]),
    "subprocess": (f"{dominance('a.mlir')}Traceback (most recent call last):\nsubprocess.CalledProcessError: Command '['iree-compile', 'a.mlir']' returned non-zero exit status 1.\n{TIMED_OUT}", ["dominance a.mlir", "hang b.mlir"]),
    "another program's error": (f"$ iree-compile ok.mlir\ncurl: error: no\n$ iree-compile a.mlir\n{dominance('a.mlir')}", ["dominance a.mlir"]),
    "a linker": ("lld: error: undefined symbol: a\n>>> referenced by x\nlld: error: undefined symbol: b\nLinking failed; see above\n\n/bin/lld -o x\n" + FOLLOW_ON, ["link ?"]),
}  # fmt: skip


@pytest.mark.parametrize("name", LOGS)
def test_each_failure_is_found_with_its_own_command(found, name):
    text, expected = LOGS[name]
    assert found(text) == expected


@pytest.mark.parametrize("seed", range(8))
def test_failures_in_one_log_are_those_of_separate_logs(tmp_path, seed):
    chance = random.Random(seed)
    outputs = [DISTRIBUTE + FOLLOW_ON, NO_SELECT, *ASSERTS.values(), *examples.SEGFAULTS.values()]
    chosen = chance.choices(outputs, k=12)
    runs = (
        f"{OTHER_WORK * chance.randrange(3)}$ iree-compile \\\n  {n}.mlir\n{output}"
        for n, output in enumerate(chosen)
    )
    lines = "".join(runs).splitlines(keepends=True)
    (tmp_path / "log").write_text("".join(f"web-1  | {line}" for line in lines))
    assert [(f.failure, f.command) for f in read_log(tmp_path / "log")] == [
        (classify(output), ("iree-compile", f"{n}.mlir")) for n, output in enumerate(chosen)
    ]


def test_json_lists_every_failure_and_groups_gain_their_passes(tmp_path):
    (tmp_path / "log").write_text(
        "".join(f"$ iree-compile {n}.mlir\n{DISTRIBUTE}{dump_header('APass', n)}" for n in "ab")
    )
    arguments = ["classify", str(tmp_path / "log")]
    document = json.loads(CliRunner().invoke(cli, [*arguments, "--json"]).stdout)
    [log], [group] = document["logs"], document["groups"]
    assert [failure["command"][1] for failure in log["failures"]] == ["a.mlir", "b.mlir"]
    assert log["failure"] == log["failures"][0]
    assert (group["passes"], len(group["paths"])) == (["a", "b"], 1)
    assert "2 bugs in 1 log" in CliRunner().invoke(cli, arguments).stdout


@pytest.mark.parametrize(
    "quoted",
    [
        "a.mlir:1:1: error: 'a.b' op is wrong\n  foo %0 // once gave LLVM ERROR: x\n  ^\n",
        "a.mlir:1:1: error: 'a.b' op is wrong\n  %0 = a.b // Assertion `x' failed.\n",
        "a.mlir:1:1: error: 'a.b' op is wrong\n// RUN: iree-compile b.mlir\n^\n",
        'a.mlir:1:1: error: \'a.b\' op is wrong: %0 = "a.b"() {s = "LLVM ERROR: x"}\n',
        'a.mlir:1:1: error: \'a.b\' op is wrong: %0 = "a.b"() {mode = "anchor"}\n',
        "<unknown>:0: error: loc(\"net/anchor): x\"): 'a.b' op is wrong\n",
        error("'a.b' op is wrong", 'x = "UNREACHABLE executed"', place="my dir/a.mlir:1:1"),
        error("'a.b' op is wrong") + "+ grep -c 'LLVM ERROR: Cannot select' log\n",
        error("'a.b' op is wrong") + '  a.b {s = "IR Dump After APass Failed"}\n',
        error("'a.b' op is wrong") + f'  a.b {{s = "{BANNER.splitlines()[0]}"}}\n',
    ],
)
def test_quoted_text_is_not_the_compiler_s(found, quoted):
    assert found(quoted) == ["verifier ?"]
    failure = classify(quoted, 1)
    assert (failure.signature, failure.pass_name) == ("verifier: 'a.b' op is wrong", None)


@pytest.mark.parametrize("prefix", ["", "2031-01-09T08:15:00.5Z "])
@pytest.mark.parametrize("gap", [" ", " \\\n"])
def test_a_long_command_is_whole_or_not_shown(tmp_path, prefix, gap):
    for count, is_shown in ((300, True), (1300, False)):
        words = ["iree-compile", "model.mlir", *(f"--f{n}={'x' * 900}" for n in range(count))]
        lines = f"{OTHER_WORK}$ {gap.join(words)}\n{DISTRIBUTE}".splitlines(keepends=True)
        (tmp_path / "log").write_text("".join(prefix + line for line in lines))
        warnings = []
        [finding] = read_log(tmp_path / "log", warn=warnings.append)
        assert finding.command == (tuple(words) if is_shown else None)
        assert ("larger than the limit" in str(warnings)) is not is_shown


@pytest.mark.parametrize("reset", ["\x1b(B\x1b[m", "\x1b[m\x0f", "\x1b[?25h", "^[(B^[[m", "\x1b7"])
def test_no_command_to_a_terminal_is_left_in_a_signature(reset):
    assert classify(DISTRIBUTE.replace("\n", f"{reset}\n")) == classify(DISTRIBUTE)


def test_the_type_of_a_function_that_cannot_be_lowered_is_no_part_of_the_bug():
    said = "LLVM ERROR: unable to lower arguments: void ({}) (in function: f)"
    one, two = (classify(said.format(types)) for types in ("ptr", "ptr, i32"))
    assert one.signature == two.signature == "llvm-backend: unable to lower arguments"
    stored = BugId("assertion: unable to lower arguments: void (ptr) (in function: f)")
    assert stored.matches(one.bug)
