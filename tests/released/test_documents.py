"""Each stored command still exits as it did, and prints the fields that it did.

Between them, the commands read the stored YAML files, baseline and caches.
"""

import json
import shutil
import zipfile

import pytest
from released.pinned import FREE, differences, load, run_json

COMMANDS = load("commands.json")
MORE_FREE = {
    "reduce": {"flags", "dispatches", "pass"},  # these go with the reduced IR
    "bisect-workarounds": {"workarounds", "disabled_checks"},  # the built-in catalogue may grow
}

pytestmark = pytest.mark.usefixtures("stored")


def run_stored(name):
    document = run_json(*COMMANDS[name]["args"], status=COMMANDS[name]["status"])
    free = FREE | MORE_FREE.get(name, set())
    assert not list(differences(load(f"documents/{name}.json"), document, free))
    return document


@pytest.mark.parametrize(
    "name", sorted(set(COMMANDS) - {"bisect-workarounds", "classify-rules", "reduce"})
)
def test_document(name):
    run_stored(name)


def test_reduce_and_its_bundle(stored):
    bundle = stored / run_stored("reduce")["bundle"]
    always = {"README.md", "repro.mlir", "repro.sh", "stderr.txt", "original.mlir"}
    assert always <= {path.name for path in bundle.iterdir()}
    assert zipfile.is_zipfile(f"{bundle}.zip") and not (bundle / "resume.json").exists()
    report = json.loads((bundle / "report.json").read_text())
    assert not list(differences(load("bundles/crash/report.json"), report, exact=False))


def test_rule_files():
    meaning = run_stored("classify-rules")["logs"][0]["meaning"]
    assert meaning == load("documents/classify-rules.json")["logs"][0]["meaning"]


def test_workaround_files():
    old, new = load("documents/bisect-workarounds.json"), run_stored("bisect-workarounds")
    for field in ("workarounds", "disabled_checks"):
        assert all(flags in new[field] for flags in old[field])
    assert "Takes the long way." in str(new["notes"])


def test_nothing_changed_since_the_baseline(stored):
    shutil.rmtree(stored / "cache/matrix")
    result = run_json(*COMMANDS["matrix"]["args"], "--baseline", "documents/matrix.json")
    assert len(result["cells"]) == 4 and not any(cell["cached"] for cell in result["cells"])
    for field in ("regressions", "improvements", "changes", "missing"):
        assert result[field] == []
    assert any((stored / "cache/matrix").iterdir())


@pytest.mark.parametrize(
    "change",
    [
        {"count": "1"},
        {"count": True},
        {"count": 2},
        {"count": None},
        {"seconds": "1.5"},
        {"failure": {}},
        {"cells": []},
        {"cells": [{"name": "a"}]},
    ],
    ids=str,
)
def test_the_comparison_notices(change):
    old = {"count": 1, "seconds": 1.5, "failure": None, "cells": [{"input": "a"}]}
    assert not list(differences(old, {**old, "seconds": 2, "added": 1}))
    assert list(differences(old, {**old, **change}))
