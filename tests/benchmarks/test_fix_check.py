"""The fix check's corpus, verdicts and arithmetic. No release is installed, and nothing is timed."""

import sys
from collections import Counter

import pytest
from support import ROOT, SAMPLES

sys.path.append(str(ROOT / "benchmarks"))  # they are scripts, not a package

import fix_check_runs
from fix_check_cases import CORPUS, FixCase, read_corpus
from fix_check_report import summarize
from judge import BenchmarkCase, Judge


def test_the_corpus_lists_each_program_and_a_later_fix():
    cases = read_corpus()
    assert {case.failure.input for case in cases} == set(CORPUS.glob("*.mlir"))
    assert len({case.name for case in cases}) == len(cases)
    assert max(Counter(case.bug for case in cases).values()) <= 4
    for case in cases:
        assert int(case.fails_on.split(".")[1]) < int(case.fixed_in.split(".")[1])


@pytest.mark.parametrize(
    ("text", "error"),
    [(None, "does not dominate"), ("module {}", "does not show the failure")],
    ids=["not fixed", "never failed"],
)
def test_a_reduction_must_fail_before_the_fix_and_compile_after(
    text, error, toolchain, tmp_path, monkeypatch
):
    monkeypatch.setattr(fix_check_runs, "judge_on", lambda release: Judge(toolchain))
    sample = SAMPLES / "dominance.mlir"
    flags = (*sample.read_text().partition("\n")[0].split()[4:], "--compile-to=flow")
    failure = BenchmarkCase("x", sample, flags, ("does not dominate",), False, False)
    repro = tmp_path / "repro.mlir"
    repro.write_text(text or sample.read_text())
    verdict = fix_check_runs.check(FixCase(failure, "tuning", "x", "old", "new"), repro, flags)
    assert verdict["passes"] is False
    assert error in verdict["error"]
    assert (fix_check_runs.first_error("new", repro, flags) is None) == bool(text)


def test_the_summary_counts_cases_and_bugs_and_gives_geometric_means():
    def result(bug, ops, passes):
        return {"bug": bug, "repro": {"ops": ops, "passes": passes}}

    results = {"a/1": result("x", 8, True), "a/2": result("x", 4, False)}
    results["a/3"] = result("y", 2, True)
    row = summarize(results).splitlines()[2]
    assert row.split(" | ")[1:4] == ["2 of 3 (67%)", "1 of 2", "4.0"]


def _timed(seconds, **more):
    repro = {"ops": 5, "bytes": 90, "passes": None}
    return {"bug": "x", "repro": repro, "processor_seconds": seconds, **more}


def test_the_summary_says_how_many_runs_were_cut_short():
    results = {"a/1": _timed(6), "a/2": _timed(1, stopped="time-limit")}
    assert summarize(results).splitlines()[-1] == "The time limit cut short 1 of the cases."


def test_processor_time_is_given_in_plain_compiles():
    results = {f"a/{n}": _timed(n, plain_seconds=0.5, is_dispatch=n < 9) for n in (1, 2, 6, 9)}
    assert summarize(results).endswith("4.0 for the median dispatch, 18.0 at most.")
