import json
import shutil
import signal
import subprocess
import time

import pytest
from support import TRIAGE

from triage.classifiers import Failure, Kind
from triage.commands.matrix.cache import CellCache
from triage.commands.matrix.fingerprints import Fingerprints, surroundings_of
from triage.commands.matrix.flag_sets import FlagSets
from triage.commands.matrix.measure import Measurement
from triage.commands.matrix.plan import Cell, make_plan
from triage.commands.matrix.sweep import Sweep, local_runner
from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.toolchain import find_toolchain
from triage.symptoms.fails import Fails, Matches
from triage.symptoms.wrappers import Repeated
from triage.system.process import Limits
from triage.system.storage import cache_dir

KEY = "ab" * 16
PASSED = Measurement(None, 1, seconds=5.0, peak_memory=200)
HANG = Measurement(Failure(Kind.HANG, "hang", "too slow"), seconds=2.1)
TOO_BIG = Measurement(Failure(Kind.OUT_OF_MEMORY, "oom", "too big"), peak_memory=200)


def cached(result):
    return [cell["cached"] for cell in result.json["cells"]]


def entries():
    return [
        path for path in cache_dir().rglob("[!.]*") if path.is_file() and "matrix" in path.parts
    ]


def test_only_what_changed_is_compiled_again(ir, here, matrix):
    (here / "a.mlir").write_text(ir.matmuls(1))
    (here / "b.mlir").write_text(ir.failing)
    first, second = matrix(".", "--json"), matrix(".", "--json")
    assert (cached(first), second.exit_code) == ([False, False], 1)
    assert second.json["cells"] == [{**cell, "cached": True} for cell in first.json["cells"]]

    (here / "a.mlir").write_text(ir.matmuls(2))
    (here / "b.mlir").rename(here / "c.mlir")
    third = matrix(".", "--json")
    assert cached(third) == [False, True]
    assert third.json["cells"][0]["dispatches"] == 2
    assert third.json["cells"][1]["failure"]["message"].startswith("c.mlir:")
    assert cached(matrix("a.mlir", "--json", flags=(*ir.quick, "--iree-opt-level=O1"))) == [False]
    assert cached(matrix("a.mlir", "--json", "--no-cache")) == [False]


def test_side_files_and_the_build_are_in_the_key(ir, here, matrix, wrapper):
    (here / "a.mlir").write_text(ir.matmuls(1))
    (here / "spec.mlir").write_text("module {}")
    flags = (*ir.quick, "--iree-codegen-tuning-spec-path=spec.mlir")

    def run():
        return cached(matrix(".", "--json", "--compiler", compiler, flags=flags))

    compiler = wrapper()
    assert [run(), run()] == [[False], [True]]  # one cell: the spec is no input
    (here / "spec.mlir").write_text("module @other {}")
    assert run() == [False]
    wrapper("# rebuilt")
    assert run() == [False]


@pytest.fixture
def key(here, wrapper):
    """The key of one cell, whose compiler is a script that calls a script that calls the real one."""
    (here / "a.mlir").write_text("module {}")
    (here / "kernel.o").write_text("1")
    inner = wrapper(folder="inner")
    outer = wrapper(f'exec {inner} "$@" $MORE_FLAGS')
    case = Case(Source(here / "a.mlir"), Flags(), find_toolchain(outer), objects=("kernel.o",))
    return lambda symptom=None: Fingerprints().key(
        Cell("a.mlir", "x", case, None, symptom or Fails())
    )


@pytest.mark.parametrize(
    ("name", "counts"),
    [("IREE_LLVM_SYSTEM_LINKER_PATH", True), ("MORE_FLAGS", True), ("OLDPWD", False)],
)
def test_the_variables_that_the_compiler_reads_are_in_the_key(key, monkeypatch, name, counts):
    before = key()
    monkeypatch.setenv(name, "--version")
    assert (key() != before) == counts


def test_what_lies_behind_a_wrapper_or_the_ir_is_in_the_key(key, here, wrapper):
    keys = [key(), key(Matches("x"))]
    wrapper("# rebuilt", folder="inner")
    keys.append(key())
    (here / "kernel.o").write_text("2")
    keys.append(key())
    assert len(set(keys)) == 4 and key() == keys[-1]


def test_the_loader_names_the_library_behind_a_wrapper(toolchain, wrapper):
    files = surroundings_of(find_toolchain(wrapper()), {}).files
    assert {toolchain.library.resolve(), toolchain.compile.resolve()} <= set(files)


@pytest.mark.parametrize(
    "fault",
    ["exec /no/such/compiler", "kill -XFSZ $$", "echo 'error: x: Too many open files'; exit 1"],
)
def test_a_failure_of_the_machine_is_not_stored(ir, here, matrix, wrapper, fault):
    (here / "a.mlir").write_text(ir.matmuls(1))
    result = matrix("a.mlir", "--compiler", wrapper(f'case "$1" in *a.mlir) {fault};; esac'))
    assert (result.exit_code, entries()) == (1, [])


def test_an_uncacheable_symptom_is_not_stored(ir, here, toolchain):
    (here / "a.mlir").write_text(ir.matmuls(1))
    plan = make_plan(["a.mlir"], FlagSets(), ir.quick, toolchain)
    [result] = (
        Sweep(plan.with_symptom(Repeated(Fails(), 1), None), Limits()).run(local_runner(1)).results
    )
    assert (result.measurement.dispatches, entries()) == (1, [])


def test_an_input_edited_during_its_compile_is_not_stored(ir, here, matrix, wrapper):
    (here / "a.mlir").write_text(ir.matmuls(1))
    matrix("a.mlir", "--compiler", wrapper('case "$1" in *a.mlir) echo >> "$1";; esac'))
    assert entries() == []


@pytest.mark.parametrize("damage", ["empty", "changed", "folder", "file for folder"])
def test_damage_is_rebuilt(damage):
    cache = CellCache(Limits())
    cache.put(KEY, PASSED)
    [entry] = entries()
    if damage == "empty":
        entry.write_bytes(b"")
    elif damage == "changed":
        entry.write_text(entry.read_text().replace('"dispatches": 1', '"dispatches": 7'))
    elif damage == "folder":
        entry.unlink()
        entry.mkdir()
    else:
        shutil.rmtree(cache.folder)
        cache.folder.write_text("?")
    assert cache.get(KEY) is None
    cache.put(KEY, PASSED)
    assert cache.get(KEY) == PASSED


def test_a_cache_that_cannot_be_written_is_a_warning(ir, here, matrix, monkeypatch):
    (here / "a.mlir").write_text(ir.matmuls(1))
    monkeypatch.setenv("TRIAGE_CACHE_DIR", str(here / "a.mlir"))
    result = matrix("a.mlir")
    assert result.exit_code == 0
    assert "cannot write to" in result.stderr
    assert (here / "a.mlir").read_text() == ir.matmuls(1)


@pytest.mark.parametrize(
    ("stored", "then", "now", "reused"),
    [
        (HANG, Limits(2), Limits(2), True),
        (HANG, Limits(2), Limits(60), False),
        (TOO_BIG, Limits(memory=100), Limits(memory=100), True),
        (TOO_BIG, Limits(memory=100), Limits(memory=500), False),
        (TOO_BIG, Limits(), Limits(), False),
        (TOO_BIG, Limits(memory=500), Limits(memory=500), False),  # the kernel ended it
        (PASSED, Limits(), Limits(10, 300), True),
        (PASSED, Limits(), Limits(1), False),
        (PASSED, Limits(), Limits(memory=100), False),
    ],
)
def test_a_result_holds_only_under_limits_that_would_give_it(stored, then, now, reused):
    CellCache(then).put(KEY, stored)
    assert CellCache(now).get(KEY) == (stored if reused else None)


def test_a_short_timeout_does_not_cost_the_full_result():
    CellCache(Limits()).put(KEY, PASSED)
    CellCache(Limits(2)).put(KEY, HANG)
    assert [CellCache(limits).get(KEY) for limits in (Limits(), Limits(2))] == [PASSED, HANG]


def start(*args):
    return subprocess.Popen(
        [*TRIAGE, "matrix", ".", "--json", *map(str, args)], stdout=subprocess.PIPE, text=True
    )


def test_two_runs_at_once(ir, here, matrix):
    for calls in (1, 2, 3):
        (here / f"{calls}.mlir").write_text(ir.matmuls(calls))
    for run in [start("--", *ir.quick), start("--", *ir.quick)]:
        cells = json.loads(run.communicate(timeout=120)[0])["cells"]
        assert (run.returncode, [cell["dispatches"] for cell in cells]) == (0, [1, 2, 3])
    assert cached(matrix(".", "--json")) == [True] * 3


def test_an_interrupt_keeps_finished_cells(ir, here, matrix, wrapper):
    (here / "a.mlir").write_text(ir.matmuls(1))
    (here / "b.mlir").write_text(ir.matmuls(2))
    (here / "stall").touch()
    compiler = wrapper(f'case "$1" in *b.mlir) [ -e {here}/stall ] && exec sleep 100;; esac')
    run = start("--compiler", compiler, "--junit", "out.xml", "--", *ir.quick)
    while not entries() and run.poll() is None:
        time.sleep(0.02)
    run.send_signal(signal.SIGINT)
    document = json.loads(run.communicate(timeout=60)[0])
    assert (run.returncode, document["interrupted"]) == (130, True)
    assert [cell["input"] for cell in document["cells"]] == ["a.mlir"]
    assert 'skipped="1"' in (here / "out.xml").read_text()
    (here / "stall").unlink()
    assert cached(matrix(".", "--json", "--compiler", compiler)) == [True, False]
