"""Bundles and baselines compare signatures verbatim, so their text is a stored format."""

import json

import pytest
from released.pinned import DATA, differences, load

import triage

LOGS = [json.loads(line) for line in (DATA / "logs.jsonl").read_text().splitlines()]
FAILURES = load("failures.json")


@pytest.mark.parametrize("log", LOGS, ids=[f"line{n}" for n in range(1, len(LOGS) + 1)])
def test_log(log):
    failure = triage.classify(log["output"], log["status"])
    assert not list(differences(log["failure"], failure and failure.to_json()))


@pytest.mark.parametrize("sample", FAILURES)
def test_real_failure(sample):
    assert not list(differences(FAILURES[sample], triage.check(DATA / sample).to_json()))
