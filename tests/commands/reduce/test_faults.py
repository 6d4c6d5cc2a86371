"""Faults that the real compiler cannot give on demand. All here use a scripted fake."""

import json
import re
import signal
import subprocess
import time

import psutil
import pytest
from support import TRIAGE, triage

ASSERTS = "if 'math.erf' in ir: trip()"
FLAGS = ("--iree-hal-target-device=hip",)


def ops_in(ir):
    return re.findall(r"math\.\w+", ir)


def test_an_assert_in_the_amdgpu_back_end(reduce, fake_compiler, program):
    result = reduce(program, "--compiler", fake_compiler(ASSERTS), flags=FLAGS)
    assert result.report["failure"]["kind"] == "llvm-backend"
    assert ops_in(result.ir) == ["math.erf"]
    assert result.report["no_pass_repro"] and not (result.bundle / "repro-pass.sh").exists()


def test_another_failure_is_kept_and_not_followed(reduce, fake_compiler, program):
    compiler = fake_compiler(
        f"{ASSERTS}\nif 'math.tanh' not in ir and 'math.' in ir or 'math.exp' not in ir: trip('another')"
    )
    result = reduce(program, "--compiler", compiler, flags=FLAGS)
    assert "Invalid register class" in result.report["failure"]["message"]
    assert ops_in(result.ir) == ["math.erf"]
    (other,) = result.report["other_failures"]
    assert "another" in other["failure"]["message"] and "math.erf" not in result.read(other["file"])


def test_a_flaky_failure_is_measured_and_reduced(reduce, fake_compiler, program):
    compiler = fake_compiler(
        "if 'math.erf' in ir and '--mlir-disable-threading' not in args and run % 3 == 0: trip()"
    )
    result = reduce(program, "--compiler", compiler, "-j", "1", flags=FLAGS)
    assert ops_in(result.ir) == ["math.erf"]
    assert 0.25 < result.report["failure_rate"] < 0.42
    assert "0% with `--mlir-disable-threading`" in result.read("README.md")


def test_a_failure_that_is_steady_without_threads_is_posted_so(reduce, fake_compiler, program):
    compiler = fake_compiler(
        "if 'math.erf' in ir and ('--mlir-disable-threading' in args or run % 2): trip()"
    )
    result = reduce(program, "--compiler", compiler, "-j", "1", flags=FLAGS)
    assert "--mlir-disable-threading" in result.report["flags"]
    assert result.report["failure_rate"] is None


def test_a_steady_crash_does_not_shrink_into_a_flaky_one(reduce, fake_compiler, program):
    compiler = fake_compiler(
        "if 'math.erf' in ir and ('math.exp' in ir or run % 4): os.kill(os.getpid(), 11)"
    )
    result = reduce(program, "--compiler", compiler, "-j", "1", flags=FLAGS)
    assert sorted(ops_in(result.ir)) == ["math.erf", "math.exp"]


def test_a_compile_that_is_killed_from_outside_changes_nothing(reduce, fake_compiler, program):
    compiler = fake_compiler(f"if run % 5 == 0: os.kill(os.getpid(), 9)\n{ASSERTS}")
    result = reduce(program, "--compiler", compiler, "-j", "1", flags=FLAGS)
    assert ops_in(result.ir) == ["math.erf"] and result.report["failure_rate"] is None


def test_a_memory_blow_up_is_reduced(reduce, fake_compiler, program):
    compiler = fake_compiler("if 'math.erf' in ir: hog = b'x' * (300 << 20); time.sleep(20)")
    result = reduce(program, "--compiler", compiler, "--memory-limit", "150M", flags=FLAGS)
    assert result.report["failure"]["kind"] == "out-of-memory"
    assert ops_in(result.ir) == ["math.erf"] and result.report["memory_limit"] == 150 << 20


def test_a_short_cut_that_misleads_is_caught_by_the_script(reduce, fake_compiler, program):
    # Under the flags that trials add, this compiler fails on anything.
    compiler = fake_compiler(
        "if 'math.erf' in ir or '--mlir-print-ir-after-failure' in args: trip()"
    )
    assert "math.erf" in reduce(program, "--compiler", compiler, flags=FLAGS).ir


def test_a_good_compiler_is_a_control(reduce, fake_compiler, program):
    good = fake_compiler("sys.exit('math.sin' not in ir)", name="good")
    result = reduce(
        program, "--compiler", fake_compiler(ASSERTS), "--good-compiler", good, flags=FLAGS
    )
    assert sorted(ops_in(result.ir)) == ["math.erf", "math.sin"]


def test_weights_that_matter_are_kept(reduce, fake_compiler, tmp_path):
    def constant(name, filler):
        return f'%{name} = arith.constant dense<"0x{filler * 2047}01020304"> : tensor<2048xi32>'

    source = tmp_path / "weights.mlir"
    source.write_text(
        f"func.func @f() -> tensor<2048xi32> {{ {constant('a', 'AAAAAAAA')} {constant('b', 'BBBBBBBB')} "
        "%0 = arith.addi %a, %b : tensor<2048xi32> return %0 : tensor<2048xi32> }"
    )
    result = reduce(
        source,
        "--include-data",
        "--compiler",
        fake_compiler("if 'BBBBBBBB' * 2047 in ir: trip()"),
        flags=FLAGS,
    )
    assert "B" * 8 * 2047 in result.ir and "AAAA" not in result.ir


@pytest.mark.parametrize(("size", "stored"), [(100, "w.irpa.base64"), (2_000_000, "w.irpa")])
def test_a_side_file_travels_with_the_bundle(
    reduce, run_script, fake_compiler, program, tmp_path, size, stored
):
    (tmp_path / "my data").mkdir()
    weights = tmp_path / "my data" / "w.irpa"
    weights.write_bytes(b"\xff\0" * (size // 2))
    compiler = fake_compiler(
        "paths = [a.split('=', 2)[2] for a in args if a.startswith('--iree-parameter-import')]\n"
        f"if paths and os.path.getsize(paths[0]) == {size} and 'math.erf' in ir: trip()"
    )
    result = reduce(
        program,
        "--compiler",
        compiler,
        "--include-data",
        flags=(*FLAGS, "--iree-parameter-import=model=my data/w.irpa"),
    )
    weights.unlink()
    assert result.report["flags"][-1] == "--iree-parameter-import=model=w.irpa"
    assert (result.bundle / stored).exists()
    assert ("too big for a gist" in result.read("README.md")) == (size > 1_000_000)
    assert "Assertion" in run_script(result.bundle / "repro.sh", compiler)[1]
    assert triage("replay", f"{result.bundle}.zip", "--compiler", compiler).returncode == 0


def test_hostile_text_stays_text(reduce, run_script, fake_compiler, program, tmp_path):
    hostile = "``` <img src=x> [red]x[/red] \x1b[2J $(touch pwned) `touch pwned` '\""
    source = program.rename(tmp_path / "a `b` $(touch pwned) <i>[red].mlir")
    flag = f"--note={hostile}\n# next line"
    compiler = fake_compiler(f"if {flag!r} in args and 'math.erf' in ir: trip({hostile!r})")
    done = triage("reduce", source, "--compiler", compiler, "-o", "out", "--", flag, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout + done.stderr and "[red]x[/red]" in done.stdout
    assert "Assertion" in run_script(tmp_path / "out/repro.sh", compiler)[1]
    assert not list(tmp_path.rglob("pwned"))
    from markdown_it import MarkdownIt

    readme = (tmp_path / "out/README.md").read_text()
    page = MarkdownIt().enable("table").render(readme)
    assert "<img" not in page and "<i>" not in page and "\x1b" not in readme
    assert page.count("<h3>") == 5 and page.count("<h1>") == 1


def test_no_home_or_user_name_is_in_the_bundle(reduce, fake_compiler, program, tmp_path):
    home = tmp_path / "people" / "zebediah"
    home.mkdir(parents=True)
    source = home / "model.mlir"
    source.write_text(
        program.read_text().replace("xf32>\n}", f'xf32> loc("{home}/net.py":1:1)\n}}')
    )
    compiler = fake_compiler(
        f"print('{home}/iree/x.cpp', '/scratch/zebediah/y', args[0])\n{ASSERTS}"
    )
    env = {"HOME": str(home), "USER": "zebediah", "LOGNAME": "zebediah"}
    result = reduce(source, "--compiler", compiler, flags=FLAGS, env=env)
    assert "~/iree/x.cpp" in result.read("stderr.txt")
    assert not [path.name for path in result.bundle.iterdir() if "zebediah" in path.read_text()]


def stall_after_progress(fake_compiler, tmp_path):
    """Once the IR has shrunk a little, compiles block for as long as the file `stall` exists."""
    (tmp_path / "stall").touch()
    return fake_compiler(
        f"if ir.count('math.') < 3 and os.path.exists({str(tmp_path / 'stall')!r}):\n"
        f"    open({str(tmp_path / 'pids')!r}, 'a').write(f'{{os.getpid()}} '); time.sleep(60)\n{ASSERTS}"
    )


def start_until_stalled(command, tmp_path):
    process = subprocess.Popen(
        [*TRIAGE, *command], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    give_up = time.monotonic() + 60
    while not ((tmp_path / "pids").exists() and (tmp_path / "pids").read_text()):
        assert time.monotonic() < give_up and process.poll() is None
        time.sleep(0.02)
    time.sleep(0.3)  # the checkpoint may trail the search by a moment
    return process


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_keeps_its_best_and_resumes(how, reduce, fake_compiler, program, tmp_path):
    compiler, before = stall_after_progress(fake_compiler, tmp_path), program.read_bytes()
    options = ("--compiler", str(compiler), "-j", "1")
    process = start_until_stalled(
        ["reduce", program.name, "--json", *options, "--", *FLAGS], tmp_path
    )
    process.send_signal(how)
    output, _ = process.communicate(timeout=30)

    saved = (tmp_path / "program-repro/repro.mlir").read_text()
    assert "math.erf" in saved and len(ops_in(saved)) < 8
    assert program.read_bytes() == before
    if how != signal.SIGKILL:
        assert process.returncode == 130 and json.loads(output)["confirmed"] is False
        assert "Not confirmed" in (tmp_path / "program-repro/README.md").read_text()
    pids = map(int, (tmp_path / "pids").read_text().split())
    left = [psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)]
    assert all(p.status() == psutil.STATUS_ZOMBIE for p in psutil.wait_procs(left, timeout=5)[1])

    (tmp_path / "stall").unlink()
    result = reduce(program.name, *options, flags=FLAGS)
    assert "resuming" in result.stderr and result.report["bundle"] == "program-repro"
    assert ops_in(result.ir) == ["math.erf"] and not (result.bundle / "resume.json").exists()


def test_two_runs_at_once_get_a_folder_each(reduce, fake_compiler, program, tmp_path):
    options = ("--compiler", str(stall_after_progress(fake_compiler, tmp_path)), "-j", "1")
    first = start_until_stalled(["reduce", program.name, *options, "--", *FLAGS], tmp_path)
    (tmp_path / "stall").unlink()
    try:
        assert reduce(program.name, *options, flags=FLAGS).report["bundle"] == "program-repro-2"
        refused = triage(
            "reduce",
            program.name,
            "-o",
            "program-repro",
            "--force",
            *options,
            "--",
            *FLAGS,
            cwd=tmp_path,
        )
        assert refused.returncode == 2 and "in use by another run" in refused.stderr
    finally:
        first.terminate()
        first.communicate()


def test_a_damaged_checkpoint_is_rebuilt(reduce, fake_compiler, program, tmp_path):
    folder = tmp_path / "program-repro"
    folder.mkdir()
    (folder / "resume.json").write_text('{"format": 1, "ident')
    (folder / "repro.mlir").write_text("half a fi")
    result = reduce(program.name, "--compiler", fake_compiler(ASSERTS), flags=FLAGS)
    assert result.bundle == folder and ops_in(result.ir) == ["math.erf"]


def test_a_full_disk_stops_the_run_and_keeps_its_best(reduce, fake_compiler, program, tmp_path):
    (tmp_path / "full").touch()
    compiler = fake_compiler(
        f"if ir.count('math.') < 3 and os.path.exists({str(tmp_path / 'full')!r}):\n"
        f"    sys.exit('LLVM ERROR: IO failure on output stream: No space left on device')\n{ASSERTS}"
    )
    done = triage(
        "reduce", program.name, "--compiler", compiler, "-j", "1", "--", *FLAGS, cwd=tmp_path
    )
    assert done.returncode == 2 and "is full" in done.stderr and "Traceback" not in done.stderr
    assert len(ops_in((tmp_path / "program-repro/repro.mlir").read_text())) < 8
    (tmp_path / "full").unlink()
    assert "resuming" in reduce(program.name, "--compiler", compiler, flags=FLAGS).stderr


def test_the_time_limit_bundles_a_confirmed_result(reduce, fake_compiler, program, tmp_path):
    compiler = stall_after_progress(fake_compiler, tmp_path)
    result = reduce(program, "--compiler", compiler, "--time-limit", "4", flags=FLAGS)
    assert result.report["stopped"] == "time-limit" and "math.erf" in result.ir


def test_the_result_still_exceeds_the_users_own_limit(reduce, fake_compiler, program):
    compiler = fake_compiler(
        "limit = 6 if '--stack-limit=6' in args else 2\n"
        "if ir.count('math.') > limit: sys.exit('a.mlir:1:1: error: exceeded stack allocation limit of 8 bytes')"
    )
    result = reduce(program, "--compiler", compiler, flags=(*FLAGS, "--stack-limit=6"))
    assert "--stack-limit=6" in result.report["flags"] and len(ops_in(result.ir)) == 7


def test_flakiness_that_the_first_compiles_hide_is_still_reported(reduce, fake_compiler, program):
    compiler = fake_compiler("if 'math.erf' in ir and (run < 12 or run % 2): trip()")
    result = reduce(program, "--compiler", compiler, "-j", "1", flags=FLAGS)
    assert ops_in(result.ir) == ["math.erf"] and 0.4 < result.report["failure_rate"] < 0.6


def test_only_needed_variables_are_posted_and_no_secret(fake_compiler, program, tmp_path):
    compiler = fake_compiler("if os.environ.get('MODE') == 'x' and 'math.erf' in ir: trip()")
    pasted = f"HF_TOKEN=hunter2 MODE=x SPARE=1 {compiler} program.mlir {FLAGS[0]}"
    done = triage("reduce", "--json", "--command", pasted, cwd=tmp_path)
    report = json.loads(done.stdout)
    assert report["confirmed"] and report["env"] == {"MODE": "x"}
    assert not any("hunter2" in path.read_text() for path in (tmp_path / "program-repro").iterdir())


def test_ctrl_c_writes_the_bundle_although_the_pipe_has_closed(fake_compiler, program, tmp_path):
    compiler = stall_after_progress(fake_compiler, tmp_path)
    process = start_until_stalled(
        ["reduce", program.name, "--compiler", compiler, "--", *FLAGS], tmp_path
    )
    process.stderr.close()
    process.stdout.close()
    process.send_signal(signal.SIGINT)
    process.wait(timeout=30)
    assert "Not confirmed" in (tmp_path / "program-repro/README.md").read_text()
