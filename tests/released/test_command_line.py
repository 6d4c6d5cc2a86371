"""Options, environment variables, and the exit statuses that no stored document shows."""

import re
import signal
import subprocess

import pytest
from released.pinned import RELEASES, load, run_json
from support import HIP, TRIAGE, triage

OPTIONS = [load("options.json", data) for data in RELEASES]
COMMANDS = sorted(set().union(*OPTIONS))
CONVOLUTION = "samples/matrix/padded_conv_3x3.mlir"
QUICK = ("--", *HIP, "--compile-to=input")


@pytest.mark.parametrize("command", COMMANDS)
def test_options_keep_their_names_and_whether_they_take_a_value(command):
    done = triage(command, "-h")
    assert done.returncode == 0
    rows = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)( \S)?", done.stdout, re.MULTILINE)
    listed = [(set(names.split(", ")), bool(value)) for names, value in rows]
    for option in (option for release in OPTIONS for option in release.get(command, ())):
        names, takes_value = set(option.removesuffix(" VALUE").split(", ")), "VALUE" in option
        assert any(names <= now and takes_value == value for now, value in listed), option
    if command == "reduce":
        for level in ("auto", "program", "dispatch"):
            assert level in done.stdout


def test_version_and_bad_usage():
    assert re.fullmatch(r"triage \d\S+\n", triage("--version").stdout)
    assert triage("check", "--no-such-option").returncode == 2


@pytest.mark.parametrize("command", ["classify", "replay"])
def test_bad_input_is_status_2(command, stored):
    assert {"schema", "error", "failure"} <= set(run_json(command, "absent", "--json", status=2))


def test_bisect_with_no_failure_is_status_1(stored):
    assert run_json("bisect", CONVOLUTION, "--json", *QUICK, status=1)["failure"] is None


@pytest.mark.parametrize("command", ["reduce", "matrix"])
def test_an_interrupt_is_status_130(command, stored):
    argv = [*TRIAGE, command, "samples/hang.mlir", "--timeout", "60"]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        process.stderr.readline()  # the first progress: it has started
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=120)
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("variable", "below"), [("XDG_CACHE_HOME", "triage"), ("HOME", ".cache/triage")]
)
def test_matrix_defaults_and_reports(variable, below, stored, tmp_path, monkeypatch):
    monkeypatch.delenv("TRIAGE_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    reports = ("--markdown", "r.md", "--junit", "r.xml", "--html", "r.html")
    env = {variable: str(tmp_path)}
    result = run_json("matrix", CONVOLUTION, "--json", *reports, *QUICK, env=env)
    assert [cell["flag_set"] for cell in result["cells"]] == ["default"]
    assert any((tmp_path / below / "matrix").iterdir())
    assert all("padded_conv_3x3" in (stored / name).read_text() for name in reports[1::2])


def test_the_installer_is_chosen_by_its_variable(stored):
    args = ("bisect", CONVOLUTION, "--versions", "2.0.0..2.1.0", "--json", *QUICK)
    env = {"TRIAGE_INSTALLER": "no-such-installer", "TRIAGE_CACHE_DIR": "empty"}
    assert "no-such-installer" in run_json(*args, env=env, status=2)["error"]


def test_no_color(stored):
    def colours(**env):
        env = {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": "", **env}
        printed = triage("classify", "samples/logs/build.log", env=env).stdout
        return re.findall(r"\x1b\[(?:\d+;)*3\dm", printed)

    assert colours() and not colours(NO_COLOR="1")


def test_shell_completion():
    env = {"_TRIAGE_COMPLETE": "bash_complete", "COMP_WORDS": "triage ", "COMP_CWORD": "1"}
    assert {f"plain,{command}" for command in COMMANDS} <= set(triage(env=env).stdout.split())
