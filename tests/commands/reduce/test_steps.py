"""Routes, extras and the oracle, with a fake property that reads the IR and compiles nothing."""

import re
from dataclasses import dataclass, replace

import pytest
from support import CPU

from triage.bundle.contents import BundleFile, Part
from triage.classifiers import Failure, Kind
from triage.commands.reduce import Settings, reduce_case, routes
from triage.commands.reduce.controls import nearby
from triage.commands.reduce.extras.extra import Extra
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.routes.route import Plan
from triage.commands.reduce.runner import TrialRunner
from triage.compiler.trial import Trial
from triage.errors import NothingToDo, TriageError
from triage.frontends import load_case
from triage.reducers import named_reducers
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.symptoms.wrappers import Repeated
from triage.system.process import Limits, Outcome

FAILURE = Failure(Kind.UNKNOWN, "unknown: it is there", "it is there")
SEEN, MISSED = Trial(Outcome(1, "", 0.01), FAILURE), Trial(Outcome(0, "", 0.01), None)


@dataclass(frozen=True)
class Contains(Symptom):
    """The IR matches the pattern, and the case has the flag."""

    pattern: str
    flag: str = CPU[0]

    def observe(self, case, limits, workdir=None):
        return (
            SEEN if re.search(self.pattern, case.ir.text()) and self.flag in case.flags else MISSED
        )

    def judge(self, trial):
        return Verdict.SAME if trial.failure else Verdict.PASSES

    @property
    def traits(self):
        return Traits()


@dataclass(frozen=True)
class Answers(Contains):
    trials: object = None

    def observe(self, case, limits, workdir=None):
        return next(self.trials)


@pytest.fixture
def case(program):
    return load_case(program, [*CPU, "--iree-opt-strip-assertions", "--iree-opt-level=O2"])


@pytest.fixture
def reduced(case, tmp_path):
    def run(symptom, **settings):
        return reduce_case(case, Settings(tmp_path / "out", symptom=symptom, **settings))[0]

    return run


def test_a_new_symptom_needs_only_its_symptom(reduced):
    reduction = reduced(Contains("math.tanh", "--iree-opt-level=O2"))
    report = reduction.to_json()
    assert report["confirmed"] and report["flags"] == [*CPU, "--iree-opt-level=O2"]
    assert [op["op"] for op in report["source"]] == ["math.tanh"]
    # Shapes are rewritten only in the file that may be another bug.
    assert "12x40" in (reduction.bundle / "repro.mlir").read_text()
    assert "12x40" not in (reduction.bundle / "smallest.mlir").read_text()


def test_an_input_without_the_symptom_leaves_no_folder(reduced, tmp_path):
    with pytest.raises(NothingToDo):
        reduced(Contains("math.atan"))
    assert not (tmp_path / "out").exists()


def test_only_the_chosen_reducers_run(reduced):
    report = reduced(Contains("math.tanh"), reducers=named_reducers("Short-Names")).to_json()
    assert report["ops"]["after"] == report["ops"]["before"]
    assert "short-names" not in named_reducers("no-short-names")
    with pytest.raises(TriageError, match="no reducer"):
        named_reducers("shortest")


def test_the_first_route_that_applies_is_taken(reduced, monkeypatch):
    def as_it_is(start):
        state = replace(start.program, origin="By the new route.")
        return [Plan(state, lambda shrinker: shrinker.offer(state))]

    monkeypatch.setattr(routes, "ROUTES", (lambda start: [], as_it_is, *routes.ROUTES))
    assert reduced(Contains("math.tanh")).to_json()["origin"] == "By the new route."


def test_an_extra_that_goes_wrong_costs_only_those_after_it(reduced, monkeypatch):
    def writing(name):
        return Extra(
            name, lambda reduced: Part((BundleFile(name, "text"),), steps=(f"See {name}.",))
        )

    def broken(reduced):
        raise TriageError("no luck")

    extras = (writing("first.txt"), Extra("break", broken), writing("last.txt"))
    monkeypatch.setattr("triage.commands.reduce.run.EXTRAS", extras)
    reduction = reduced(Contains("math.tanh"))
    assert reduction.result.confirmed and [f.name for f in reduction.bundle.glob("*st.txt")] == [
        "first.txt"
    ]
    assert "See first.txt." in (reduction.bundle / "README.md").read_text()


def test_an_optional_extra_is_made_only_on_request(reduced, monkeypatch):
    def optional(name):
        return Extra(name, lambda reduced: Part((BundleFile(f"{name}.txt", "text"),)), option=name)

    monkeypatch.setattr("triage.commands.reduce.run.EXTRAS", (optional("one"), optional("two")))
    bundle = reduced(Contains("math.tanh"), extras=["two"]).bundle
    assert (bundle / "two.txt").exists() and not (bundle / "one.txt").exists()


def test_repeats_stop_at_the_first_sighting(case):
    flaky = Repeated(Answers("", trials=iter([MISSED, MISSED, SEEN])), 9)
    trial = flaky.observe(case, Limits())
    assert (flaky.judge(trial), trial.compiles) == (Verdict.SAME, 3)


def test_a_search_takes_neither_invalid_ir_nor_a_marginal_trial(case):
    oracle = Oracle(Contains("math.tanh"), TrialRunner(Limits()))
    assert oracle.examine(case)[0] is Verdict.SAME
    assert oracle.examine(case.with_ir("math.tanh"))[0] is Verdict.OTHER
    marginal = Answers("", trials=iter([replace(SEEN, is_marginal=True)]))
    assert Oracle(marginal, TrialRunner(Limits())).examine(case)[0] is Verdict.OTHER


def test_controls_differ_in_one_respect_and_no_target_helps_a_front_end(case):
    def labels(phase):
        return [control.label for control in nearby(case, phase, FAILURE)]

    plain = "without --iree-opt-strip-assertions --iree-opt-level=O2"
    assert labels("executable-targets")[:3] == [plain, "for generic", "for vmvx"]
    assert labels("input") == [plain]
