"""The public names of `triage`."""

import inspect
import json
from pathlib import Path

import pytest
from released.pinned import DATA, RELEASES, differences, load
from support import HIP

import triage

CONVOLUTION = DATA / "samples/matrix/padded_conv_3x3.mlir"


@pytest.fixture(params=RELEASES, ids=lambda data: data.name)
def api(request):
    return load("python.json", request.param)


def test_names(api):
    assert set(api["names"]) <= set(triage.__all__)
    assert all(callable(getattr(triage, name)) for name in api["names"])
    assert isinstance(triage.__version__, str)
    assert Path(triage.__file__).with_name("py.typed").exists()


def test_kinds_are_the_same_strings(api):
    assert {name: triage.Kind[name] for name in api["kinds"]} == api["kinds"]


@pytest.mark.parametrize("name", ["check", "reduce", "classify", "Failure", "TriageError"])
def test_every_call_still_binds(api, name):
    now = dict(inspect.signature(getattr(triage, name)).parameters)
    order = list(now)
    for position, old in enumerate(api["signatures"][name]):
        new = now.pop(old["name"])
        if old["kind"] == "POSITIONAL_OR_KEYWORD":
            assert (new.kind.name, order.index(new.name)) == (old["kind"], position)
        if "default" in old:
            assert new.default == (() if old["default"] == [] else old["default"]), new.name
    assert [added for added in now.values() if added.default is added.empty] == []


def test_failure_attributes():
    failure = triage.classify("m.mlir:12:7: error: 'func.func' op failed to distribute")
    assert isinstance(failure, triage.Failure) and failure.kind is triage.Kind.DISTRIBUTION
    assert failure.signature == "distribution: 'func.func' op failed to distribute"
    assert "failed to distribute" in failure.message
    assert (failure.pass_name, failure.frames) == (None, ())
    place = failure.location
    assert (place.file, place.line, place.column, str(place)) == ("m.mlir", 12, 7, "m.mlir:12:7")
    assert failure in {failure}


def test_exceeded_limits():
    assert triage.classify("", -9, "time").kind is triage.Kind.HANG
    assert triage.classify("", -9, exceeded="memory").kind is triage.Kind.OUT_OF_MEMORY


def test_errors(stored):
    with pytest.raises(triage.TriageError) as raised:
        triage.check("absent.mlir")
    assert isinstance(raised.value.hint, str) and raised.value.hint
    assert issubclass(triage.NothingToDo, triage.TriageError)
    assert triage.check(CONVOLUTION, [*HIP, "--compile-to=input"]) is None


def test_a_reduction_keeps_what_an_interrupted_one_had_reached(stored):
    reduction = triage.reduce(
        "samples/segfault.mlir", output="unfinished/interrupted", time_limit=0.001
    )
    assert isinstance(reduction, triage.Reduction) and isinstance(reduction.failure, triage.Failure)
    assert reduction.bundle.resolve() == (stored / "unfinished/interrupted").resolve()
    printed = {"schema": 1, **json.loads(json.dumps(reduction.to_json()))}
    old = load("documents/reduce.json")
    del old["reductions"]
    assert not list(differences(old, printed, exact=False))
    reached = load("unfinished/interrupted/report.json")["ops"]
    assert printed["ops"]["after"] <= reached["after"] < reached["before"]
    assert printed["stopped"] == "time-limit"
