"""Each guard alone. Every action is first seen to work unconfined, on the test's own files."""

import errno
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import needs_confinement

from triage.system import confinement
from triage.system.confinement import Confinement, why_unconfined
from triage.system.process import Limits
from triage.system.spawning import run_process

PYTHON = Confinement((Path(sys.prefix), Path(sys.base_prefix)))


@pytest.fixture
def python(tmp_path):
    (tmp_path / "scratch").mkdir()

    def run(code, confined):
        argv = [sys.executable, "-IS", "-c", f"import os, socket; {code}"]
        return run_process(argv, tmp_path / "scratch", Limits(30), confinement=confined)

    return run


def assert_only_confinement_stops(python, code):
    refused = python(code, PYTHON)
    assert refused.status == 1 and (
        "PermissionError" in refused.output or "cross-device" in refused.output
    ), refused.output
    assert python(code, None).succeeded


@needs_confinement
@pytest.mark.parametrize(
    "code",
    [
        "open('../new', 'w')",
        "open('../marker', 'a')",
        "open('../marker').read()",
        "os.listdir('..')",
        "os.mkdir('../folder')",
        "os.remove('../marker')",
        "os.rename('../marker', 'taken')",
        "os.link('../marker', 'linked')",
        "os.truncate('../marker', 0)",
        "os.chmod('../marker', 0o600)",
        "os.symlink('../marker', f'{os.getpid()}'); open(f'{os.getpid()}').read()",
    ],
)
def test_files_outside_are_out_of_reach(python, tmp_path, code):
    (tmp_path / "marker").write_text("mine")
    assert_only_confinement_stops(python, code)


@needs_confinement
@pytest.mark.parametrize("mode", [os.O_RDONLY, os.O_ACCMODE])
def test_the_filter_alone_lets_only_a_writer_empty_a_file(python, tmp_path, mode):
    """Landlock allows all in the scratch folder, as it does O_TRUNC anywhere before Linux 6.2."""
    (tmp_path / "scratch/file").write_text("kept")
    assert not python(f"os.open('file', {mode} | os.O_TRUNC)", PYTHON).succeeded
    assert (tmp_path / "scratch/file").read_text() == "kept"
    assert python("open('file', 'w'); open('file', 'w+')", PYTHON).succeeded


@needs_confinement
def test_nvidias_driver_can_name_its_threads(python, monkeypatch):
    monkeypatch.setattr(confinement, "_NVIDIA_DEVICES", ("dev/null",))
    name = "open(f'/proc/self/task/{threading.get_native_id()}/comm', 'w').write('cuda')"
    code = f"import threading, concurrent.futures as f; f.ThreadPoolExecutor().submit(lambda: {name}).result()"
    with_gpu = Confinement(PYTHON.reads, gpus=True)
    assert python(code, with_gpu).succeeded
    assert not python(code, PYTHON).succeeded
    assert not python("open('../new', 'w')", with_gpu).succeeded


@needs_confinement
def test_a_given_file_is_only_read_and_scratch_is_free(python, tmp_path):
    (tmp_path / "given").write_text("given")
    confined = Confinement((*PYTHON.reads, tmp_path / "given", tmp_path / "absent"))
    code = "os.mkdir('a'); open('a/b', 'w').write(open('../given').read()); os.rename('a/b', 'a/c')"
    assert python(f"{code}; open('/dev/null', 'w')", confined).succeeded
    assert (tmp_path / "scratch/a/c").read_text() == "given"
    assert not python("open('../given', 'w')", confined).succeeded
    assert (tmp_path / "given").read_text() == "given"


@needs_confinement
@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_no_socket_is_reached(python, family, kind):
    # Not tmp_path, which is too long for a socket's name.
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(getattr(socket, family), getattr(socket, kind)) as listener,
    ):
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else f"{folder}/s")
        address = repr(listener.getsockname())
        if kind == "SOCK_STREAM":
            listener.listen()
        call = f"connect({address})" if kind == "SOCK_STREAM" else f"sendto(b'hello', {address})"
        assert_only_confinement_stops(
            python, f"socket.socket(socket.{family}, socket.{kind}).{call}"
        )


@needs_confinement
def test_no_other_process_is_signalled(python):
    import landlockpy

    if landlockpy.abi_version() < 6:
        pytest.skip("Landlock covers signals from Linux 6.12")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        assert_only_confinement_stops(python, f"os.kill({bystander.pid}, 0)")


@needs_confinement
def test_children_are_confined_and_the_caller_is_not(tmp_path):
    (tmp_path / "scratch").mkdir()
    argv = ["sh", "-c", "sh -c 'echo >../marker'"]
    outcome = run_process(argv, tmp_path / "scratch", Limits(30), confinement=Confinement())
    assert "Permission denied" in outcome.output and not (tmp_path / "marker").exists()
    assert run_process(argv, tmp_path / "scratch", Limits(30)).succeeded
    assert (tmp_path / "marker").exists()


@needs_confinement
def test_limits_hold_in_confinement(tmp_path):
    outcome = run_process(["sleep", "60"], tmp_path, Limits(0.2), confinement=Confinement())
    assert outcome.exceeded == "time"


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_a_kernel_without_landlock_is_noticed(monkeypatch):
    import landlockpy

    def unsupported(**options):
        raise landlockpy.UnsupportedError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(landlockpy, "Ruleset", unsupported)
    monkeypatch.setattr(confinement, "_missing_support", confinement._missing_support.__wrapped__)
    assert "no Landlock" in why_unconfined()
