import shlex

import pytest
from classifiers.examples import PREFIXES
from hypothesis import given
from hypothesis import strategies as st

from triage.frontends.command_parser import find_commands

PLAIN = ["a.mlir", "--x=1", "--y"]


def find_command(text):
    return next((list(command.argv) for command in find_commands(text)), None)


@pytest.mark.parametrize(
    "text",
    [
        "iree-compile a.mlir --x=1 --y",
        "$ iree-compile a.mlir \\\n    --x=1 \\\n    --y\n",
        "$ iree-compile a.mlir \\\r\n> --x=1 \\\r\n> --y\r\n",
        "iree-compile a.mlir \\  \n  --x=1 \\ \n  --y",
        "iree-compile a.mlir \\ --x=1 \\ --y",
        "iree-compile\\\n a.mlir\\\n--x=1 --y \\",
        "iree-compile a.mlir\n  --x=1\n  --y\na.mlir:1:1: error: it's wrong",
        "iree-compile\n  --x=1 a.mlir --y",
        "(venv) me@box:~/w$ time ../build/tools/iree-compile a.mlir --x=1 --y > log 2>&1",
        "iree-compile a.mlir --x=1 --y 2> err.txt",
        "iree-compile a.mlir --x=1 --y &>log &",
        "iree-compile a.mlir --x=1 --y |& tee log; echo done",
        "iree-compile a.mlir --x=1 --y  # it's broken",
        "PS C:\\w> .\\iree-compile.exe a.mlir `\n  --x=1 `\n  --y",
        "C:\\w>iree-compile.exe a.mlir ^\n --x=1 --y",
        "```bash\niree-compile a.mlir --x=1 --y\n```",
        "iree-compile crashes when I run `iree-compile a.mlir --x=1 --y` twice.",
        "bash -c 'iree-compile a.mlir --x=1 --y'",
        "(cd /w && iree-compile a.mlir --x=1 --y)",
        "iree-compile\u00a0a.mlir \u2014x=\u201c1\u201d \u2013y",
        '$ "iree-compile" "a.mlir" "--x=1" "--y"',
        "2025-01-02T03:04:05.678Z iree-compile a.mlir \\\n2025-01-02T03:04:05.679Z --x=1 --y",
        "#7 9.98 iree-compile a.mlir \\\n#7 9.99   --x=1 \\\n#7 10.01 --y",
        "job-1  | $ iree-compile \\\njob-1  |   a.mlir --x=1 \\\njob-1  |   --y",
        "\x1b[1m[build] iree-compile a.mlir --x=1 --y\x1b[0m",
        "Stack dump:\n0.\tProgram arguments: /b/iree-compile a.mlir --x=1 --y\n #0 0x1 main",
        "E   Invoked with:\nE    iree-compile /my env/iree-compile a.mlir --x=1 --y\nE\n",
        "CalledProcessError: Command '['/b/iree-compile', 'a.mlir', '--x=1', '--y']' died",
        "[1/2] iree-compile b.mlir --z\nFAILED: a.vmfb\ncd /w && /b/iree-compile a.mlir --x=1 --y",
        "iree-compile --version\niree-compile a.mlir --x=1 --y",
    ],
)
def test_forms_of_one_command(text):
    assert sorted(find_command(text)[1:]) == sorted(PLAIN)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "iree-compile: Unknown command line argument '--x'.  Try: '/b/iree-compile --help'",
        "Error invoking IREE compiler tool iree-compile\nError code: 1",
        "12 iree-compile 0x000000010 main + 12",
        "pip install my-iree-compile --upgrade",
    ],
)
def test_a_mention_is_no_command(text):
    assert find_command(text) is None


def test_variables_folder_and_standard_input():
    (command,) = find_commands("cd 'my dir' && A=1 \\\n B='x y' ~/b/iree-opt --cse < in.mlir")
    assert command.argv == ("~/b/iree-opt", "--cse")
    assert command.env == (("A", "1"), ("B", "x y"))
    assert (command.folder, command.stdin) == ("my dir", "in.mlir")


def test_a_prompt_is_no_variable():
    assert find_commands("[me@box x=1]$ iree-compile a.mlir")[0].env == ()


def test_nothing_is_expanded():
    words = find_command("iree-compile main$async_3.mlir a\\$b --x=$(touch y) C:\\dir\\n.mlir")
    assert words[1:] == ["main$async_3.mlir", "a$b", "--x=$(touch y)", "C:\\dir\\n.mlir"]


def test_a_pipeline_that_lost_its_quotes_stays_one_word():
    flag = "--pass-pipeline=builtin.module(a{x=1 y=2}, b)"
    assert find_command(f"Program arguments: iree-opt {flag} a.mlir") == [
        "iree-opt",
        flag,
        "a.mlir",
    ]


def test_a_crash_quotes_spaces_and_escapes_letters():
    line = r'0. Program arguments: D:\\b\\iree-compile.exe "caf\303\251 1.mlir" --x=\"y\"'
    assert find_command(line) == ["D:\\b\\iree-compile.exe", "café 1.mlir", '--x="y"']
    assert find_command(r'Program arguments: iree-opt "-p=a(\n\tb)"')[1] == "-p=a(\n\tb)"


words = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=12).filter(
    lambda word: word[0] not in "\u2013\u2014" and word not in ("-h", "--help", "--version")
)


@given(st.lists(words, max_size=6), st.sampled_from([" ", " \\\n  ", " \\\r\n"]))
def test_quoted_words_come_back(arguments, separator):
    argv = ["iree-compile", "--first", *arguments]
    assert find_command("$ " + separator.join(map(shlex.quote, argv))) == argv


FRAGMENTS = [
    *"\n\\'\"`|&;<>()[]{}$#@=, \u201c\0",
    *["iree-compile", "iree-opt ", " --x", " a.mlir", "cd ", "cat ", "A=", "', '", "\\777"],
    *["Program arguments: ", "Invoked with:", "FAILED: "],
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
def test_any_text_gives_a_command_or_none(text):
    argv = find_command(text)
    assert argv is None or len(argv) > 1


@pytest.mark.parametrize(
    "paste",
    [
        "+ cd sub\n+ iree-compile m.mlir --a=1\n",
        "$ iree-compile m.mlir \\\n  --a=1 \\\n  --b=2\n",
        "iree-compile m.mlir\n  --a=1\n  --b=2\n",
        "Invoked with:\n iree-compile /v/iree-compile - --a=1\n",
        "iree-compile ok.mlir\nFAILED: x\ncd a && iree-compile m.mlir --a=1\n",
        "export A=1\nB=2 iree-compile m.mlir --a\n",
    ],
)
def test_no_prefix_of_a_log_changes_a_command(paste):
    for prefix in PREFIXES:
        prefixed = "".join(prefix + line for line in paste.splitlines(keepends=True))
        assert find_commands(prefixed) == find_commands(paste), prefix
