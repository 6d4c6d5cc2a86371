"""The bundle is confirmed before its optional files are made, and stays true while they arrive."""

import json
from pathlib import Path

import pytest
from support import SAMPLES

from triage.bundle import folder
from triage.bundle.contents import BundleFile, Part
from triage.commands.reduce import Interrupted, Settings, finishing, reduce_case
from triage.commands.reduce.extras import source
from triage.commands.reduce.extras.extra import Extra
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.search.driver import Search
from triage.frontends import load_case


@pytest.fixture
def reduce_with(tmp_path, monkeypatch):
    def run(*makers):
        extras = [source.EXTRA, *(Extra("an extra", make, alone=True) for make in makers)]
        monkeypatch.setattr("triage.commands.reduce.run.EXTRAS", extras)
        settings = Settings(tmp_path / "out", reducers=frozenset({"cut-ops"}))
        return reduce_case(load_case(SAMPLES / "distribution.mlir", ()), settings)[0]

    return run


def report_in(tmp_path):
    return json.loads((tmp_path / "out" / "report.json").read_text())


def writing(name):
    return lambda reduced: Part((BundleFile(name, "text"),))


def test_the_bundle_is_whole_and_confirmed_before_the_extras(reduce_with, tmp_path, monkeypatch):
    confirmations, confirm, seen = [], finishing.confirm, {}

    def counting(*args, **options):
        confirmations.append(args)
        return confirm(*args, **options)

    def look(reduced):
        seen.update(report_in(tmp_path), present={f.name for f in (tmp_path / "out").iterdir()})

    monkeypatch.setattr(finishing, "confirm", counting)
    reduce_with(look, writing("late.txt"))
    assert seen["confirmed"] and not seen["finished"]
    assert seen["present"] == {*seen["files"], "resume.json"}
    report = report_in(tmp_path)
    assert report["confirmed"] and report["finished"] and "late.txt" in report["files"]
    assert len(confirmations) == 1 and not (tmp_path / "out" / "resume.json").exists()


def test_ctrl_c_among_the_extras_leaves_it_confirmed(reduce_with, tmp_path):
    with pytest.raises(Interrupted):
        reduce_with(writing("made.txt"), interrupt)
    report = report_in(tmp_path)
    assert report["confirmed"] and report["stopped"] == "interrupted"
    assert "made.txt" in report["files"] and (tmp_path / "out" / "resume.json").exists()


def test_a_run_that_was_killed_among_the_extras_is_finished_by_the_next(reduce_with, tmp_path):
    def die(reduced):
        raise SystemExit

    with pytest.raises(SystemExit):
        reduce_with(die)
    assert report_in(tmp_path)["confirmed"]
    assert "late.txt" in reduce_with(writing("late.txt")).result.files


def test_an_extra_that_spoils_the_script_is_left_out(reduce_with, tmp_path):
    def spoil(reduced):
        passing = reduced.result.repro.with_ir("module {}\n")
        return Part((BundleFile("repro.mlir", passing),))

    reduce_with(spoil)
    assert report_in(tmp_path)["confirmed"]
    assert "hal.executable" in (tmp_path / "out" / "repro.mlir").read_text()


def interrupt(*args):
    raise KeyboardInterrupt


def test_a_resumed_run_that_is_interrupted_keeps_the_confirmed_bundle(
    reduce_with, tmp_path, monkeypatch
):
    def contents():
        files = (tmp_path / "out").iterdir()
        return {file.name: file.read_text() for file in files if file.name != "resume.json"}

    with pytest.raises(Interrupted):
        reduce_with(writing("made.txt"), interrupt)
    before = contents()
    monkeypatch.setattr(Search, "run", interrupt)
    with pytest.raises(Interrupted) as stop:
        reduce_with()
    assert contents() == before and stop.value.reductions[0].result.confirmed


def test_a_resumed_run_names_the_same_source_and_never_vouches_for_half_a_bundle(
    reduce_with, tmp_path, monkeypatch
):
    with pytest.raises(Interrupted):
        reduce_with(writing("made.txt"), interrupt)
    first, reports, unlink, write = report_in(tmp_path), [], Path.unlink, folder.write_whole

    def looking(change):
        def changed(*args, **options):
            change(*args, **options)
            if (tmp_path / "out" / "report.json").exists():
                reports.append(report := report_in(tmp_path))
                is_whole = all(
                    (tmp_path / "out" / name).exists()
                    for name in report["files"]
                    if name != "resume.json"
                )
                assert is_whole or not report["confirmed"]

        return changed

    monkeypatch.setattr(Path, "unlink", looking(unlink))
    monkeypatch.setattr(folder, "write_whole", looking(write))
    reduce_with()
    assert report_in(tmp_path)["source"] == first["source"] != []
    assert all(report["compiles"] for report in reports if report["finished"])


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_dispatch_is_compiled_twice_before_its_search(tmp_path, monkeypatch, jobs):
    compiles, run = [], Search.run

    def counting(search, *args):
        compiles.append(progress.compiles)
        return run(search, *args)

    monkeypatch.setattr(Search, "run", counting)
    progress = Progress()
    settings = Settings(tmp_path / "out", jobs=jobs, reducers=frozenset({"cut-ops"}), extras=())
    reduction = reduce_case(load_case(SAMPLES / "distribution.mlir", ()), settings, progress)[0]
    assert compiles[0] == 2
    assert reduction.failure.pass_name == "iree-llvmgpu-vector-distribute"
