"""The benchmarks' judge, generator and arithmetic. Nothing here is timed."""

import subprocess
import sys
from dataclasses import replace

import pytest
from support import ROOT, SAMPLES

from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.trial import diagnose
from triage.system.process import Limits

sys.path.append(str(ROOT / "benchmarks"))  # they are scripts, not a package

import programs
from comparison import Row, Run, to_markdown
from judge import BenchmarkCase, Judge, Size
from peers import write_test_script


@pytest.mark.parametrize(
    ("bug", "kind"), [("bad dispatch", "distribution"), ("bad fusion", "dominance")]
)
def test_a_generated_program_has_its_size_and_its_bug(bug, kind, toolchain, tmp_path):
    path = tmp_path / "program.mlir"
    ops = programs.write_program(path, 100, bug, weight_bytes=1)
    assert Judge(toolchain).size(path).ops == ops >= 100
    assert path.read_text().count("dense_resource") == 1
    case = Case(
        Source(path),
        Flags((*programs.BUGS[bug].flags, "--compile-to=executable-targets")),
        toolchain,
    )
    assert diagnose(case, Limits()).failure.kind.value == kind


@pytest.mark.parametrize(
    ("old", "new", "interesting"),
    [
        ("80", "16", True),
        ("addf %exp,", "addf %sigmoid,", False),  # invalid, with the very same error
        ("ins(%users, %gates :", "ins(%users, %w_prior :", False),  # compiles
    ],
)
def test_the_judge_and_the_peers_script_agree(old, new, interesting, toolchain, tmp_path):
    sample = SAMPLES / "dominance.mlir"
    flags = (*sample.read_text().partition("\n")[0].split()[4:], "--compile-to=flow")
    case = BenchmarkCase("x", sample, flags, (r"operand #\d+ does not",), False, False)
    candidate = tmp_path / "candidate.mlir"
    candidate.write_text(sample.read_text().replace(old, new))
    judge = Judge(toolchain)
    assert bool(judge.size(candidate) and judge.fails(case, candidate, flags)) == interesting
    script = write_test_script(case, judge, tmp_path)
    assert (subprocess.run([script, candidate]).returncode == 0) == interesting
    assert len(list(tmp_path.glob("accepted/*.mlir"))) == interesting


def run(ops, history, seconds):
    return Run(ops and Size(ops, ops * 100), history, seconds, 1, 120, "a machine")


def results(*rows):
    lines = to_markdown(rows, ["triage", "cvise"]).partition("| Measure")[2].splitlines()[2:]
    return [tuple(line.strip("| ").split(" | ")[1::2]) for line in lines]


def test_the_ratios():
    size = Size(100, 10_000)
    first = {"triage": run(10, [(1, 50), (4, 10)], 5), "cvise": run(60, [(30, 60)], 120)}
    second = {"triage": run(40, [(4, 40)], 15), "cvise": run(90, [(30, 90)], 120)}
    first["triage"] = replace(first["triage"], confirmed_seconds=2)
    second["triage"] = replace(second["triage"], confirmed_seconds=4)
    assert results(
        Row("a", size, Size(10, 2000), 1.0, first), Row("b", size, Size(10, 2000), 0.5, second)
    ) == [
        ("2.00", "**missed**"),
        ("1.00", "met"),
        ("none", "met"),
        ("60.0", "met"),
        ("15.0", "**missed**"),
        ("5.0", "met"),
        ("17.5", "**missed**"),
        ("30.0", "met"),
    ]


def test_a_result_that_the_judge_rejects_meets_no_target():
    runs = {"triage": run(None, [(1, 5)], 2), "cvise": run(60, [(30, 60)], 120)}
    verdicts = results(Row("a", Size(100, 10_000), Size(10, 1000), 1.0, runs))
    assert [verdict for _, verdict in verdicts] == ["**missed**"] * 8
