"""However triage ends, no compiler runs on and nothing stays on disk."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
from support import SAMPLES, TRIAGE, triage, write_script


@pytest.fixture
def temp(tmp_path):
    (tmp_path / "temp").mkdir()
    return tmp_path / "temp"


@pytest.fixture
def start_hanging(temp, eventually):
    """Starts `triage check` on a real hang, and returns it with all that it started."""
    started = []

    def start(*options):
        argv = [*TRIAGE, "check", str(SAMPLES / "hang.mlir"), "--timeout=60", *options]
        environment = {**os.environ, "TMPDIR": str(temp)}
        process = psutil.Popen(argv, env=environment, stderr=subprocess.DEVNULL)
        started.append(process)

        def compiling():
            try:
                tree = process.children(recursive=True)
                commands = [child.cmdline() for child in tree]
            except psutil.Error:
                return None
            is_hang = (c and c[0].endswith("iree-compile") and "-o" in c for c in commands)
            return any(is_hang) and tree

        return process, eventually(compiling)

    yield start
    for process in started:
        if process.poll() is None:
            process.kill()


@pytest.mark.parametrize("name", ["segfault.mlir", "link.mlir"])
def test_a_normal_exit_leaves_no_file(name, temp, tmp_path):
    (tmp_path / "here").mkdir()
    checked = triage("check", SAMPLES / name, cwd=tmp_path / "here", env={"TMPDIR": str(temp)})
    assert checked.returncode == 1
    assert [*temp.iterdir(), *(tmp_path / "here").iterdir()] == []


def test_a_normal_exit_ends_a_daemon_that_escaped_its_compile(tmp_path, eventually, has_ended):
    daemon = "import subprocess; print(subprocess.Popen(['sleep', '99'], start_new_session=True, stdout=-3, stderr=-3).pid)"
    host = (
        "import sys; from pathlib import Path; from triage.system.spawning import *\n"
        f"print(run_process([sys.executable, '-c', {daemon!r}], Path.cwd(), Limits()).output)"
    )
    pid = int(subprocess.check_output([sys.executable, "-c", host], cwd=tmp_path))
    eventually(lambda: has_ended(pid))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cleans_up_before_it_exits(number, start_hanging, temp, has_ended):
    process, tree = start_hanging()
    process.send_signal(number)
    assert process.wait(30) == 130
    assert all(has_ended(child.pid) for child in tree)
    assert not list(temp.iterdir())


def test_kill_9_is_cleaned_up_after(start_hanging, temp, eventually, has_ended):
    process, tree = start_hanging()
    process.kill()
    eventually(lambda: all(has_ended(child.pid) for child in tree))
    assert not list(temp.iterdir())


def test_kill_9_reaches_a_compiler_whose_wrapper_cleared_the_environment(
    start_hanging, toolchain, tmp_path, eventually, has_ended
):
    wrapper = f"import subprocess, sys; sys.exit(subprocess.call([{str(toolchain.compile)!r}, *sys.argv[1:]], env={{}}))"
    process, tree = start_hanging("--compiler", str(write_script(tmp_path / "wrap", wrapper)))
    process.kill()
    eventually(lambda: all(has_ended(child.pid) for child in tree))


def test_one_run_s_clean_up_leaves_another_run_alone(start_hanging, temp, has_ended):
    process, tree = start_hanging()
    assert triage("check", SAMPLES / "dominance.mlir", env={"TMPDIR": str(temp)}).returncode == 1
    assert not any(has_ended(child.pid) for child in tree)
    assert len(list(temp.iterdir())) == 1
    process.terminate()
    process.wait(30)
