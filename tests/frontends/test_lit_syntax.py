"""Reading `RUN` lines, which starts no process."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.commands.reduce import lit_pieces
from triage.compiler.flags import Flags
from triage.compiler.lit.script import THIS_FILE, Command, LitTest, lit_word
from triage.frontends.lit.reading import read_test
from triage.frontends.lit.syntax import NeedsShell, parse_line


def parse(text):
    return parse_line(text, str)


@pytest.mark.parametrize(
    "line",
    [
        "a x | b 2>&1 | c",
        "(a && b >out) | c || d ; e <in 2>>log",
        "not a '|' 'x y'",
        "not --crash env A=1 a",
    ],
)
def test_a_line_is_spelled_as_it_was_read(line):
    assert parse(line).spelled(shlex.quote) == line


@given(st.lists(st.text("ab '\"\\|&;<>()$`#%=", min_size=1), max_size=4))
def test_quoted_words_come_back_unchanged(words):
    [command] = parse(shlex.join(["tool", *words])).commands()
    assert list(command.words) == words


@given(st.text("ab '\"\\|&;<>()12$#=", max_size=12))
def test_any_text_is_parsed_or_left_to_a_shell(text):
    try:
        chain = parse(text)
    except NeedsShell:
        return
    assert len(list(parse(chain.spelled(shlex.quote)).commands())) == len(list(chain.commands()))


@pytest.mark.parametrize(
    "line", ["a $B", 'a "$(b)"', "a `b`", "a & b", "a |", "(a", "a 'b", "a >&3"]
)
def test_what_only_a_shell_can_do(line):
    with pytest.raises(NeedsShell):
        parse(line)


def test_directives(tmp_path, toolchain):
    text = (
        "// RUN: iree-opt --a=1 \\\n// a remark\n//  RUN: --b=100%% %s -o %t.mlir\n"
        "// XFAIL: *\n// RUN: cat %s | build/iree-opt - --c=%S/x\n// END.\n// RUN: late\n"
    )
    test = read_test(text, "t.mlir", tmp_path, toolchain)
    assert [(line.number, line.chain.spelled(lit_word)) for line in test.lines] == [
        (1, "iree-opt %s --a=1 --b=100%% -o %t.mlir"),
        (5, f"iree-opt %s --c={tmp_path}/x"),
    ]
    assert test.is_expected_to_fail
    assert [line.shares_files for line in test.lines] == [True, False]


def test_added_flags_reach_every_compile_of_the_file_and_renamed_ones_keep_their_values():
    first, second = (Command("iree-opt", Flags([f"--old={n}"]), THIS_FILE) for n in (1, 2))
    test = LitTest.of_pipeline(first, second, Command("iree-opt", Flags(["--piped"])))

    def under(*flags):
        return [" ".join(each.words) for each in test.under(Flags(flags)).commands()]

    assert under("--old=1", "--x") == ["--old=1 --x", "--old=2 --x", "--piped"]
    assert under("--new=1") == ["--new=1", "--new=2", "--piped"]


def test_a_function_goes_with_its_directives_wherever_they_stand():
    text = (
        "// CHECK-LABEL: @above\nfunc.func @above() {\n  // CHECK: x\n}\n"
        "util.func public @below() {\n}\n// CHECK-LABEL: @below(\n// CHECK: y\n"
        "func.func @unlabelled() {\n}"
    )
    assert list(map(sorted, lit_pieces.functions(text.split("\n")))) == [[0, 1, 2, 3], [4, 5, 6, 7]]
