import os
import sys
import time

import psutil
import pytest

from triage.system.cancellation import Cancelled
from triage.system.pool import default_jobs, local_pool
from triage.system.process import Limits
from triage.system.spawning import run_process


def test_jobs_run_side_by_side(tmp_path):
    """Each waits for the other's file, so one after the other they would hang."""
    meet = "import os, sys, time; open(sys.argv[1], 'w')\nwhile not os.path.exists(sys.argv[2]): time.sleep(0.01)"
    with local_pool(2) as pool:
        commands = [[sys.executable, "-S", "-c", meet, *names] for names in ("ab", "ba")]
        outcomes = pool.map(lambda argv: run_process(argv, tmp_path, Limits(20)), commands)
        assert all(outcome.succeeded for outcome in outcomes)


def test_leaving_the_pool_ends_what_runs_and_drops_what_waits(tmp_path):
    sleeper = ["/bin/sh", "-c", "echo $$ > new; mv new pid; exec sleep 99"]
    with local_pool(1) as pool:
        running, waiting = (pool.submit(run_process, sleeper, tmp_path, Limits(30)) for _ in "12")
        while not (tmp_path / "pid").exists() and not running.done():
            time.sleep(0.01)
    assert isinstance(running.exception(), Cancelled)
    assert waiting.cancelled() or isinstance(waiting.exception(), Cancelled)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    assert run_process(["/bin/sh", "-c", ":"], tmp_path, Limits()).succeeded


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_default_jobs_keeps_to_the_allowed_cores():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert default_jobs() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_default_jobs_keeps_to_the_free_memory(monkeypatch):
    scarce = psutil.virtual_memory()._replace(available=1 << 20)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: scarce)
    assert default_jobs() == 1
