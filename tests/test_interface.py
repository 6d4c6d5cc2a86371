"""The command line as a whole, and the Python names."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import CPU, ROOT, SAMPLES, TRIAGE
from support import triage as run

import triage
from triage.cli.overview import COMMANDS
from triage.system.install_hints import EXTRAS, install_hint
from triage.system.scratch import scratch_root


def test_version():
    assert run("--version").stdout == f"triage {triage.__version__}\n"


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_every_help_has_an_example(command):
    done = run(*command, "--help")
    assert done.returncode == 0
    assert f"triage {''.join(command)}" in done.stdout.partition("Example")[2]


def test_help_imports_no_library():
    code = "import sys; sys.argv[1:] = ['--help']; import triage.__main__ as m; m.main(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "triage.cli.overview" in loaded and not {"click", "rich", "psutil"} & set(loaded)


def test_shell_completion():
    env = {
        "_TRIAGE_COMPLETE": "bash_complete",
        "COMP_WORDS": "triage reduce --lev",
        "COMP_CWORD": "2",
    }
    assert run(env=env).stdout == "plain,--level\n"


def test_python_names(tmp_path):
    assert all(getattr(triage, name) for name in triage.__all__)
    failure = triage.check(SAMPLES / "segfault.mlir")
    assert failure.kind is triage.Kind.CRASH

    reduction = triage.reduce(SAMPLES / "segfault.mlir", output=tmp_path / "out")
    assert reduction.failure.signature == failure.signature and reduction.to_json()["confirmed"]
    assert (
        triage.classify((reduction.bundle / "stderr.txt").read_text()).signature
        == failure.signature
    )

    (tmp_path / "fine.mlir").write_text("func.func @f() { return }")
    assert triage.check(tmp_path / "fine.mlir", CPU) is None
    with pytest.raises(triage.TriageError, match="no such file"):
        triage.check(tmp_path / "absent.mlir")


@pytest.mark.parametrize("options", [[], ["--json"]], ids=str)
@pytest.mark.parametrize(("body", "status"), [("func.func @f() { return }", 0), ("nonsense", 2)])
def test_a_closed_output_changes_no_status(tmp_path, body, status, options):
    (tmp_path / "in.mlir").write_text(body)
    reader, writer = os.pipe()
    os.close(reader)
    argv = [*TRIAGE, "check", tmp_path / "in.mlir", "--target=vmvx", *options]
    assert subprocess.run(argv, stdout=writer, stderr=writer).returncode == status
    os.close(writer)


@pytest.mark.skipif(sys.platform != "linux", reason="there is no /dev/full")
@pytest.mark.parametrize(("options", "status"), [([], 0), (["--json"], 2)], ids=str)
def test_a_full_output_is_said(options, status):
    argv = [*TRIAGE, "classify", SAMPLES / "logs/crash.log", *options]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(argv, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == status
    assert "No space left" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("reduce --jobs=0 --json", 2),
        ("check --json --no-such-option", 2),
        ("matrix --json absent", 2),
        ("check --git-bisect=b --timeout=x --json", 125),
    ],
)
def test_with_json_a_mistake_is_json_too(arguments, status):
    done = run(*arguments.split())
    assert done.returncode == status and json.loads(done.stdout)["error"] in done.stderr


def test_a_slow_reader_gets_all_of_unbuffered_json():
    argv = [*TRIAGE, "classify", "--json", *[SAMPLES / "logs/crash.log"] * 200]
    with subprocess.Popen(
        argv, stdout=subprocess.PIPE, env={**os.environ, "PYTHONUNBUFFERED": "1"}
    ) as running:
        start = running.stdout.read(1)
        time.sleep(0.5)  # the pipe is full, and our own signals break into the write
        assert len(json.loads(start + running.stdout.read())["logs"]) == 200


def test_a_signal_that_another_thread_gets_still_ends_a_wait():
    script = """
import signal, threading, time
from triage.cli.signals import interrupt_on_signals

def receive():
    time.sleep(0.3)
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)

with interrupt_on_signals():
    threading.Thread(target=receive).start()
    try:
        threading.Event().wait()
    except KeyboardInterrupt:
        print("interrupted")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=30)
    assert done.stdout == b"interrupted\n"


def test_output_survives_a_narrow_encoding(tmp_path):
    (tmp_path / "log").write_text(f"m.mlir:1:1: error: 'a.b' op \u4e2d {'x ' * 200}", "utf-8")
    for args in (("classify", tmp_path / "log"), ("check", "--help")):
        assert run(*args, env={"PYTHONIOENCODING": "ascii"}).returncode == 0


def test_python_calls_leave_no_temporary_files(tmp_path):
    model = tmp_path / "m.onnxtxt"
    model.write_text(
        '<ir_version: 9, opset_import: ["" : 21]> g (float[4] x) => (float[4] y) { y = Relu(x) }'
    )
    before = set(scratch_root().iterdir())
    assert triage.check(model, target="vmvx") is None
    reduction = triage.reduce(SAMPLES / "segfault.mlir", output=tmp_path / "out", jobs=2)
    assert set(scratch_root().iterdir()) <= before
    assert reduction.to_json()["confirmed"]


@pytest.mark.parametrize("extra", EXTRAS)
def test_install_hints_name_the_packages_of_each_extra(extra):
    assert f"\n{extra} = {json.dumps(EXTRAS[extra])}\n" in (ROOT / "pyproject.toml").read_text()
    assert "iree-triage" not in install_hint(extra).partition(" install ")[2]
