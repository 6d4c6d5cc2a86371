"""`triage check` and plain `iree-compile` agree on pass or fail, and on the first error.

Each seed draws a program, a way to save it, a path, a spelling of the flags and an installation.
Set TRIAGE_TEST_SEEDS to try more.
"""

import json
import os
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from triage.cli.main import cli

SEEDS = int(os.environ.get("TRIAGE_TEST_SEEDS", "30"))
LAUNCHER = Path(sys.executable).with_name("iree-compile")
TENSOR, TORCH = "tensor<4xi32>", "!torch.vtensor<[4],f32>"
BODIES = [
    (TENSOR, "%0 = arith.muli %a, %a : TYPE"),
    (TENSOR, "%0 = arith.subi %a, %a : TYPE"),
    (TENSOR, "%0 = arith.xori %a, %a : TYPE"),
    (TORCH, '%0 = torch.operator "onnx.Absent"(%a) : (TYPE) -> TYPE'),  # a pass fails
    (TORCH, '%0 = torch.operator "onnx.Missing"(%a) : (TYPE) -> TYPE'),
    (TENSOR, "%0 = arith.muli %a, %0 : TYPE"),  # does not verify
    (TENSOR, "%0 = arith.absent %a : TYPE"),  # does not parse
]
COMMENTS = [
    "",
    "// -----// IR Dump After CSE (cse) //----- //",
    "// ----- ",
    "// -----",
    "// caf\u00e9\u00a0```",
    "// in.mlir:1:1: error: only a comment",
]
PATHS = ["in.mlir", "a dir/in put.mlir", "lr=0.1/x,y$z.mlir", "gr\u00f6\u00dfe.txt", "./sub/../in"]
OPTIONAL_FLAGS = [
    ("split-input-file", None),
    ("split-input-file", "true"),
    ("split-input-file", "0"),
    ("mlir-disable-threading", None),
    ("iree-llvmcpu-target-cpu-features", "-avx2"),
    ("iree-preprocessing-pass-pipeline", "builtin.module(cse,\n canonicalize)"),
    ("iree-preprocessing-transform-spec-filename", "my spec's.mlir"),
    ("iree-opt-level", "O7"),
    ("dump-compilation-phases-to", "dumps=1/x"),
]
SPEC = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%m: !transform.any_op {transform.readonly}) {
    transform.yield
  }
}"""


def program(rng):
    lines = []
    for number in range(rng.choice([1, 2])):
        kind, body = rng.choice(BODIES)
        indent = rng.choice(["", "  "])
        lines += [rng.choice(COMMENTS), f"func.func @f{number}(%a: {kind}) -> {kind} {{"]
        lines += [indent + body.replace("TYPE", kind), f"{indent}return %0 : {kind}", "}"]
    return rng.choice(["\n", "\r\n"]).join(lines).encode()


def flag_words(rng):
    flags = {"iree-hal-target-backends": "vmvx", "compile-to": "flow"}
    flags.update(rng.sample(OPTIONAL_FLAGS, rng.choice([0, 1, 2])))
    words = []
    for name, value in flags.items():
        flag = rng.choice(["-", "--"]) + name
        if value is None:
            words.append(flag)
        elif name == "split-input-file" or rng.random() < 0.5:
            words.append(f"{flag}={value}")
        else:
            words += [flag, value]
    return words


def in_flag_file(rng, words, name):
    """Some of the words move to a file, each quoted in one of LLVM's ways."""
    cut = rng.randrange(len(words) + 1)
    if cut == len(words):
        return words
    moved = words[cut:] if name != "outer" else in_flag_file(rng, words[cut:], "sub/inner")
    quoted = []
    for word in moved:
        quote = rng.choice(["", "'", '"'])
        quoted.append(quote + re.sub(r"['\"]" if quote else r"['\"\s]", r"\\\g<0>", word) + quote)
    text = rng.choice([" ", "\n", "\r\n\t"]).join(quoted)
    Path(name).write_bytes(text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
    return [*words[:cut], f"@{name}"]


def installation(rng, toolchain, monkeypatch):
    """The program as the user would type it."""
    way = rng.choice(["binary", "link", "wrapper", "path", "tool-path"])
    mine = Path("tools/iree-compile")
    if way in ("link", "path"):
        mine.symlink_to(toolchain.compile)
    elif way != "binary":  # a script that adds a flag
        mine.write_text(f'#!/bin/sh\nexec "{toolchain.compile}" "$@" @{Path.cwd()}/extra\n')
        mine.chmod(0o755)
        Path("extra").write_text("--mlir-print-op-on-diagnostic=false")
    if way == "path":
        monkeypatch.setenv("PATH", f"{mine.parent.absolute()}{os.pathsep}{os.environ['PATH']}")
        return "iree-compile"
    if way == "tool-path" and LAUNCHER.exists():
        monkeypatch.setenv("IREE_TOOL_PATH", str(mine.parent.absolute()))
        return str(LAUNCHER)
    return str(toolchain.compile if way == "binary" else mine)


def first_error(output):
    """Its words, and its line in the whole file where it has one."""
    found = re.search(r"(?::(\d+) offset )?:(\d+):\d+: error: (.{1,40})|(for the --.*)", output)
    assert found, output
    if found[4]:
        return found[4], None
    return found[3], int(found[1] or 1) + int(found[2]) - 1


@pytest.mark.parametrize("seed", range(SEEDS))
def test_check_gives_the_compiler_s_own_answer(seed, toolchain, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.chdir(tmp_path)
    source = rng.choice(PATHS)
    for folder in ("sub", "tools", Path(source).parent):
        Path(folder).mkdir(exist_ok=True)
    Path(source).write_bytes(program(rng))
    Path("my spec's.mlir").write_text(SPEC)
    words = in_flag_file(rng, flag_words(rng), "outer")
    compiler = installation(rng, toolchain, monkeypatch)
    command = [compiler, source, *words, "-o", "out.vmfb"]
    pasted = ["--command", shlex.join(command)]
    typed = [source, "--compiler", compiler, "--", *words]

    before = set(tmp_path.rglob("*"))
    ours = CliRunner().invoke(cli, ["check", "--json", *rng.choice([pasted, typed])])
    assert set(tmp_path.rglob("*")) == before
    theirs = subprocess.run(command, capture_output=True, text=True, timeout=120)

    failure = json.loads(ours.stdout)["failure"]
    assert (ours.exit_code == 0) == (theirs.returncode == 0), ours.stdout + theirs.stderr
    if "2 IR dumps" in ours.stdout:  # which one is meant is asked only if the whole is invalid
        assert re.search("does not dominate|is unknown", theirs.stderr)
    elif theirs.returncode:
        assert failure, ours.stdout + theirs.stderr
        assert first_error(failure["message"]) == first_error(theirs.stderr)
