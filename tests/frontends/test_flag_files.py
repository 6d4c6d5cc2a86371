import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.compiler.flags import Flags
from triage.errors import TriageError
from triage.frontends.flag_files import read_flags, split_flag_file
from triage.system.process import Limits
from triage.system.spawning import run_process


@pytest.mark.parametrize(
    "text",
    [
        "--x=1  # it's the first\n--y",
        "# --w\n--x=1\n--y #why",
        "--x=1\\\n--y\\",
        "--x=1 \\ \n  --y",
        "\u00a0--x=1\u00a0--y\u00a0\n",
    ],
)
def test_what_people_add_between_flags_is_dropped(text):
    assert split_flag_file(text) == ["--x=1", "--y"]


def test_an_attribute_is_no_comment():
    words = ["--device", "#hal.device.alias<x>", "--at=a#b"]
    assert split_flag_file(" ".join(words)) == words


@pytest.mark.parametrize(
    "text",
    [r"--x='a\'b c'd", r'--x="a\b\\"', r"--x=a\ b\c", "--x='open end", "--x=a(\\\nb\u00a0c)"],
)
def test_a_word_is_the_one_that_the_compiler_reads(text, toolchain, tmp_path):
    (tmp_path / "flags").write_text(text)
    output = run_process([str(toolchain.compile), "@flags"], tmp_path, Limits()).output
    assert split_flag_file(text) == re.findall(r"(?s)line argument '(.*)'\.  Try", output)


@given(st.lists(st.text("a=#@- \t\n\\'\"\u00a0").map("--".__add__)))
def test_written_flags_are_read_back(flags):
    assert split_flag_file(Flags(flags).as_flag_file()) == flags


def test_the_build_says_which_flags_take_the_next_word(toolchain, tmp_path):
    words = ["--iree-llvmcpu-target-cpu-features", "-fma", "-mlir-timing", "-verify", "-o", "-x"]
    flags = ("--iree-llvmcpu-target-cpu-features=-fma", "-mlir-timing", "-verify")
    assert read_flags(words, tmp_path, toolchain) == flags
    with pytest.raises(TriageError, match=r"false comes after .* not a flag"):
        read_flags(["--iree-opt-const-eval", "false"], tmp_path, toolchain)
