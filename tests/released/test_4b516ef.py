"""What commit 4b516ef stored of runs, slow compiles and ONNX models."""

import json
import zipfile

import pytest
from released.pinned import DATA_4B516EF, FREE, differences, load, run_json

COMMANDS = load("commands.json", DATA_4B516EF)

# The judge's wording and drawing, and what follows from the value that it finds wrong first.
JUDGE_FREE = {"reason", "summary", "map", "first_wrong", "source", "op", "nodes"}
MORE_FREE = {
    "check-slower": {"timing"},
    "profile": {"phases", "passes", "dispatches", "grown", "growth"},  # in order of time
    # These go with the reference that was chosen, the made-up numbers, or the reduced IR.
    "reduce": {"controls", "differences", "repro", "real_values", "bundle"},
}
VERDICTS = {"agrees", "rounding", "undefined", "no-reference", "differs", "fails"}

pytestmark = pytest.mark.usefixtures("stored")


@pytest.fixture
def data():
    return DATA_4B516EF


@pytest.fixture(autouse=True)
def no_idle_threads(monkeypatch):
    """NumPy's threads spin for a while in every command that imports it."""
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")


def without_choices(value):
    """A document, less the judge's choice of references, and of `agrees` or `rounding`."""
    if isinstance(value, list):
        return [without_choices(each) for each in value]
    if not isinstance(value, dict):
        return value
    fields = {name: without_choices(each) for name, each in value.items()}
    if fields.get("verdict") == "rounding":
        fields["verdict"] = "agrees"
    if "references" in fields:
        assert isinstance(fields["references"], list)
        for each in fields["references"]:
            assert isinstance(each["name"], str) and each["verdict"] in VERDICTS
            assert isinstance(each["remark"], str | None) and isinstance(each["flags"], list | None)
        fields["references"] = []
    return fields


def run_stored(name, *more, status=None):
    command = COMMANDS[name]
    new = run_json(*command["args"], *more, status=command["status"] if status is None else status)
    old = load(f"documents/{name}.json", DATA_4B516EF)
    free = FREE | JUDGE_FREE | MORE_FREE.get(name, set())
    assert not list(differences(without_choices(old), without_choices(new), free))
    return new


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"matrix", "profile", "reduce"}))
def test_document(name):
    """Those named `replay-*` open the stored bundles."""
    run_stored(name)


def test_profile():
    new = run_stored("profile")
    assert all(new[table] for table in ("phases", "passes", "dispatches", "growth"))


def test_a_matrix_of_runs_is_its_own_baseline():
    new = run_stored("matrix", "--baseline", "documents/matrix.json", status=0)
    for field in ("regressions", "improvements", "changes", "missing"):
        assert new[field] == []


def test_an_interrupted_run_goes_on_from_its_state(stored):
    # A name that only the state has, and that this reducer leaves alone, shows whose IR it is.
    bundle = stored / "unfinished/interrupted"
    state = bundle / "resume.json"
    state.write_text(state.read_text().replace("whole_part", "from_state"))
    new = run_stored("reduce", "-o", bundle, "--reducers", "delete-ops")
    assert "@from_state" in (bundle / "repro.mlir").read_text()
    assert new["controls"] and (bundle / "run.flags").exists() and not state.exists()

    assert zipfile.is_zipfile(f"{bundle}.zip")
    old = load("bundles/wrong-result/report.json", DATA_4B516EF)
    report = json.loads((bundle / "report.json").read_text())
    assert not list(differences(without_choices(old), without_choices(report), exact=False))
