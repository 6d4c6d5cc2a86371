import sys
import threading

import pytest

from triage.commands.reduce.progress import Progress
from triage.system.cancellation import Cancellation, Cancelled, OutOfTime
from triage.system.pool import local_pool
from triage.system.process import Limits
from triage.system.spawning import run_process

SLEEP = ["sleep", "600"]


def test_the_time_limit_ends_the_processes_of_nested_pools(tmp_path):
    def nested():
        with local_pool(1) as inner:
            return inner.submit(run_process, SLEEP, tmp_path, Limits()).result()

    progress = Progress(time_limit=0.3)
    with pytest.raises(OutOfTime), progress.until_the_limit(), local_pool(1) as outer:
        outer.submit(nested).result()
    assert run_process(["true"], tmp_path, Limits()).succeeded
    with pytest.raises(OutOfTime), progress.until_the_limit():
        run_process(["touch", "late"], tmp_path, Limits())
    assert not (tmp_path / "late").exists()


def test_ending_a_child_leaves_its_parent(tmp_path):
    parent = Cancellation()
    parent.child().cancel()
    with parent.bound():
        assert run_process(["true"], tmp_path, Limits()).succeeded


def test_pools_share_the_jobs_of_their_scope(tmp_path):
    alone = "import os, time; os.mkdir('busy'); time.sleep(0.1); os.rmdir('busy')"
    argv = [sys.executable, "-S", "-c", alone]
    with Cancellation(jobs=1).bound(), local_pool(2) as one, local_pool(2) as other:
        runs = [pool.submit(run_process, argv, tmp_path, Limits()) for pool in (one, other) * 2]
        assert all(run.result().succeeded for run in runs)


def test_a_wait_for_a_turn_can_be_ended():
    scope = Cancellation(jobs=1)
    waiting = scope.child()
    threading.Timer(0.05, waiting.cancel).start()
    with scope.job_slot(), pytest.raises(Cancelled), waiting.job_slot():
        pass
