"""Limits and outside interference. Scripts stand in for faults that no compiler gives on demand."""

import os
import resource
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from support import write_script

from triage.compiler.case import run_case
from triage.errors import TriageError
from triage.system.cancellation import Cancellation, Cancelled
from triage.system.process import Limits
from triage.system.spawning import run_process

MEGABYTE = 1 << 20
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's threads")
NOTE_PID = "import os; open('pid.new', 'w').write(str(os.getpid())); os.rename('pid.new', 'pid')\n"


def python(code):
    return [sys.executable, "-S", "-c", code]


def in_child(code, **options):
    """A parent that only waits, as a wrapper script does."""
    return python(f"import subprocess; subprocess.run({python(code)!r}, **{options!r})")


@pytest.fixture
def noted_pid(tmp_path, eventually):
    def read():
        eventually((tmp_path / "pid").exists)
        return int((tmp_path / "pid").read_text())

    return read


def test_status_and_both_streams_come_back_in_order(tmp_path):
    code = "import os; os.write(1, b'one '); os.write(2, b'two \\xff'); os._exit(3)"
    outcome = run_process(python(code), tmp_path, Limits())
    assert (outcome.status, outcome.output, outcome.exceeded) == (3, "one two \ufffd", None)


def test_processor_time_counts_children_but_not_sleep(tmp_path):
    work = "import time\nwhile time.process_time() < 0.2: pass\ntime.sleep(0.3)"
    outcome = run_process(in_child(work), tmp_path, Limits())
    assert 0.2 <= outcome.processor_seconds < outcome.seconds - 0.2


def test_a_program_that_cannot_start_is_a_clear_error(tmp_path):
    with pytest.raises(TriageError, match=r"cannot run .*absent"):
        run_process([str(tmp_path / "absent")], tmp_path, Limits())


@pytest.mark.parametrize("wrap", [python, in_child])
@pytest.mark.parametrize(
    "stuck",
    [
        "while True: pass",
        "import threading; threading.Event().wait()",
        "import time; os.close(1); os.close(2); time.sleep(99)",
    ],
    ids=["spins", "deadlocks", "closes its output"],
)
def test_a_hang_anywhere_in_the_tree_is_ended(
    tmp_path, wrap, stuck, noted_pid, eventually, has_ended
):
    outcome = run_process(wrap(NOTE_PID + stuck), tmp_path, Limits(seconds=0.4))
    assert outcome.exceeded == "time"
    assert not outcome.succeeded
    eventually(lambda: has_ended(noted_pid()))


def test_a_hang_that_ignores_signals_is_ended(tmp_path):
    code = "import signal, time; signal.signal(signal.SIGABRT, signal.SIG_IGN); time.sleep(99)"
    outcome = run_process(python(code), tmp_path, Limits(seconds=0.3))
    assert (outcome.exceeded, outcome.status) == ("time", -signal.SIGKILL)


def test_the_real_compiler_says_where_it_hangs(sample):
    outcome = run_case(sample("hang.mlir"), Limits(seconds=0.5))
    assert outcome.exceeded == "time"
    assert "DecomposeComplexOpsPass" in outcome.output


@linux_only
def test_the_stack_is_that_of_the_worker_thread_that_hangs(sample, tmp_path):
    """With two functions, passes run on worker threads while the main thread waits."""
    case = sample("hang.mlir")
    text = case.ir.text()
    twice = text + text[text.index("func.func") :].replace("@route", "@route_again")
    outcome = run_case(case.with_ir(twice), Limits(seconds=0.5))
    assert "DecomposeComplexOpsPass" in outcome.output


def test_memory_is_summed_over_the_tree(tmp_path):
    hold = f"import time; held = b'x' * {60 * MEGABYTE}; time.sleep(99)"
    parent = f"import subprocess; [p.wait() for p in [subprocess.Popen({python(hold)!r}) for _ in range(3)]]"
    outcome = run_process(python(parent), tmp_path, Limits(seconds=30, memory=150 * MEGABYTE))
    assert outcome.exceeded == "memory"
    assert outcome.peak_memory > 150 * MEGABYTE


def test_memory_under_the_limit_is_left_alone(tmp_path):
    hold = f"import time; held = b'x' * {60 * MEGABYTE}; time.sleep(0.4)"
    outcome = run_process(python(hold), tmp_path, Limits(memory=150 * MEGABYTE))
    assert outcome.succeeded
    assert outcome.peak_memory > 60 * MEGABYTE


def test_the_real_compiler_is_held_to_its_memory_limit(sample):
    assert run_case(sample("hang.mlir"), Limits(30, memory=10 * MEGABYTE)).exceeded == "memory"


@pytest.mark.parametrize("wrap", [python, in_child])
def test_a_stopped_compile_is_no_hang(tmp_path, wrap):
    code = NOTE_PID + "import signal; os.kill(os.getpid(), signal.SIGSTOP); print('done')"
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_process, wrap(code), tmp_path, Limits(seconds=0.6))
        time.sleep(1.5)
        while not running.done():
            if (tmp_path / "pid").exists():
                os.kill(int((tmp_path / "pid").read_text()), signal.SIGCONT)
                time.sleep(0.3)
    assert running.result().succeeded


@linux_only
def test_a_starved_worker_thread_is_no_hang(tmp_path, noted_pid):
    """The main thread sleeps, and its worker gets next to none of a core that this test hogs."""
    core = min(os.sched_getaffinity(0))
    code = f"""
import os, threading
def work():
    os.sched_setaffinity(0, {{{core}}})
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    while not os.path.exists('finish'): pass
threading.Thread(target=work).start()
{NOTE_PID}"""
    # One process group shares its time as a whole, so the hog has to be in the same one.
    hog = (
        f"import os\nos.sched_setaffinity(0, {{{core}}})\nwhile not os.path.exists('finish'): pass"
    )
    detach = f"import subprocess; subprocess.Popen({python(hog)!r}, stdout=-3, stderr=-3)"
    code = f"import subprocess; subprocess.run({python(detach)!r})\n{code}"
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_process, python(code), tmp_path, Limits(seconds=1.01))
        noted_pid()
        time.sleep(2)
        (tmp_path / "finish").touch()
    assert running.result().succeeded


def test_time_that_triage_spends_suspended_is_not_charged(tmp_path, eventually):
    """As after Ctrl-Z, which the compiler, in its own session, does not get."""
    waits = NOTE_PID + "import time\nwhile not os.path.exists('finish'): time.sleep(0.05)"
    code = (
        "from pathlib import Path; from triage.system.spawning import *\n"
        f"raise SystemExit(not run_process({python(waits)!r}, Path.cwd(), Limits(1.5)).succeeded)"
    )
    host = psutil.Popen([sys.executable, "-c", code], cwd=tmp_path)
    eventually((tmp_path / "pid").exists)
    time.sleep(0.25)
    host.suspend()
    time.sleep(1.7)
    host.resume()
    time.sleep(0.15)
    (tmp_path / "finish").touch()
    assert host.wait(30) == 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
@pytest.mark.parametrize("behind_shell", [False, True])
def test_a_compile_killed_from_outside_is_repeated(tmp_path, number, behind_shell, noted_pid):
    first_waits = f"import os, signal, time\nif os.path.exists('pid'): os._exit(7)\nsignal.signal(signal.SIGQUIT, signal.SIG_DFL); signal.signal(signal.SIGHUP, signal.SIG_DFL)\n{NOTE_PID}time.sleep(99)"
    argv = [str(write_script(tmp_path / "compiler", first_waits))]
    if behind_shell:
        argv = ["/bin/sh", "-c", '"$0"; exit $?', *argv]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_process, argv, tmp_path, Limits(seconds=30))
        os.kill(noted_pid(), number)
    assert (running.result().status, running.result().exceeded) == (7, None)


def test_a_kill_every_time_is_the_out_of_memory_killer(tmp_path):
    outcome = run_process(python("import os; os.kill(os.getpid(), 9)"), tmp_path, Limits())
    assert outcome.exceeded == "memory"


def test_another_outside_signal_every_time_is_an_error_not_a_failure(tmp_path):
    with pytest.raises(TriageError, match="ended from outside by SIGTERM"):
        run_process(python("import os; os.kill(os.getpid(), 15)"), tmp_path, Limits())


def test_a_script_may_choose_the_status_of_a_signal(tmp_path):
    outcome = run_process(python("raise SystemExit(143)"), tmp_path, Limits())
    assert (outcome.status, outcome.exceeded) == (143, None)


def test_a_crash_is_not_repeated(tmp_path):
    code = "import os; open('runs', 'a').write('x'); os.kill(os.getpid(), 11)"
    assert run_process(python(code), tmp_path, Limits()).status == -signal.SIGSEGV
    assert (tmp_path / "runs").read_text() == "x"


def test_a_crash_leaves_no_core_file(sample, tmp_path):
    assert run_case(sample("segfault.mlir"), Limits(), tmp_path).status == -signal.SIGSEGV
    assert not list(tmp_path.glob("core*"))
    # The kernel may be set to send cores elsewhere, so check the limit too.
    limit = f"import resource; print(resource.getrlimit({resource.RLIMIT_CORE})[0])"
    assert run_process(python(limit), tmp_path, Limits()).output == "0\n"


@pytest.mark.parametrize("orphan", ["import time; time.sleep(99)", "while True: print('noise')"])
def test_a_child_left_behind_is_ended_and_is_no_hang(
    tmp_path, orphan, noted_pid, eventually, has_ended
):
    code = f"import os, subprocess, time; subprocess.Popen({python(NOTE_PID + orphan)!r})\nwhile not os.path.exists('pid'): time.sleep(0.01)"
    assert run_process(python(code), tmp_path, Limits(seconds=10)).succeeded
    eventually(lambda: has_ended(noted_pid()))


def test_a_child_in_its_own_session_is_ended(tmp_path, noted_pid, eventually, has_ended):
    stubborn = "import signal, time; signal.signal(signal.SIGABRT, signal.SIG_IGN)\n"
    argv = in_child(stubborn + NOTE_PID + "time.sleep(99)", start_new_session=True)
    assert run_process(argv, tmp_path, Limits(seconds=0.5)).exceeded == "time"
    eventually(lambda: has_ended(noted_pid()))


def test_cancelling_ends_the_running_process_and_refuses_new_ones(tmp_path, noted_pid, has_ended):
    cancellation = Cancellation()
    argv = python(NOTE_PID + "import time; time.sleep(99)")
    with ThreadPoolExecutor(1, initializer=cancellation.bind) as pool:
        running = pool.submit(run_process, argv, tmp_path, Limits())
        pid = noted_pid()
        cancellation.cancel()
        later = pool.submit(run_process, python("open('ran', 'w')"), tmp_path, Limits())
    assert isinstance(running.exception(), Cancelled)
    assert isinstance(later.exception(), Cancelled)
    assert has_ended(pid)
    assert not (tmp_path / "ran").exists()


def test_an_error_inside_a_huge_dump_is_kept(tmp_path):
    code = (
        "import os\nfor i in range(200):\n"
        "    os.write(2, b'  %0 = call @mean_squared_error(%1)\\n' * 10000)\n"
        "    if i == 150: os.write(2, b'x.mlir:1:2: error: the one that matters\\n')\n"
        "os.write(2, b'last words')"
    )
    output = run_process(python(code), tmp_path, Limits()).output
    assert "\nx.mlir:1:2: error: the one that matters\n" in output
    assert output.endswith("last words")
    assert len(output) < 4 * Limits().output


def test_an_idle_limit_ends_a_sleeper_but_no_worker(tmp_path):
    work = "import time\nwhile time.process_time() < 0.8: pass"
    for code, exceeded in (("import time; time.sleep(600)", "time"), (work, None)):
        assert run_process(python(code), tmp_path, Limits(idle=0.3)).exceeded == exceeded
