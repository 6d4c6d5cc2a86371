"""Stored bundles replay and are recognised, and unfinished ones resume."""

import json
import subprocess
import time
import zipfile
from importlib.metadata import distribution
from pathlib import Path
from shlex import quote

import pytest
from released.pinned import DATA, differences, load, run_json
from support import TRIAGE

BUNDLES = sorted(f"bundles/{path.name}" for path in (DATA / "bundles").iterdir())

pytestmark = pytest.mark.usefixtures("stored")


def read(bundle, name):
    if not bundle.endswith(".zip"):
        return (DATA / bundle / name).read_text()
    with zipfile.ZipFile(DATA / bundle) as archive:
        return archive.read(next(n for n in archive.namelist() if Path(n).name == name)).decode()


def failure_of(bundle):
    return json.loads(read(bundle, "report.json"))["failure"]


@pytest.mark.parametrize("bundle", BUNDLES)
def test_replays(bundle):
    result = run_json("replay", bundle, "--json")
    assert result["reproduces"] is True
    assert not list(differences(failure_of(bundle), result["expected"]))
    assert result["failure"]["signature"] == failure_of(bundle)["signature"]


def test_the_stored_pattern_decides(stored):
    report = {**load("bundles/match/report.json"), "match": "never printed"}
    (stored / "bundles/match/report.json").write_text(json.dumps(report))
    assert run_json("replay", "bundles/match", "--json", status=1)["verdict"] == "other"


def test_classify_knows_them(stored):
    logs = {bundle: stored / f"{Path(bundle).stem}.log" for bundle in BUNDLES}
    del logs["bundles/hang"]  # it printed nothing
    for bundle, log in logs.items():
        log.write_text(read(bundle, "stderr.txt"))
    result = run_json("classify", *logs.values(), "--known", "bundles", "--json")
    for bundle, entry in zip(logs, result["logs"], strict=True):
        signature = failure_of(bundle)["signature"]
        alike = [other for other in BUNDLES if failure_of(other)["signature"] == signature]
        assert sorted(entry["known"]) == alike


def spy_on_compiles(folder, word):
    """The real tools, behind scripts that log a checksum of each input that holds `word`."""
    wheel = Path(distribution("iree-base-compiler").locate_file("iree/compiler/_mlir_libs"))
    folder.mkdir()
    log = folder / "seen"
    log.touch()
    note = f'for a; do [ -f "$a" ] && grep -q {word} "$a" && cksum <"$a"; done >>{quote(str(log))}'
    for tool, before in (("iree-compile", note), ("iree-opt", "")):
        (folder / tool).write_text(f'#!/bin/sh\n{before}\nexec {quote(str(wheel / tool))} "$@"\n')
        (folder / tool).chmod(0o755)
    for library in wheel.glob("libIREECompiler.*"):  # for the names in a stack
        (folder / library.name).symlink_to(library)
    return log


def test_a_killed_reduction_goes_on_from_its_state(stored):
    # A name that only the state has shows which IR the search works on.
    state = stored / "unfinished/killed/resume.json"
    state.write_text(state.read_text().replace("spatial_features", "only_in_the_state"))
    seen = spy_on_compiles(stored / "spy", "only_in_the_state")

    def is_searching_from_it():
        return len(set(seen.read_text().splitlines())) > 3

    options = ("-o", state.parent, "--compiler", seen.parent, "-j1", "--json")
    argv = [*TRIAGE, "reduce", "samples/segfault.mlir", *options]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not is_searching_from_it():
            time.sleep(0.02)
        process.terminate()  # the rest is any reduction
        printed = process.communicate(timeout=120)[0]
    assert is_searching_from_it()
    assert process.returncode in (0, 130)
    assert json.loads(printed)["failure"]["signature"] == failure_of("bundles/crash")["signature"]
