"""The watched command behaves as it does without triage."""

import os
import signal
import subprocess
import sys

import pytest
from support import TRIAGE, triage
from watching import TRUNCATE, write


def test_input_output_status_and_own_sitecustomize(tmp_path):
    write(tmp_path, "import builtins; builtins.MARK = 'mine'", name="sitecustomize.py")
    code = "import sys, sitecustomize; print(MARK, input(), sitecustomize.__file__, sys.path); sys.exit(7)"
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "/none")])}
    argv = [sys.executable, "-c", code]
    plain = subprocess.run(argv, input="in", env=os.environ | env, capture_output=True, text=True)
    done = triage("watch", "--", *argv, stdin="in", env=env)
    assert (done.returncode, done.stdout) == (7, plain.stdout)
    assert done.stdout.startswith("mine in ")
    assert "IREE did nothing wrong that we could see" in done.stderr


@pytest.mark.skipif(sys.version_info < (3, 11), reason="older Pythons show the hook's frame")
def test_a_refused_call_prints_the_same_and_gets_no_bundle(tmp_path):
    script = write(tmp_path, TRUNCATE, "main = load()\nmain(np.ones(3, 'float32'))")
    plain = subprocess.run([sys.executable, script], capture_output=True, text=True)
    done = triage("watch", sys.executable, script, cwd=tmp_path)
    assert done.returncode == plain.returncode == 1
    assert done.stderr.startswith(plain.stderr)
    assert "leaked" not in done.stderr.removeprefix(plain.stderr)
    assert "IREE rightly refused call 1 of main" in done.stderr
    assert not (tmp_path / "triage-repros").exists()


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_once(tmp_path, kill):
    script = write(
        tmp_path,
        """
        import signal, sys
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
        print(flush=True)
        signal.sigwait([signal.SIGINT])
        print(signal.sigtimedwait([signal.SIGINT], 0.6), flush=True)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        signal.pause()
        """,
    )
    argv = [*TRIAGE, "watch", "--", sys.executable, script]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, start_new_session=True) as run:
        run.stdout.readline()
        kill(run.pid, signal.SIGINT)
        assert run.stdout.readline() == "None\n"
        kill(run.pid, signal.SIGTERM)
        assert run.wait(60) == 128 + signal.SIGTERM


def test_a_hook_steps_aside_for_an_unknown_version(tmp_path):
    (tmp_path / "iree/runtime").mkdir(parents=True)
    write(tmp_path, "", name="iree/__init__.py")
    write(tmp_path, "def run(): print('ran')", name="iree/runtime/__init__.py")
    script = write(tmp_path, "import iree.runtime; iree.runtime.run()")
    done = triage("watch", sys.executable, script)
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "the hook on iree.runtime stepped aside" in done.stderr
    assert "did nothing wrong" not in done.stderr


@pytest.mark.parametrize(
    ("words", "error"),
    [
        ([], "no command to watch"),
        (["--", "no-such-program"], "cannot run no-such-program"),
        (["-o", f"{__file__}/bundles", "--", "true"], "cannot write bundles"),
    ],
)
def test_bad_usage(words, error):
    done = triage("watch", *words)
    assert done.returncode == 2
    assert error in done.stderr
