"""A real Dask scheduler and worker processes, all on 127.0.0.1 and with no dashboard."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
from support import HIP, SAMPLES, TRIAGE, triage

from triage.commands.matrix import cluster

distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
# Every machine runs the real compiler behind this. It records its arguments, and waits for ever
# once a worker has had STALL_AFTER cells, so that a kill or an interrupt always lands midway.
RECORDING = """case "$*" in *statistics*) if [ -n "$CALLS" ]; then
  echo "$$ $*" >> "$CALLS"
  [ $(wc -l < "$CALLS") -gt "$STALL_AFTER" ] && exec sleep 300
fi;; esac"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        contact = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        wait_for(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        self.address = json.loads(contact.read_text())["address"]

    def add_worker(self, name, compiler, stall_after=1000):
        options = (self.address, "--name", name, "--nthreads", "1", "--no-nanny")
        path = f"{compiler.parent}{os.pathsep}{os.environ['PATH']}"
        calls = self.folder / f"{name}.calls"
        calls.touch()
        return self._start("worker", *options, PATH=path, CALLS=calls, STALL_AFTER=stall_after)

    def wait_for_workers(self, count):
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(count, timeout=120)

    def calls(self, name):
        return (self.folder / f"{name}.calls").read_text().splitlines()

    def _start(self, role, *args, **env):
        argv = [sys.executable, "-m", "dask", role, *map(str, args), *LOOPBACK]
        env = {**os.environ, "TMPDIR": self.folder, **env}
        env = {name: str(value) for name, value in env.items()}
        self.processes.append(subprocess.Popen(argv, cwd=self.folder, env=env))
        return self.processes[-1]


@pytest.fixture
def dask(tmp_path):
    (tmp_path / "remote").mkdir()
    started = Dask(tmp_path / "remote")
    yield started
    for process in started.processes:
        process.kill()
        process.wait()


def start_sweep(*args):
    argv = [*TRIAGE, "matrix", "--json", *map(str, args)]
    return subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_results_equal_a_local_run_though_a_worker_is_killed(ir, here, matrix, wrapper, dask):
    compiler = wrapper(RECORDING)
    doomed = dask.add_worker("doomed", compiler, stall_after=1)
    dask.add_worker("steady", compiler)
    for calls in (1, 2, 3):
        (here / f"{calls}.mlir").write_text(ir.matmuls(calls))
    (here / "failing.mlir").write_text(ir.failing)
    (here / "large.mlir").write_text(ir.matmuls(4) + "//" + " " * cluster.SHARED_FROM_BYTES)
    # The compiler reads this file at once, and its error names the file.
    (here / "spec.mlir").write_text("module { broken }")
    spec = "--iree-preprocessing-transform-spec-filename=spec.mlir"
    (here / "sets.yaml").write_text(f"sets: {{plain: [], spec: [{spec}]}}")
    args = (".", "--flag-sets", "sets.yaml", "--compiler", compiler, "--no-cache")
    local = matrix(*args, "--json").json
    assert f"{here}/spec.mlir:1:" in local["cells"][1]["failure"]["message"]

    dask.wait_for_workers(2)
    sweep = start_sweep(*args, "--scheduler", dask.address, "--", *ir.quick)
    wait_for(lambda: len(dask.calls("doomed")) == 2 or sweep.poll() is not None)
    doomed.kill()
    output, errors = sweep.communicate(timeout=120)

    assert sweep.returncode == 1, errors
    remote = json.loads(output)
    assert [{**c, "seconds": 0} for c in remote["cells"]] == [
        {**c, "seconds": 0} for c in local["cells"]
    ]
    assert remote["groups"] == local["groups"]
    assert len(dask.calls("doomed")) == 2 and len(dask.calls("steady")) >= 9
    assert str(here) not in "".join(dask.calls("doomed") + dask.calls("steady"))


def test_dispatches_and_several_compilers_go_to_the_workers(here, matrix, wrapper, dask):
    noting = 'case "$*" in *compile-from*) [ -n "$CALLS" ] && echo "$0" >> "$CALLS";; esac'
    first, second = wrapper(noting), wrapper(f"{noting} # another build", folder="other")
    dask.add_worker("only", first)
    dask.wait_for_workers(1)
    args = ("--compiler", first, "--compiler", second, "--scheduler", dask.address, "--json")
    cells = matrix(SAMPLES / "two-bugs.mlir", *args, flags=HIP).json["cells"]
    found = [[bug["dispatches"] for bug in cell["failures"]] for cell in cells]
    assert found == [[["step_dispatch_0"], ["step_dispatch_3"]]] * 2
    assert set(dask.calls("only")) == {str(first), str(second)}


def test_refusal_interrupt_and_a_lost_scheduler(ir, here, matrix, wrapper, dask):
    """One cluster serves all three, since it takes seconds to start."""
    compiler = wrapper(RECORDING)
    (here / "a.mlir").write_text(ir.matmuls(1))
    dask.add_worker("slow", compiler, stall_after=0)
    dask.wait_for_workers(1)
    args = ("a.mlir", "--scheduler", dask.address)

    refused = matrix(*args, "--compiler", wrapper("# another build", folder="other"))
    assert refused.exit_code == 2
    assert "refused worker slow: it has another compiler build" in refused.stderr
    assert dask.calls("slow") == []

    sweep = start_sweep(*args, "--compiler", compiler, "--", *ir.quick)
    wait_for(lambda: dask.calls("slow"))
    sweep.send_signal(signal.SIGINT)
    assert json.loads(sweep.communicate(timeout=60)[0])["interrupted"]
    assert sweep.returncode == 130
    wait_for(lambda: not psutil.pid_exists(int(dask.calls("slow")[0].split()[0])))

    sweep = start_sweep(*args, "--compiler", compiler, "--", *ir.quick)
    wait_for(lambda: len(dask.calls("slow")) == 2)
    dask.scheduler.kill()
    errors = sweep.communicate(timeout=60)[1]
    assert (sweep.returncode, "Traceback" in errors) == (2, False), errors
    assert f"lost the scheduler at {dask.address}" in errors


def test_a_worker_checks_its_build_for_every_cell(monkeypatch):
    """That is what stops one that joins after the sweep began."""
    from triage.commands.matrix import worker

    monkeypatch.setattr("distributed.get_worker", lambda: type("Late", (), {"name": "late"}))
    wanted = worker.WorkerRequirements("0" * 16, "3.0.0", worker.__version__)
    with pytest.raises(worker.WorkerRefused, match=r"late.*another compiler build"):
        worker.compile_cell("sweep", wanted, None, {}, None)


def test_no_scheduler_there_and_no_dask_here(ir, here, matrix, monkeypatch):
    (here / "a.mlir").write_text(ir.matmuls(1))
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        args = ("a.mlir", "--scheduler", f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
        absent = matrix(*args)
        monkeypatch.setitem(sys.modules, "distributed", None)
        uninstalled = matrix(*args)
    assert (absent.exit_code, uninstalled.exit_code) == (2, 2)
    assert "cannot reach a Dask scheduler" in absent.stderr
    assert "install 'distributed>=" in uninstalled.stderr


def test_a_malformed_address_is_one_short_error(ir, here):
    (here / "a.mlir").write_text(ir.matmuls(1))
    result = triage("matrix", "a.mlir", "--scheduler", "127.0.0.1", "--", *ir.quick)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert "missing port number" in result.stderr
